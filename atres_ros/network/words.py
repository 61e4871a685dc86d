"""Phrases as vectors of the image-text model, in the space of the lifted features."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from atres_ros.progress import steps
from atres_ros.scene.files import reading, writing

BATCH = 16  # phrases in one pass of the text tower
Words = Callable[[str], np.ndarray]  # a phrase's (D,) unit vector


class WordStore:
    """A file for each phrase, so that the processes of a training share the text tower's work."""

    def __init__(self, folder: Path, embedder: str) -> None:
        self._folder, self._embedder = folder, embedder
        self._loaded: dict[str, np.ndarray] = {}

    def __call__(self, phrase: str) -> np.ndarray:
        if phrase not in self._loaded:
            with reading(path := self._path(phrase), "word vector"):
                self._loaded[phrase] = np.load(path)
        return self._loaded[phrase]

    def fill(self, phrases: Iterable[str], embed: Callable[[list[str]], np.ndarray]) -> None:
        """Embed those that have no file yet."""
        missing = [phrase for phrase in phrases if not self._path(phrase).exists()]
        for start in steps(range(0, len(missing), BATCH), "embedding words"):
            batch = missing[start : start + BATCH]
            for phrase, vector in zip(batch, embed(batch), strict=True):
                with writing(self._path(phrase)) as scratch:
                    np.save(scratch, vector)

    def _path(self, phrase: str) -> Path:
        return (
            self._folder / f"word_{hashlib.sha256(ascii((self._embedder, str(phrase))).encode()).hexdigest()[:16]}.npy"
        )
