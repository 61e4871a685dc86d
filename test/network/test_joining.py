import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from atres_ros.network.joining import CONTESTED, joined


@given(st.integers(0, 10**6), st.integers(1, 8), st.floats(0, 2))
def test_it_never_makes_the_robot_surer_nor_changes_the_chance_of_none(seed, count, weight):
    default, logits = np.random.default_rng(seed).normal(0, 5, (2, count))
    both = joined(default, logits, weight)
    assert logsumexp(both) == pytest.approx(logsumexp(default))
    assert (softmax(both) <= np.maximum(softmax(default), CONTESTED) + 1e-5).all()
    np.testing.assert_allclose(joined(default, logits, 0), default, atol=1e-6)


def test_it_settles_a_near_tie_but_does_not_undo_a_contradiction():
    assert joined(np.array([0, -0.3, -9]), np.array([-3, 0, 9.0]) - 9, 1).argmax() == 0
    assert joined(np.array([0, -0.3, -9]), np.array([-3, 0, 1.0]), 1).argmax() == 1
