"""The errors that a user can mend. Each message is one line that names the cause."""

import errno
import re

from pydantic import ValidationError
from yaml import MarkedYAMLError


class AtresError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(AtresError):
    """A file, a message or a setting cannot be used."""


class SetupError(AtresError):
    """A model, a library or the chosen device is not available."""


class NotUnderstoodError(AtresError):
    """A sentence names nothing to look for."""


class ForbiddenError(NotUnderstoodError):
    """A sentence only says what not to do."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Of the computer or the GPU, even under another error. torch says it only in words."""
    if error is None:
        return False
    said = isinstance(error, RuntimeError) and re.search("out of memory|allocate memory|bad_alloc", str(error))
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(said) or refused or is_out_of_memory(error.__cause__)


def one_line(error: BaseException) -> str:
    """Shorten a library's error to its cause."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        value = "" if first["type"] in ("missing", "json_invalid") else f" (got {first['input']!r:.60})"
        cause = "there is no such name" if first["type"] == "extra_forbidden" else first["msg"]
        return f"{place}{': ' if place else ''}{cause.removeprefix('Value error, ')}{value}"
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1}: {error.problem}"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip() or type(error).__name__).splitlines()[0]
