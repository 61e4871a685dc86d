"""How well each object fits a name. Names arrive as vectors, so one that training never saw needs no weights."""

import torch
from torch import Tensor, nn

from atres_ros.network.encoder import mlp
from atres_ros.network.objects import RELIABILITY_WIDTH, SHAPE_WIDTH
from atres_ros.perception.backends import LOGIT_SCALE

BACKDROP_OBJECTS = 10  # objects' worth of zeros in a scene's mean embedding, so that a lone object is not its own mean
LABEL_WIDTHS = (0.005, 0.03, 0.1)  # in cosine between two names: the same, a synonym, and a related kind
KIN_WIDTH = 0.03
MIN_CHANCE = 1e-3
LOG_SPREADS = (-1.5, 0.5)  # the range of the log of a shape's spread within a class
CUES, HIDDEN = 6 + 2 * len(LABEL_WIDTHS) + RELIABILITY_WIDTH, 16
# The first weights, by cue: a name fits an object that looks like it or is labelled like it, and is a whole thing.
FIRST_WEIGHTS = (1.0, 1.0, 0.0, 1.0, 0.0, 0.3, *(1.0, 1.0, 1.0), *(2.0, 2.0, 2.0), 0, 0, -0.5, 0.5, -0.7, -0.7, 1.0, 0)
FIRST_BIAS = -7.0


class Naming(nn.Module):
    vocabulary: Tensor  # (V, D): everyday names, which every other name competes with

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.register_buffer("vocabulary", torch.zeros(words, width))
        self.shape = nn.Linear(width, 2 * SHAPE_WIDTH)
        self.shares = nn.Parameter(torch.tensor([0.5, 0.5]))  # of the backdrop and of the shape, in a name's logit
        self.linear, self.residual = nn.Linear(CUES, 1), mlp(CUES, HIDDEN, 1, quiet=True)
        with torch.no_grad():
            self.shape.weight.zero_()
            self.linear.weight[0], self.linear.bias[0] = torch.tensor(FIRST_WEIGHTS), FIRST_BIAS

    def forward(self, names: Tensor, labels: Tensor, embeddings: Tensor, shapes: Tensor, reliability: Tensor) -> Tensor:
        """(W, K) log chances, for (W, D) names and the K objects' arrays. `labels` are (K, D) vectors."""
        every, count = torch.cat([names, self.vocabulary]), len(names)
        fits = self._log_density(every[:, None], shapes).detach()
        fit = (fits[:count] - fits[count:].logsumexp(0) + 3).clamp(min=-4) / 2
        similarity = names @ labels.T
        by_label = torch.stack([((similarity - 1) / width).exp() for width in LABEL_WIDTHS], -1)
        cues = torch.cat(
            [
                self._by_appearance(every, count, embeddings, fits),
                fit[..., None],
                by_label,
                by_label * (1 - reliability[:, 1, None]) * (1 - reliability[:, 0, None] / 2),
                reliability.expand(count, -1, -1),
            ],
            -1,
        )
        return nn.functional.logsigmoid(self.linear(cues) + self.residual(cues))[..., 0]

    def shape_loss(self, labels: Tensor, shapes: Tensor, trust: Tensor) -> Tensor:
        """Teaches the size and height that go with a name. `trust` is (K,)."""
        return -(self._log_density(labels, shapes) * trust).mean()

    def centred(self, names: Tensor) -> Tensor:
        """Text vectors share most of their length, which this takes out."""
        return nn.functional.normalize(names - self.vocabulary.mean(0), dim=-1)

    def _log_density(self, names: Tensor, shapes: Tensor) -> Tensor:
        """Laplace's, up to a constant: masks are often partial, so the tails are heavy."""
        means, spreads = self.shape(self.centred(names)).chunk(2, -1)
        log_spreads = LOG_SPREADS[0] + (LOG_SPREADS[1] - LOG_SPREADS[0]) * spreads.sigmoid()
        return -((shapes - means).abs() * (-log_spreads).exp() + log_spreads).sum(-1)

    def _by_appearance(self, every: Tensor, count: int, embeddings: Tensor, fits: Tensor) -> Tensor:
        """(W, K, 5), and zeros for an object with no embedding. The first `count` of `every` are the asked names."""
        if not (is_seen := embeddings.any(1)).any():
            return every.new_zeros(count, len(embeddings), 5)
        cosines = LOGIT_SCALE * every @ embeddings.T
        backdrop = cosines.sum(1, keepdim=True) / (is_seen.sum() + BACKDROP_OBJECTS)
        logits = cosines - self.shares[0] * backdrop + self.shares[1] * fits
        own, others = logits[:count], logits[count:]
        kinship = ((every[:count] @ self.vocabulary.T - 1) / KIN_WIDTH).exp()
        chances = (own - others.logsumexp(0)).clamp(max=0).exp(), kinship @ others.softmax(0)
        cues = [
            *((chance / MIN_CHANCE + 1).log() / 3 for chance in chances),
            (cosines[:count] - backdrop[:count]) / 4,
            ((own - own.amax(1, keepdim=True)) / 3).exp(),
            (own - others.amax(0)).clamp(min=-12) / 6,
        ]
        return torch.stack(cues, -1) * is_seen[:, None]
