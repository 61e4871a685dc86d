"""The Ground action as one blocking call."""

import math
import queue
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from unique_identifier_msgs.msg import UUID

from atres_ros.action import Ground
from atres_ros.msg import Reply
from atres_ros.srv import LookUp

POLL_S = 0.02


class GroundingClient:
    """Has its own ROS context, so it works with or without `rclpy.init`, and inside another node's callback.

    with GroundingClient() as client:
        result = client.ground("the chair by the window", ask=lambda feedback: input(feedback.question))
    """

    def __init__(self, namespace: str = "", wait_s: float = 30) -> None:
        """Raises `TimeoutError` when no grounding node shows up in `wait_s`."""
        self._context, self._wait_s = rclpy.Context(), wait_s
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(
            f"atres_client_{uuid.uuid4().hex[:8]}", namespace=namespace, context=self._context
        )
        self._action = ActionClient(self._node, Ground, "atres/ground")
        self._replies = self._node.create_publisher(Reply, "atres/reply", 10)
        self._look_up = self._node.create_client(LookUp, "atres/look_up")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._busy = threading.Lock()
        try:
            self._spin_until(lambda: self._action.server_is_ready() and self._replies.get_subscription_count(), wait_s)
        except BaseException:
            self.close()
            raise

    def ground(
        self,
        sentence: str = "",
        ask: Callable[[Ground.Feedback], str | None] | None = None,
        *,
        object_id: int = Ground.Goal.NO_OBJECT,
        target_frame: str = "",
        max_questions: int = 6,
        timeout_s: float = 0,
        observed_after: Time | None = None,
        camera: str = "",
        point: PointStamped | None = None,
    ) -> Ground.Result:
        """Act on the result's `objects` only when its `error_code` is `NONE`.

        `ask` is given each question and returns the reply. Without it, or when it returns None, the question is left
        to the operator's interface. Ctrl-C cancels the goal. Raises `TimeoutError` when the node goes away, or is
        silent for `wait_s` longer than a `timeout_s` that was given.
        """
        goal = Ground.Goal(
            sentence=sentence, object_id=object_id, target_frame=target_frame, max_questions=max_questions
        )
        goal.timeout, goal.observed_after = Duration(seconds=timeout_s).to_msg(), observed_after or Time()
        goal.camera = camera
        goal.point = point or PointStamped()
        goal_id, feedback = UUID(uuid=list(uuid.uuid4().bytes)), queue.SimpleQueue[Ground.Feedback]()
        with self._busy:
            sent = self._action.send_goal_async(goal, lambda message: feedback.put(message.feedback), goal_id)
            self._spin_until(sent.done, self._wait_s)
            answer = sent.result().get_result_async()
            limit_s = timeout_s + self._wait_s if timeout_s else math.inf
            try:
                while not answer.done():
                    self._spin_until(lambda: answer.done() or not feedback.empty(), limit_s, while_there=True)
                    latest = None if answer.done() else feedback.get()
                    if ask and latest and latest.question and (text := ask(latest)) is not None:
                        self._replies.publish(Reply(goal_id=goal_id, question_id=latest.question_id, text=text))
            except BaseException:
                sent.result().cancel_goal_async()
                raise
            return answer.result().result

    def look_up(
        self, sentence: str = "", *, object_id: int = Ground.Goal.NO_OBJECT, target_frame: str = ""
    ) -> LookUp.Response:
        """Find an object with no question, and without preempting a goal. Act on it only when it is `found`."""
        with self._busy:
            self._spin_until(self._look_up.service_is_ready, self._wait_s)
            answer = self._look_up.call_async(
                LookUp.Request(sentence=sentence, object_id=object_id, target_frame=target_frame)
            )
            self._spin_until(answer.done, self._wait_s)
            return answer.result()

    def close(self) -> None:
        self._executor.shutdown()
        self._action.destroy()
        self._node.destroy_node()
        self._context.try_shutdown()

    def __enter__(self) -> "GroundingClient":
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def _spin_until(self, done: Callable[[], Any], limit_s: float, while_there: bool = False) -> None:
        start = time.monotonic()
        while not done():
            self._executor.spin_once(POLL_S)
            if time.monotonic() - start > limit_s or (while_there and not self._action.server_is_ready()):
                raise TimeoutError(f"no grounding node answers at {self._node.resolve_topic_name('atres/ground')}")
