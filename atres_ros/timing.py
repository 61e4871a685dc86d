"""The wall time that each stage of the work has taken."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Stage(NamedTuple):
    calls: int = 0
    total_s: float = 0.0


class Timings:
    def __init__(self) -> None:
        self.stages: dict[str, Stage] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()  # kernels run after their calls return
        calls, total_s = self.stages.get(name, Stage())
        self.stages = self.stages | {name: Stage(calls + 1, total_s + time.perf_counter() - start)}  # others read it

    def table(self) -> str:
        rows = [
            f"{name:16}{s.calls:6}{s.total_s:9.2f}{1000 * s.total_s / s.calls:9.0f}" for name, s in self.stages.items()
        ]
        return "\n".join([f"{'stage':16}{'calls':>6}{'total s':>9}{'mean ms':>9}", *rows])
