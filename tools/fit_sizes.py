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

CREDIT = "Fitted by tools/fit_sizes.py on ScanNet's object annotations (Dai et al., CVPR 2017)."
MIN_EXAMPLES = 5
ALSO = {"cardboard box": "box", "wardrobe": "wardrobe closet", "kettle": "coffee kettle", "remote control": "remote"}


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
    names = ",\n".join(f"{json.dumps(name)}: {json.dumps(statistics(rows))}" for name, rows in known.items())
    anything = json.dumps(statistics([row for rows in examples.values() for row in rows[:50]]))
    text = f'{{"credit": "{CREDIT}",\n"any": {anything},\n"names": {{\n{names}\n}}}}\n'
    Path(atres_ros.perception.__file__).with_name("sizes.json").write_text(text)
    print(f"{len(known)} names from {len(rooms)} rooms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
