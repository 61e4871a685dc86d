import threading

import pytest
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)
from atres_ros.action import Ground
from builtin_interfaces.msg import Duration

from atres_ros.nodes.goals.deadline import Deadline
from atres_ros.nodes.goals.outcome import Code, GoalError


class Handle:
    request, is_cancel_requested = Ground.Goal(timeout=Duration(nanosec=1)), False


def test_work_that_outlasts_its_goal_is_told_that_the_goal_has_ended():
    deadline, released = Deadline(Handle()), threading.Event()
    with pytest.raises(GoalError, match="too late"):
        deadline.wait_for(released.wait, GoalError(Code.TIMEOUT, "too late"))
    released.set()
    with pytest.raises(GoalError, match="too late"):
        deadline.check()
