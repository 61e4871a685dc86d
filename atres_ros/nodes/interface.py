"""What the operator's interfaces share: their words answer the open question, or else start a request."""

import math
import time

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from atres_ros.msg import Question, Reply
from atres_ros.nodes.process import BURST, every, log_through

QUESTIONS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # deep enough to see each one close
QUESTION_CLOSED = "That question has closed."
LATE_REPLY_S = 30.0  # for this long after a question closes unanswered, the operator's next words may be a reply to it
JOIN_S = 0.5  # the wait for a question's own words, which an interface that started after it never gets
READING_S = 2.0  # words that come sooner after a question were not a reply to it


class Interface(Node):
    def __init__(self, name: str, **options: bool) -> None:
        super().__init__(name, **options)
        log_through(self)
        self.question: Question | None = None  # the open one, whichever client's it is
        self._has_spoken = self._has_joined = False
        self._opened_s = 0.0  # of the open question, on the monotonic clock
        self._lapsed: Question | None = None  # closed unanswered, and the operator has not spoken since
        self._lapsed_s = -math.inf
        self._queries = self.create_publisher(String, "atres/query", 10)
        self._replies = self.create_publisher(Reply, "atres/reply", 10)
        self.create_subscription(Question, "atres/question", self._on_question, QUESTIONS)
        self.create_subscription(String, "atres/response", self._on_response, BURST)
        every(self, JOIN_S, self._join_question)

    def present(self, text: str) -> None:
        """Show or speak the robot's words."""
        raise NotImplementedError

    def tell(self, text: str) -> None:
        self._has_spoken = True
        # Another client's sentence may be in it, and must not reach a terminal as control codes.
        self.present("".join(letter if letter.isprintable() else " " for letter in text))

    def greet(self, greeting: str) -> None:
        """Wait for the grounding node, so call it from a thread that does not spin this one."""
        while not (self._queries.get_subscription_count() and self._replies.get_subscription_count()):
            time.sleep(0.1)
        time.sleep(JOIN_S)
        if not (self._has_spoken or self.question):
            self.tell(greeting)

    def send(self, text: str, question: Question | None) -> None:
        """`question` is the one that was open when the operator gave these words."""
        if not self._queries.get_subscription_count():
            self.tell("The grounding node is not running, so I cannot do that.")
        elif self._is_late(question):
            self.tell(f"{QUESTION_CLOSED} {question.text if question else 'Tell me what I should find.'}")
        elif question:
            self._replies.publish(Reply(goal_id=question.goal_id, question_id=question.question_id, text=text))
        else:
            self._queries.publish(String(data=text))
        self._lapsed = None

    def _on_response(self, message: String) -> None:
        self._has_joined = True
        self.tell(message.data)

    def _join_question(self) -> None:
        """Say the question that was open before this node started, however late it arrives."""
        if (question := self.question) and not self._has_joined and time.monotonic() - self._opened_s > JOIN_S:
            self._has_joined = True
            self.tell(f'Someone asked for "{question.sentence}". {question.text}')

    def _is_late(self, question: Question | None) -> bool:
        """Whether words given now may be meant for a question that has closed."""
        lapsed, now_s = self._lapsed, time.monotonic()
        if lapsed is None or now_s - self._lapsed_s > LATE_REPLY_S:
            return False
        if question is None:
            return True
        is_asked_again = (question.sentence, question.text) == (lapsed.sentence, lapsed.text)
        return not is_asked_again and now_s - self._opened_s < READING_S

    def _on_question(self, question: Question) -> None:
        if (last := self.question) is not None:
            # It was answered if its own goal goes on, or closes it without the sentence.
            is_answered = question.goal_id == last.goal_id and bool(question.text or not question.sentence)
            self._lapsed, self._lapsed_s = None if is_answered else last, time.monotonic()
        self.question, self._opened_s = question if question.text else None, time.monotonic()
