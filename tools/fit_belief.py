"""Fit `grounding/calibration.json`: how sure the belief may be about perceived objects.

Usage: python -m tools.fit_belief DATA SCENE.atres [SCENE.atres ...] [--leave-out SCENE ...]

Each scene is one that `atres scan --out` saved, and is named as its true room in `DATA/rooms`. First comes the chance
that an outline is a thing of the asked name, from each room's class names and from absent ones. Then come the odds of
the belief, from those names and from people's sentences about the rooms.

The shipped table is from the office, the home, two YCB-Video scenes, three dense clouds and seven `train` rooms.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from atres_ros import api
from atres_ros.datasets.referring import read_queries
from atres_ros.dialogue.references import References
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.appearance import outlines
from atres_ros.grounding.calibration import FEATURES, Calibration
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import STRUCTURE
from atres_ros.grounding.named import Named
from atres_ros.language.nouns import UNNAMED, is_name_of, kinship
from atres_ros.language.triples import Mention, Reading
from atres_ros.mapping.identity import boxes
from atres_ros.perception.naming import everyday_names
from atres_ros.perception.priors import log_size_odds
from atres_ros.scene.files import writing
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.scene import Scene
from tools.labelled_scans import CREDIT

RIGHT_IOU = 0.25
ABSENT_SHARE = 1 / 3  # absent names for each present one
FURNITURE_M = np.array([[1.0, 0.6, 0.8]])  # the labels are complete only for things of about this size
PEOPLE = ("scanrefer", "nr3d", "locate3d")
SENTENCES_WORTH = 60  # the most that one room's sentences count for, so that no room settles the fit
START, PULL = np.log([0.05, 0.3, 0.3, 1.3]), 0.3  # the odds that the fit starts from, and how firmly it is held to them
SHARPNESSES = np.arange(2, 0.9, -0.05).round(2).tolist()
RIGHT_WHEN_FOUND = 0.87  # by these odds alone; the dialogue's doubts, which the fit leaves out, catch more


class Case(NamedTuple):
    """One request, and the outlines that may be its object."""

    features: np.ndarray  # (outlines, FEATURES)
    evidence: np.ndarray  # (outlines,) the log odds from all but the name
    iou: np.ndarray  # (outlines, targets)
    weight: float
    is_name: bool


def cases(data: Path, path: Path) -> list[Case]:
    scene, truth = api.scan(path), api.scan(data / "rooms" / f"{path.stem}.json")
    grounder = api.engine(api.DEFAULTS).grounder(scene)
    low, high = boxes(scene.objects, 0)
    iou = box_iou(low[:, None], high[:, None], *boxes(truth.objects, 0))
    labels, ids = [item.label for item in truth.objects], [item.id for item in truth.objects]
    found = [
        _case(grounder, Reading(Mention(name)), iou[:, [is_name_of(name, label) for label in labels]], 1, True)
        for name in _names(truth)
    ]
    queries = [row for kind in PEOPLE for file in data.glob(f"queries/{kind}_*.jsonl") for row in read_queries(file)]
    queries = [row for row in queries if row["scene"] == path.stem]
    for row in queries:
        with suppress(NotUnderstoodError):
            if (reading := References(grounder).read(row["text"])).target.noun and not reading.target.plural:
                weight = min(1, SENTENCES_WORTH / len(queries))
                found.append(_case(grounder, reading, iou[:, np.isin(ids, row["targets"])], weight, False))
    return [case for case in found if len(case.features)]


def _names(truth: Scene) -> Iterator[str]:
    present = sorted({item.label for item in truth.objects} - set(STRUCTURE) - UNNAMED)
    absent = [
        name
        for name in everyday_names()
        if all(kinship(name, label) == "none" for label in (*present, *STRUCTURE))
        and log_size_odds(FURNITURE_M, name)[0] > -1
    ]
    yield from present
    yield from (
        np.random.default_rng(len(present)).choice(absent, round(ABSENT_SHARE * len(present)) + 1, False).tolist()
    )


def _case(grounder: Grounder, reading: Reading, iou: np.ndarray, weight: float, is_name: bool) -> Case:
    assert grounder.names and reading.target.noun
    rows, features = outlines(reading.target.noun, grounder.layout, grounder.names)
    by_name = features[:, FEATURES.index("score")]
    evidence = grounder.score(reading, Named(rows, by_name, 0)).log_odds - by_name
    return Case(features, evidence, iou[rows], weight, is_name)


def fit(found: list[Case]) -> Calibration:
    named = [case for case in found if case.is_name]
    features, right = np.vstack([case.features for case in named]), np.concatenate([_firsts(case) for case in named])
    signs = np.where(right, 1, -1)
    weights = minimize(lambda w: w @ w / 2 - log_expit(signs * (features @ w)).sum(), np.zeros(len(FEATURES))).x
    outline = dict(zip(FEATURES, weights.round(3).tolist(), strict=True))
    # A bare name of several things is right whichever comes first, so it says nothing of when to ask.
    found = [case for case in found if not (case.is_name and case.iou.shape[1] > 1)]
    chances, worth = [expit(case.features @ weights) for case in found], np.array([case.weight for case in found])

    def best(fitted: Calibration) -> np.ndarray:
        return np.array([_best(case, chance, fitted) for case, chance in zip(found, chances, strict=True)]).T

    def loss(logs: np.ndarray) -> float:
        probability, is_right = best(Calibration(outline, *np.exp(logs)))
        return -worth @ np.log(np.where(is_right, probability, 1 - probability)) + PULL * np.sum((logs - START) ** 2)

    fitted = Calibration(outline, *np.exp(minimize(loss, START, method="L-BFGS-B", tol=1e-4).x).round(3).tolist())
    # The likelihood is set by the many doubtful requests, so the sharpness is chosen where it matters.
    for sharpness in SHARPNESSES:
        probability, is_right = best(fitted := fitted._replace(sharpness=sharpness))
        is_found = probability >= api.DEFAULTS.dialogue.found_probability
        if np.average(is_right[is_found], weights=worth[is_found]) >= RIGHT_WHEN_FOUND:
            break
    return fitted


def _firsts(case: Case) -> np.ndarray:
    """Which outlines are right. Of several on one thing, only the one that stands highest is."""
    right = case.iou >= RIGHT_IOU
    score = np.where(right, case.features[:, [FEATURES.index("score")]], -np.inf)
    return np.asarray((right & (score == score.max(0))).any(1))


def _best(case: Case, chance: np.ndarray, fitted: Calibration) -> tuple[float, bool]:
    """The first candidate's probability, and whether it is right."""
    named = fitted.named(np.arange(len(chance)), chance)
    log_odds, none = fitted.odds(named.log_odds + case.evidence, named)
    probability = np.exp(log_odds.max() - np.logaddexp(np.logaddexp.reduce(log_odds), none))
    return float(probability), bool((case.iou[log_odds.argmax()] >= RIGHT_IOU).any())


def write(fitted: Calibration) -> None:
    with writing(Path(str(files("atres_ros.grounding") / "calibration.json"))) as scratch:
        scratch.write_text(json.dumps({"credit": f"Fitted on {CREDIT}"} | fitted._asdict(), indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("scenes", type=Path, nargs="+", metavar="SCENE.atres")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="SCENE")
    args = parser.parse_args()
    write(fit([case for path in args.scenes if path.stem not in args.leave_out for case in cases(args.data, path)]))
