from pathlib import Path

import numpy as np
import pytest

from atres_ros.evaluation.dialogue_metrics import Played, by_ambiguity, dialogue_scores, dialogue_table
from atres_ros.evaluation.plots import curves
from atres_ros.evaluation.transcript import Exchange, Step, Transcript
from atres_ros.learning.dialogue_data import DialogueRow

SURE, UNSURE = Exchange("Is it blue?", "yes", True), Exchange("Is it tan?", "no idea", True)
NUMBERED = Exchange("Is it number 2?", "yes", True)


def played(shown, status, exchanges, **row):
    """The target is 1. `shown` is the candidates of each step, best first, and `status` is that of the last."""
    statuses = ["ambiguous"] * len(exchanges) + [status]
    steps = [Step(now, ids[:1], ids) for now, ids in zip(statuses, shown, strict=True)]
    transcript = Transcript("the chair", (1,), steps, [[exchange] for exchange in exchanges])
    return Played(DialogueRow(scene=Path("room.json"), text="the chair", targets=[1], **row), transcript)


PLAYED = [
    played([(2, 1), (1,)], "found", [SURE], ambiguity="attribute", candidates=[1, 2]),
    played([(2, 1, 3, 4)] * 4 + [(1,)], "found", [UNSURE] * 3 + [NUMBERED], ambiguity="spatial", candidates=[1, 2]),
    played([(2,)], "found", [], ambiguity="spatial", candidates=[1, 2, 3, 4]),
    played([(1, 2)] * 4, "ambiguous", [SURE] * 3),
]


def test_metrics_worked_by_hand():
    expected = {"rows": 4, "ts": 3 / 4, "precision": (1 + 0.5 + 1) / 3, "recall": (1 + 1 + 0.25) / 3}
    expected |= {"f1": (1 + 2 / 3 + 0.4) / 3, "acc": 2 / 4, "s@1": 1 / 4, "s@3": 1 / 4, "s@6": 2 / 4, "avg_r": 5 / 2}
    expected |= {"wrong": 1 / 4}
    expected |= {"best_guess": 3 / 4, "rounds": 8 / 4, "questions": 8 / 4, "numbered": 1 / 4, "dont_know": 3 / 8}
    assert dialogue_scores(PLAYED) == pytest.approx(expected, abs=1e-4)


def test_a_mean_over_nothing_is_left_out():
    scores = dialogue_scores([played([()], "not_found", [])])
    assert not {"precision", "recall", "f1", "avg_r", "dont_know"} & set(scores)
    assert (scores["ts"], scores["acc"], scores["best_guess"]) == (0, 0, 0)


def test_the_table_has_a_line_for_each_kind_that_occurs():
    heading, *lines = (line.split() for line in dialogue_table(by_ambiguity(PLAYED)).splitlines())
    table = {name: dict(zip(heading, cells, strict=True)) for name, *cells in lines}
    assert {name: (row["rows"], row["Acc"], row["AvgR"]) for name, row in table.items()} == {
        "attribute": ("1", "1.000", "1.000"),
        "spatial": ("2", "0.500", "4.000"),
        "overall": ("4", "0.500", "2.500"),
    }


def test_curves_worked_by_hand():
    expected = {
        "best_guess": [0.25, 0.5, 0.5, 0.5, 0.75],
        "avg_r": [np.nan, 1, 1, 1, 2.5],
        "acc": [0, 0.25, 0.25, 0.25, 0.5],
        "candidates": [2.25, 2, 2, 2, 1.25],
    }
    np.testing.assert_equal(curves(PLAYED, 4), expected)
