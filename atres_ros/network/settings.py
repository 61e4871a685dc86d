"""What a checkpoint of the network says beside its weights. Importing it loads no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from atres_ros.config import Group

MODEL = "3d-atres"
Prompt = Literal["triples", "sentence", "both"]


class NetworkConfig(Group):
    point_m: float = Field(default=0.02, ge=0.002)  # the cloud is thinned to this
    voxel_m: float = Field(default=0.02, ge=0.002)  # of the U-Net's first level
    widths: tuple[Annotated[int, Field(ge=4, le=1024)], ...] = Field((32, 64, 96, 128, 160), min_length=1, max_length=8)
    blocks: int = Field(default=2, ge=1, le=8)  # on each level, each way
    width: int = Field(default=256, ge=16, le=2048, multiple_of=16)
    layers: int = Field(default=3, ge=1, le=24)
    tokens: int = Field(default=100, ge=1, le=1024)
    language_model: str = Field(min_length=1)  # a name on the Hugging Face hub, or a folder
    lora_rank: int = Field(default=32, ge=1, le=1024)
    prompt: Prompt = "both"
    threshold: float = Field(default=0.1, gt=0, lt=1)  # AmbiRefer3D's τ


class Mixture(BaseModel):
    """AAP's two Gaussians over the points' losses: the clean one, then the noisy one."""

    shares: tuple[float, float]
    means: tuple[float, float]
    variances: tuple[float, float]


class NetworkModel(BaseModel):
    network: NetworkConfig
    language_model_sha256: str  # its own weights are not stored
    mixtures: list[Mixture] = []  # for the points labelled 0, and 1
    validation: dict[str, float] = {}
    training: dict[str, object] = {}  # the settings that it was trained with
