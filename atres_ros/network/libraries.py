"""The libraries of the `train` extra, imported when they are first used."""

from importlib import import_module
from typing import Any

from atres_ros.errors import SetupError, one_line


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise SetupError(f"the network needs {name} ({one_line(error)}): pip install 'atres_ros[train]'") from error
