"""The settings of `atres train` for the network. `config/train/paper.yaml` explains each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from atres_ros.config import Group
from atres_ros.errors import InputError
from atres_ros.learning.train_config import TrainConfig, read_settings
from atres_ros.network.settings import MODEL, NetworkConfig

Part = Literal["unet", "relations", "pooling", "language", "decoder"]
Files = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if given and isinstance(given, str) else given or ())
]


class DataConfig(Group):
    scans: str = ""
    perceived: str = ""
    lists: str = ""
    sentences: Files = ()
    validation: Files = ()
    skip_missing_scans: bool = False
    generate: int = Field(default=0, ge=0)
    generate_in_lists: int = Field(default=0, ge=0)
    rooms: int = Field(default=0, ge=0)
    held_out: float = Field(default=0.1, ge=0, lt=1)
    augment: bool = True
    corrupt: float = Field(default=0, ge=0, lt=1)
    cache: str = ""
    seed: int | None = Field(default=None, ge=0, lt=2**32)


class LossConfig(Group):
    mask: float = Field(default=1, gt=0)
    dice: float = Field(default=1, ge=0)
    nasa: float = Field(default=1, ge=0)
    nasa_points: int = Field(default=4096, ge=2)
    aap: bool = True
    aap_every: int = Field(default=200, ge=1)
    reference: float = Field(default=1, gt=0)
    contrastive: float = Field(default=1, ge=0)
    objectness: float = Field(default=1, ge=0)
    text: float = Field(default=1, ge=0)
    features: float = Field(default=1, gt=0)
    shape: float = Field(default=0.2, ge=0)


class PretrainingConfig(Group):
    steps: int = Field(default=0, ge=0)
    learning_rate: float = Field(default=3e-3, gt=0)


class RelationsConfig(Group):
    steps: int = Field(default=0, ge=0)
    learning_rate: float = Field(default=5e-3, gt=0)
    batch_size: int = Field(default=2, ge=1)
    sentences: int = Field(default=24, ge=1)
    rooms: int = Field(default=0, ge=0)


class OptimizerConfig(Group):
    start_from: str = ""
    encoder_weights: str = ""
    trains: tuple[Part, ...] = Field(default=get_args(Part), min_length=1)
    learning_rate: float = Field(default=2e-4, gt=0)
    lora_learning_rate: float = Field(default=2e-4, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    steps: int = Field(default=10_000, ge=0)
    batch_size: int = Field(default=2, ge=1)
    sentences: int = Field(default=1, ge=1)
    accumulation: int = Field(default=1, ge=1)


class RunConfig(Group):
    processes: int = Field(default=1, ge=1, le=4096)
    workers: int = Field(default=0, ge=0, le=256)
    zero: Literal[0, 1] = 0
    save_every: int = Field(default=200, ge=1)
    validate_every: int = Field(default=1000, ge=1)


class TrainingConfig(Group):
    version: Literal[1]
    model: Literal["3d-atres"]
    seed: int = Field(default=0, ge=0, lt=2**32)
    data: DataConfig = DataConfig()
    network: NetworkConfig
    loss: LossConfig = LossConfig()
    pretraining: PretrainingConfig = PretrainingConfig()
    relations: RelationsConfig = RelationsConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    run: RunConfig = RunConfig()

    @model_validator(mode="after")
    def _stages_fit_the_network(self) -> "TrainingConfig":
        network, optimizer = self.network, self.optimizer
        asked = {"pretraining.steps": self.pretraining.steps, "relations.steps": self.relations.steps}
        asked |= {"data.lists": len(self.data.lists), "data.perceived": len(self.data.perceived)}
        if not network.embedder and (name := next(filter(asked.get, asked), None)):
            raise ValueError(f"{name} needs network.embedder")
        if not (self.pretraining.steps or self.relations.steps or optimizer.steps):
            raise ValueError("optimizer.steps is 0, and no other stage has any")
        if network.encoder == "3d-llava" and not (optimizer.encoder_weights or optimizer.start_from):
            raise ValueError("network.encoder: 3d-llava needs optimizer.encoder_weights")
        if optimizer.encoder_weights and network.encoder != "3d-llava":
            raise ValueError("optimizer.encoder_weights needs network.encoder: 3d-llava")
        if not optimizer.steps:
            return self
        ready = {"unet": self.has_pretrained_encoder, "relations": self.relations.steps or not network.embedder}
        if (
            frozen := set(get_args(Part)) - {*optimizer.trains, *filter(ready.get, ready)}
        ) and not optimizer.start_from:
            raise ValueError(f"optimizer.trains leaves out {min(frozen)}, which needs optimizer.start_from")
        idle = {"unet": self.has_pretrained_encoder, "relations": not network.embedder}
        if all(map(idle.get, optimizer.trains)):
            raise ValueError("optimizer.trains names only parts that are frozen, or that this network lacks")
        return self

    @property
    def has_pretrained_encoder(self) -> bool:
        return self.pretraining.steps > 0 or self.network.encoder == "3d-llava"

    @property
    def data_seed(self) -> int:
        return self.seed if self.data.seed is None else self.data.seed

    def with_data(self, paths: Sequence[Path]) -> "TrainingConfig":
        """A folder takes the place of its scans, and files that of its sentences."""
        paths = [path.expanduser().resolve() for path in paths]
        folders, files = ([str(path) for path in paths if path.is_dir() == wanted] for wanted in (True, False))
        if len(folders) > 1:
            raise InputError(f"{folders[1]}: give one folder of scans")
        return self.changed(
            {"data.scans": [*folders, self.data.scans][0], "data.sentences": files or self.data.sentences}
        )

    def placed(self, folder: Path) -> "TrainingConfig":
        def full(name: str) -> str:
            return name and str((folder / Path(name).expanduser()).resolve())

        model = self.network.language_model
        return self.changed(
            {
                **{f"data.{name}": full(getattr(self.data, name)) for name in ("scans", "perceived", "lists", "cache")},
                "data.sentences": list(map(full, self.data.sentences)),
                "data.validation": list(map(full, self.data.validation)),
                "optimizer.encoder_weights": full(self.optimizer.encoder_weights),
                "optimizer.start_from": full(self.optimizer.start_from),
                "network.language_model": full(model) if model[0] in "./~" or Path(full(model)).is_dir() else model,
            }
        )


def load_config(path: str | Path) -> TrainingConfig:
    return read_settings(path, {MODEL: TrainingConfig})


def load_either(path: str | Path) -> TrainingConfig | TrainConfig:
    """The network's settings or the learned dialogue's, as the file's `model` says."""
    return read_settings(path, {MODEL: TrainingConfig, "dialogue": TrainConfig})


def is_for_network(path: Path) -> bool:
    return isinstance(load_either(path), TrainingConfig)
