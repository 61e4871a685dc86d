"""Words to audio, with Piper."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from atres_ros.errors import InputError, SetupError, one_line
from atres_ros.models.hub import REVISIONS
from atres_ros.models.libraries import library

log = logging.getLogger(__name__)
HUB_NAME, DEFAULT_VOICE = "rhasspy/piper-voices", "en_US-ljspeech-medium"
GAP_S = 0.2  # after each sentence


class Voice:
    def __init__(self, name: str = DEFAULT_VOICE, folder: str = "") -> None:
        """`name` is a Piper voice, or the path of an `.onnx` file. `folder` is one that `atres fetch` filled."""
        piper, runtime = library("piper", "speech"), library("onnxruntime", "speech")
        path = locate_voice(name, folder)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # more would spin while they wait, and starve the recogniser
        try:
            config = piper.PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
            self._piper = piper.PiperVoice(runtime.InferenceSession(path, options, ["CPUExecutionProvider"]), config)
        except Exception as error:
            raise SetupError(f"{path}: the voice and its .json do not load: {one_line(error)}") from error
        self.rate: int = self._piper.config.sample_rate

    def sentences(self, text: str) -> Iterator[np.ndarray]:
        """The samples of each sentence, as soon as they are made."""
        for chunk in self._piper.synthesize(text.replace("[", " ")):  # Piper reads [[ ]] as phonemes
            yield np.pad(chunk.audio_float_array, (0, round(GAP_S * self.rate)))


def download_voice(name: str, folder: Path | None = None) -> Path:
    """Into the hub's cache, or under `folder`."""
    from huggingface_hub import hf_hub_download

    file, target = _file(name), folder and folder / HUB_NAME
    log.info("downloading the voice %s", name)
    try:
        hf_hub_download(HUB_NAME, f"{file}.json", revision=_revision(name), local_dir=target)
        return Path(hf_hub_download(HUB_NAME, file, revision=_revision(name), local_dir=target))
    except Exception as error:  # the hub's, the network's and the disk's errors share no base
        raise SetupError(f"cannot download the voice {name} from {HUB_NAME}: {one_line(error)}") from error


def _revision(name: str) -> str | None:
    """Another voice may be newer than the default's commit."""
    return REVISIONS[HUB_NAME] if name == DEFAULT_VOICE else None


def locate_voice(name: str, folder: str = "") -> Path:
    from huggingface_hub import try_to_load_from_cache

    if name.endswith(".onnx"):
        return Path(name).expanduser()
    if not folder:
        cached = try_to_load_from_cache(HUB_NAME, _file(name), revision=_revision(name))
        return Path(cached) if isinstance(cached, str) else download_voice(name)
    if not (path := Path(folder).expanduser() / HUB_NAME / _file(name)).is_file():
        raise SetupError(f"{path}: no voice here; run `atres fetch {folder}`, or give the path of an .onnx voice")
    return path


def _file(name: str) -> str:
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise InputError(f"the voice {name!r} is neither a name like {DEFAULT_VOICE} nor an .onnx file")
    locale, language, speaker, quality = parts.groups()
    return f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
