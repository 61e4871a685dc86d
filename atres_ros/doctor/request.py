"""What the command asks of the checks of a live graph."""

from pydantic import Field

from atres_ros.config import Group


class Request(Group):
    namespace: str | None = None  # None takes the grounding node wherever it is
    settings: dict[str, str] = Field(default_factory=dict)  # in place of the node's parameters
    use_sim_time: bool = False  # if there is no node
    remaps: list[str] = Field(default_factory=list)
    wait_s: float = Field(default=5.0, gt=0, le=60)
