"""The `speech` extra's libraries, imported when they are first used."""

from importlib import import_module
from typing import Any

from atres_ros.errors import SetupError, one_line


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise missing(name) from error
    except OSError as error:  # its C library
        hint = "sudo apt-get install libportaudio2 libsndfile1"
        raise SetupError(f"{name} does not load ({one_line(error)}); on Debian or Ubuntu: {hint}") from error


def missing(name: str) -> SetupError:
    return SetupError(f"speech needs {name}: pip install 'atres_ros[speech]'")
