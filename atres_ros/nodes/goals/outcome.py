"""How a goal ends when it does not succeed."""

from atres_ros.action import Ground
from atres_ros.errors import AtresError, is_out_of_memory, one_line
from atres_ros.language.chat import ChatError

Code = Ground.Result


class GoalError(Exception):
    """Carries one of `Ground.Result`'s error codes, and the message that goes with it."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def as_goal_error(error: Exception, otherwise: int = Code.INTERNAL_ERROR) -> GoalError:
    """`otherwise` is the code for an error that nothing foresaw."""
    if isinstance(error, GoalError):
        return error
    if is_out_of_memory(error):
        return GoalError(Code.PERCEPTION_FAILED, f"out of memory: {one_line(error)}")
    if isinstance(error, ChatError):
        return GoalError(Code.LLM_FAILED, one_line(error))
    return GoalError(Code.PERCEPTION_FAILED if isinstance(error, AtresError) else otherwise, one_line(error))


def name_of(code: int) -> str:
    return next(name for name in dir(type(Code)) if name.isupper() and getattr(Code, name) == code)
