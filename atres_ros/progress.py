"""How far a long job is, as a bar on standard error or calls to whoever asked; and how it is cancelled."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Report = Callable[[str, int, int], None]  # the stage, the steps done, and the steps in all
_report: ContextVar[Report | None] = ContextVar("report", default=None)
_cancellation: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


class Cancelled(BaseException):
    """Like `KeyboardInterrupt`, it passes the handlers that would report it as a fault."""


class Cancellation:
    """Once any thread has called `request`, its `with` block raises `Cancelled`.

    That is at the next of any `steps`, at the next layer of a torch model, or at the block's end.
    """

    def __init__(self) -> None:
        self.is_requested = False
        self._lock = threading.Lock()
        self._is_open = False
        self._hook: Any = None

    def __enter__(self) -> "Cancellation":
        self._token, self._is_open = _cancellation.set(self), True
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._lock:
            self._is_open = False
            if self._hook:
                self._hook.remove()
        _cancellation.reset(self._token)
        if self.is_requested and error_type is None:
            raise Cancelled

    def request(self) -> None:
        # One step can take a minute on a CPU. torch is not imported for this: if it is not loaded, no model runs.
        register = getattr(sys.modules.get("torch.nn.modules.module"), "register_module_forward_pre_hook", None)
        with self._lock:
            if self._is_open and register and not self._hook:
                self._hook = register(_raise_if_cancelled)
            self.is_requested = True


def _raise_if_cancelled(*_: object) -> None:
    if (cancellation := _cancellation.get()) and cancellation.is_requested:
        raise Cancelled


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
        _raise_if_cancelled()
        if report:
            report(stage, done, len(items))
        yield item


def until_done(left: Callable[[], int], stage: str, bar: bool = True) -> Iterator[None]:
    """One step for as long as `left` says that any remain. Their number may change on the way."""
    while count := left():
        for done in steps(range(count), stage, bar):
            if left() >= count - done:
                yield
