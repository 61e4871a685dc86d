"""The processes of one training, before and around its steps: who does what, and how an error reaches them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from atres_ros.errors import AtresError

T = TypeVar("T")
LONGEST_WAIT = timedelta(days=7)  # for the others to prepare their scans; a process that dies ends the wait at once
MAX_MESSAGE_BYTES = 4096


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1
    channel: Any = None

    @classmethod
    def of_processes(cls) -> "Group":
        """Of all that have joined torch's process group."""
        channel = distributed.new_group(backend="gloo", timeout=LONGEST_WAIT)
        return cls(distributed.get_rank(), distributed.get_world_size(), channel)

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> list[T]:
        return list(items[self.rank :: self.size])

    def exchanged(self, text: str) -> list[str]:
        """Every process's text. They travel as bytes, so nothing that arrives is unpickled."""
        if self.size == 1:
            return [text]
        own = bytearray(text.encode(errors="replace")[:MAX_MESSAGE_BYTES].ljust(MAX_MESSAGE_BYTES, b"\0"))
        every = [torch.empty(MAX_MESSAGE_BYTES, dtype=torch.uint8) for _ in range(self.size)]
        distributed.all_gather(every, torch.frombuffer(own, dtype=torch.uint8), self.channel)
        return [bytes(each.tolist()).rstrip(b"\0").decode(errors="ignore") for each in every]

    @contextmanager
    def together(self) -> Iterator[None]:
        """The processes leave the block together. If one fails in it, all do, with its message."""
        try:
            yield
        except AtresError as error:
            self.exchanged(str(error))
            raise
        if message := next(filter(None, self.exchanged("")), None):
            raise AtresError(message)


ALONE = Group()
