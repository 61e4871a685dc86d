"""The errors that a user can mend. Each message is one line that names the cause."""

from pydantic import ValidationError


class AtresError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(AtresError):
    """A file, a message or a setting cannot be used."""


class SetupError(AtresError):
    """A model, a library or the chosen device is not available."""


class NotUnderstoodError(AtresError):
    """A sentence names nothing to look for."""


def one_line(error: BaseException) -> str:
    """Shorten a library's error to its cause."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        value = "" if first["type"] in ("missing", "json_invalid") else f" (got {first['input']!r:.60})"
        return f"{place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}{value}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip() or type(error).__name__).splitlines()[0]
