"""Cuts a stream of audio into utterances, with the Silero voice activity detector."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from atres_ros.speech.audio import RATE
from atres_ros.speech.libraries import library, missing

FRAME, CONTEXT = 512, 64  # the samples that the model takes at a step, and those it needs from the step before
STARTS, GOES_ON = 0.5, 0.35  # its probability of speech
FRAMES_PER_S = RATE / FRAME
LEAD, TRAIL, FEWEST = 12, 6, 3  # in frames: kept before and after the speech, and the least that is more than a click
PAUSE_S, LONGEST_S = 0.8, 28


@dataclass(frozen=True)
class Utterance:
    samples: np.ndarray
    began_s: float  # of its speech, on the clock given to `feed`
    ended_s: float


class Detector:
    def __init__(self, pause_s: float = PAUSE_S) -> None:
        """An utterance ends at a silence of `pause_s`."""
        runtime = library("onnxruntime")
        # The package is not imported, since that would limit torch to one thread.
        if not (package := find_spec("silero_vad")):
            raise missing("silero_vad")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._model = runtime.InferenceSession(Path(str(package.origin)).parent / "data/silero_vad.onnx", options)
        self._pause = round(pause_s * FRAMES_PER_S)
        self._unread = np.zeros(CONTEXT, np.float32)
        self._state = np.zeros((2, 1, 128), np.float32)
        self._frames: list[np.ndarray] = []
        self._voiced = self._quiet = 0
        self._began_s = self._ended_s = 0.0

    def feed(self, samples: np.ndarray, now_s: float = 0) -> list[Utterance]:
        """The utterances that these samples complete. `now_s` is the time of the last sample."""
        self._unread, done = np.concatenate([self._unread, samples], dtype=np.float32), []
        while len(self._unread) >= CONTEXT + FRAME:
            window, self._unread = self._unread[: CONTEXT + FRAME], self._unread[FRAME:]
            inputs = {"input": window[None], "state": self._state, "sr": np.array(RATE, np.int64)}
            probability, self._state = self._model.run(None, inputs)
            self._frames.append(window[CONTEXT:])
            self._quiet += 1
            if probability.item() >= (GOES_ON if self._voiced else STARTS):
                at_s = now_s - len(self._unread) / RATE
                self._began_s = self._began_s if self._voiced else at_s
                self._voiced, self._quiet, self._ended_s = self._voiced + 1, 0, at_s
            if not self._voiced:
                del self._frames[:-LEAD]
            elif self._quiet >= self._pause or len(self._frames) >= LONGEST_S * FRAMES_PER_S:
                done += self.flush()
        return done

    def flush(self) -> list[Utterance]:
        """End the utterance under way, because the stream has stopped."""
        frames, voiced, self._frames, self._voiced = self._frames, self._voiced, [], 0
        if voiced < FEWEST:
            return []
        return [Utterance(np.concatenate(frames[: len(frames) - self._quiet + TRAIL]), self._began_s, self._ended_s)]
