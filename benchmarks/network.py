"""Train the 3D-ATRES network and its ablations, and score them beside the default pipeline.

DATA holds `scans/SCAN.ply`, `masks/SCAN.npy` (each point's object id), `rooms/SCAN.json` (object lists) and
`queries/SOURCE_SPLIT.jsonl` (rows of `scene`, `text` and `targets`). OUT keeps every result, so a stopped run goes on.
"""

import argparse
import json
import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from atres_ros import api
from atres_ros.config import Config, DialogueConfig
from atres_ros.datasets.referring import Query as Sentence
from atres_ros.evaluation.folders import read_truth
from atres_ros.evaluation.overlay import Overlay
from atres_ros.evaluation.referring import score
from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.archive import save_scene
from atres_ros.scene.query import Query
from atres_ros.training.config import load_config
from atres_ros.training.run import train

SMALL = Path(__file__).parents[1] / "config/train/small.yaml"
TRAINING = tuple(f"scene{number:04}_00" for number in (0, 1, 2, 3, 6, 9, 10))
TEST = ("scene0011_00", "scene0025_00", "scene0046_02")
PEOPLE, TEMPLATES = ("scanrefer", "nr3d", "locate3d"), ("sr3d",)
TEMPLATE_STRIDE = 4  # Sr3D words each fact several ways, so training takes a part of it
UNLABELLED = {"data.scans": "perceived", "data.perceived": "", "data.lists": "", "data.sentences": ""}
CORRUPT = {"data.corrupt": 0.6}
# How each differs from small.yaml. All of one seed start from that seed's pretrained encoder.
VARIANTS: dict[str, dict[str, Any]] = {
    "full": {},
    "unlabelled": UNLABELLED,
    "corrupt": CORRUPT,
    "corrupt_no_aap": CORRUPT | {"loss.aap": False},
    "no_nasa": {"loss.nasa": 0},
    "no_aap": {"loss.aap": False},
    "no_tr2": {"network.prompt": "sentence"},
}
PATHS = {
    "data.scans": "labelled",
    "data.perceived": "perceived",
    "data.lists": "lists",
    "data.sentences": "training.json",
    "data.cache": "cache",
}
NO_QUESTIONS = Config(dialogue=DialogueConfig(max_rounds=0))


def convert(data: Path, out: Path) -> None:
    """Into the layouts that `atres train` and `atres eval` read. Scans that are already perceived are kept."""
    for true, perceived, scans in (("labelled", "perceived", TRAINING), ("truth", "test", TEST)):
        for folder in (true, perceived):
            (out / folder).mkdir(parents=True, exist_ok=True)
        for scan in scans:
            listed, ids = api.scan(data / f"rooms/{scan}.json"), np.load(data / f"masks/{scan}.npy")
            objects = tuple(replace(o, indices=np.flatnonzero(ids == o.id)) for o in listed.objects if o.id in ids)
            cloud = read_ply(data / f"scans/{scan}.ply")
            save_scene(replace(listed, objects=objects, cloud=cloud), out / f"{true}/{scan}.atres")
            if not (path := out / f"{perceived}/{scan}.atres").exists():
                save_scene(api.scan(data / f"scans/{scan}.ply"), path)
    fitted = ("train", "tune")
    (out / "lists").mkdir(exist_ok=True)
    for scan in {row["scene"] for row in _queries(data, (*PEOPLE, *TEMPLATES, "names"), fitted)}:
        (out / f"lists/{scan}.json").write_bytes((data / f"rooms/{scan}.json").read_bytes())
    files = {
        "people": _rows(_queries(data, PEOPLE, ["check"]), [out / "truth"]),
        "site": _rows(_queries(data, PEOPLE + TEMPLATES, fitted), [out / "labelled"]),
        "training": _rows(
            [*_queries(data, PEOPLE, fitted), *list(_queries(data, TEMPLATES, fitted))[::TEMPLATE_STRIDE]],
            [out / "lists", out / "labelled"],
        ),
    }
    for name, rows in files.items():
        (out / f"{name}.json").write_text(json.dumps(list(rows)))


def _queries(data: Path, sources: Iterable[str], splits: Iterable[str]) -> Iterator[dict[str, Any]]:
    for path in (data / f"queries/{source}_{split}.jsonl" for source in sources for split in splits):
        yield from map(json.loads, path.read_text().splitlines() if path.exists() else ())


def _rows(queries: Iterable[dict[str, Any]], folders: list[Path]) -> Iterator[dict[str, Any]]:
    """As ScanRefer's, for the targets that the folders' scenes hold. A later folder's scene replaces an earlier's."""
    labels = {path.stem: {o.id: o.label for o in api.scan(path).objects} for each in folders for path in each.iterdir()}
    for row in queries:
        scan, target = row["scene"], row["targets"][0]
        if name := labels.get(scan, {}).get(target):
            yield {"scene_id": scan, "object_id": target, "object_name": name, "description": row["text"]}


def trained(name: str, seed: int, changes: dict[str, Any], out: Path) -> dict[str, float]:
    """Its validation on held-out scenes, and its processor time."""
    if not (path := out / f"{name}_{seed}_training.json").exists():
        changes = {"seed": seed, "data.seed": 0, "run.validate_every": 10**6} | PATHS | changes
        changes |= {key: changes[key] and str(out / changes[key]) for key in PATHS}
        start, figures = time.process_time(), train(load_config(SMALL).changed(changes), out / f"{name}_{seed}")
        figures = {f"held out {key}": value for key, value in figures.items()}
        path.write_text(json.dumps(figures | {"training seconds": time.process_time() - start}))
    return json.loads(path.read_text())


@cache
def searched(file: Path, truth: Path, scenes: Path) -> list[tuple[Overlay, Overlay, list[dict[str, Any]]]]:
    """Each room as it is perceived and as it is, with its sentences.

    The keyframes are searched once, for all of the sentences. So every contender chooses among the same objects.
    """
    rooms, rows, queries = [], json.loads(file.read_text()), TypeAdapter(list[Query])
    for scan in sorted({row["scene_id"] for row in rows}):
        own = [row for row in rows if row["scene_id"] == scan]
        saved, sought = (file.with_name(f"searched_{file.stem}_{scan}{suffix}") for suffix in (".atres", ".json"))
        if not sought.exists():
            scene = api.scan(scenes / f"{scan}.atres")
            for row in own:
                api.start(scene, row["description"], NO_QUESTIONS)
            save_scene(scene.latest, saved)
            sought.write_bytes(queries.dump_json(list(scene.sought)))
        true, scene = read_truth(truth / f"{scan}.atres"), api.scan(saved)
        for query in queries.validate_json(sought.read_bytes()):
            scene.add((), query)
        rooms.append((Overlay.of_scene(scene, true, saved), Overlay.of_truth(true), own))
    return rooms


def measure(variant: str, seed: int, out: Path) -> dict[str, float]:
    def scored(name: str, config: Config, file: str, truth: str, scenes: str) -> dict[str, float]:
        every = [
            score("ScanRefer", Sentence("", "", row["description"], (row["object_id"],), ()), seen, true, config)
            for seen, true, rows in searched(out / f"{file}.json", out / truth, out / scenes)
            for row in rows
        ]
        return {f"{name} {key}": fmean(each[key] for each in every) for key in every[0]}

    figures, config = {}, NO_QUESTIONS
    if variant != "default":
        encoder = trained("encoder", seed, UNLABELLED | {"relations.steps": 0, "optimizer.steps": 0}, out)
        start = {"pretraining.steps": 0, "optimizer.start_from": str(out / f"encoder_{seed}")}
        figures = trained(variant, seed, start | VARIANTS[variant], out)
        figures["pretraining seconds"] = encoder["training seconds"]
        config = config.changed({"checkpoint": str(out / f"{variant}_{seed}"), "network_alone": True})
    if variant in ("default", "unlabelled"):  # that network has seen these rooms, but not their sentences or labels
        figures |= scored("own site", config, "site", "labelled", "perceived")
    figures |= scored("people", config, "people", "truth", "test")
    if variant == "full":
        figures |= scored("joined people", config.changed({"network_alone": False}), "people", "truth", "test")
    return figures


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
            spread = f" ± {stdev(values):.3f}" if runs[1:] else ""
            print(f"{variant:16}{name:40}{fmean(values):8.3f}{spread}", flush=True)


if __name__ == "__main__":
    main()
