"""Rounds as tensors. B rounds have M candidates in all, listed one after another, and up to K constraints each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import torch
from scipy.special import entr
from torch import Tensor

from atres_ros.learning.features import LANDMARK_WIDTH, PAIR_WIDTH, TOKENS
from atres_ros.learning.rounds import LabelledRound, Round
from atres_ros.learning.train_config import TargetChoice

CUES = 4
PROBES = 4  # constraints a round for the mask head: the true one, then random ones with random answers


@dataclass(frozen=True, eq=False)
class Batch:
    words: Tensor  # (B, W) indices in the vocabulary; 0 is padding, or an unknown word
    constraints: Tensor  # (B, K, TOKENS)
    landmarks: Tensor  # (B, K, LANDMARK_WIDTH)
    objects: Tensor  # (M, OBJECT_WIDTH)
    embeddings: Tensor  # (M, D): zeros for a candidate with none; D is 0 when none has one
    pairs: Tensor  # (M, K, PAIR_WIDTH)
    owner: Tensor  # (M,) each candidate's round
    shares: Tensor  # (B, M) the belief, within a round's current set; 0 outside it
    anchor: Tensor  # (B, M) the weights that make v_target
    cues: Tensor  # (B, CUES) how far the belief has settled


@dataclass(frozen=True, eq=False)
class Labels:
    inventory: Tensor  # (B, K) true where a constraint is there and not yet asked
    asks: Tensor  # (B,) false in a last round, which has no true constraint
    probes: Tensor  # (B, PROBES) constraints
    polarity: Tensor  # (B, PROBES) 1 for yes
    agrees: Tensor  # (M, PROBES) the share of people who would give that answer about the candidate
    target: Tensor  # (B,) from 0 to M
    stop: Tensor  # (B,)


def collate(
    rounds: Sequence[Round], vocabulary: Mapping[str, int], choice: TargetChoice, rng: np.random.Generator, device: str
) -> Batch:
    given = [one.features for one in rounds]
    starts, most = _starts(rounds), max(len(f.constraints) for f in given)
    words = np.zeros((len(given), max(len(f.words) for f in given) + 1), np.int64)
    constraints = np.zeros((len(given), most, TOKENS), np.int64)
    landmarks = np.zeros((len(given), most, LANDMARK_WIDTH), np.float32)
    pairs = np.zeros((starts[-1], most, PAIR_WIDTH), np.float32)
    shares, anchor = np.zeros((2, len(given), starts[-1]), np.float32)
    cues = np.zeros((len(given), CUES), np.float32)
    embeddings = np.zeros((starts[-1], max(f.embeddings.shape[1] for f in given)), np.float32)
    for b, (one, f) in enumerate(zip(rounds, given, strict=True)):
        count, current = len(f.constraints), one.current
        words[b, : len(f.words)] = [vocabulary.get(word, 0) for word in f.words]
        constraints[b, :count].flat[:] = list(map(vocabulary.get, chain.from_iterable(f.constraints), repeat(0)))
        landmarks[b, :count], pairs[starts[b] : starts[b + 1], :count] = f.landmarks, f.pairs
        embeddings[starts[b] : starts[b + 1], : f.embeddings.shape[1]] = f.embeddings
        shares[b, starts[b] + current] = share = one.shares
        chosen = current if choice == "mean" else current[:1] if choice == "highest" else rng.choice(current, 1)
        anchor[b, starts[b] + chosen] = 1 / len(chosen)
        cues[b] = share[0], share[1:2].sum(), entr(share).sum(), np.log(len(current))
    objects, owner = np.concatenate([f.objects for f in given]), np.repeat(np.arange(len(given)), np.diff(starts))
    arrays = words, constraints, landmarks, objects, embeddings, pairs, owner, shares, anchor, cues
    return Batch(*(torch.as_tensor(array, device=device) for array in arrays))


def label(rounds: Sequence[LabelledRound], rng: np.random.Generator, device: str) -> Labels:
    counts = np.array([one.holds.shape[1] for one in rounds])
    inventory = np.arange(counts.max()) < counts[:, None]
    probes, polarity = (
        rng.integers(counts[:, None], size=(len(rounds), PROBES)),
        rng.integers(2, size=(len(rounds), PROBES)),
    )
    agrees = []
    for b, one in enumerate(rounds):
        inventory[b, list(one.asked)] = False
        if one.constraint is not None:
            probes[b, 0], polarity[b, 0] = one.constraint, one.is_yes
        holds = one.holds[:, probes[b]].clip(0, 1)
        agrees.append(np.where(polarity[b], holds, 1 - holds))
    asks, stop = (
        np.array([one.constraint is not None for one in rounds]),
        np.array([one.stop for one in rounds], np.float32),
    )
    target = _starts(rounds)[:-1] + [one.target for one in rounds]
    arrays = inventory, asks, probes, polarity, np.concatenate(agrees), target, stop
    return Labels(*(torch.as_tensor(array, device=device) for array in arrays))


def _starts(rounds: Sequence[Round]) -> np.ndarray:
    return np.cumsum([0, *(len(one.features.objects) for one in rounds)])
