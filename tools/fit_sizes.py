"""Fit `atres_ros/perception/sizes.json`: how large, how high and how common each everyday name is.

Usage: python tools/fit_sizes.py DATA

DATA holds `rooms/ROOM.json` object lists and `queries/SET_SPLIT.jsonl` rows that name their room. Only the rooms
of the `train` and `tune` splits are read.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import atres_ros.perception
from atres_ros.perception.naming import everyday_names, shape_features
from atres_ros.scene.object_list import read_object_list

CREDIT = (
    "Fitted by tools/fit_sizes.py on ScanNet's object annotations (Dai et al., CVPR 2017). "
    "A row with a count of 0 is a model-labelled estimate."
)
MIN_EXAMPLES = 5
ALSO = {"cardboard box": "box", "wardrobe": "wardrobe closet", "kettle": "coffee kettle", "remote control": "remote"}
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
TYPICAL_SPREAD = 0.5


def statistics(rows: list[np.ndarray]) -> dict:
    # The fewer the examples, the wider the spread.
    spread = np.sqrt(np.var(rows, 0) + 0.04 + 1 / len(rows))
    return {"count": len(rows), "mean": np.mean(rows, 0).round(2).tolist(), "spread": spread.round(2).tolist()}


def main(data: Path) -> None:
    queries = [*data.glob("queries/*_train.jsonl"), *data.glob("queries/*_tune.jsonl")]
    rooms = {json.loads(line)["scene"] for path in queries for line in path.read_text().splitlines()}
    examples = defaultdict(list)
    for room in sorted(rooms):
        scene = read_object_list(data / "rooms" / f"{room}.json")
        for item, features in zip(scene.objects, shape_features(*scene.level_bounds), strict=True):
            examples[item.label].append(features)
    known = {name: rows for name in everyday_names() if len(rows := examples[ALSO.get(name, name)]) >= MIN_EXAMPLES}
    anything = statistics([row for rows in examples.values() for row in rows[:50]])
    table = {name: statistics(rows) for name, rows in known.items()}
    for name, (across, height) in TYPICAL.items():
        mean = shape_features(np.zeros((1, 3)), np.array([[across, 0, height]]))[0, :2].round(2).tolist()
        spread = [TYPICAL_SPREAD, TYPICAL_SPREAD, anything["spread"][2]]
        table.setdefault(name, {"count": 0, "mean": [*mean, anything["mean"][2]], "spread": spread})
    names = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in table.items())
    text = f'{{"credit": "{CREDIT}",\n"any": {json.dumps(anything)},\n"names": {{\n{names}\n}}}}\n'
    Path(atres_ros.perception.__file__).with_name("sizes.json").write_text(text)
    print(f"{len(known)} names from {len(rooms)} rooms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
