"""The whole network."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from atres_ros.config import ModelsConfig
from atres_ros.errors import InputError
from atres_ros.models.checkpoint import load_checkpoint
from atres_ros.network.decoder import Decoded, Decoder
from atres_ros.network.encoder import INPUTS, Encoded, Pooling
from atres_ros.network.language_model import LanguageModel, find
from atres_ros.network.room import Room
from atres_ros.network.settings import MODEL, NetworkConfig, NetworkModel
from atres_ros.network.unet import UNet, sparse_layers


@dataclass(frozen=True, eq=False)
class Output:
    room: Encoded
    decoded: Decoded
    text_loss: Tensor


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, language_model: Path, device: str) -> None:
        super().__init__()
        self.config = config
        self.unet = UNet(INPUTS, config.widths, config.blocks, sparse_layers(device))
        self.pooling = Pooling(config)
        self.language = LanguageModel(config, language_model, device)
        self.decoder = Decoder(self.language.width, config.width)
        # The language model's own weights, which a checkpoint leaves out.
        self.borrowed = {name for name, value in self.state_dict(keep_vars=True).items() if not value.requires_grad}
        self.to(device).eval()  # in training too: dropout would need a saved random state

    def encode(self, room: Room) -> Encoded:
        return self.pooling(room, self.unet)

    def decode(self, room: Encoded, prompts: list[str]) -> Decoded:
        return self.decoder(self._states(room, prompts)[0], room)

    def forward(self, room: Room, prompts: list[str]) -> Output:
        encoded = self.encode(room)
        at_seg, before = self._states(encoded, prompts)
        # Every answer is the same, and scoring the vocabulary is dear, so one of a room's sentences stands for all.
        return Output(encoded, self.decoder(at_seg, encoded), self.language.text_loss(at_seg[:1], before[:1]))

    def _states(self, room: Encoded, prompts: list[str]) -> tuple[Tensor, Tensor]:
        best = room.objectness.topk(min(self.config.tokens, len(room.objectness))).indices
        return self.language(room.superpoints[best], prompts)


def load_network(folder: Path, models: ModelsConfig, device: str) -> tuple[NetworkModel, Network]:
    def build(model: NetworkModel) -> Network:
        name = model.network.language_model
        found, checksum = find(name, models)
        if checksum != model.language_model_sha256:
            raise InputError(f"{folder}: was trained on other weights of {name} than those in {found}")
        return Network(model.network, found, device)

    return load_checkpoint(folder, MODEL, NetworkModel, build)
