import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from atres_ros.network.room import room_of
from atres_ros.network.settings import Mixture
from atres_ros.training import aap
from atres_ros.training.examples import Example
from atres_ros.training.losses import Labelled, contrastive_loss, reference_loss
from atres_ros.training.nasa import nasa_loss

SEEDS = st.integers(0, 10**6)
MIXTURE = Mixture(shares=(0.7, 0.3), means=(0.5, 4), variances=(0.4, 1.5))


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


def equation_11(mixture, losses):
    clean, noisy = np.array(mixture.shares)[:, None] * norm.pdf(
        losses, np.c_[[*mixture.means]], np.sqrt(np.c_[[*mixture.variances]])
    )
    return clean / (clean + noisy)


def test_the_start_is_k_means():
    low, high = np.array([0.0, 0.5, 2, 2]), np.array([5.0, 8])
    start = aap.started(np.array([0, 0.5, 2, 5, 8]), np.array([1, 1, 2, 1, 1]))
    assert start.shares == pytest.approx((4 / 6, 2 / 6))
    assert start.means == pytest.approx((low.mean(), high.mean()))
    assert start.variances == pytest.approx((low.var(), high.var()))


def test_a_round_of_em_is_equations_15_to_19():
    distinct, counts = np.array([0, 0.4, 1.7, 2.5, 4, 6.5]), np.array([3, 5, 4, 1, 2, 1])
    losses = distinct.repeat(counts)
    clean = equation_11(MIXTURE, losses)
    after = aap.fitted(MIXTURE, distinct, counts, rounds=1)
    for n, gamma in enumerate((clean, 1 - clean)):
        mean = (gamma * losses).sum() / gamma.sum()
        expected = gamma.mean(), mean, (gamma * (losses - mean) ** 2).sum() / gamma.sum()
        assert (after.shares[n], after.means[n], after.variances[n]) == pytest.approx(expected)


def test_the_mask_loss_is_equations_9_to_12_over_every_point(office):
    room, targets = room_of(office, 0.1)[0], [[3], [0, 6], []]
    logits = torch.randn(3, room.superpoint.max() + 1, generator=torch.Generator().manual_seed(0)) * 3
    examples = [Example(prompt="", targets=each) for each in targets]
    y = np.array([room.masks.toarray()[each].any(0) for each in targets])
    predicted = logits.double().sigmoid().numpy()[:, room.superpoint]
    losses = -(y * np.log(predicted) + ~y * np.log(1 - predicted)).ravel()
    weights = equation_11(MIXTURE, np.maximum(losses, MIXTURE.means[0]))
    assert Labelled.of(logits, room, examples, aap.Penalty()).loss == pytest.approx(losses.mean(), 1e-4)
    penalty = aap.Penalty(mixtures=[MIXTURE] * 2)
    assert Labelled.of(logits, room, examples, penalty).loss == pytest.approx((weights * losses).mean(), 1e-4)


def test_rare_targets_are_not_noise_and_wrong_labels_are():
    rng, penalty = np.random.default_rng(0), aap.Penalty()
    wrong = np.arange(1000) < 200
    losses = np.array([rng.exponential(0.02, 1000), rng.normal(3, 0.5, 1000)]) + 5 * wrong
    penalty.observe(aap.histogram(np.full((2, 1), 0.3), np.ones((2, 1))))
    penalty.update()
    assert (penalty.weights(losses) == 1).all()  # one heap of losses shows no noise
    penalty.observe(aap.histogram(losses, np.array([np.where(wrong, 1, 500), np.ones(1000)])))
    penalty.update()
    weights = penalty.weights(losses)
    assert weights[:, ~wrong].min() > 0.9 and weights[:, wrong].max() < 0.1


@given(SEEDS, st.integers(1, 50))
def test_a_higher_loss_never_gets_a_higher_weight(seed, count):
    rng, penalty = np.random.default_rng(seed), aap.Penalty()
    for _ in range(2):
        penalty.observe(aap.histogram(rng.exponential(rng.uniform(0, 9), (2, count)), np.ones((2, count))))
        penalty.update()
    weights = penalty.weights(np.tile(np.linspace(0, 200, 2000), (2, 1)))
    assert np.isfinite(weights).all() and (np.diff(weights) < 1e-9).all()


def test_the_reference_loss_for_no_target_one_and_several():
    chances = torch.tensor([0.8, 0.5, 0.1])
    losses = reference_loss(chances.logit().expand(3, 3), torch.tensor([[0.0, 0, 0], [1, 0, 0], [1, 1, 0]]))
    binary, softmax = -math.log(0.8 * 0.5 * 0.9), -math.log(4 / (4 + 1 + 1 / 9))
    assert losses.tolist() == pytest.approx([-math.log(0.2 * 0.5 * 0.9), binary + softmax, binary / 2])


def test_the_contrastive_loss_is_the_cross_entropy_both_ways():
    sentences, objects = (torch.nn.functional.normalize(points(seed, 5)[0]) for seed in (0, 1))
    logits, pairs = sentences @ objects.T / 0.1, torch.arange(5)
    expected = sum(torch.nn.functional.cross_entropy(each, pairs) for each in (logits, logits.T)) / 2
    torch.testing.assert_close(contrastive_loss(sentences, objects, torch.eye(5)), expected)
    assert contrastive_loss(sentences, objects, torch.zeros(5, 5)) == 0
