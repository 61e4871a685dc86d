"""What the operator's interfaces share: their words answer the open question, or else start a request."""

import time

from rclpy.node import Node
from std_msgs.msg import String

from atres_ros.msg import Question, Reply
from atres_ros.nodes.process import LATCHED, log_through


class Interface(Node):
    def __init__(self, name: str, **options: bool) -> None:
        super().__init__(name, **options)
        log_through(self)
        self.question: Question | None = None  # the open one, whichever client's it is
        self._has_spoken = False
        self._queries = self.create_publisher(String, "atres/query", 10)
        self._replies = self.create_publisher(Reply, "atres/reply", 10)
        self.create_subscription(Question, "atres/question", self._on_question, LATCHED)
        self.create_subscription(String, "atres/response", lambda message: self.tell(message.data), 10)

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
        time.sleep(0.5)  # for a question that was open before this node started
        if not self._has_spoken:
            question = self.question
            self.tell(f'Someone asked for "{question.sentence}". {question.text}' if question else greeting)

    def send(self, text: str, question: Question | None) -> None:
        """`question` is the one that was open when the operator gave these words."""
        if not self._queries.get_subscription_count():
            self.tell("The grounding node is not running, so I cannot do that.")
        elif question:
            self._replies.publish(Reply(goal_id=question.goal_id, question_id=question.question_id, text=text))
        else:
            self._queries.publish(String(data=text))

    def _on_question(self, question: Question) -> None:
        self.question = question if question.text else None
