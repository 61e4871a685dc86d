"""Two rounds worked by hand. The first asks, among candidates 0 to 2; the second stops, with candidate 3."""

from math import log

import numpy as np
import pytest
import torch

from atres_ros.learning.batch import Labels
from atres_ros.learning.losses import total_loss
from atres_ros.learning.rounds import PRUNED, filtered
from atres_ros.learning.train_config import LossConfig

# Logits are given as odds: a softmax is then a plain share, and a sigmoid is odds / (1 + odds).
OUTPUTS = (
    torch.tensor([[1.0, 3, 50], [1, 1, 1]]).log(),
    torch.tensor([[4.0], [1], [9], [3]]).log(),
    torch.tensor([1 / 3, 4]).log(),
)
CURRENT = torch.tensor([[True, True, False, False], [False, False, False, True]])
LABELS = Labels(
    inventory=torch.tensor([[True, True, False], [True, True, True]]),
    asks=torch.tensor([True, False]),
    probes=torch.tensor([[1], [0]]),
    polarity=torch.tensor([[1], [0]]),
    agrees=torch.tensor([[1.0], [0], [0], [1]]),
    target=torch.tensor([0, 3]),
    stop=torch.tensor([0.0, 1]),
)
SELECTION, RANKING = -log(3 / 4), -log(4 / 5)
BINARY = -(log(4 / 5) + log(1 / 2) + log(1 / 10) + log(3 / 4)) / 4
STOPPING = -(log(3 / 4) + log(4 / 5)) / 2


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"cand": 0, "stop": 0}, SELECTION),
        ({"sel": 0, "stop": 0, "binary": 0}, RANKING),
        ({"sel": 0, "stop": 0, "binary": 2}, RANKING + 2 * BINARY),
        ({"sel": 0, "cand": 0, "stop": 1}, STOPPING),
        ({"binary": 0}, SELECTION + RANKING + 0.2 * STOPPING),
    ],
)
def test_each_term_follows_its_equation(weights, expected):
    assert total_loss(OUTPUTS, CURRENT, LABELS, LossConfig(**weights)).item() == pytest.approx(expected)


def test_a_batch_of_last_rounds_has_only_a_stopping_loss():
    labels = Labels(**vars(LABELS) | {"asks": torch.tensor([False, False])})
    assert total_loss(OUTPUTS, CURRENT, labels, LossConfig(binary=0)).item() == pytest.approx(0.2 * STOPPING)


def test_a_candidate_under_alpha_is_filtered():
    assert np.exp(filtered(np.array([0.9, 0.4, 0.39]), 0.4)[:-1]) == pytest.approx([0.9, 0.4, PRUNED])
