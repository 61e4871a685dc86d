"""What a checkpoint of the network says beside its weights. Importing it loads no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, model_validator

from atres_ros.config import HUB_NAME, Group

MODEL = "3d-atres"
UNMEASURED = 0.02  # the weight of a network that was never measured against the default: it only breaks ties
Prompt = Literal["triples", "sentence", "both"]


class NetworkConfig(Group):
    encoder: Literal["unet", "3d-llava"] = "unet"
    embedder: str = Field(default="", pattern=f"^$|{HUB_NAME}")  # the image-text model whose space it works in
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

    @model_validator(mode="after")
    def _one_space(self) -> "NetworkConfig":
        if self.embedder and self.encoder == "3d-llava":
            raise ValueError("3D-LLaVA's encoder has a feature space of its own, so leave embedder empty")
        return self


class Space(BaseModel):
    """The sizes that follow from `embedder`."""

    width: int = Field(ge=1, le=2**14)
    words: int = Field(ge=1, le=2**16)  # the everyday names, whose vectors are among the weights


class Mixture(BaseModel):
    """AAP's two Gaussians over the roots of the sentences' losses: the clean one, then the noisy one."""

    shares: tuple[float, float]
    means: tuple[float, float]
    variances: tuple[float, float]


class NetworkModel(BaseModel):
    network: NetworkConfig
    language_model_sha256: str  # its own weights are not stored
    space: Space | None = None
    weight: float = Field(default=UNMEASURED, ge=0, le=100)  # of its scores in the default's belief
    perceived_weight: float = Field(default=UNMEASURED, ge=0, le=100)  # the same, in a perceived scene
    mixtures: list[Mixture | None] = []  # for listed and for perceived scenes; only reported
    validation: dict[str, float] = {}
    training: dict[str, object] = {}  # the settings that it was trained with
