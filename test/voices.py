"""Synthesised speech and noise for the tests."""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from atres_ros.speech.audio import RATE, resampled
from atres_ros.speech.voice import DEFAULT_VOICE, Voice, locate_voice


@cache
def steady_voice():
    """The default voice without Piper's random variation, so that every run hears the same sound."""
    source = locate_voice(DEFAULT_VOICE)
    settings = json.loads(Path(f"{source}.json").read_bytes())
    settings["inference"] |= {"noise_scale": 0, "noise_w": 0}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "steady.onnx").symlink_to(source)
        Path(folder, "steady.onnx.json").write_text(json.dumps(settings))
        return Voice(f"{folder}/steady.onnx")


@cache
def spoken(text):
    """With half a second of quiet hiss on each side."""
    speech = np.concatenate(list(steady_voice().sentences(text)))
    samples = np.pad(0.5 * resampled(speech, steady_voice().rate), RATE // 2)
    return samples + hiss(len(samples) / RATE, 0.005)


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def pcm(samples):
    return (samples * 32767).astype("<i2")
