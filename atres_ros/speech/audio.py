"""Audio as the models take it: one channel of float32 samples, `RATE` a second."""

import math
import os
from pathlib import Path

import numpy as np

from atres_ros.errors import InputError
from atres_ros.models.libraries import library
from atres_ros.scene.files import reading

RATE = 16000
LONGEST_RECORDING_S = 120
SYLLABLE_S = 0.2


def read_audio(path: Path) -> np.ndarray:
    """A WAV, FLAC, Ogg or MP3 file, of any rate and any number of channels."""
    soundfile = library("soundfile", "speech")
    with reading(path, "recording"), path.open("rb") as stream:
        try:
            with soundfile.SoundFile(os.dup(stream.fileno())) as file:  # a descriptor may be a pipe. It is closed
                rate, frames = file.samplerate, file.read(LONGEST_RECORDING_S * file.samplerate + 1, "float32", True)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: not a WAV, FLAC, Ogg or MP3 recording: {error.error_string}") from error
    if len(frames) > LONGEST_RECORDING_S * rate:
        raise InputError(f"{path}: longer than {LONGEST_RECORDING_S} s; cut it to the one request")
    if not len(frames):
        raise InputError(f"{path}: there is no speech in it: its header counts no samples. Was the recorder killed?")
    frames = np.nan_to_num(frames, posinf=0, neginf=0)
    frames -= frames.mean(0, dtype=float)  # some microphones add an offset that is larger than the voice
    samples = frames[:, _voice_channel(frames, rate)]
    return resampled(samples / max(np.abs(samples).max(), 1e-3), rate)


def _voice_channel(frames: np.ndarray, rate: int) -> int:
    """The channel whose level varies most. An unused one may hum loudly, and a mean cancels opposite phases."""
    blocks = min(math.ceil(len(frames) / rate / SYLLABLE_S), len(frames))
    levels = [block.std(0) for block in np.array_split(frames, blocks)]
    return int((np.var(levels, 0) / (np.mean(levels, 0) + 1e-9)).argmax())


def resampled(samples: np.ndarray, rate: float, to: float = RATE) -> np.ndarray:
    return library("soxr", "speech").resample(samples, rate, to)


class PcmStream:
    """Interleaved 16-bit little-endian samples, in pieces that may be cut anywhere. The first channel is kept."""

    def __init__(self, rate: float, channels: int) -> None:
        self._resampler = library("soxr", "speech").ResampleStream(rate, RATE, 1)
        self._channels, self._rest = channels, b""

    def decode(self, data: bytes) -> np.ndarray:
        data = self._rest + data
        whole = len(data) - len(data) % (2 * self._channels)
        self._rest = data[whole:]
        samples = np.frombuffer(data[:whole], "<i2")[:: self._channels]
        return self._resampler.resample_chunk(samples.astype(np.float32) / 32768)
