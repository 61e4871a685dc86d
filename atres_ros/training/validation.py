"""How well the network does on whole rooms of examples, and how well AAP tells corrupted labels from clean ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata

from atres_ros.network.decoder import Decoded
from atres_ros.network.model import Network
from atres_ros.network.room import Room
from atres_ros.training.aap import Penalty
from atres_ros.training.examples import Example, Examples
from atres_ros.training.losses import Labelled

AT_ONCE = 16  # sentences
FIGURES = ("mask_miou", "mask_acc@0.25", "mask_acc@0.5", "object_accuracy", "target_survival")


def summed(values: np.ndarray, accelerator: Any) -> np.ndarray:
    """Over the processes."""
    return accelerator.reduce(torch.tensor(values, device=accelerator.device), "sum").cpu().numpy()


def validate(network: Network, data: Examples, accelerator: Any) -> dict[str, float]:
    """On the held-out rooms, or the training rooms when there is none. The processes share the rooms out."""
    rooms = list((data.index.validation or data.index.training).items())
    sums = np.zeros(len(FIGURES) + 1)
    share = rooms[accelerator.process_index :: accelerator.num_processes]
    for room, examples, decoded in _decoded(network, data, share):
        inside, sizes = room.held([example.targets for example in examples]), np.bincount(room.superpoint)
        masks, chances = decoded.masks.cpu().numpy() > 0, decoded.objects.sigmoid().cpu().numpy()
        common = (masks * inside).sum(1)
        ious = (common + 1e-9) / (masks @ sizes + inside.sum(1) - common + 1e-9)  # 1 when both are empty
        for example, iou, chance in zip(examples, ious, chances, strict=True):
            over = chance >= network.config.threshold
            right = chance.argmax() in example.targets if example.targets else not over.any()
            sums += (iou, iou >= 0.25, iou >= 0.5, right, over[example.targets].all(), 1)
    sums = summed(sums, accelerator)
    return dict(zip(FIGURES, (sums[:-1] / sums[-1]).round(4).tolist(), strict=True))


def detection(network: Network, data: Examples, penalty: Penalty) -> dict[str, float]:
    """The mean weight of clean and of corrupted training sentences, and the chance that a clean one's is higher."""
    rows = [
        (weight, example.corrupted)
        for room, examples, decoded in _decoded(network, data, list(data.index.training.items()))
        for example, weight in zip(
            examples, Labelled.of(decoded.masks, room, examples, penalty).trust.tolist(), strict=True
        )
        if example.targets
    ]
    weights, corrupted = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], bool)
    if corrupted.all() or not corrupted.any():
        return {}
    auroc = (rankdata(weights)[~corrupted].mean() - ((~corrupted).sum() + 1) / 2) / corrupted.sum()
    figures = {
        "auroc": auroc,
        "weight_clean": weights[~corrupted].mean(),
        "weight_corrupted": weights[corrupted].mean(),
    }
    return {f"aap_{name}": round(float(value), 4) for name, value in figures.items()}


@torch.no_grad()
def _decoded(
    network: Network, data: Examples, rooms: list[tuple[int, list[Example]]]
) -> Iterator[tuple[Room, list[Example], Decoded]]:
    for number, examples in rooms:
        encoded = network.encode(room := data.room(number))
        for start in range(0, len(examples), AT_ONCE):
            some = examples[start : start + AT_ONCE]
            yield room, some, network.decode(encoded, [example.prompt for example in some])
