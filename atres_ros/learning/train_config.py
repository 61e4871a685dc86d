"""The settings of `atres train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from atres_ros.config import Group
from atres_ros.errors import InputError
from atres_ros.scene.files import read_yaml, reading

TargetChoice = Literal["highest", "random", "mean"]


class DataConfig(Group):
    file: str = ""  # a dialogues.jsonl; empty generates `rooms` rooms from `seed`
    scenes: str = ""  # a folder of saved scenes and object lists, to generate dialogues for beside the rooms
    rooms: int = Field(default=100, ge=0)
    seed: int = Field(default=1000, ge=0)
    held_out: float = Field(default=0.1, gt=0, lt=1)  # the share of rooms

    @model_validator(mode="after")
    def _one_source(self) -> "DataConfig":
        if self.file and self.scenes:
            raise ValueError("give file or scenes, not both; `atres generate` writes one file for any scenes")
        if not (self.file or self.scenes) and self.rooms < 2:
            raise ValueError("rooms must be 2 or more, since one is held out")
        return self


class NetworkConfig(Group):
    width: int = Field(default=48, ge=4, le=1024, multiple_of=4)
    target_choice: TargetChoice = "highest"  # what stands in for v_target
    alpha: float = Field(default=0.4, gt=0, lt=1)
    beta: float = Field(default=0.5, gt=0, lt=1)


class LossConfig(Group):
    sel: float = Field(default=1.0, ge=0)
    cand: float = Field(default=1.0, ge=0)
    stop: float = Field(default=0.2, ge=0)
    binary: float = Field(default=4.0, ge=0)  # within `cand`, against its softmax term

    @model_validator(mode="after")
    def _some(self) -> "LossConfig":
        if not (self.sel or self.cand or self.stop):
            raise ValueError("sel, cand and stop are all 0, so nothing would be learned")
        return self


class OptimizerConfig(Group):
    learning_rate: float = Field(default=0.005, gt=0)
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: float = Field(default=1e-4, ge=0)
    batch_size: int = Field(default=32, ge=1)
    epochs: int = Field(default=4, ge=1)


class TrainConfig(Group):
    version: Literal[1]
    model: Literal["dialogue"]
    seed: int = Field(default=0, ge=0, lt=2**63)
    data: DataConfig = DataConfig()
    network: NetworkConfig = NetworkConfig()
    loss: LossConfig = LossConfig()
    optimizer: OptimizerConfig = OptimizerConfig()

    def placed(self, folder: Path) -> "TrainConfig":
        given = {"data.file": self.data.file, "data.scenes": self.data.scenes}
        return self.changed({name: path and str(folder / Path(path).expanduser()) for name, path in given.items()})

    def with_data(self, paths: Sequence[Path]) -> "TrainConfig":
        """A folder takes the place of its scenes, and a file that of its rows."""
        if len(paths) > 1:
            raise InputError("the dialogue trains on one file of rows, or one folder of scenes; give --data once")
        if not paths:
            return self
        is_folder = paths[0].expanduser().is_dir()
        return self.changed({"data.scenes": str(paths[0]) * is_folder, "data.file": str(paths[0]) * (not is_folder)})


def load_train_config(path: str | Path) -> TrainConfig:
    return read_settings(path, {"dialogue": TrainConfig})


def read_settings(path: str | Path, forms: Mapping[str, type[Group]]) -> Any:
    """A YAML file in the form for its `model`. The paths in it are relative to its folder."""
    with reading(path := Path(path).expanduser(), "training config"):
        values = read_yaml(path)
        if not isinstance(model := isinstance(values, dict) and values.get("model"), str) or model not in forms:
            got = f" (got {model!r:.60})" if model else ""
            raise ValueError(f"model: must be {' or '.join(map(repr, forms))}{got}")
        settings: Any = forms[model].model_validate(values)
    return settings.placed(path.parent)
