"""Fit `mapping/association/objects.json`: when two regions are of one object, and when a region is a whole one.

Usage: python -m tools.fit_objects DATA [--leave-out SCAN ...]

It reads the `train` rooms' fused clouds and every labelled scan of a camera, and takes about an hour on 2 cores. To
score a scan, fit with that scan left out.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from atres_ros.config import Config
from atres_ros.mapping.association.linear import Features, Quadratic, Tables
from atres_ros.mapping.association.merging import rounds
from atres_ros.mapping.association.objectness import candidates
from atres_ros.mapping.association.proposals import propose
from atres_ros.perception.perceiver import Perceiver
from atres_ros.scene.files import writing
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.graph import summing
from tools.labelled_scans import CREDIT, Labelled, from_command_line

PASSES, PAIR_DECAY, OUTLINE_DECAY, OBJECT_DECAY = 2, 3e-3, 0.1, 0.2
PAIRS_KEPT = 0.25  # of the pairs, by their weight: most are crumbs, and come again in each round
SMALL_M2 = 0.25
WHOLE_IOU = (0.25, 0.75)  # between which a proposal goes from wrong to right
Examples = tuple[Features, np.ndarray, np.ndarray]  # features, targets from 0 to 1, and weights


def regression(examples: Sequence[Examples], decay: float) -> Quadratic:
    """The products decay more than the plain features do."""
    features = {name: np.concatenate([part[0][name] for part in examples]) for name in examples[0][0]}
    targets, weights = (np.concatenate([part[n] for part in examples]) for n in (1, 2))
    weights, side, values = weights / weights.sum(), len(features) + 1, np.column_stack(list(features.values()))
    mean = weights @ values
    spread = np.sqrt(weights @ (values - mean) ** 2) + 1e-3
    model = Quadratic(tuple(features), mean.astype(np.float32), spread.astype(np.float32), np.zeros((side, side)))
    rows, upper = model.standardised(features), np.triu(np.ones((side, side)))
    decays = decay * np.r_[0, np.full(side - 1, 0.05), np.ones(side * (side - 1))]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.einsum("ij,ij->i", rows @ flat.reshape(side, side).astype(np.float32), rows).astype(float)
        slope = (rows.T * (weights * (expit(logits) - targets)).astype(np.float32)) @ rows * upper
        error = weights @ (np.logaddexp(0, logits) - targets * logits)
        return error + decays @ flat**2, slope.ravel() + 2 * decays * flat

    flat = minimize(loss, np.zeros(side**2), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    return Quadratic(model.features, model.mean, model.deviation, flat.reshape(side, side).astype(np.float32))


def pair_examples(room: Labelled, model: Quadratic | None, random: np.random.Generator) -> Examples:
    """The pairs that merging meets on its way. With no model yet, it follows the masks."""
    found, all_counts, regions, things = [], room.counts, room.graph.regions, room.things
    for step in rounds(regions, room.graph.borders, model or (lambda features: 8 * features["shared_masks"] - 3)):
        counts = summing(step.groups) @ all_counts
        sizes, owner = counts.sum(1), counts[:, 1:].argmax(1)
        known = (1 - counts[:, 0] / sizes)[step.pairs].prod(1)
        weight = known**2 * np.sqrt(np.minimum((sizes * regions.spacing_m**2)[step.pairs].min(1), 0.25))
        weight *= np.where(np.isin(owner, things)[step.pairs].any(1), 1, 0.3)
        kept = random.random(len(weight)) < PAIRS_KEPT * weight
        a, b = (counts[end, 1:] / sizes[end, None] for end in step.pairs[kept].T)
        found.append(({name: values[kept] for name, values in step.features.items()}, (a * b).sum(1) / known[kept]))
    targets = np.concatenate([part[1] for part in found])
    return (
        {name: np.concatenate([part[0][name] for part in found]) for name in found[0][0]},
        targets,
        np.ones(len(targets)),
    )


def object_examples(room: Labelled, members: sparse.csr_array, features: Features) -> Examples:
    """A proposal is right by its mask's IoU and its box's with one true thing."""
    all_counts, regions = room.counts, room.graph.regions
    if not len(things := room.things + 1) or not members.shape[0]:
        return features, np.zeros(members.shape[0]), np.zeros(members.shape[0])
    counts = members @ all_counts
    common, sizes = counts[:, things], counts.sum(1)
    iou = common / (sizes[:, None] + all_counts.sum(0)[things] - common)
    most = all_counts[:, things] >= np.minimum(regions.totals["voxels"][:, None] / 2, all_counts[:, things].max(0))
    true, own = (
        regions.joined(sparse.csr_array(most.T, dtype=np.float32), ["voxels"]),
        regions.joined(members, ["voxels"]),
    )
    best = iou.argmax(1)
    boxes = box_iou(own.low - 0.02, own.high + 0.02, true.low[best] - 0.02, true.high[best] + 0.02)
    targets = np.interp(np.average([iou.max(1), boxes], 0, [1, 2] if room.by_boxes else [2, 1]), WHOLE_IOU, [0, 1])
    # An object that is proposed many times counts no more than one that is proposed once.
    weights = np.where(targets > 0, 4 / np.sqrt((iou > WHOLE_IOU[0]).sum(0)[best] + 1), 1)
    # A box says nothing of the small things in it.
    is_unknown = (counts[:, 0] > 0.5 * sizes) | (
        room.by_boxes & (targets == 0) & (own.area < SMALL_M2 * regions.zoom**2)
    )
    return features, targets, weights * ~is_unknown


def fit_pairs(rooms: Sequence[Labelled]) -> Quadratic:
    """Each pass merges by the model of the pass before, so that the model learns from the pairs that it will meet."""
    random, model, examples = np.random.default_rng(0), None, []
    for _ in range(PASSES):
        examples += [pair_examples(room, model, random) for room in rooms if not room.by_boxes]
        model = regression(examples, PAIR_DECAY)
    assert model
    return model


def fit(rooms: Sequence[Labelled]) -> Tables:
    pairs = fit_pairs(rooms)
    proposed = [(room, *propose(room.graph.regions, room.graph.borders, pairs)) for room in rooms]
    outlines = regression([object_examples(*proposal) for proposal in proposed], OUTLINE_DECAY)
    judged = (
        (room, candidates(room.graph, members, features, outlines(features))) for room, members, features in proposed
    )
    examples = [object_examples(room, found.members, found.features) for room, found in judged]
    return Tables(pairs, outlines, regression(examples, OBJECT_DECAY))


def write(tables: Tables) -> None:
    parts = []
    for name, model in tables._asdict().items():
        scales = np.column_stack([model.mean, model.deviation]).astype(float).round(4).tolist()
        features = json.dumps(dict(zip(model.features, scales, strict=True)))
        rows = ",\n".join(json.dumps(row[n:].astype(float).round(3).tolist()) for n, row in enumerate(model.weights))
        parts.append(f'"{name}": {{\n"features": {features},\n"weights": [\n{rows}\n]}}')
    with writing(Path(str(files("atres_ros.mapping.association") / "objects.json"))) as scratch:
        scratch.write_text(f'{{"credit": "Fitted by tools/fit_objects.py on {CREDIT}",\n' + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    write(fit(from_command_line(__doc__, Perceiver(Config()))))
