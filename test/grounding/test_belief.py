import numpy as np
import pytest
import rooms
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from atres_ros.grounding.belief import Belief
from atres_ros.grounding.cues import placed
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.relations import RELATIONS, Pairs
from atres_ros.grounding.viewer import Viewer

odds = arrays(float, 6, elements=st.floats(-30, 30))


def belief(values):
    return Belief(np.arange(5), values[:5], values[5])


def after(start, *evidence):
    for values in evidence:
        start = start.updated(values[:5], values[5])
    return start


@given(odds)
def test_it_is_a_distribution_and_found_means_likely(values):
    b = belief(values)
    assert b.probabilities.sum() + b.none_probability == pytest.approx(1)
    assert b.log_odds[b.plausible()[0]] == b.log_odds.max()
    assert (b.status(0.8) == "found") == (b.probabilities.max() >= 0.8)


@given(odds, odds, odds)
def test_evidence_counts_in_any_order_and_can_be_undone(values, first, second):
    b = belief(values)
    assert after(b, first, second).probabilities == pytest.approx(after(b, second, first).probabilities, abs=1e-9)
    assert after(b, first, -first).probabilities == pytest.approx(b.probabilities, abs=1e-9)


@given(arrays(float, (4, 4), elements=st.floats(0, 1)), arrays(float, 4, elements=st.floats(0, 1)))
def test_each_object_has_exactly_one_place_in_an_order(lead, rivals):
    assert sum(placed(lead, rivals, rank) for rank in range(1, 5)) == pytest.approx(np.ones(4))


@given(arrays(float, (5, 3), elements=st.floats(-4, 4)), arrays(float, (5, 3), elements=st.floats(0, 3)))
def test_every_relation_gives_a_fit_for_any_boxes(centers, sizes):
    things = (
        rooms.thing(n, "box", c.tolist(), s.tolist()) for n, (c, s) in enumerate(zip(centers, sizes, strict=True))
    )
    layout, referents, weights = Layout(rooms.room(*things)), np.arange(2, 5), np.ones(3)
    pairs = Pairs(layout, Viewer(layout), np.arange(2), referents, weights, referents, weights)
    for name, relation in RELATIONS.items():
        fit = relation(pairs)
        assert fit.shape == (2, 3), name
        assert ((fit >= 0) & (fit <= 1 + 1e-9)).all(), name
