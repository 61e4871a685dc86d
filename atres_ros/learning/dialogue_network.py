"""AmbiRefer3D's second stage: the constraint selector, the mask head and the stop head."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from atres_ros.learning.batch import CUES, Batch
from atres_ros.learning.features import LANDMARK_WIDTH, OBJECT_WIDTH, PAIR_WIDTH

HEADS = 4


@dataclass(frozen=True, eq=False)
class Encoded:
    batch: Batch
    text: Tensor  # t: (B, D)
    state: Tensor  # s: (B, D)
    objects: Tensor  # (M, D)


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


class DialogueNetwork(nn.Module):
    def __init__(self, words: int, width: int, embedding_width: int = 0) -> None:
        super().__init__()
        self.text = nn.EmbeddingBag(words + 1, width, padding_idx=0)
        self.tokens = nn.EmbeddingBag(words + 1, width, mode="sum", padding_idx=0)
        self.landmark = nn.Linear(LANDMARK_WIDTH, width)
        self.object = _mlp(OBJECT_WIDTH, 2 * width, width)
        self.pair = nn.Linear(PAIR_WIDTH, width)
        self.gate = nn.Linear(width, 2 * width)
        self.candidate = nn.Linear(width, width)
        self.state = _mlp(2 * width + CUES, width, width)
        self.selector_context = nn.Linear(2 * width, width)
        self.selector_set = nn.Linear(5 * width, width)
        self.selector = nn.Sequential(nn.ReLU(), _mlp(width, width, 1))
        self.polarity = nn.Embedding(2, width)
        self.attention = nn.MultiheadAttention(width, HEADS, batch_first=True)
        self.mask_head = _mlp(2 * width, width, 1)
        self.stop_head = _mlp(width + CUES, width, 1)
        nn.init.normal_(self.text.weight, std=0.05)
        nn.init.normal_(self.tokens.weight, std=0.4)
        if embedding_width:
            self.appearance = nn.Linear(embedding_width, width, bias=False)

    def encode(self, batch: Batch) -> Encoded:
        text, objects = self.text(batch.words), self.object(batch.objects)
        if batch.embeddings.numel():
            objects = objects + self.appearance(batch.embeddings)
        return Encoded(batch, text, self.state(torch.cat([batch.shares @ objects, text, batch.cues], -1)), objects)

    def select(self, encoded: Encoded, inventory: Tensor) -> Tensor:
        """Eq. 3: (B, K) logits, and minus infinity outside the (B, K) `inventory`."""
        batch, (rounds, columns) = encoded.batch, inventory.nonzero(as_tuple=True)
        # Sets differ much in size, so each constraint is listed with each of its round's candidates, unpadded.
        entry, member = (batch.shares > 0)[rounds].nonzero(as_tuple=True)
        constraints, candidates = self._embed(encoded, rounds, columns, entry, member)
        shares, anchor = (weights.sum(0)[member, None] for weights in (batch.shares, batch.anchor))
        zeros = torch.zeros_like(constraints)
        valid, target = (zeros.index_add(0, entry, weights * candidates) for weights in (shares, anchor))
        differences = (candidates - target.index_select(0, entry)).abs()
        mean_difference = zeros.index_add(0, entry, shares * differences)
        max_difference = zeros.scatter_reduce(0, entry[:, None].expand_as(differences), differences, "amax")
        of_set = self.selector_set(torch.cat([constraints, valid, target, mean_difference, max_difference], -1))
        context = self.selector_context(torch.cat([encoded.state, encoded.text], -1)).index_select(0, rounds)
        logits = self.selector(of_set + context)[:, 0]
        return logits.new_full(inventory.shape, -torch.inf).masked_scatter(inventory, logits)

    def mask(self, encoded: Encoded, chosen: Tensor, polarity: Tensor) -> Tensor:
        """Eq. 4: (M, P) logits, for each round's (B, P) chosen constraints and their answers, 1 for yes."""
        rounds, _ = torch.ones_like(chosen).nonzero(as_tuple=True)
        member, entry = (encoded.batch.owner[:, None] == rounds).nonzero(as_tuple=True)
        constraints, candidates = self._embed(encoded, rounds, chosen.flatten(), entry, member)
        keys = torch.stack([encoded.text.index_select(0, rounds), constraints, self.polarity(polarity.flatten())], 1)
        keys = keys.index_select(0, entry)
        attended = self.attention(candidates[:, None], keys, keys)[0][:, 0]
        return self.mask_head(torch.cat([candidates + attended, candidates * attended], -1)).view(-1, chosen.shape[1])

    def stop(self, encoded: Encoded) -> Tensor:
        """(B,) logits."""
        return self.stop_head(torch.cat([encoded.state, encoded.batch.cues], -1))[:, 0]

    def _embed(
        self, encoded: Encoded, rounds: Tensor, columns: Tensor, entry: Tensor, member: Tensor
    ) -> tuple[Tensor, Tensor]:
        """g for each listed constraint, and v for each candidate `member` as the list's `entry` sees it."""
        batch = encoded.batch
        constraints = self.tokens(batch.constraints[rounds, columns]) + self.landmark(batch.landmarks[rounds, columns])
        seen = encoded.objects.index_select(0, member) + self.pair(batch.pairs[member, columns[entry]])
        # The constraint chooses which of a candidate's features matter.
        scale, shift = self.gate(constraints).index_select(0, entry).chunk(2, -1)
        return constraints, self.candidate(torch.addcmul(shift, seen, 1 + scale).relu())
