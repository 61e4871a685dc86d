"""The microphone and the loudspeaker, through PortAudio."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from atres_ros.errors import SetupError, one_line
from atres_ros.models.libraries import library
from atres_ros.speech.audio import resampled

Kind = Literal["input", "output"]
NAMES = {"input": "microphone", "output": "speaker"}
BLOCK_S = 0.05


class _Device:
    def __init__(self, kind: Kind, name: str | int) -> None:
        """`name` is a device's number or a part of its name; empty for the system's default."""
        self._sound, self._kind, self._name = library("sounddevice", "speech"), kind, name
        with self._explained():
            found = self._sound.query_devices(int(name) if str(name).isdecimal() else name or None, kind)
        self.rate: float = found["default_samplerate"]
        self._options = {"device": found["index"], "samplerate": self.rate, "channels": 1, "latency": "high"}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OverflowError, self._sound.PortAudioError) as error:
            raise self._failure(one_line(error)) from error

    def _failure(self, cause: str) -> SetupError:
        noun, devices = NAMES[self._kind], self._sound.query_devices()
        listed = "; ".join(f"{d['index']}: {d['name']}" for d in devices if d[f"max_{self._kind}_channels"])
        which = f"the default {noun}" if self._name == "" else f"the {noun} {self._name!r}"
        return SetupError(f"cannot use {which} ({cause.rstrip(':')}). The {noun}s here are: {listed or 'none'}")


class Microphone(_Device):
    def __init__(self, name: str | int) -> None:
        super().__init__("input", name)
        self._stream: Any = None

    def start(self, take: Callable[[bytes], None]) -> None:
        """`take` gets one channel of 16-bit samples, on PortAudio's thread."""
        with self._explained():
            self._stream = self._sound.RawInputStream(
                dtype="int16",
                blocksize=round(BLOCK_S * self.rate),
                callback=lambda data, *_: take(bytes(data)),
                **self._options,
            )
            self._stream.start()

    def check(self) -> None:
        if self._stream and not self._stream.active:
            raise self._failure("it has stopped")


class Speaker(_Device):
    def __init__(self, name: str | int) -> None:
        super().__init__("output", name)

    def play(self, pieces: Iterable[np.ndarray], rate: float) -> None:
        """Returns when the sound has ended. The device is held only meanwhile."""
        with self._explained(), self._sound.OutputStream(dtype="float32", **self._options) as stream:
            for samples in pieces:
                stream.write(resampled(0.9 * samples, rate, self.rate))  # resampling overshoots
