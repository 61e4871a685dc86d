"""The libraries of the optional extras, imported when they are first used."""

from importlib import import_module
from typing import Any, Literal

from atres_ros.errors import SetupError, one_line

Extra = Literal["speech", "train"]
USERS = {"speech": "speech", "train": "the network"}
AUDIO_PACKAGES = "libportaudio2 libsndfile1"


def library(name: str, extra: Extra) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise missing(name, extra, f" ({one_line(error)})" * (error.name != name)) from error
    except OSError as error:  # its C library
        hint = f"; on Debian or Ubuntu: sudo apt-get install {AUDIO_PACKAGES}" * (extra == "speech")
        raise SetupError(f"{name} does not load ({one_line(error)}){hint}") from error


def missing(name: str, extra: Extra, cause: str = "") -> SetupError:
    return SetupError(f"{USERS[extra]} needs {name}{cause}: pip install 'atres_ros[{extra}]'")
