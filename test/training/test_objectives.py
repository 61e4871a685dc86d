import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from atres_ros.network.query import Query
from atres_ros.network.room import room_of
from atres_ros.network.settings import Mixture
from atres_ros.training import aap
from atres_ros.training.examples import Example
from atres_ros.training.losses import contrastive_loss, mask_losses, reference_loss
from atres_ros.training.nasa import nasa_loss

SEEDS = st.integers(0, 10**6)
MIXTURE = Mixture(shares=(0.7, 0.3), means=(1.5, 4), variances=(0.9, 1.5))


def points(seed, count, dtype=torch.float64):
    torch.manual_seed(seed)
    normals = torch.nn.functional.normalize(torch.randn(count, 3, dtype=dtype))
    return torch.randn(count, 4, dtype=dtype, requires_grad=True), normals, torch.randint(3, (count,))


def equation_7(features, normals, instances):
    total = 0
    for i in range(len(features)):
        terms = []
        for j in range(len(features)):
            theta = math.acos(min(abs(normals[i] @ normals[j]), 1))
            s = features[i] @ features[j] / (features[i].norm() * features[j].norm() * math.exp(-theta))
            terms.append(torch.exp(s / 0.07))
        total -= torch.log(sum(t for t, n in zip(terms, instances, strict=True) if n == instances[i]) / sum(terms))
    return total / len(features)


@given(SEEDS, st.sampled_from([1, 20, 1000]))
def test_nasa_and_its_gradient_are_equation_7_in_blocks_of_any_size(seed, pairs):
    features, normals, instances = points(seed, 7)
    both = nasa_loss(features, normals, instances, pairs), equation_7(features, normals, instances)
    torch.testing.assert_close(*both, atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(*(torch.autograd.grad(loss, features) for loss in both), atol=1e-5, rtol=1e-5)


def test_nasa_is_finite_at_its_largest_logits_and_ignores_a_normals_sign():
    features, instances = torch.tensor([[1.0, 0], [1, 0], [1, 0], [0, 0]], requires_grad=True), torch.arange(4)
    normals = torch.tensor([[0.0, 0, 1], [1, 0, 0], [0, 0, -1], [0, 1, 0]])
    (loss := nasa_loss(features, normals, instances)).backward()
    assert 30 < loss < 70 and features.grad.isfinite().all()
    assert nasa_loss(features, normals.abs(), instances) == loss


def test_nasa_keeps_nothing_of_the_size_of_all_pairs():
    features, normals, instances = points(0, 3000, torch.float32)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
        nasa_loss(features, normals, instances)
    assert 0 < sum(kept) < 3000**2 / 50


def equation_11(mixture, roots):
    clean, noisy = np.array(mixture.shares)[:, None] * norm.pdf(
        roots, np.c_[[*mixture.means]], np.sqrt(np.c_[[*mixture.variances]])
    )
    return clean / (clean + noisy)


def test_a_round_of_em_is_equations_15_to_19_with_the_noisy_gaussian_held():
    counts = np.random.default_rng(0).integers(0, 5, aap.BINS)
    roots = aap.ROOTS.repeat(counts)
    gamma, after = equation_11(MIXTURE, roots), aap.fitted(MIXTURE, counts, rounds=1)
    mean = np.average(roots, weights=gamma)
    expected = gamma.mean(), mean, np.average((roots - mean) ** 2, weights=gamma)
    assert (after.shares[0], after.means[0], after.variances[0]) == pytest.approx(expected)
    assert (after.means[1], after.variances[1]) == (MIXTURE.means[1], MIXTURE.variances[1])


def test_the_mask_loss_is_equations_9_and_12_over_every_point(office):
    room, targets, trust = room_of(office, 0.1)[0], [[3], [0, 6], []], torch.tensor([0.2, 1, 0.7])
    logits = torch.randn(3, room.superpoint.max() + 1, generator=torch.Generator().manual_seed(0)) * 3
    examples = [Example(query=Query(prompt=""), targets=each) for each in targets]
    y = np.array([room.masks.toarray()[each].any(0) for each in targets])
    predicted = logits.double().sigmoid().numpy()[:, room.superpoint]
    losses = -(y * np.log(predicted) + ~y * np.log(1 - predicted))
    expected = (trust.numpy()[:, None] * losses).mean()
    assert mask_losses(logits, room, examples, trust)["mask"] == pytest.approx(expected, 1e-4)


def penalty_for(given, others):
    counts = np.zeros((aap.KINDS, 2, aap.BINS))
    counts[0] = aap.histogram(given), aap.histogram(others)
    (penalty := aap.Penalty()).observe(counts)
    penalty.update()
    return penalty


@pytest.mark.parametrize("share", [0, 0.2, 0.6])
def test_hard_sentences_keep_their_weight_and_wrong_labels_lose_it(share):
    rng, wrong = np.random.default_rng(0), np.arange(2000) < 2000 * share
    right = np.where(rng.random(2000) < 0.5, rng.exponential(0.05, 2000), rng.gamma(3, 0.5, 2000))  # easy or hard
    others = rng.normal(3.3, 0.5, (2, 2000)) ** 2
    penalty = penalty_for(losses := np.where(wrong, others[0], right), others[1])
    weights = penalty.weights(losses, False)
    assert penalty.mixtures[0].shares[1] == pytest.approx(share, abs=0.03)
    assert weights[~wrong].mean() > 0.95 and weights[wrong].sum() <= 0.1 * wrong.sum()
    assert (penalty.weights(losses, True) == 1).all()  # perceived scenes have shown nothing yet


def test_wrong_labels_are_found_when_they_have_flattened_the_scores():
    rng, wrong = np.random.default_rng(0), np.arange(2000) < 1200
    others = rng.normal(1.9, 0.15, (2, 2000)) ** 2
    losses = np.where(wrong, others[0], rng.normal(1.3, 0.2, 2000) ** 2)
    weights = penalty_for(losses, others[1]).weights(losses, False)
    assert weights[~wrong].mean() > 0.85 and weights[wrong].mean() < 0.15


def test_nothing_is_weighed_down_while_the_network_cannot_tell_labels_apart():
    losses = np.random.default_rng(0).normal(3.4, 0.2, (2, 500))
    assert (penalty_for(*losses).weights(losses[0], False) == 1).all()


@given(SEEDS, st.integers(aap.MIN_SENTENCES, 90))
def test_a_higher_loss_never_gets_a_higher_weight(seed, count):
    rng = np.random.default_rng(seed)
    penalty = penalty_for(*(rng.exponential(rng.uniform(0, 30), count) for _ in range(2)))
    weights = penalty.weights(np.linspace(0, 200, 2000), False)
    assert np.isfinite(weights).all() and (np.diff(weights) < 1e-9).all()


def test_the_reference_loss_for_no_target_one_several_and_a_lesser_outline():
    chances = torch.tensor([0.8, 0.5, 0.1])
    targets = torch.tensor([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 0.5, 0]])
    losses = reference_loss(chances.logit().expand(4, 3), targets, torch.tensor([False, True, False, True]))
    binary, odds = -math.log(0.8 * 0.5 * 0.9), 4 + 1 + 1 / 9
    assert losses.tolist() == pytest.approx(
        [-math.log(0.2 * 0.5 * 0.9), binary - math.log(4 / odds), binary / 2, -math.log(0.8 * 0.9 * 4.5 / odds)]
    )


def test_the_contrastive_loss_is_the_cross_entropy_both_ways():
    sentences, objects = (torch.nn.functional.normalize(points(seed, 5)[0]) for seed in (0, 1))
    logits, pairs = sentences @ objects.T / 0.1, torch.arange(5)
    expected = sum(torch.nn.functional.cross_entropy(each, pairs) for each in (logits, logits.T)) / 2
    torch.testing.assert_close(contrastive_loss(sentences, objects, torch.eye(5)), expected)
    assert contrastive_loss(sentences, objects, torch.zeros(5, 5)) == 0
