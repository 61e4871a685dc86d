"""Fit `atres_ros/perception/sizes.json`: each name's size, height and colour, how common it is, and in which rooms.

Usage: python tools/fit_sizes.py DATA

DATA holds `rooms/ROOM.json` object lists and `queries/SET_SPLIT.jsonl` rows that name their room. Only the rooms
of the `train` and `tune` splits are read.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.special import softmax

import atres_ros.perception
from atres_ros.datasets.referring import read_queries
from atres_ros.language.nouns import UNNAMED, forms
from atres_ros.perception.naming import everyday_names
from atres_ros.perception.priors import TRAITS, shape_traits, traits
from atres_ros.scene.files import writing
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import Scene

CREDIT = (
    "Fitted by tools/fit_sizes.py on ScanNet's object annotations (Dai et al., CVPR 2017). "
    "A row with a count of 0 is a model-labelled estimate."
)
MIN_EXAMPLES = {True: 5, False: 12}  # by whether it is an everyday name
KINDS_OF_ROOM = 10
ALSO = {"cardboard box": "box"}
# Width across and height in metres, for the names that the rooms have too few of. These are model-labelled estimates.
TYPICAL = {
    "door handle": (0.13, 0.06), "workbench": (1.7, 0.9), "toolbox": (0.5, 0.25), "pallet": (1.4, 0.15),
    "barrel": (0.8, 0.9), "cereal box": (0.2, 0.28), "mobile phone": (0.16, 0.02), "camera": (0.14, 0.09),
    "cable": (0.4, 0.1), "envelope": (0.25, 0.02), "binder": (0.3, 0.2), "pen": (0.14, 0.02), "stapler": (0.16, 0.06),
    "scissors": (0.2, 0.02), "can": (0.09, 0.12), "knife": (0.25, 0.02), "fruit": (0.12, 0.08), "food": (0.2, 0.07),
    "umbrella": (0.3, 0.7), "dog": (0.8, 0.5), "cat": (0.5, 0.3), "toy": (0.25, 0.18), "motorcycle": (2.1, 1.1),
    "car": (4.2, 1.5), "wheel": (0.5, 0.5), "helmet": (0.35, 0.24), "engine": (0.7, 0.5), "robot": (0.7, 0.7),
    "hand tool": (0.25, 0.05), "power drill": (0.25, 0.2), "wooden plank": (0.7, 0.3),
}  # fmt: skip
# What a found mask adds to the spread of a true one's traits.
NOISE = np.diag(np.array([0.12, 0.2, 0.12, 0.1, 0.15, 0.3, 0.3]) ** 2)


def room_lifts(counts: np.ndarray) -> np.ndarray:
    """(names, kinds): the log of how much commoner a name is in each kind of room. EM on (rooms, names) counts."""
    counts, random = np.sqrt(counts), np.random.default_rng(0)
    usual = (counts.sum(0) + 1) / (counts.sum(0) + 1).sum()
    shares = random.dirichlet(np.ones(KINDS_OF_ROOM), len(counts))
    for warmth in np.linspace(0.3, 1, 60):
        expected = np.outer(shares.T @ counts.sum(1), usual)
        lifts = np.log((shares.T @ counts + 2) / (expected + 2))
        shares = softmax(warmth * counts @ lifts.T, 1)
    return lifts.T


def row(count: int, mean: np.ndarray, covariance: np.ndarray, lifts: np.ndarray) -> dict:
    lower = covariance[np.tril_indices(len(TRAITS))].round(3).tolist()
    return {"count": count, "mean": mean.round(2).tolist(), "covariance": lower, "rooms": lifts.round(1).tolist()}


def fit(scenes: list[Scene]) -> tuple[dict, dict[str, dict]]:
    """The statistics of anything, and those of each name."""
    examples, homes = defaultdict(list), defaultdict(list)
    for n, scene in enumerate(scenes):
        for item, values in zip(scene.objects, traits(scene), strict=True):
            if np.isfinite(values).all() and item.label not in UNNAMED:
                examples[forms(item.label)[0]].append(values)
                homes[forms(item.label)[0]].append(n)
    everyday = {forms(name)[0] for name in everyday_names()}
    names = sorted(name for name, rows in examples.items() if len(rows) >= MIN_EXAMPLES[name in everyday])
    lifts = room_lifts(np.array([np.bincount(homes[name], minlength=len(scenes)) for name in names]).T)
    usual = np.mean([np.cov(examples[name], rowvar=False) for name in names], 0)
    table = {}
    for name, lift in zip(names, lifts, strict=True):
        count = len(rows := examples[name])
        # The fewer the examples, the nearer the spread is to a wide, usual one.
        covariance = (count * np.cov(rows, rowvar=False) + 10 * 1.5 * usual) / (count + 10)
        table[name] = row(count, np.mean(rows, 0), 0.7 * covariance + NOISE, lift)
    pooled, anywhere = np.array([values for rows in examples.values() for values in rows[:50]]), np.zeros(KINDS_OF_ROOM)
    for name, (across, height) in TYPICAL.items():
        mean, covariance = pooled.mean(0), np.diag(pooled.var(0))
        mean[:3] = shape_traits(np.array([[0.88 * across, 0.45 * across, height]]), np.zeros(1))[0, :3]
        covariance[:3, :3] = usual[:3, :3] + NOISE[:3, :3]
        table.setdefault(forms(name)[0], row(0, mean, covariance, anywhere))
    table |= {name: table[other] for name, other in ALSO.items()}
    return row(0, pooled.mean(0), np.cov(pooled, rowvar=False), anywhere), table


def main(data: Path) -> None:
    queries = [*data.glob("queries/*_train.jsonl"), *data.glob("queries/*_tune.jsonl")]
    rooms = {row["scene"] for path in queries for row in read_queries(path)}
    anything, table = fit([read_object_list(data / "rooms" / f"{room}.json") for room in sorted(rooms)])
    names = ",\n".join(f"{json.dumps(name)}:{json.dumps(row, separators=(',', ':'))}" for name, row in table.items())
    text = f'{{"credit": "{CREDIT}",\n"any": {json.dumps(anything)},\n"names": {{\n{names}\n}}}}\n'
    with writing(Path(atres_ros.perception.__file__).with_name("sizes.json")) as scratch:
        scratch.write_text(text)
    print(f"{len(table)} names from {len(rooms)} rooms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    main(parser.parse_args().data)
