"""Fit `atres_ros/perception/objects.json`: when two regions are of one object, and when a region is a whole one.

Usage: python tools/fit_objects.py DATA

It reads the first scan of each `train` room that has `scans/SCAN.ply`, `masks/SCAN.npy` (each point's object, or -1)
and `rooms/SCAN.json`. It takes about half an hour on 2 cores.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import atres_ros.perception
from atres_ros.config import Config
from atres_ros.datasets.referring import read_queries
from atres_ros.perception.fusion import proposals
from atres_ros.perception.linear import Quadratic
from atres_ros.perception.merging import rounds
from atres_ros.perception.naming import STRUCTURE
from atres_ros.perception.perceiver import Perceiver
from atres_ros.perception.regions import Borders, Regions, regions_of
from atres_ros.perception.sightings import Sightings, View
from atres_ros.perception.superpoints import summing, superpoints
from atres_ros.perception.surface import Surface
from atres_ros.perception.views import capture_cloud
from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import writing
from atres_ros.scene.object_list import read_object_list

CREDIT = "Fitted by tools/fit_objects.py on ScanNet's object annotations (Dai et al., CVPR 2017)."
PASSES, PAIR_DECAY, OBJECT_DECAY = 3, 1e-3, 4e-3
Examples = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, targets from 0 to 1, and weights


@dataclass(frozen=True, eq=False)
class Room:
    regions: Regions
    borders: Borders
    counts: np.ndarray  # (superpoints, 1 + objects): points of each true object, after the unlabelled ones
    things: np.ndarray  # the columns that are not floor, wall or ceiling


def room_of(cloud: Cloud, up: np.ndarray, views: list[View], ids: np.ndarray, labels: dict[int, str]) -> Room:
    surface = Surface(cloud, up)
    sightings = Sightings(views, surface)
    patches = superpoints(surface, sightings)
    regions, borders, _ = regions_of(patches, surface, sightings)
    counts = np.zeros((len(regions), max(labels) + 2), np.float32)
    np.add.at(counts, (patches[surface.voxel_of], ids[cloud.valid] + 1), 1)
    return Room(regions, borders, counts, np.array([n + 1 for n, label in labels.items() if label not in STRUCTURE]))


def regression(examples: list[Examples], decay: float) -> Quadratic:
    """The products decay more than the plain features do."""
    features, targets, weights = (np.concatenate(part) for part in zip(*examples, strict=True))
    weights, side = weights / weights.sum(), features.shape[1] + 1
    mean = weights @ features
    model = Quadratic(mean, np.sqrt(weights @ (features - mean) ** 2) + 1e-3, np.zeros((side, side)))
    rows, upper = model.standardised(features).astype(np.float32), np.triu(np.ones((side, side)))
    decays = decay * np.r_[0, np.full(side - 1, 0.05), np.ones(side * (side - 1))]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (rows @ flat.reshape(side, side).astype(np.float32) * rows).sum(1, dtype=float)
        slope = (rows.T * (weights * (expit(logits) - targets)).astype(np.float32)) @ rows * upper
        return weights @ (
            np.logaddexp(0, logits) - targets * logits
        ) + decays @ flat**2, slope.ravel() + 2 * decays * flat

    flat = minimize(loss, np.zeros(side**2), jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    return Quadratic(model.mean, model.spread, flat.reshape(side, side))


def pair_examples(room: Room, model: Quadratic | None, random: np.random.Generator) -> Examples:
    """The pairs that merging meets on its way. With no model yet, it follows the masks."""
    found = []
    for step in rounds(room.regions, room.borders, model or (lambda features: 8 * features[:, 0] - 3)):
        counts = summing(step.groups) @ room.counts
        sizes = counts.sum(1)
        a, b = (counts[end, 1:] / sizes[end, None] for end in step.pairs.T)
        known = a.sum(1) * b.sum(1)
        weight = known**2 * np.sqrt(np.minimum((sizes * room.regions.step_m**2)[step.pairs].min(1), 0.25))
        weight *= np.where(np.isin(a.argmax(1) + 1, room.things) | np.isin(b.argmax(1) + 1, room.things), 1, 0.3)
        chance = np.minimum(weight * 0.5, 1)  # most pairs are crumbs, and come again in each round
        kept = random.random(len(weight)) < chance
        found.append((step.features[kept], ((a * b).sum(1) / (known + 1e-9))[kept], np.ones(kept.sum())))
    features, targets, weights = (np.concatenate(part) for part in zip(*found, strict=True))
    return features, targets, weights


def object_examples(room: Room, members: sparse.csr_array, features: np.ndarray) -> Examples:
    counts = members @ room.counts
    labelled, common = counts[:, 1:].sum(1), counts[:, room.things]
    iou = common / (counts.sum(1)[:, None] + room.counts.sum(0)[room.things] - common)
    targets = np.interp(iou.max(1), [0.25, 0.8], [0, 1])
    # An object that is proposed many times counts no more than one that is proposed once.
    weights = np.where(targets > 0, 4 / np.sqrt((iou > 0.25).sum(0)[iou.argmax(1)] + 1), 1)
    return features, targets, weights * (labelled > 0.5 * counts.sum(1))


def fit(rooms: list[Room]) -> dict[str, Quadratic]:
    """Each pass merges by the model of the pass before, so that the model learns from the pairs that it will meet."""
    random = np.random.default_rng(0)
    examples = [pair_examples(room, None, random) for room in rooms]
    pairs = regression(examples, PAIR_DECAY)
    for _ in range(PASSES - 1):
        examples = examples[-len(rooms) :] + [pair_examples(room, pairs, random) for room in rooms]
        pairs = regression(examples, PAIR_DECAY)
    examples = [object_examples(room, *proposals(room.regions, room.borders, pairs)) for room in rooms]
    return {"pairs": pairs, "objects": regression(examples, OBJECT_DECAY)}


def write(models: dict[str, Quadratic]) -> None:
    parts = []
    for name, model in models.items():
        rows = ",\n".join(json.dumps(row[n:].round(3).tolist()) for n, row in enumerate(model.weights))
        mean, spread = (json.dumps(values.astype(float).round(4).tolist()) for values in (model.mean, model.spread))
        parts.append(f'"{name}": {{\n"mean": {mean},\n"spread": {spread},\n"weights": [\n{rows}\n]}}')
    text = f'{{"credit": "{CREDIT}",\n' + ",\n".join(parts) + "}\n"
    with writing(Path(atres_ros.perception.__file__).with_name("objects.json")) as scratch:
        scratch.write_text(text)


def main(data: Path) -> None:
    names = {row["scene"] for path in data.glob("queries/*_train.jsonl") for row in read_queries(path)}
    perceiver, rooms = Perceiver(Config()), []
    for scan in sorted(path for path in data.glob("scans/*_00.ply") if path.stem in names):
        capture = capture_cloud(read_ply(scan), perceiver.config.perception, progress=True)
        views = [perceiver.look(frame, thorough=False) for frame in capture.frames]
        labels = {item.id: item.label for item in read_object_list(data / "rooms" / f"{scan.stem}.json").objects}
        rooms.append(room_of(capture.cloud, capture.up, views, np.load(data / "masks" / f"{scan.stem}.npy"), labels))
    write(fit(rooms))
    print(f"fitted on {len(rooms)} rooms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
