"""The sentence in a recording."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from atres_ros.errors import InputError
from atres_ros.speech.audio import read_audio
from atres_ros.speech.detector import Detector
from atres_ros.speech.recognizer import Heard, Recognizer

NO_SPEECH = "there is no speech in it"
PAUSE_S = 3  # a recording is one request, however its speaker hesitates


def read_speech(path: Path) -> list[np.ndarray]:
    """The stretches of speech in a file. It needs no large model, so a bad file is refused at once."""
    detector = Detector(PAUSE_S)
    if not (utterances := detector.feed(read_audio(path)) + detector.flush()):
        raise InputError(f"{path}: {NO_SPEECH}")
    return [utterance.samples for utterance in utterances]


def transcribe(speech: list[np.ndarray], recognizer: Recognizer, names: Iterable[str] = ()) -> Heard:
    names = list(names)
    parts = [heard for samples in speech if (heard := recognizer.hear(samples, names)).text]
    return Heard(" ".join(part.text for part in parts), min((part.confidence for part in parts), default=1))
