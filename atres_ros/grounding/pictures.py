"""What a perceived object's own pixels and embedding show, and its box cannot: colour, material, state and pattern."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from atres_ros.grounding import colors
from atres_ros.language.nouns import forms, singular
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.perception.backends import LOGIT_SCALE
from atres_ros.scene.cloud import UNCOLORED
from atres_ros.scene.scene import Scene

Embed = Callable[[tuple[str, ...]], np.ndarray]  # from N phrases to their (N, D) unit vectors
VISUAL = "visual"  # the slot of words that only a picture can judge: "striped", "Dell logo"
SAMPLE = 128  # points of an object, whose colours are compared with a name
# Fitted on 177 of people's colour words about perceived objects: the weights of the log share of an object's pixels
# that have the colour, and of the embedder's log chance of it; and the median of each, where the word was true.
SHARE_WEIGHT, CHANCE_WEIGHT, USUAL_SHARE, USUAL_CHANCE = 0.9, 0.45, 0.47, 0.5
STRAY_SHARE = 0.02  # of any object's pixels have any colour
SHOWN_SHARE, RARE_SHARE = 0.28, 0.13  # three in four true words have over the first, and 19 in 20 over the second
SHOWN_CHANCE, RARE_CHANCE = 0.5, 0.03
MATERIALS = {"wood": "wooden", "metal": "metal", "plastic": "plastic", "leather": "leather", "glass": "glass"}
MATERIALS |= {"fabric": "fabric", "paper": "paper"}
OPPOSITES = {"open": "closed", "closed": "open"}
# Words that a picture can bear out, against "plain". Any other word only ranks the candidates, and is asked about.
PATTERNS = ("striped", "floral", "flowered", "checkered", "checked", "plaid", "dotted", "spotted", "patterned")
CLEAR = 2.5  # logits by which a phrase must lead its rival, for a picture to bear it out
WORD_WEIGHT, MAX_LOG_ODDS = 0.7, 3.0
MAX_UNREAD = 3  # words
SHOWN, UNCLEAR, REFUTED = 1, 0, -1


class Judgement(NamedTuple):
    log_odds: np.ndarray  # (T,) about 0 where the words are true
    fit: np.ndarray  # (T,) from 0 to 1
    shown: np.ndarray  # (T,) SHOWN, UNCLEAR or REFUTED


class Pictures:
    """Rows are those of the scene's objects. With no `embed` only colours are judged."""

    def __init__(self, scene: Scene, embed: Embed | None = None) -> None:
        self._scene, self._embed = scene, embed
        self._has_color = scene.source in ("camera", "rendered") and bool(
            scene.cloud and scene.cloud.colors is not None
        )

    def prepare(self) -> None:
        """Embed the phrases that do not depend on a sentence."""
        if self._has_color and self._embed:
            self._embed(_generic(colors.NAMES))
            self._embed(_generic(tuple(MATERIALS.values())))

    def judge(self, constraint: Constraint, noun: str, rows: np.ndarray, rivals: np.ndarray) -> Judgement | None:
        """None for what pictures do not judge. `rivals` weighs the rows as members of the group."""
        slot, word = constraint.slot, constraint.value
        if constraint.negated or not self._has_color:
            return None
        if slot == "color":
            return self._color(word, rows)
        if self._embed is None:
            return None
        if slot == "material" and word in MATERIALS:
            chance = self._chance(MATERIALS[word], tuple(MATERIALS.values()), rows)
            shown = np.select([chance > SHOWN_CHANCE, chance < RARE_CHANCE], [SHOWN, REFUTED], UNCLEAR)
            return Judgement(np.log(np.minimum(chance / USUAL_CHANCE, 1)), chance, shown)
        if slot == "state" and word in OPPOSITES and forms(noun)[-1] != "door":  # a door's box shows how it stands
            return self._contrast(f"{word} {noun}", f"{OPPOSITES[word]} {noun}", rows)
        if slot == VISUAL and word in PATTERNS:
            return self._contrast(f"{word} {noun}", f"plain {noun}", rows)
        if slot == VISUAL:
            lead = self._lead(word if noun in word else f"{word} {noun}", noun, rows)
            lead -= np.average(lead, weights=rivals + 1e-9)
            log_odds = np.clip(WORD_WEIGHT * lead, -MAX_LOG_ODDS, MAX_LOG_ODDS)
            return Judgement(log_odds, expit(lead), np.full(len(rows), UNCLEAR))
        return None

    def suits_better(self, phrase: str, rival: str, row: int) -> bool:
        """True where there is no embedder to tell."""
        return self._embed is None or bool(self._lead(phrase, rival, np.array([row]))[0] > 0)

    def _color(self, word: str, rows: np.ndarray) -> Judgement | None:
        samples = [self._sample(row) for row in rows]
        sizes = np.array([len(sample) for sample in samples])
        if not sizes.all():
            return None
        fits = colors.color_fit(word, np.concatenate(samples).astype(float))
        share = np.add.reduceat(fits, sizes.cumsum() - sizes) / sizes
        has_chance = self._embed is not None and word in colors.NAMES
        chance = self._chance(word, colors.NAMES, rows) if has_chance else share
        log_odds = SHARE_WEIGHT * np.log((share + STRAY_SHARE) / USUAL_SHARE)
        log_odds += CHANCE_WEIGHT * np.log((chance + 1e-3) / USUAL_CHANCE)
        typical = [item.color for item in self._scene.objects]
        could = colors.could_be(word, typical)[rows] | (share > SHOWN_SHARE) | (chance > SHOWN_CHANCE)
        could &= (share > RARE_SHARE) | (has_chance & (chance > RARE_CHANCE))
        return Judgement(log_odds, np.minimum(np.exp(log_odds), 1), np.where(could, SHOWN, REFUTED))

    def _sample(self, row: int) -> np.ndarray:
        """(N, 3) of the colours that cameras gave an object's points."""
        cloud, indices = self._scene.cloud, self._scene.objects[row].indices
        assert cloud and cloud.colors is not None and indices is not None
        sample = cloud.colors[indices[:: len(indices) // SAMPLE + 1]]
        return sample[(sample != UNCOLORED).any(1)]

    def _chance(self, word: str, words: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
        """Of one word among those that exclude each other."""
        return np.exp(log_softmax(self._logits(_generic(words), rows), 1)[:, words.index(word)])

    def _contrast(self, phrase: str, rival: str, rows: np.ndarray) -> Judgement:
        lead = self._lead(phrase, rival, rows)
        log_odds = np.maximum(np.log(2 * expit(WORD_WEIGHT * lead)), -MAX_LOG_ODDS)
        return Judgement(log_odds, expit(lead), np.select([lead > CLEAR, lead < -CLEAR], [SHOWN, REFUTED], UNCLEAR))

    def _lead(self, phrase: str, rival: str, rows: np.ndarray) -> np.ndarray:
        return (self._logits((phrase,), rows) - self._logits((rival,), rows))[:, 0]

    def _logits(self, phrases: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
        """(rows, phrases)"""
        assert self._embed
        return LOGIT_SCALE * np.array([self._scene.objects[n].embedding for n in rows], float) @ self._embed(phrases).T


def visual_constraints(mention: Mention, unread: str = "") -> list[Constraint]:
    """A mention's words that no constraint stands for, as constraints for pictures to judge."""
    found = [Constraint("attribute", VISUAL, word) for word in mention.modifiers if not word.endswith("'s")]
    # Unread words are in doubt already, so as a loose constraint they only rank the candidates.
    return found + [Constraint("attribute", VISUAL, f"{singular(mention.name)} of {unread}", loose=True)] * bool(unread)


def unread_attribute(reading: Reading) -> str:
    """The unread words of a short request, which are likely about its object: "pencils" in "the cup of pencils"."""
    words = " ".join(reading.unread)
    return words if len(words.split()) <= MAX_UNREAD and not reading.is_description else ""


def _generic(words: tuple[str, ...]) -> tuple[str, ...]:
    """With no name in them, so that they are embedded once for all sentences."""
    return tuple(f"{word} object" for word in words)
