"""One goal's questions: each goes out as feedback and on a topic, and waits for its own reply."""

import queue
import time
from contextlib import suppress
from functools import partial
from typing import Any

from atres_ros.action import Ground
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Result
from atres_ros.msg import Question, Reply
from atres_ros.nodes.goals.deadline import POLL_S, Deadline
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.scene.contact_sheet import question_picture


class Conversation:
    def __init__(self, handle: Any, deadline: Deadline, outputs: Outputs, reply_timeout_s: float) -> None:
        self._handle, self._deadline, self._outputs, self._timeout_s = handle, deadline, outputs, reply_timeout_s
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self.question: Question | None = None  # the open one

    def offer(self, reply: Reply) -> bool:
        """Returns whether the reply is to the open question."""
        question = self.question
        if question is None or (reply.goal_id, reply.question_id) != (question.goal_id, question.question_id):
            return False
        self._replies.put(reply)
        return True

    def ask(self, result: Result, messages: SceneMessages) -> Reply:
        late = GoalError(Code.NO_ANSWER, "I got no answer in time.")
        self._deadline.check(late)
        number, text, header = result.rounds + 1, result.question or "", messages.header
        candidates, landmarks = messages.candidates(result.choices), [messages.object(n) for n in result.landmarks]
        numbered = [item.id for item in candidates[:MAX_NUMBERED]]
        draw = partial(question_picture, messages.scene, numbered, result.landmarks, text)
        ids = {"header": header, "goal_id": self._handle.goal_id, "question_id": number}
        self.question = Question(sentence=self._handle.request.sentence, text=text, candidates=candidates, **ids)
        closed = Question(sentence=self.question.sentence, **ids)  # the sentence marks it as unanswered
        try:
            self._outputs.question(self.question)
            self._outputs.say(f"{result.message} {text}")
            asking = Ground.Feedback(
                state=Ground.Feedback.ASKING, question_id=number, question=text, candidates=candidates
            )
            asking.about_destination = result.status == "found"
            self._handle.publish_feedback(asking)
            self._outputs.candidates(candidates, text, landmarks=landmarks)  # last, since markers are slow to make
            limit = time.monotonic() + self._timeout_s
            while time.monotonic() < limit:
                self._deadline.check(late)
                self._outputs.question_image.show(draw, header)
                with suppress(queue.Empty):
                    reply = self._replies.get(timeout=POLL_S)
                    if reply.question_id == number:  # and not a second reply to the question before
                        closed.sentence = ""
                        return reply
            raise late
        finally:
            self.question = None
            self._outputs.question(closed)
            self._outputs.question_image.clear(header)
