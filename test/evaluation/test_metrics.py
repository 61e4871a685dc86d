from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atres_ros.evaluation.metrics import box_f1, mask_iou, matched_ious


def spans(*pairs):
    """Boxes of unit depth and height."""
    return np.reshape([[(low, 0, 0), (high, 1, 1)] for low, high in pairs], (-1, 2, 3)).astype(float)


def cells(box):
    grid = np.zeros((8, 8, 8), bool)
    grid[tuple(slice(int(low), int(high)) for low, high in box.T)] = True
    return grid


box = st.tuples(st.tuples(*[st.integers(0, 2)] * 3), st.tuples(*[st.integers(1, 5)] * 3))
boxes = st.lists(box, max_size=4).map(lambda drawn: np.reshape(drawn, (-1, 2, 3)).cumsum(1).astype(float))


@pytest.mark.parametrize(
    ("predicted", "true", "expected"),
    [
        ([], [], (1, 1)),
        ([(0, 1)], [], (0, 0)),
        ([], [(0, 1)], (0, 0)),
        ([(0, 1)], [(0, 2)], (1, 1)),  # exactly 0.5
        ([(0, 1)], [(0, 4)], (1, 0)),  # exactly 0.25
        ([(0, 1), (0, 1)], [(0, 1)], (2 / 3, 2 / 3)),
        ([(0, 1), (5, 6)], [(0, 1), (5, 8), (9, 10)], (0.8, 0.4)),
        ([(1, 11), (-4, 6)], [(0, 10), (4, 14)], (1, 0.5)),  # taking the best pair first would leave one unmatched
    ],
)
def test_f1(predicted, true, expected):
    assert box_f1(spans(*predicted), spans(*true)) == pytest.approx(dict(zip((0.25, 0.5), expected, strict=True)))


@given(boxes, boxes)
def test_matching_is_the_best_of_all_pairings_by_counted_cells(a, b):
    few, many = sorted((a, b), key=len)
    best = max(
        sum(mask_iou(cells(one), cells(other)) for one, other in zip(few, chosen, strict=True))
        for chosen in permutations(many, len(few))
    )
    assert matched_ious(a, b).sum() == pytest.approx(best)
    assert len(matched_ious(a, b)) == len(few)


@given(boxes, boxes)
def test_f1_is_bounded_and_perfect_in_any_order(a, b):
    f1 = box_f1(a, b)
    assert 0 <= f1[0.5] <= f1[0.25] <= 1
    assert box_f1(a[::-1], a) == {0.25: 1, 0.5: 1}


def test_mask_iou():
    assert mask_iou(np.array([1, 1, 0, 0], bool), np.array([0, 1, 1, 0], bool)) == 1 / 3
