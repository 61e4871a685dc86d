"""The operator's terminal: a typed line answers the open question, or else starts a request."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from rclpy.node import Node
from std_msgs.msg import String

from atres_ros.msg import Question, Reply
from atres_ros.nodes.process import LATCHED, log_through, run

log = logging.getLogger(__name__)


class TextInterface(Node):
    def __init__(self) -> None:
        super().__init__("atres_text_interface")
        log_through(self)
        self._input, self._output = _terminal()
        self._open: Question | None = None
        self._said = ""
        self._queries = self.create_publisher(String, "atres/query", 10)
        self._replies = self.create_publisher(Reply, "atres/reply", 10)
        self.create_subscription(Question, "atres/question", self._on_question, LATCHED)
        self.create_subscription(String, "atres/response", lambda message: self._show(message.data), 10)
        threading.Thread(target=self._read, daemon=True).start()

    def _on_question(self, question: Question) -> None:
        self._open = question if question.text else None

    def _show(self, text: str) -> None:
        # Another client's sentence may be in it, and must not reach the terminal as control codes.
        self._said = "".join(letter if letter.isprintable() else " " for letter in text)
        print(f"robot: {self._said}", file=self._output, flush=True)

    def _read(self) -> None:
        while not (self._queries.get_subscription_count() and self._replies.get_subscription_count()):
            time.sleep(0.1)
        time.sleep(0.5)  # for a question that was open before this node started
        if not self._said:
            opening = self._open and f'Someone asked for "{self._open.sentence}". {self._open.text}'
            self._show(opening or "Type what I should find, then press Enter.")
        for line in _lines(self._input):
            if not (text := line.strip()):
                continue
            if question := self._open:
                self._replies.publish(Reply(goal_id=question.goal_id, question_id=question.question_id, text=text))
            else:
                self._queries.publish(String(data=text))


def _lines(terminal: TextIO) -> Iterator[str]:
    while True:
        try:
            yield from terminal
            return
        except OSError:  # a background job may not read it, until it is brought to the foreground
            time.sleep(1)


def _terminal() -> tuple[TextIO, TextIO]:
    """`ros2 launch` gives a node no standard input, so go to the terminal itself when there is one."""
    try:
        return Path("/dev/tty").open(errors="replace"), Path("/dev/tty").open("w")
    except OSError:
        log.warning("there is no terminal, so standard input is read; or publish to atres/query and atres/reply_text")
        return sys.stdin, sys.stdout


def main() -> None:
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # else a read in the background stops every launched process
    run(TextInterface)
