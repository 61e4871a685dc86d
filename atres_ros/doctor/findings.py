"""What a check found, and how it comes back from a process of its own, where a broken library may crash."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

TIMEOUT_S = 600  # a small computer takes minutes to load the models


class Finding(NamedTuple):
    level: Literal["ok", "skip", "warn", "FAULT"]
    subject: str
    text: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.level:<6}{self.subject:<13}{self.text}" + (f". Fix: {self.fix}" if self.fix else "")


def send(findings: Iterable[Finding]) -> None:
    """For the module that `from_module` runs."""
    for finding in findings:
        print(json.dumps(finding), flush=True)


def from_module(subject: str, fix: str, module: str, *arguments: str) -> Iterator[Finding]:
    """What a module sends. If it dies, that is a fault of `subject`."""
    printed, failure = _run([sys.executable, "-m", module, *arguments])
    yield from (Finding(*json.loads(line)) for line in printed.splitlines() if line.startswith('["'))
    if failure:
        yield Finding("FAULT", subject, f"the check died: {failure}", fix)


def failure_of(code: str, python: str = sys.executable) -> str:
    """Why some code fails in a new interpreter, or nothing. It cannot import from the current folder."""
    return _run([python, "-c", f"import sys; sys.path = [path for path in sys.path if path]; {code}"])[1]


def _run(command: list[str]) -> tuple[str, str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return "", f"no end after {TIMEOUT_S} s"
    if done.returncode == 0:
        return done.stdout, ""
    if done.returncode < 0:
        return done.stdout, f"Python crashed ({signal.strsignal(-done.returncode)})"
    lines = done.stderr.strip().splitlines() or [f"exit code {done.returncode}"]
    # An error's text may run on for lines after its name.
    return done.stdout, next((line for line in reversed(lines) if "Error: " in line), lines[-1])
