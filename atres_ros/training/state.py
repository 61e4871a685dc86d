"""What a stopped training resumes from. `state.json` is written last, and names the step whose files are whole."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import AfterValidator, BaseModel
from safetensors.torch import load_file, save

from atres_ros.config import flatten
from atres_ros.errors import InputError
from atres_ros.models.checkpoint import own_weights
from atres_ros.network.model import Network
from atres_ros.scene.files import known_version, reading, writing
from atres_ros.training.aap import Penalty
from atres_ros.training.config import TrainingConfig

VERSION = 1
STATE = "state.json"
MAY_CHANGE = ("run.save_every", "run.validate_every", "optimizer.learning_rate", "optimizer.lora_learning_rate")


class State(BaseModel):
    """No random state is kept: each step draws from the seed and its own number."""

    version: Annotated[int, AfterValidator(partial(known_version, VERSION))] = VERSION
    settings: TrainingConfig
    language_model_sha256: str = ""
    step: int = 0
    penalty: Penalty = Penalty()
    curves: list[dict[str, int | float]] = []


def read_state(folder: Path, settings: TrainingConfig) -> State:
    """Step 0 when nothing is saved."""
    if not (folder / STATE).exists():
        return State(settings=settings)
    with reading(folder / STATE, "state of a training"):
        state = State.model_validate_json((folder / STATE).read_bytes())
    then, now = flatten(state.settings.model_dump()), flatten(settings.model_dump())
    if name := next((name for name in now if now[name] != then[name] and name not in MAY_CHANGE), None):
        raise InputError(
            f"{folder.parent}: holds an unfinished training whose {name} is {then[name]}, not {now[name]}; "
            f"give another folder, or delete {folder} to start again"
        )
    return state


def save_state(
    folder: Path, state: State, network: Network, optimizer: torch.optim.Optimizer, accelerator: Any
) -> None:
    """Each process saves its own optimizer, since ZeRO gives each a part."""
    moments = optimizer.state_dict()["state"]
    tensors = {f"{n}.{name}": value.cpu() for n, each in moments.items() for name, value in each.items()}
    _write(folder / f"step_{state.step}_optimizer_{accelerator.process_index}.safetensors", save(tensors))
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        _write(folder / f"step_{state.step}_weights.safetensors", save(own_weights(network)))
        _write(folder / STATE, state.model_dump_json().encode())
        for path in set(folder.glob("step_*")) - set(folder.glob(f"step_{state.step}_*")):
            path.unlink()
    accelerator.wait_for_everyone()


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


def _write(path: Path, content: bytes) -> None:
    with writing(path) as scratch:
        scratch.write_bytes(content)
