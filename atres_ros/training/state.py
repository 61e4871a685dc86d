"""What a stopped training resumes from. `state.json` is written last, and names the step whose files are whole."""

import json
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save

from atres_ros.config import flatten
from atres_ros.errors import InputError
from atres_ros.models.checkpoint import own_weights
from atres_ros.network.model import Network
from atres_ros.network.settings import UNMEASURED, Space
from atres_ros.scene.files import reading
from atres_ros.training.aap import Penalty
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import write_bytes
from atres_ros.training.group import Group

VERSION = 2
STATE = "state.json"
MAY_CHANGE = ("run.save_every", "run.validate_every", "run.workers", "learning_rate")  # endings of names


class State(BaseModel):
    """No random state is kept: each step draws from the seed and its own number."""

    version: int = VERSION
    settings: TrainingConfig
    language_model_sha256: str = ""
    space: Space | None = None
    step: int = 0
    weight: float = UNMEASURED  # beside the default, as the last validation found
    perceived_weight: float = UNMEASURED
    penalty: Penalty = Penalty()
    curves: list[dict[str, int | float]] = []


def read_state(folder: Path, settings: TrainingConfig) -> State:
    """Step 0 when nothing is saved."""
    if not (folder / STATE).exists():
        return State(settings=settings)
    with reading(folder / STATE, "state of a training"):
        values = json.loads((folder / STATE).read_bytes())
        if values["version"] != VERSION:
            raise InputError(f"another release began this training; finish it with that one, or delete {folder}")
        state = State.model_validate(values)
    then, now = flatten(state.settings.model_dump()), flatten(settings.model_dump())
    if name := next((name for name in now if now[name] != then[name] and not name.endswith(MAY_CHANGE)), None):
        raise InputError(
            f"{folder.parent}: holds an unfinished training whose {name} is {then[name]}, not {now[name]}; "
            f"give another folder, or delete {folder} to start again"
        )
    return state


def save_state(folder: Path, state: State, network: Network, optimizer: torch.optim.Optimizer, group: Group) -> None:
    """Each process saves its own optimizer, since ZeRO gives each a part."""
    moments = optimizer.state_dict()["state"]
    tensors = {f"{n}.{name}": value.cpu() for n, each in moments.items() for name, value in each.items()}
    with group.together():
        write_bytes(folder / f"step_{state.step}_optimizer_{group.rank}.safetensors", save(tensors))
    with group.together():
        if group.is_first:
            write_bytes(folder / f"step_{state.step}_weights.safetensors", save(own_weights(network)))
            write_bytes(folder / STATE, state.model_dump_json().encode())
            for path in set(folder.glob("step_*")) - set(folder.glob(f"step_{state.step}_*")):
                path.unlink()


def restore_weights(folder: Path, state: State, network: Network) -> None:
    with reading(path := folder / f"step_{state.step}_weights.safetensors", "file of weights"):
        network.load_state_dict(load_file(path), strict=False)


def restore_optimizer(folder: Path, state: State, optimizer: torch.optim.Optimizer, process: int) -> None:
    with reading(path := folder / f"step_{state.step}_optimizer_{process}.safetensors", "state of an optimizer"):
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in load_file(path).items():
            number, name = key.split(".")
            moments.setdefault(int(number), {})[name] = value
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
