"""From TR²'s clauses to a logit for each object. It needs no points, so it can learn from object lists."""

import zlib
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.encoder import mlp
from atres_ros.network.naming import Naming
from atres_ros.network.objects import ATTRIBUTE_WIDTH, Objects
from atres_ros.network.pairs import PAIR_WIDTH, pair_cues
from atres_ros.network.query import Clause, Query
from atres_ros.network.words import Words
from atres_ros.perception.backends import LOGIT_SCALE

BUCKETS = 2**14  # tokens are hashed, so there is no vocabulary; one that training never saw has a zero embedding
WIDTH, HIDDEN, NAME_WIDTH = 24, 16, 8
# Only the objects that fit a name best are compared in pairs. Training takes fewer, for speed.
TARGETS, TRAINING_TARGETS, REFERENTS = 48, 16, 8
NESTED = 0.8  # a mask with this share in another is a part of it, and stands in no relation to it
EXCLUDED = -20.0  # a logit
NO_CLAUSE = Clause(tokens=("bare name",))
UNARY_WIDTH, BINARY_WIDTH = ATTRIBUTE_WIDTH + HIDDEN + 1, PAIR_WIDTH + HIDDEN
HEADS = (UNARY_WIDTH, UNARY_WIDTH, BINARY_WIDTH, BINARY_WIDTH, 4)


class Relations(nn.Module):
    def __init__(self, words: int, embedding_width: int) -> None:
        super().__init__()
        self.naming = Naming(words, embedding_width)
        self.tokens = nn.EmbeddingBag(BUCKETS, WIDTH, mode="sum")
        nn.init.zeros_(self.tokens.weight)
        self.name = nn.Linear(embedding_width, NAME_WIDTH, bias=False)
        self.context = mlp(WIDTH + 2 * NAME_WIDTH, 2 * WIDTH, WIDTH, quiet=True)
        self.heads = nn.Linear(WIDTH, sum(HEADS))
        nn.init.zeros_(self.heads.bias)
        self.unary, self.binary = nn.Linear(ATTRIBUTE_WIDTH, HIDDEN), nn.Linear(PAIR_WIDTH, HIDDEN)
        # Perceived scenes get one factor of their own. With more, a few scans would be learned by heart.
        self.perceived = nn.Parameter(torch.zeros(()))
        self.presence = nn.Linear(4, 1)
        with torch.no_grad():
            self.presence.weight[0], self.presence.bias[0] = torch.tensor([1.0, 0, 0, 0]), 1.0

    def forward(self, objects: Objects, queries: Sequence[Query], words: Words) -> Tensor:
        """(Q, K) logits, each of its object being meant."""
        clauses = [clause for query in queries for clause in query.clauses or [NO_CLAUSE]]
        owner = self._tensor([n for n, query in enumerate(queries) for _ in query.clauses or [NO_CLAUSE]])
        phrases = sorted({phrase for query in queries for phrase in query.phrases})
        vectors, row = self._vectors(phrases, words), {phrase: n for n, phrase in enumerate(phrases)}
        embeddings = self._embeddings(objects)
        shapes, reliability = self._tensor(objects.shapes), self._tensor(objects.reliability)
        named = self.naming(vectors, self._vectors(objects.labels, words), embeddings, shapes, reliability)

        target = self._tensor([row[query.target] for query in queries])
        referent, anchor, attribute = self._tensor(
            [[row.get(text, -1) for text in (one.referent, one.anchor, one.attribute)] for one in clauses]
        ).T
        referent = referent.where(referent >= 0, target[owner])
        most = TRAINING_TARGETS if torch.is_grad_enabled() else TARGETS
        rows = named[target].topk(min(most, named.shape[1])).indices

        # How much each object looks like the clause's attribute, against the scene's others.
        shown = LOGIT_SCALE / 2 * vectors[attribute] @ embeddings.T * (attribute >= 0)[:, None]
        weights = self._clause_weights(clauses, vectors[target[owner]], vectors[referent])
        each = self._clause_scores(
            objects,
            weights,
            rows[owner],
            (named[target[owner]], named[referent], named[anchor].exp() * (anchor >= 0)[:, None]),
            shown - shown.mean(1, keepdim=True),
        )
        said = each.new_zeros(rows.shape).index_add(0, owner, each) * (1 + self.perceived * objects.is_perceived)
        scores = named[target] + said.amin(1, keepdim=True).expand(-1, named.shape[1]).scatter(1, rows, said)

        # Whether anything is meant depends on how well the best object fits the name, and the rest of the words.
        best, at = scores.max(1, keepdim=True)
        by_name = named[target].gather(1, at)
        rivalry = (scores - best).logsumexp(1, keepdim=True)
        cues = [by_name, (best - by_name).tanh(), rivalry, torch.full_like(best, objects.is_perceived)]
        return scores - best + self.presence(torch.cat(cues, 1))

    def shape_loss(self, objects: Objects, words: Words) -> Tensor:
        trust = (1 - objects.reliability[:, 1]) * (1 - objects.reliability[:, 2])  # in its label, and in its outline
        labels = self._vectors(objects.labels, words)
        return self.naming.shape_loss(labels, self._tensor(objects.shapes), self._tensor(trust))

    def _clause_weights(self, clauses: list[Clause], targets: Tensor, referents: Tensor) -> Tensor:
        """(C, sum(HEADS)), from each clause's tokens and the (C, D) vectors of its two names."""
        buckets = self._tensor([zlib.crc32(ascii(t).encode()) % BUCKETS for one in clauses for t in one.tokens])
        said = self.tokens(buckets, self._tensor([0, *accumulate(len(one.tokens) for one in clauses[:-1])]))
        names = [self.name(self.naming.centred(vectors)) for vectors in (targets, referents)]
        return self.heads(said + self.context(torch.cat([said, *names], 1)))

    def _clause_scores(
        self, objects: Objects, weights: Tensor, rows: Tensor, named: tuple[Tensor, Tensor, Tensor], shown: Tensor
    ) -> Tensor:
        """(C, T): what each clause adds to each of its (C, T) `rows`.

        `named` is three times (C, K): the log chances of the target's and the referent's name, and the anchor's chance.
        """
        of_target, of_referent, for_one, for_all, scalars = weights.split(HEADS, 1)
        unmet, competing, gain, naming = scalars.T[..., None]
        rivals = named[0].gather(1, rows).log_softmax(1)
        prior, columns = named[1].topk(min(REFERENTS, rows.shape[1]))

        attributes = self._tensor(objects.attributes)
        unary = torch.cat([attributes, self.unary(attributes).relu()], 1)
        own = (of_target[:, :-1] @ unary.T + of_target[:, -1:] * shown).gather(1, rows)
        others = (of_referent[:, :-1] @ unary.T + of_referent[:, -1:] * shown).gather(1, columns)

        with torch.no_grad():
            geometry = self._tensor(np.c_[objects.boxes.reshape(-1, 6), objects.fronts, objects.attributes[:, 0]])
            anchor = _toward_anchor(geometry, rows, named[2])
            cues = pair_cues(geometry[rows][:, :, None], geometry[columns][:, None], anchor[:, :, None])
            overlap = self._tensor(objects.overlap)
            itself = torch.maximum(overlap, overlap.T)[rows[:, :, None], columns[:, None]] > NESTED
        binary = torch.cat([cues, self.binary(cues).relu()], -1)
        with_one, with_all = torch.einsum("ctrb,hcb->hctr", binary, torch.stack([for_one, for_all]))

        # A speaker picks a referent that suits the target better than its rivals: "the chair closest to the door".
        with_one = with_one.masked_fill(itself, EXCLUDED)
        with_one = with_one - competing.sigmoid()[..., None] * (with_one + rivals[..., None]).logsumexp(1, keepdim=True)
        some = (with_one.masked_fill(itself, EXCLUDED) + (prior * naming.exp() + others)[:, None]).logsumexp(2)
        # "The leftmost" holds against all of them.
        shares = (prior - prior[:, :1]).exp()[:, None] * ~itself
        every = (with_all * shares).sum(2) / (shares.sum(2) + 1)
        return 2 * gain.sigmoid() * torch.logaddexp(some, unmet - 2) + every + own

    def _embeddings(self, objects: Objects) -> Tensor:
        """(K, D)"""
        missing = self.naming.vocabulary.shape[1] - objects.embeddings.shape[1]
        return nn.functional.pad(self._tensor(objects.embeddings), (0, missing))

    def _vectors(self, phrases: Sequence[str] | np.ndarray, words: Words) -> Tensor:
        return self._tensor(np.array([words(str(phrase)) for phrase in phrases], np.float32))

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.heads.weight.device)


def _toward_anchor(geometry: Tensor, rows: Tensor, chances: Tensor) -> Tensor:
    """(C, T, 4): the direction to the anchor and its front. Of several that fit, the nearer counts for more."""
    chances, anchors = chances.topk(min(REFERENTS, chances.shape[1]))
    centers = (geometry[:, :2] + geometry[:, 3:5]) / 2
    offsets = centers[anchors][:, None] - centers[rows][:, :, None]
    weights = (chances[:, None] / (offsets.norm(dim=-1) + 1)).square()[..., None]
    directions = nn.functional.normalize(offsets, dim=-1), geometry[anchors, 6:8][:, None]
    return torch.cat([nn.functional.normalize((weights * each).sum(2), dim=-1) for each in directions], -1)
