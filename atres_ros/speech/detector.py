"""Cuts a stream of audio into utterances, with the Silero voice activity detector."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from atres_ros.models.libraries import library, missing
from atres_ros.speech.audio import RATE

FRAME, CONTEXT = 512, 64  # the samples that the model takes at a step, and those it needs from the step before
ONSET, OFFSET = 0.5, 0.35  # the probabilities of speech at which an utterance starts, and goes on
FRAMES_PER_S = RATE / FRAME
LEAD, TRAIL, MIN_VOICED = (
    14,
    20,
    3,
)  # in frames: kept before and after the speech, and the least that is more than a click
KEPT, LEVELS_KEPT = 64, 256  # frames: of audio that may yet prove to be speech, and of background levels
ABOVE_CHATTER = 4  # times the level of background speech, in its quietest fifth
PAUSE_S, LONGEST_S = 0.7, 28


@dataclass(frozen=True)
class Utterance:
    samples: np.ndarray
    began_s: float  # of its speech, on the clock given to `feed`
    ended_s: float


@dataclass(frozen=True)
class _Frame:
    samples: np.ndarray
    at_s: float
    probability: float
    level: float


class Detector:
    def __init__(self, pause_s: float = PAUSE_S) -> None:
        """An utterance ends at a silence of `pause_s`."""
        runtime = library("onnxruntime", "speech")
        # The package is not imported, since that would limit torch to one thread.
        if not (package := find_spec("silero_vad")):
            raise missing("silero_vad", "speech")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._model = runtime.InferenceSession(Path(str(package.origin)).parent / "data/silero_vad.onnx", options)
        self._pause = round(pause_s * FRAMES_PER_S)
        self._unread = np.zeros(CONTEXT, np.float32)
        self._state = np.zeros((2, 1, 128), np.float32)
        self._frames: list[_Frame] = []  # since the last utterance
        self._recent: list[_Frame] = []

    def feed(self, samples: np.ndarray, now_s: float = 0) -> list[Utterance]:
        """The utterances that these samples complete. `now_s` is the time of the last sample."""
        self._unread, done = np.concatenate([self._unread, samples], dtype=np.float32), []
        while len(self._unread) >= CONTEXT + FRAME:
            window, self._unread = self._unread[: CONTEXT + FRAME], self._unread[FRAME:]
            inputs = {"input": window[None], "state": self._state, "sr": np.array(RATE, np.int64)}
            probability, self._state = self._model.run(None, inputs)
            frame = _Frame(window[CONTEXT:], now_s - len(self._unread) / RATE, probability.item(), float(window.std()))
            self._frames.append(frame)
            self._recent = [*self._recent[-LEVELS_KEPT:], frame]
            if not (voiced := self._voiced()):
                del self._frames[:-KEPT]
            elif len(self._frames) - voiced[-1] > self._pause or len(self._frames) >= LONGEST_S * FRAMES_PER_S:
                done += self.flush()
        return done

    def flush(self) -> list[Utterance]:
        """End the utterance under way, because the stream has stopped."""
        voiced, frames, self._frames = self._voiced(), self._frames, []
        if len(voiced) < MIN_VOICED:
            return []
        samples = [frame.samples for frame in frames[max(voiced[0] - LEAD, 0) : voiced[-1] + 1 + TRAIL]]
        return [Utterance(np.concatenate(samples), frames[voiced[0]].at_s, frames[voiced[-1]].at_s)]

    def _voiced(self) -> list[int]:
        """Indices of the frames with speech. If even the quietest frames are speech, it must be louder than they."""
        if not self._frames:
            return []
        quietest = sorted(self._recent, key=lambda frame: frame.level)[: len(self._recent) // 5 + 1]
        probability, level = np.mean([(frame.probability, frame.level) for frame in quietest], 0)
        # One trimmed word has no quiet frames either, so chatter needs `KEPT` frames. All are judged at each step.
        is_chatter = probability >= OFFSET / 2 and len(self._recent) >= KEPT
        least = ABOVE_CHATTER * level if is_chatter else 0
        voiced: list[int] = []
        for n, frame in enumerate(self._frames):
            if frame.level >= least and frame.probability >= (OFFSET if voiced else ONSET):
                voiced.append(n)
        return voiced
