"""A trained network as a folder: `config.json` and `model.safetensors`. Nothing in it is executed."""

import ctypes
import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from safetensors.torch import load, save
from torch import Tensor, nn

from atres_ros.errors import InputError, one_line
from atres_ros.scene.files import reading, writing

VERSION = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
CURVES, PLOT = "curves.jsonl", "curves.png"
UNFINISHED = "atres-unfinished"  # what a training resumes from
AT_FDCWD, RENAME_EXCHANGE = -100, 2  # Linux's
C = TypeVar("C", bound=BaseModel)
N = TypeVar("N", bound=nn.Module)


class Header(BaseModel):
    model: str
    sha256: str  # of the weights' file


def check_destination(folder: Path, resumes: bool = False) -> None:
    """Refuse before the training what could not be written after it. Only a checkpoint is ever replaced."""
    try:
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
        if UNFINISHED in names and not resumes:
            raise InputError(f"{folder}: holds an unfinished training of the network; give a new folder")
        own = {CONFIG, WEIGHTS, CURVES, PLOT} if {CONFIG, WEIGHTS} <= names else set()
        if others := names - own - {UNFINISHED}:
            cure = "move them out" if UNFINISHED in names else "give a new folder"
            raise InputError(f"{folder}: holds other files than a checkpoint's, such as {min(others)}; {cure}")
        if folder.resolve().is_mount():
            raise InputError(f"{folder}: is a mount point, which cannot be replaced; give a folder inside it")
        if (folder / CONFIG).exists() and b'"sha256"' not in (folder / CONFIG).read_bytes():
            raise InputError(f"{folder}: holds another program's model; give a new folder")
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {one_line(error)}") from error
    if not os.access(folder.resolve().parent, os.W_OK):
        raise InputError(f"{folder}: the folder above it is not writable")


def own_weights(network: nn.Module) -> dict[str, Tensor]:
    """Copies of all but those that it names as `borrowed` from a pretrained model."""
    borrowed = getattr(network, "borrowed", ())
    return {name: value.to("cpu", copy=True) for name, value in network.state_dict().items() if name not in borrowed}


def save_checkpoint(
    folder: Path, model: str, config: BaseModel, network: nn.Module, curves: Mapping[str, bytes] | None = None
) -> None:
    """`curves` are the files of a training that resumes. The checkpoint takes the place of its saved state."""
    check_destination(folder, resumes=curves is not None)
    folder, weights = folder.resolve(), save(own_weights(network))
    header = {"version": VERSION, "model": model, "sha256": hashlib.sha256(weights).hexdigest()}
    files = {WEIGHTS: weights, CONFIG: json.dumps(header | config.model_dump(mode="json"), indent=1).encode()}
    try:
        with tempfile.TemporaryDirectory(prefix=".atres-", dir=folder.parent) as scratch:
            (new := Path(scratch, "new")).mkdir()
            for name, content in {**files, **(curves or {})}.items():
                with writing(new / name) as path:
                    path.write_bytes(content)
            _swap(new, folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {one_line(error)}") from error


def exchanged(one: Path, other: Path) -> bool:
    """Swap two folders in one step. False when one is missing, or the file system cannot, as NFS cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(AT_FDCWD, bytes(one), AT_FDCWD, bytes(other), RENAME_EXCHANGE) == 0


def _swap(new: Path, folder: Path) -> None:
    if exchanged(new, folder):  # so no kill finds the place empty
        return
    old = new.with_name("old")
    try:
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)


def read_config(folder: Path) -> tuple[Header, dict[str, Any]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: not a checkpoint: give the folder that `atres train` wrote")
    if (folder / UNFINISHED).exists() and not (folder / CONFIG).exists():
        raise InputError(f"{folder}: its training has not finished; the same `atres train` command resumes it")
    with reading(folder / CONFIG, "checkpoint config"):
        values = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if (version := values.get("version")) != VERSION:
            raise InputError(f"{folder / CONFIG}: has format version {version}, and this release reads {VERSION}")
        return Header.model_validate(values), values


def load_settings(folder: Path, model: str, form: type[C]) -> C:
    return _settings(folder, model, form)[0]


def _settings(folder: Path, model: str, form: type[C]) -> tuple[C, Header]:
    header, values = read_config(folder)
    if header.model != model:
        raise InputError(f"{folder / CONFIG}: is of a {header.model!r} model, not a {model!r} one")
    with reading(folder / CONFIG, "checkpoint config"):
        return form.model_validate(values), header


def load_checkpoint(folder: Path, model: str, form: type[C], build: Callable[[C], N]) -> tuple[C, N]:
    """`build` makes the network that the weights must fit."""
    config, header = _settings(folder, model, form)
    with reading(folder / WEIGHTS, "file of weights"):
        content = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(content).hexdigest() != header.sha256:
            raise InputError(f"{folder / WEIGHTS}: damaged, or of another checkpoint: its checksum is not {CONFIG}'s")
        weights, network = load(content), build(config)
    if {n: w.shape for n, w in weights.items()} != {n: w.shape for n, w in own_weights(network).items()}:
        raise InputError(f"{folder / WEIGHTS}: does not fit the network that {CONFIG} describes")
    network.load_state_dict(weights, strict=False)
    return config, network.eval()
