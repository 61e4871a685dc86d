import numpy as np
import pytest
from scipy import sparse

from atres_ros.perception.choice import best


def test_a_mask_loses_objectness_to_a_likelier_one_like_it_but_not_to_a_small_part():
    members = np.zeros((4, 40), np.float32)
    for row, span in enumerate([np.s_[:11], np.s_[:20], np.s_[20:23], np.s_[20:]]):
        members[row, span] = 1
    objectness = dict(
        zip(*best(sparse.csr_array(members), np.ones(40), np.array([0.8, 0.5, 0.8, 0.5]), 0.1, 9), strict=True)
    )
    assert objectness[1] < 0.35
    assert [objectness[row] for row in (0, 2, 3)] == pytest.approx([0.8, 0.8, 0.5])
