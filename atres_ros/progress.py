"""How far a long job is: a bar on standard error, or calls to whoever asked."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
Report = Callable[[str, int, int], None]  # the stage, the steps done, and the steps in all
_report: ContextVar[Report | None] = ContextVar("report", default=None)


@contextmanager
def reported(report: Report) -> Iterator[None]:
    """Jobs on this thread call `report` and draw no bar."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def steps(items: Sequence[T], stage: str, bar: bool = True) -> Iterator[T]:
    report = _report.get()
    delay_s = 0 if sys.stderr.isatty() else 10  # in a log, a job that fails early leaves only its error
    for done, item in enumerate(tqdm(items, stage, disable=bool(report) or not bar, delay=delay_s)):
        if report:
            report(stage, done, len(items))
        yield item
