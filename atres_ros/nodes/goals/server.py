"""The Ground action, and the plain topics that lead to it."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import uuid4

from geometry_msgs.msg import PointStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import String
from unique_identifier_msgs.msg import UUID

from atres_ros.action import Ground
from atres_ros.msg import Question, Reply
from atres_ros.nodes.goals.context import NodeContext
from atres_ros.nodes.goals.goal import Goal
from atres_ros.nodes.goals.outcome import Code, GoalError, as_goal_error
from atres_ros.nodes.interface import QUESTION_CLOSED
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.process import BURST, on_worker

INACTIVE = "the node is not active"
RESULT_KEPT_S = 60  # for a client that asks late; a result holds whole masks
RESPONSE_GAP_S = 0.025  # a Python client on a busy computer takes a response in this time


class _PacedServer(ActionServer):
    """Spaces the responses to a burst. A client holds only 10 unread ones of a kind by default, and loses the rest."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._due_s: dict[str, float] = {}  # by kind of request, on the monotonic clock

    async def execute(self, taken_data: Any) -> None:
        time.sleep(max([0, *(self._due_s.get(kind, 0) - time.monotonic() for kind in taken_data)]))
        self._due_s |= dict.fromkeys(taken_data, time.monotonic() + RESPONSE_GAP_S)
        await super().execute(taken_data)


class GoalServer:
    """Serves one goal at a time, while it has `parts`."""

    def __init__(self, node: Node, outputs: Outputs) -> None:
        self._node, self._outputs = node, outputs
        self._parts: NodeContext | None = None
        self._goal: Goal | None = None
        self.running = 0
        self.ended: Counter[int] = Counter()  # by error code
        self._worker = ThreadPoolExecutor(1)
        self._finished = threading.Event()  # of the newest goal
        self._finished.set()
        self._server = _PacedServer(
            node,
            Ground,
            "atres/ground",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            goal_service_qos_profile=BURST,
            result_service_qos_profile=BURST,
            cancel_service_qos_profile=BURST,
            result_timeout=RESULT_KEPT_S,
        )
        # An ActionClient would also decode the status of every recent goal, three times for each new one.
        self._client = node.create_client(
            Ground.Impl.SendGoalService, "atres/ground/_action/send_goal", qos_profile=BURST
        )
        node.create_subscription(String, "atres/query", self._on_query, BURST)
        node.create_subscription(Reply, "atres/reply", self._on_reply, 10)
        node.create_subscription(String, "atres/reply_text", lambda text: self._answer_open(text=text.data), 10)
        node.create_subscription(PointStamped, "atres/reply_point", self._on_point, 10)

    def serve(self, parts: NodeContext | None) -> None:
        """With None, end the running goal and refuse new ones."""
        self._parts = parts
        if parts is None:
            self.interrupt(GoalError(Code.NOT_ACTIVE, INACTIVE))

    def interrupt(self, error: GoalError) -> None:
        if self._goal:
            self._goal.deadline.interrupt(error)

    async def _execute(self, handle: Any) -> Ground.Result:
        if self._parts is None:
            self._outputs.say(INACTIVE)
            result = Ground.Result(error_code=Code.NOT_ACTIVE, error_msg=INACTIVE, message=INACTIVE)
        else:
            self.interrupt(GoalError(Code.PREEMPTED, "A newer request took over."))
            self._goal = goal = Goal(handle, self._parts, self._outputs)
            previous, finished = self._finished, threading.Event()
            self._finished = finished
            self.running += 1

            def run() -> None:
                previous.wait()  # so that the outputs of two goals do not interleave
                goal.run()

            try:
                await on_worker(self._node, self._worker, run)
                result = goal.finish()
            except Exception as cause:  # rclpy would send an empty result, whose code means success
                error = as_goal_error(cause)
                result = Ground.Result(error_code=error.code, error_msg=str(error), message=str(error))
            finished.set()
            self.running -= 1
            if self._goal is goal:
                self._goal = None
        self.ended[result.error_code] += 1
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.error_code == Code.NONE:
            handle.succeed()
        else:
            handle.abort()
        return result

    def _on_query(self, sentence: String) -> None:
        goal, goal_id = Ground.Goal(sentence=sentence.data, omit_masks=True), UUID(uuid=list(uuid4().bytes))
        self._client.call_async(Ground.Impl.SendGoalService.Request(goal_id=goal_id, goal=goal))

    def _on_reply(self, reply: Reply) -> None:
        if not (self._goal and self._goal.conversation.offer(reply)):
            self._outputs.say(QUESTION_CLOSED)

    def _on_point(self, point: PointStamped) -> None:
        """With no question open, it is for the next sentence."""
        if self._goal and self._goal.conversation.question:
            self._answer_open(point=point)
        elif self._parts:
            self._parts.history.click(point)

    def _answer_open(self, **content: Any) -> None:
        question = (self._goal and self._goal.conversation.question) or Question()
        self._on_reply(Reply(goal_id=question.goal_id, question_id=question.question_id, **content))
