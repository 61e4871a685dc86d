"""The operator's terminal: a typed line answers the open question, or else starts a request."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from atres_ros.nodes.interface import Interface
from atres_ros.nodes.process import run

log = logging.getLogger(__name__)


class TextInterface(Interface):
    def __init__(self) -> None:
        super().__init__("atres_text_interface")
        self._input, self._output = _terminal()
        threading.Thread(target=self._read, daemon=True).start()

    def present(self, text: str) -> None:
        print(f"robot: {text}", file=self._output, flush=True)

    def _read(self) -> None:
        self.greet("Type what I should find, then press Enter.")
        for line in _lines(self._input):
            if text := line.strip():
                self.send(text, self.question)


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
