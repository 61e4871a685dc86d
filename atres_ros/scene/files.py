"""What every reader and writer shares: errors that name the file, and whole-or-nothing writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from atres_ros.errors import AtresError, InputError, one_line


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises about this file into an `InputError` that names it."""
    try:
        if not path.stat().st_size and path.is_file():
            raise InputError(f"{path}: the file is empty")
        yield
    except AtresError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {one_line(error)}") from error
    except Exception as error:  # parsers of damaged files raise nearly anything
        raise InputError(f"{path}: not a valid {kind}: {one_line(error)}") from error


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
            scratch.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {one_line(error)}") from error
