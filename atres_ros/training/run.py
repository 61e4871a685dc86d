"""Train the network: check, prepare, then fit or resume."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.models.checkpoint import UNFINISHED, check_destination, load_settings
from atres_ros.models.device import choose_device
from atres_ros.network import plain_sparse
from atres_ros.network.language_model import find
from atres_ros.network.llava_encoder import LlavaEncoder
from atres_ros.network.settings import MODEL, NetworkModel
from atres_ros.training import processes
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import cache_folder
from atres_ros.training.group import Group
from atres_ros.training.prepare import prepare
from atres_ros.training.sources import sources
from atres_ros.training.state import read_state
from atres_ros.training.trainer import Trainer

SAME_WEIGHTS_FOR_ANY = {"point_m", "voxel_m", "tokens", "prompt", "threshold"}


def train(settings: TrainingConfig, out: str | Path, config: Config = api.DEFAULTS) -> dict[str, float]:
    """Write the checkpoint, and return its last validation. `config` sets the device, perception and the reader.

    Under torchrun or `accelerate launch`, every process calls it. Only the first gets the figures.
    """
    if count := processes.launched():
        settings = settings.changed({"run.processes": count})
    out = Path(out).expanduser().resolve()
    processes.check(settings, device := choose_device(config.device))
    processes.run(partial(_train, settings, out, config, device), settings, device)
    return {} if count and int(os.environ["RANK"]) else load_settings(out, MODEL, NetworkModel).validation


def _train(settings: TrainingConfig, out: Path, config: Config, device: str, group: Group) -> None:
    folder = out / UNFINISHED
    with ExitStack() as stack:
        with group.together():
            if group.is_first:
                check_destination(out, resumes=True)
                stack.enter_context(_locked(folder))
        with group.together():
            is_resumed = read_state(folder, settings).step > 0
        try:
            for shared in dict.fromkeys((folder, cache_folder(settings, folder))):
                _share(shared, group)
            if not is_resumed:
                with group.together():
                    found = sources(settings)
                    find(settings.network.language_model, config.models)
                    _check_start(settings)
                prepare(found, settings, config, folder, group)
        except AtresError:
            # What perception found is worth keeping.
            if group.is_first and not is_resumed and not any(folder.glob("*.atres")):
                shutil.rmtree(folder)
            raise
        Trainer(settings, out, config.models, processes.accelerator(settings, device), group).fit()


def _share(folder: Path, group: Group) -> None:
    """Make the folder, and check that every process sees that same one."""
    mark = folder / f"shared_{group.exchanged(uuid.uuid4().hex)[0]}"
    with group.together():
        try:
            if group.is_first:
                folder.mkdir(parents=True, exist_ok=True)
                mark.touch()
        except OSError as error:
            raise InputError(f"{folder}: cannot write: {one_line(error)}") from error
    try:
        with group.together():
            if not mark.exists():
                raise InputError(f"{folder}: process {group.rank} does not see it; every host must mount this folder")
    finally:
        if group.is_first:
            mark.unlink()


def _check_start(settings: TrainingConfig) -> None:
    if weights := settings.optimizer.encoder_weights:
        LlavaEncoder(plain_sparse).load(Path(weights))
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
