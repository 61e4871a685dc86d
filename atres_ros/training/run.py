"""Train the network: check, prepare, then fit or resume."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.models.checkpoint import UNFINISHED, check_destination, load_settings
from atres_ros.models.device import choose_device
from atres_ros.network.language_model import find
from atres_ros.network.settings import MODEL, NetworkModel
from atres_ros.training import processes
from atres_ros.training.config import TrainingConfig
from atres_ros.training.prepare import prepare
from atres_ros.training.sources import sources
from atres_ros.training.state import STATE, read_state

SAME_WEIGHTS_FOR_ANY = {"point_m", "voxel_m", "tokens", "prompt", "threshold"}


def train(settings: TrainingConfig, out: str | Path, config: Config = api.DEFAULTS) -> dict[str, float]:
    """Write the checkpoint, and return its last validation. `config` sets the device, perception and the reader."""
    check_destination(out := Path(out).expanduser().resolve(), resumes=True)
    folder = out / UNFINISHED
    found = None if (folder / STATE).exists() else sources(settings.data, settings.seed)
    processes.check(settings, device := choose_device(config.device))
    find(settings.network.language_model, config.models)
    with _locked(folder):
        if not read_state(folder, settings).step:
            try:
                _check_start(settings)
                prepare(found or [], settings, config, folder)
            except AtresError:
                if not any(folder.glob("*.atres")):  # what perception found is worth keeping
                    shutil.rmtree(folder)
                raise
        processes.fit(settings, out, config.models, device)
    return load_settings(out, MODEL, NetworkModel).validation


def _check_start(settings: TrainingConfig) -> None:
    if start := settings.optimizer.start_from:
        before = load_settings(Path(start), MODEL, NetworkModel).network
        for name, value in settings.network.model_dump(exclude=SAME_WEIGHTS_FOR_ANY).items():
            if getattr(before, name) != value:
                raise InputError(f"{start}: its network.{name} is {getattr(before, name)}, and the config's is {value}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder.parent}: cannot write: {one_line(error)}") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder.parent}: another training is running in it") from None
        yield
    finally:
        os.close(descriptor)
