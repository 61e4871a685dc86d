"""Train the 3D-ATRES network on a few labelled clouds, and score it beside the default pipeline.

DATA holds `scans/SCAN.ply`, `masks/SCAN.npy` (each point's object id), `rooms/SCAN.json` (object lists) and
`queries/SOURCE_SPLIT.jsonl` (rows of `scene`, `text` and `targets`). OUT keeps every result, so a stopped run goes on.
"""

import argparse
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from atres_ros import api
from atres_ros.config import Config, DialogueConfig
from atres_ros.evaluation.referring import evaluate
from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.archive import save_scene
from atres_ros.scene.scene import Scene
from atres_ros.training.config import load_config
from atres_ros.training.run import train
from atres_ros.training.sentences import generated

SMALL = Path(__file__).parents[1] / "config/train/small.yaml"
TRAINING, ONE = "scene00[01][0-9]_0?", "scene0005_00"
TEST = ("scene0011_00", "scene0025_00", "scene0046_02")
SENTENCES = {"people": ("scanrefer", "nr3d", "locate3d"), "templates": ("sr3d",)}
CORRUPT = {"data.corrupt": 0.2}
# Each one's folder of scans, and how it differs from small.yaml.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "full": ("labelled", {}),
    "no_tr2": ("labelled", {"network.prompt": "sentence"}),
    "no_nasa": ("labelled", {"loss.nasa": 0}),
    "no_aap": ("labelled", {"loss.aap": False}),
    "corrupt": ("labelled", CORRUPT),
    "corrupt_no_aap": ("labelled", CORRUPT | {"loss.aap": False}),
    "longer": ("labelled", {"optimizer.steps": 4000}),
    "unlabelled": ("unlabelled", {"data.sentences": []}),
    "one_room": ("one", {"data.augment": False, "data.generate": 100}),
}


def convert(data: Path, out: Path) -> None:
    """Into the layouts that `atres train` and `atres eval` read."""
    training = [path.stem for path in sorted((data / "masks").glob(f"{TRAINING}.npy")) if path.stem not in TEST]
    for folder, scans in (("labelled", training), ("truth", TEST), ("one", [ONE])):
        (out / folder).mkdir(parents=True, exist_ok=True)
        for scan in scans:
            listed, ids = api.scan(data / f"rooms/{scan}.json"), np.load(data / f"masks/{scan}.npy")
            objects = tuple(replace(o, indices=np.flatnonzero(ids == o.id)) for o in listed.objects if o.id in ids)
            scene = replace(listed, objects=objects, cloud=read_ply(data / f"scans/{scan}.ply"))
            save_scene(scene, out / f"{folder}/{scan}.atres")
    for folder, scans in (("perceived", TEST), ("unlabelled", [scan for scan in training if scan.endswith("_00")])):
        (out / folder).mkdir(exist_ok=True)
        for scan in scans:
            if not (path := out / f"{folder}/{scan}.atres").exists():
                save_scene(api.scan(data / f"scans/{scan}.ply"), path)
    everyone = [source for sources in SENTENCES.values() for source in sources]
    for name, sources in SENTENCES.items():
        (out / f"{name}.json").write_text(json.dumps(list(_rows(data, sources, "check", out / "truth"))))
    rows = [row for split in ("train", "tune") for row in _rows(data, everyone, split, out / "labelled")]
    (out / "training.json").write_text(json.dumps(rows))


def _rows(data: Path, sources: Any, split: str, scans: Path) -> Iterator[dict[str, Any]]:
    """As ScanRefer's."""
    labels = {path.stem: {o.id: o.label for o in api.scan(path).objects} for path in scans.iterdir()}
    for path in (path for source in sources for path in (data / "queries").glob(f"{source}_{split}.jsonl")):
        for row in map(json.loads, path.read_text().splitlines()):
            scan, target = row["scene"], row["targets"][0]
            if name := labels.get(scan, {}).get(target):
                yield {"scene_id": scan, "object_id": target, "object_name": name, "description": row["text"]}


def measure(variant: str, seed: int, out: Path) -> dict[str, float]:
    figures, folder = {}, out / f"{variant}_{seed}"
    if variant != "default":
        scans, changes = VARIANTS[variant]
        data = {"scans": str(out / scans), "sentences": str(out / "training.json"), "skip_missing_scans": True}
        changes = {f"data.{name}": value for name, value in data.items()} | {"data.held_out": 0} | changes
        figures = train(load_config(SMALL).changed({"seed": seed, "run.validate_every": 10**6} | changes), folder)
    config = Config(checkpoint=str(folder) if figures else "", dialogue=DialogueConfig(max_rounds=0))
    if variant == "one_room":
        return figures | contrast(api.scan(out / f"one/{ONE}.atres"), config)
    if variant in ("default", "unlabelled"):  # this network has seen these rooms, but not their sentences or labels
        scores = evaluate(out / "training.json", out / "labelled", out / "unlabelled", config).splits["overall"]
        figures |= {f"own site {key}": value for key, value in scores.items()}
    for name in SENTENCES:
        scores = evaluate(out / f"{name}.json", out / "truth", out / "perceived", config).splits["overall"]
        among_true = evaluate(out / f"{name}.json", out / "truth", None, config).splits["overall"]
        figures |= {f"{name} {key}": value for key, value in scores.items()}
        figures[f"{name} among true"] = among_true["box_acc@0.5"]
    return figures


def contrast(scene: Scene, config: Config) -> dict[str, float]:
    """With one sentence for each object: its mask's IoU with the truth, and with the other sentences' masks."""
    said = {ids[0]: text for text, ids in generated(scene, 100, np.random.default_rng(1)).items() if len(ids) == 1}
    masks = {n: set(api.segment(scene, text, config).tolist()) for n, text in said.items()}
    true = {item.id: set(np.asarray(item.indices).tolist()) for item in scene.objects}
    own = [len(mask & true[n]) / len(mask | true[n]) for n, mask in masks.items()]
    between = [len(a & b) / max(len(a | b), 1) for a, b in combinations(masks.values(), 2)]
    return {"objects": len(own), "iou_with_truth": fmean(own), "iou_between": fmean(between), "most": max(between)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--variants", nargs="+", choices=["default", *VARIANTS], default=["default", *VARIANTS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    if not (args.out / "training.json").exists():
        convert(args.data, args.out)
    for variant in args.variants:
        runs = []
        for seed in [0] if variant == "default" else args.seeds:
            if not (path := args.out / f"{variant}_{seed}.json").exists():
                path.write_text(json.dumps(measure(variant, seed, args.out.resolve())))
            runs.append(json.loads(path.read_text()))
        for name in runs[0]:
            values = [run[name] for run in runs]
            print(f"{variant:16}{name:36}{fmean(values):8.3f}" + (f" ± {stdev(values):.3f}" if runs[1:] else ""))


if __name__ == "__main__":
    main()
