"""The whole network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.config import ModelsConfig
from atres_ros.errors import InputError
from atres_ros.language.nouns import UNNAMED
from atres_ros.models.checkpoint import load_checkpoint
from atres_ros.network import llava_encoder
from atres_ros.network.decoder import Decoded, Decoder
from atres_ros.network.encoder import INPUTS, Backbone, Encoded, Pooling, means, mlp, point_inputs, voxelized
from atres_ros.network.language_model import LanguageModel, find
from atres_ros.network.objects import Objects
from atres_ros.network.outline import MaskRefiner
from atres_ros.network.query import Query
from atres_ros.network.relations import Relations
from atres_ros.network.room import Room
from atres_ros.network.settings import MODEL, UNMEASURED, NetworkConfig, NetworkModel, Space
from atres_ros.network.unet import UNet, sparse_layers
from atres_ros.network.words import Words

PROJECTION_HIDDEN = 256
ALSO_MEANT = 0.5  # the chance from which an object other than the best is in the mask
NESTED = 0.6  # an object with this share of its mask in another is a part of it


@dataclass(frozen=True, eq=False)
class Scores(Decoded):
    text_loss: Tensor | None


class Network(nn.Module):
    """With an image-text `space` it has `projection`, `relations` and `outline` too."""

    def __init__(self, config: NetworkConfig, language_model: Path, device: str, space: Space | None = None) -> None:
        super().__init__()
        self.config, self.space, layers = config, space, sparse_layers(device)
        self.weight = self.perceived_weight = UNMEASURED  # of its scores beside the default's
        self.unet: nn.Module
        if config.encoder == "3d-llava":
            self.unet = llava_encoder.LlavaEncoder(layers)
            self.pooling = Pooling(config, llava_encoder.WIDTHS[0], llava_encoder.ALIGNED_WIDTH)
        else:
            self.unet = UNet(INPUTS, config.widths, config.blocks, layers)
            self.pooling = Pooling(config, config.widths[0], space.width if space else 0)
        self.language = LanguageModel(config, language_model, device)
        self.decoder = Decoder(self.language.width, config.width)
        if space:
            self.projection = mlp(config.widths[0], PROJECTION_HIDDEN, space.width)
            self.relations, self.outline = Relations(space.words, space.width), MaskRefiner()
            self.gates = nn.Parameter(torch.zeros(2))  # of the language model's share in the mask and object logits
        # The language model's own weights, which a checkpoint leaves out.
        pretrained = self.language.state_dict(prefix="language.", keep_vars=True)
        self.borrowed = {name for name, value in pretrained.items() if not value.requires_grad}
        self.to(device).eval()  # in training too: dropout would need a saved random state

    def backbone(self, room: Room) -> Backbone:
        """What the point encoder makes of the room, with no help from pictures."""
        if self.config.encoder == "3d-llava":
            return self.unet(room)
        device = self.decoder.agreement.device
        cells, voxel = voxelized(torch.as_tensor(room.points, device=device), self.config.voxel_m)
        points = self.unet(means(point_inputs(room, device), voxel), cells).index_select(0, voxel)
        if not self.space:
            return Backbone(points, None)
        pooled = means(points, torch.as_tensor(room.superpoint, device=device).long())
        return Backbone(points, nn.functional.normalize(self.projection(pooled)))

    def encode(self, room: Room, backbone: Backbone | None = None) -> Encoded:
        """Lifted features take the place of the encoder's, wherever a keyframe has seen the superpoint."""
        points, features = backbone or self.backbone(room)
        if self.space and features is not None and room.features.size:
            lifted = torch.as_tensor(room.features, device=features.device).float()
            features = lifted.where(lifted.any(1, keepdim=True), features)
        return self.pooling(room, Backbone(points, features))

    def score(
        self, room: Encoded, objects: Objects, queries: Sequence[Query], words: Words, with_text_loss: bool = False
    ) -> Scores:
        """Each object's logit, and the language model's own mask."""
        best = room.objectness.topk(min(self.config.tokens, len(room.objectness))).indices
        at_seg, before = self.language(room.superpoints[best], [query.prompt for query in queries])
        # Every answer is the same, and scoring the vocabulary is dear, so one of a room's sentences stands for all.
        text_loss = self.language.text_loss(at_seg[:1], before[:1]) if with_text_loss else None
        decoded = self.decoder(at_seg, room)
        logits = decoded.objects
        if self.space:
            related = self.relations(_with_appearance(objects, room), queries, words)
            logits = related + self.gates[1] * (logits - logits.mean(1, keepdim=True))
        return Scores(decoded.masks, logits, decoded.sentences, text_loss)

    def masks(self, room: Encoded, scores: Scores, queries: Sequence[Query], words: Words, chosen: Tensor) -> Tensor:
        """(Q, S) logits. `chosen` is (Q, K), and marks the objects to outline."""
        if not self.space:
            return scores.masks
        names = scores.masks.new_tensor(np.array([words(query.target) for query in queries]))
        return self.outline(room, chosen, scores.objects.detach().sigmoid(), names) + self.gates[0] * scores.masks

    def chosen(self, scores: Scores, objects: Objects) -> Tensor:
        """The best object if it reaches τ, and any other likely one that is no part or whole of a better one."""
        chances = scores.objects.sigmoid()
        is_nested = torch.as_tensor(np.maximum(objects.overlap, objects.overlap.T) > NESTED, device=chances.device)
        is_outdone = (chances[:, None] * is_nested).amax(2) > chances
        least = chances.amax(1, keepdim=True).clamp(self.config.threshold, max(ALSO_MEANT, self.config.threshold))
        return (chances >= least) & ~is_outdone


def _with_appearance(objects: Objects, room: Encoded) -> Objects:
    """An object with neither an embedding nor a name takes the features of its superpoints."""
    if objects.embeddings.size or not (is_unnamed := np.isin(objects.labels, list(UNNAMED))).any():
        return objects
    pooled = nn.functional.normalize(room.held @ room.features).detach().cpu().numpy()
    return replace(objects, embeddings=pooled * is_unnamed[:, None])


def load_network(folder: Path, models: ModelsConfig, device: str) -> tuple[NetworkModel, Network]:
    def build(model: NetworkModel) -> Network:
        name = model.network.language_model
        found, checksum = find(name, models)
        if checksum != model.language_model_sha256:
            raise InputError(f"{folder}: was trained on other weights of {name} than those in {found}")
        network = Network(model.network, found, device, model.space)
        network.weight, network.perceived_weight = model.weight, model.perceived_weight
        return network

    return load_checkpoint(folder, MODEL, NetworkModel, build)
