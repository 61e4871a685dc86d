"""Ground a data set's sentences or ask its questions, and score the answers as its benchmark does."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.referring import Query, read_dataset
from atres_ros.datasets.scannet import Truth, scanrefer_classes
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import read_truth, scene_paths, truth_paths
from atres_ros.evaluation.metrics import THRESHOLDS, box_f1, mask_iou
from atres_ros.evaluation.overlay import Overlay
from atres_ros.evaluation.report import Report, Scores, split_means
from atres_ros.evaluation.scanqa import Guesses, score_answer

if TYPE_CHECKING:
    from atres_ros.network.serving import NetworkGrounder


def evaluate(
    file: str | Path, truth: str | Path, scenes: str | Path | None = None, config: Config = api.DEFAULTS
) -> Report:
    """Ground among the objects found in `scenes`, or else among the true ones. Rows of absent scans are left out."""
    file, truth = Path(file), Path(truth)
    truths, sources = truth_paths(truth), scene_paths(Path(scenes)) if scenes else {}
    dataset = read_dataset(file, partial(scanrefer_classes, truth))
    by_scan, left_out = defaultdict(list), Counter(dataset.left_out)
    for query in dataset.queries:
        if query.scan not in truths:
            left_out[f"scan not in {truth}"] += 1
        elif scenes and query.scan not in sources:
            left_out[f"scan not in {scenes}"] += 1
        else:
            by_scan[query.scan].append(query)
    if not by_scan:
        reasons = "; ".join(f"{reason}: {count}" for reason, count in left_out.items())
        example = f"; its scans are such as {dataset.queries[0].scan}" if dataset.queries else ""
        raise InputError(f"{file}: every row is left out ({reasons}){example}")

    scored = []
    guesses = (
        Guesses([query for queries in by_scan.values() for query in queries]) if dataset.name == "ScanQA" else None
    )
    for scan, queries in tqdm(by_scan.items(), "evaluating scans", delay=5, disable=None):
        annotated = read_truth(truths[scan])
        _check_targets(queries, annotated, file, truths[scan])
        true = Overlay.of_truth(annotated)
        seen = Overlay.of_scene(api.scan(sources[scan], config), annotated, sources[scan]) if scenes else true
        for query in queries:
            if guesses:
                scores = score_answer(api.ask(seen.scene, query.text, config), query) | guesses.scores(query)
            else:
                scores = score(dataset.name, query, seen, true, config)
            scored.append((query.splits, scores))
    means = split_means(scored, dataset.splits)
    return Report(dataset.name, "perceived" if scenes else "true", len(by_scan), dict(left_out), means)


def _check_targets(queries: list[Query], truth: Truth, file: Path, truth_path: Path) -> None:
    ids = {item.id for item in truth.scene.objects}
    for query in queries:
        if unknown := set(query.targets) - ids:
            raise InputError(f"{file}: {query.place}: {truth_path} has no object with id {min(unknown)}")


def score(dataset: str, query: Query, seen: Overlay, true: Overlay, config: Config) -> Scores:
    """One sentence's figures."""
    dialogue = api.start(seen.scene, query.text, config)
    result = dialogue.result
    # The other benchmarks promise one target, so the best candidate answers whatever the status.
    multi = dataset == "Multi3DRefer"
    answer = result.selected if multi else tuple(candidate.object.id for candidate in result.candidates[:1])
    scores = {"accuracy": float(answer == query.targets)} if dataset in ("Nr3D", "Sr3D") and seen is true else {}
    for least, f1 in box_f1(seen.boxes(answer), true.boxes(query.targets)).items():
        scores[f"box_{'f1' if multi else 'acc'}@{least}"] = f1
    true_mask = true.mask(query.targets)
    scores |= _mask_scores(query, bool(answer), seen.mask(answer), true_mask)
    if api.configured_network(config) and seen.scene.cloud:
        reading = dialogue.state.reading if result.understood else None
        points = cast("NetworkGrounder", dialogue.grounder).segment(query.text, reading)
        decoded = _mask_scores(query, len(points) > 0, seen.covered(points), true_mask)
        scores |= {f"decoder_{name}": value for name, value in decoded.items()}
    return scores


def _mask_scores(query: Query, answered: bool, mask: np.ndarray | None, true_mask: np.ndarray | None) -> Scores:
    if mask is None or true_mask is None:
        return {}
    # An answer that covers no vertex is still an answer, and wrong where there is no target.
    iou = mask_iou(mask, true_mask) if query.targets else float(not answered)
    return {"mask_miou": iou} | {f"mask_acc@{least}": float(iou >= least) for least in THRESHOLDS}
