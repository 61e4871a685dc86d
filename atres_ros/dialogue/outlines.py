"""Perceived candidates are outlines: several may be of one thing, and the right one may look little like its name."""

import numpy as np

from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import KINSHIP, Named
from atres_ros.language.nouns import is_name_of, kinship, singular

PADDING_M = 0.03  # on each box, so that a flat one has a volume
# The share of the smaller box that lies in the other: for any two outlines, and where one of them is a poor one.
# Chairs that are pushed together reach 0.5.
SAME_THING, SAME_AS_A_PIECE = 0.55, 0.1
SHARED_POINTS = 0.1  # of either mask
POORER = 0.5  # the objectness of a poor outline, against the other's
NEVER_STACKED = ("seat", "table", "desk", "bed")  # one outline of these over another is a back, a top or a base
STACKED = 0.3  # the share of the smaller footprint that lies in the other, for outlines that touch
TOUCHING_M = 0.05
COMPARED = 40  # of the likeliest candidates

MIN_LIKENESS = 0.002  # the chance of having the name, for an object to be worth showing
PIECE_ODDS = 0.5  # the factor for a part or an unlisted piece
REFUSED_IOU = 0.4  # a box that is this like a refused one is refused too
RANK_STEP = 0.1  # log odds between one further candidate and the next: all are plausible, and none is likely


def repeated_outlines(grounder: Grounder, rows: np.ndarray, log_odds: np.ndarray, noun: str) -> np.ndarray:
    """(rows,): which candidates outline the same thing as a likelier one."""
    scene, layout = grounder.scene, grounder.layout
    order = np.argsort(-log_odds, kind="stable")[:COMPARED]
    best = rows[order]
    items = [scene.objects[n] for n in best]
    objectness, is_piece = (
        np.array([item.objectness for item in items]),
        np.array([not item.is_whole for item in items]),
    )
    common, sizes = _common(layout, best, best), layout.size[best] + PADDING_M

    def share(axes: int) -> np.ndarray:
        own = sizes[:, :axes].prod(1)
        return common[..., :axes].prod(-1) / np.minimum.outer(own, own)

    is_poor = is_piece | (objectness < POORER * objectness[:, None])
    same = (share(3) > SAME_THING) | (is_poor & (share(3) > SAME_AS_A_PIECE))
    same |= scene.overlap[np.ix_(best, best)] > SHARED_POINTS
    same |= np.array([[item.part_of == other.id for other in items] for item in items], bool)
    if any(is_name_of(kind, noun) for kind in NEVER_STACKED):
        is_above = layout.low[best, None, 2] > layout.center[best, 2]
        same |= is_above & (share(2) > STACKED) & (layout.gap(best, best) < TOUCHING_M)
    repeated = np.zeros(len(rows), bool)
    repeated[order] = ~_first_of_each(same | same.T)
    return repeated


def further(grounder: Grounder, noun: str, refused: np.ndarray, count: int) -> Named:
    """The objects that look most like a name, however little, once the rows in `refused` are left out."""
    assert grounder.names
    scene, layout = grounder.scene, grounder.layout
    labels, chances = grounder.names(singular(noun))
    likeness = chances @ np.array([KINSHIP[kinship(noun, label)] for label in labels])
    merit = likeness * np.array([np.sqrt(o.objectness) * (1 if o.is_whole else PIECE_ODDS) for o in scene.objects])
    rows = np.flatnonzero((likeness > MIN_LIKENESS) & ~layout.is_structure)
    rows = rows[_ious(layout, rows, refused).max(1, initial=0) < REFUSED_IOU]
    rows = rows[np.argsort(-merit[rows], kind="stable")][: COMPARED * 2]
    rows = rows[_first_of_each((_ious(layout, rows, rows) > REFUSED_IOU) | scene.inside[np.ix_(rows, rows)])][:count]
    order = np.argsort(rows)
    return Named(rows[order], -RANK_STEP * order, 0.0)


def _first_of_each(same: np.ndarray) -> np.ndarray:
    """Which of some objects, best first, are not the `same` (N, N) as a better one that is kept."""
    kept = np.zeros(len(same), bool)
    for n in range(len(same)):
        kept[n] = not (same[n] & kept).any()
    return kept


def _common(layout: Layout, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(A, B, 3): the sides of the intersections of the padded boxes."""
    return np.maximum(PADDING_M - layout.apart(a, b), 0)


def _ious(layout: Layout, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    common, volumes = _common(layout, a, b).prod(-1), (layout.size + PADDING_M).prod(1)
    return common / (volumes[a, None] + volumes[b] - common)
