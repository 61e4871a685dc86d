"""How a command ends: what a user can mend, or asked for, is one line at most and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def as_process(command: Callable[[], int]) -> int:
    """`exit_code`, for a command that has the process to itself."""
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # a background job
        return exit_code(command)
    signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _unraisable
    try:
        return exit_code(command)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # torch takes a moment to unload


def exit_code(command: Callable[[], int]) -> int:
    try:
        code = command()
        if sys.stdout:
            sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        # A library that is interrupted while it loads may raise any error.
        if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
            return INTERRUPTED
        if isinstance(error, OSError):
            _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has closed the pipe
            return PIPE_CLOSED
        if (explained := _explained(error)) is None:
            raise
        print("atres:", *explained[1].splitlines(), file=sys.stderr)
        return explained[0]


def _explained(error: Exception) -> tuple[int, str] | None:
    """None for a bug, which keeps its traceback."""
    try:
        from atres_ros.errors import AtresError, InputError, is_out_of_memory, one_line
    except ImportError as cause:
        return FAILED, f"a library does not load: {cause}; install the package again"

    if is_out_of_memory(error) and not isinstance(error, InputError):
        advice = "free some, or try a thinner cloud, --preset speed or, for a GPU's, --device cpu"
        return BAD_INPUT if isinstance(error, AtresError) else FAILED, f"out of memory; {advice}"
    if isinstance(error, AtresError):
        return BAD_INPUT, str(error)
    if isinstance(error, ImportError):
        return FAILED, f"a library does not load: {one_line(error)}; see `atres doctor`"
    if isinstance(error, OSError):
        return FAILED, f"{error.filename}: {one_line(error)}" if error.filename else one_line(error)
    return None


def _drop_unwritable_output() -> None:
    """Otherwise Python would flush it again on exit, and print an error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _interrupt(*_: object) -> None:
    """The first Ctrl-C lets scratch files be removed. A second ends the process at once."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


def _unraisable(event: Any) -> None:
    """Python would print a Ctrl-C that lands in a finaliser, and go on."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(event)
