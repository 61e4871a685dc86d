"""How well the network does on whole scenes, what it adds to the default, and how well AAP finds corrupted labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax, logsumexp
from scipy.stats import rankdata
from torch import Tensor

from atres_ros.network.joining import evidence
from atres_ros.network.model import Network
from atres_ros.network.settings import UNMEASURED
from atres_ros.training.aap import Penalty
from atres_ros.training.examples import Entry, Examples, Sample
from atres_ros.training.losses import MIN_CHANCE, Labels, assignments_of, feature_cosines

AT_ONCE = 16  # sentences
COSINES = ("feature_cosine", "feature_cosine_centred")
FIGURES = ("mask_miou", "mask_acc@0.25", "mask_acc@0.5", "object_accuracy", "target_survival", *COSINES)
WEIGHTS = (0, 0.1, 0.2, 0.35, 0.5, 0.7, 1, 1.4, 2)  # that are tried for the network, against 1 for the default
SCALES = (0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 1, 1.2)  # of their sum, so that no weight wins by only flattening it
MIN_COMPARED = 100  # sentences, for a weight to be fitted
MAX_DETECTED = 100  # training scenes that AAP's figures are taken on


def summed(values: np.ndarray, accelerator: Any) -> np.ndarray:
    """Over the processes."""
    return accelerator.reduce(torch.tensor(values, device=accelerator.device), "sum").cpu().numpy()


@torch.no_grad()
def validate(network: Network, data: Examples, accelerator: Any) -> tuple[dict[str, float], list[float]]:
    """The figures, and the network's weight beside the default: in listed scenes, and in perceived ones.

    They are of the held-out scenes, or the training scenes when there is none. The processes share those out.
    """
    sums, compared = np.zeros((len(FIGURES), 2)), np.zeros((2, len(WEIGHTS), len(SCALES) + 2))
    for entry in (data.index.validation or data.index.training)[accelerator.process_index :: accelerator.num_processes]:
        for name, value in _figures(network, data, entry, compared[int(entry.has_features)]):
            sums[FIGURES.index(name)] += value, 1
    sums, compared = summed(sums, accelerator), summed(compared, accelerator)
    figures = {
        name: round(float(total / count), 4) for name, (total, count) in zip(FIGURES, sums, strict=True) if count
    }
    return figures, [_weight(kind) if kind[0, -1] >= MIN_COMPARED else UNMEASURED for kind in compared]


@torch.no_grad()
def detection(network: Network, data: Examples, penalty: Penalty) -> dict[str, float]:
    """The mean weight of clean and of corrupted training sentences, and the chance that a clean one's is higher."""
    entries = data.index.training
    rows = [
        (weight, example.corrupted)
        for entry in entries[:: len(entries) // MAX_DETECTED + 1]
        for sample, logits, _ in _answers(network, data, entry)
        for example, weight in zip(sample.examples, Labels.of(logits, sample, penalty).trust.tolist(), strict=True)
        if example.targets
    ]
    weights, corrupted = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], bool)
    figures = {} if corrupted.all() else {"weight_clean": weights[~corrupted].mean()}
    if figures and corrupted.any():
        figures["auroc"] = (rankdata(weights)[~corrupted].mean() - ((~corrupted).sum() + 1) / 2) / corrupted.sum()
        figures["weight_corrupted"] = weights[corrupted].mean()
    return {f"aap_{name}": round(float(value), 4) for name, value in figures.items()}


def _figures(network: Network, data: Examples, entry: Entry, compared: np.ndarray) -> Iterator[tuple[str, Any]]:
    """Each sentence's figures. Its comparison with the default is added to `compared`."""
    if entry.has_features:
        predicted = network.backbone(room := data.points(entry.key).room).superpoints
        assert predicted is not None
        yield from zip(COSINES, feature_cosines(predicted, room.features).tolist(), strict=True)
    for sample, logits, masks in _answers(network, data, entry):
        assignments = assignments_of(sample.matches)
        for example, row in zip(sample.examples, logits.double().cpu(), strict=True):
            over, wanted = row.sigmoid().numpy() >= network.config.threshold, assignments[example.targets]
            yield "object_accuracy", wanted[:, row.argmax()].any() if example.targets else not over.any()
            yield "target_survival", wanted[:, over].any(1).all()
            if (rows := list(example.default)) and wanted[:, rows].any():
                compared += _comparison(np.array([*example.default.values()]), row.numpy()[rows], wanted[0, rows])
        if masks is not None:
            truth, drawn = data.points(entry.key).truth, masks.cpu().numpy() > 0
            inside = truth.held([example.targets for example in sample.examples])
            common, sizes = (drawn * inside).sum(1), np.bincount(truth.superpoint)
            for iou in (common + 1e-9) / (drawn @ sizes + inside.sum(1) - common + 1e-9):  # 1 when both are empty
                yield from (("mask_miou", iou), ("mask_acc@0.25", iou >= 0.25), ("mask_acc@0.5", iou >= 0.5))


def _comparison(default: np.ndarray, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each weight: the target's log probability at each scale, whether the best candidate is right, and 1."""
    joined = default + np.array(WEIGHTS)[:, None] * evidence(logits)
    shares = log_softmax(joined[:, None] * np.array(SCALES)[:, None], -1)
    likelihoods = logsumexp(shares + np.log(wanted + MIN_CHANCE), -1)
    return np.column_stack([likelihoods, wanted[joined.argmax(1)] > 0, np.ones(len(WEIGHTS))])


def _weight(compared: np.ndarray) -> float:
    """The likeliest, of those that are right at least as often as the default alone."""
    likelihoods, right = compared[:, :-2].max(1), compared[:, -2]
    return WEIGHTS[np.where(right >= right[0], likelihoods, -np.inf).argmax()]


def _answers(network: Network, data: Examples, entry: Entry) -> Iterator[tuple[Sample, Tensor, Tensor | None]]:
    """A few sentences at a time, with their (Q, K) object logits and, in a scene with points, their (Q, S) masks."""
    whole, words = data.sample(entry.key), data.words
    encoded = network.encode(data.points(entry.key).room) if entry.has_points and whole.examples else None
    for start in range(0, len(whole.examples), AT_ONCE):
        sample = replace(whole, examples=whole.examples[start : start + AT_ONCE])
        queries = [example.query for example in sample.examples]
        if encoded is None:
            yield sample, network.relations(sample.objects, queries, words), None
        else:
            scores = network.score(encoded, sample.objects, queries, words)
            chosen = network.chosen(scores, sample.objects)
            yield sample, scores.objects, network.masks(encoded, scores, queries, words, chosen)
