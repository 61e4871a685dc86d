"""The fitted weights on generated rooms. A refit that makes any kind of description clearly worse fails here."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scene_graph import repeated_classes
from atres_ros.grounding.evidence import fitted_weights
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse

ROOMS, SEED, PER_KIND = 30, 20, 30
SIZES = ("large", "small", "tall", "short")
# For each kind, the shipped weights' mean KL divergence from an even choice among the objects that fit.
# Lower these after a better fit.
LOSSES = {"colour": 0.34, "size": 0.12, "next": 0.45, "closest": 0.09, "farthest": 0.25, "in": 0.12}
LOSSES |= {"on": 0.02, "above": 0.03, "under": 0.02, "ambiguous": 0.21}
MIN_CHANCE = 0.001  # bounds the loss of one description
SLACK, FACTOR = 0.05, 1.25  # a loss may grow by this much and this many times before the test fails


@pytest.fixture(scope="module")
def descriptions():
    """By kind: a grounder, a reading about like objects, and the ids of those that it is true of."""
    found = defaultdict(list)
    for number in range(ROOMS):
        grounder = Grounder(make_room(SEED, number))
        for of in repeated_classes(grounder):
            said = [("size" if f.words in SIZES else "colour", f"the {f.words} {of.noun}", f) for f in of.attributes]
            said += [(f.words.split()[0], f"the {of.noun} {f.words}", f) for f in of.relations]
            for kind, text, fact in said:
                found[kind if len(fact.members) == 1 else "ambiguous"].append((grounder, text, fact.members))
    return {
        kind: [(g, parse(text, g.layout.labels, RELATIONS), n) for g, text, n in rows[:: len(rows) // PER_KIND + 1]]
        for kind, rows in found.items()
    }


def loss(rows, weights):
    losses = []
    for grounder, reading, ids in rows:
        grounder.weights = weights
        belief = grounder.belief(reading.target, grounder.score(reading))
        chances = dict(zip((grounder.scene.objects[row].id for row in belief.rows), belief.probabilities, strict=True))
        losses.append(-np.mean([np.log(max(len(ids) * chances.get(n, 0), MIN_CHANCE)) for n in ids]))
    return np.mean(losses)


def worse(descriptions, weights):
    """The kinds whose loss is over its limit, with that loss."""
    losses = {kind: loss(descriptions[kind], weights) for kind in LOSSES}
    return {kind: round(value, 3) for kind, value in losses.items() if value > FACTOR * LOSSES[kind] + SLACK}


def test_no_kind_of_description_has_got_worse(descriptions):
    assert min(len(descriptions[kind]) for kind in LOSSES) >= 10
    assert not worse(descriptions, fitted_weights())


DAMAGE = {
    "too weak": lambda key, row: row / 2,
    "too sure": lambda key, row: row * 2,
    "noisy": lambda key, row: row + np.random.default_rng(len(key)).normal(0, 0.5, len(row)),
    "blind to colour": lambda key, row: row * (key != "quality:color"),
    "one relation reversed": lambda key, row: -row if key == "relation:under" else row,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_weights_are_noticed(descriptions, damage):
    weights = fitted_weights()
    assert worse(descriptions, replace(weights, rows={k: DAMAGE[damage](k, row) for k, row in weights.rows.items()}))
