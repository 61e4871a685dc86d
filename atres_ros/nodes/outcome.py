"""How a goal ends when it does not succeed."""

from atres_ros.action import Ground

Code = Ground.Result


class GoalError(Exception):
    """Carries one of `Ground.Result`'s error codes, and the message that goes with it."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code
