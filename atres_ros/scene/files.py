"""What every reader and writer shares: errors that name the file, and whole-or-nothing writes."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.scene.limits import MAX_TEXT_BYTES, check_limit

LFS_POINTER = b"version https://git-lfs"


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put this file's name before an `InputError` that does not start with it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises about this file into an `InputError` that names it."""
    try:
        with naming(path):
            _check_present(path)
            yield
    except AtresError:
        raise
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory to read it") from error
    except OSError as error:
        raise InputError(f"{path}: {one_line(error)}") from error
    except Exception as error:  # parsers of damaged files raise nearly anything
        raise InputError(f"{path}: not a valid {kind}: {one_line(error)}") from error


def _check_present(path: Path) -> None:
    path.stat()
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            if not (start := file.read(len(LFS_POINTER))):
                raise InputError("the file is empty")
        if start == LFS_POINTER:
            raise InputError("it is a Git LFS pointer, not the file itself; run `git lfs pull`")


def read_text(path: Path) -> str:
    """For use within `reading`."""
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    return path.read_text(encoding="utf-8-sig")


class _UniqueKeys(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name} is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return node


def read_yaml(path: Path) -> Any:
    """For use within `reading`. Refuses a repeated key, where PyYAML would keep the last."""
    return yaml.load(read_text(path), _UniqueKeys)


def known_version(known: int, version: int) -> int:
    """A format's validator: `AfterValidator(partial(known_version, VERSION))`."""
    if version != known:
        raise ValueError(f"this release reads version {known}")
    return version


def check_output(path: Path, suffix: str, source: Path | None = None) -> None:
    """Refuse an output path before the work that would fill it."""
    if path.suffix.lower() != suffix:
        raise InputError(f"{path}: the name must end in {suffix}")
    if source and path.resolve() == source.resolve():
        raise InputError(f"{path}: is the input, and would be overwritten")
    _check_writable(path)


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder {path.parent} is not writable")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once the block has finished."""
    _check_writable(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".atres-", dir=path.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
            if path.exists() and not path.is_symlink():
                shutil.copymode(path, scratch)
            scratch.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {one_line(error)}") from error


def write_arrays(path: Path, arrays: dict[str, Any], compressed: bool) -> None:
    packed = io.BytesIO()  # on a full disk, numpy 1 leaves its archive open and prints a traceback
    (np.savez_compressed if compressed else np.savez)(packed, **arrays)
    with writing(path) as scratch:
        scratch.write_bytes(packed.getbuffer())
