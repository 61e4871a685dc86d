"""From a search's outlines to objects: their points, which object of the map each is, and its name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from atres_ros.language.nouns import forms, is_name_of, vocabulary
from atres_ros.mapping.tracks import MIN_VOXELS, measured
from atres_ros.mapping.zoom import Outline, Window, resized
from atres_ros.perception.heat import Heat
from atres_ros.perception.naming import PARTS, SUREST, Namer, is_plane
from atres_ros.perception.priors import has_statistics, log_size_odds, usual_shape
from atres_ros.scene.geometry import UprightBox, unit
from atres_ros.scene.keyframes import DEPTH_TOLERANCE_M, StoredKeyframe, at
from atres_ros.scene.query import Hit, Query
from atres_ros.scene.scene import NEW, Scene, SceneObject

# The weights of an outline's log quality, log precision, log recall, cut and size, fitted on the benchmark's spots.
QUALITY, PRECISION, RECALL, CUT, SIZE = 3.6, 2.6, 0.8, -4.0, 1.9
STILL_THERE_M = 0.05  # the median distance from an outline's pixels to the map's points
CELL_M, MAX_CELLS = 0.025, 40  # of the grid on which a mask's largest connected piece is found
MIN_SHARE, MIN_AREA = 0.35, 0.003  # of the usual length of such a thing; of the window
MIN_VISIBLE_SHARE = 0.25  # of an object of the map: a window that shows less of it says nothing new of it
SAME_IOU = 0.5  # with an object of the map, as far as both are in view
HELD, HEAT_TOLERANCE = (
    0.6,
    2.0,
)  # an object that holds this share of a hit, and is within this of its heat, is its whole
WHOLE_ODDS = 0.5  # log odds for a listed whole, when a hit could be several of the map's objects
LISTED = 0.5  # the chance of the asked name from which a hit is listed


class Lifted(NamedTuple):
    outline: Outline
    indices: np.ndarray  # into the scene's cloud
    in_view: np.ndarray  # the points that it could have held: those of its keyframe, or of its window if that cuts it
    keyframe: StoredKeyframe
    hit: Hit
    score: float

    def overlaps(self, other: "Lifted") -> bool:
        return bool(np.isin(self.indices, other.indices).any())


def lifted(outlines: Sequence[Outline], window: Window, scene: Scene, query: Query) -> list[Lifted]:
    """The best first. One whose surface has left the map is dropped."""
    assert scene.cloud
    points, surface, found = scene.cloud.points, window.surface(), []
    seen, where = window.sees(points, DEPTH_TOLERANCE_M)
    if not len(seen):
        return []
    in_keyframe, _ = window.keyframe.sees(points)
    least_m = MIN_SHARE * usual_shape(query.name)[:3].max() * has_statistics(query.name)
    distances, nearest = KDTree(points[seen]).query(np.nan_to_num(surface))
    for outline in outlines:
        own = resized(outline.mask, surface.shape) > 0.5
        if 2 * (own & (distances < STILL_THERE_M) & np.isfinite(surface[..., 0])).sum() <= own.sum():
            continue
        indices = seen[at(outline.mask, where)]
        if len(indices) < MIN_VOXELS:  # thinner than the points are apart
            indices = np.unique(seen[nearest[own & (distances < STILL_THERE_M)]])
        indices = indices[_largest_piece(points[indices])].astype(np.int32)
        hit = Hit(query, window.keyframe.pixel_m(points[indices].mean(0)))
        score = np.log([outline.quality, outline.precision, outline.recall]) @ (QUALITY, PRECISION, RECALL)
        size = UprightBox.around(points[indices], scene.up).size
        if size.max() + CELL_M < least_m or outline.mask.mean() < MIN_AREA:
            continue  # far smaller than such objects are
        score += CUT * outline.cut + SIZE * log_size_odds(size[None], query.name)[0]
        found.append(Lifted(outline, indices, seen if outline.cut else in_keyframe, window.keyframe, hit, float(score)))
    return sorted(found, key=lambda candidate: -candidate.score)


def as_object(candidate: Lifted, scene: Scene, heat: Heat) -> SceneObject | None:
    """The object of the map that it is, with what the window adds; or else a new one. None if it adds nothing."""
    assert scene.cloud
    outline, stamp_s = candidate.outline, candidate.keyframe.frame.stamp_s
    inside, shown = np.zeros((2, len(scene.cloud.points)), bool)
    inside[candidate.indices], shown[candidate.in_view] = True, True
    things = [item for item in scene.objects if not is_plane(item) and inside[item.indices].any()]
    held = {item: inside[item.indices].sum() / len(candidate.indices) for item in things}
    iou = {item: held[item] / (1 + shown[item.indices].sum() / len(candidate.indices) - held[item]) for item in things}
    least = heat.of(outline.embedding) - HEAT_TOLERANCE
    holders = [item for item in things if held[item] > HELD and item.is_whole]
    alike = [item for item in holders if item.embedding is not None and heat.of(item.embedding) > least]
    same = [item for item in things if iou[item] > SAME_IOU or item in alike]

    def suitability(item: SceneObject) -> float:
        size_odds = log_size_odds(scene.upright_box(item).size[None], candidate.hit.query.name)[0]
        return float(iou[item] + size_odds + WHOLE_ODDS * item.is_whole)

    if known := max(same, key=suitability, default=None):
        assert known.embedding is not None and known.indices is not None
        is_repeated = known.hit is not None and known.hit.query.description == candidate.hit.query.description
        if is_repeated or len(candidate.indices) < MIN_VISIBLE_SHARE * len(known.indices):
            return None
        embedding, objectness = unit(known.embedding + outline.embedding), max(known.objectness, outline.quality)
        return replace(known, embedding=embedding, objectness=objectness, hit=candidate.hit)
    is_part = candidate.hit.query.name in PARTS or forms(candidate.hit.query.name)[-1] in vocabulary("nouns")["parts"]
    item = SceneObject(
        NEW,
        "object",
        center=np.zeros(3),
        size=np.zeros(3),
        indices=candidate.indices,
        embedding=outline.embedding,
        last_seen_s=stamp_s,
        objectness=outline.quality,
        part_of=holders[0].id if is_part and holders else None,
        listed=False,
        hit=candidate.hit,
    )
    return measured(item, scene.cloud, scene.up)


def named(found: Sequence[SceneObject], scene: Scene, query: Query, namer: Namer) -> list[SceneObject]:
    """Each with its likeliest name, which may be the asked one. A doubtful hit stays unlisted."""
    found = list({item.id if item.id != NEW else -1 - n: item for n, item in enumerate(found)}.values())
    if not found:
        return []
    others = [item for item in scene.objects if item.id not in {hit.id for hit in found}]
    names, chances = namer.probabilities(replace(scene, objects=(*found, *others)), query.name)
    is_asked = np.array([is_name_of(query.name, name) for name in names])
    return [
        item
        if item.label_taught
        else replace(
            item,
            label=names[chance.argmax()],
            confidence=min(float(chance.max()), SUREST),
            listed=item.listed or bool(chance[is_asked].sum() > LISTED),
        )
        for item, chance in zip(found, chances, strict=False)
    ]


def _largest_piece(points: np.ndarray) -> np.ndarray:
    """Which of (N, 3) points are connected to the most others. A mask's rim often falls on what lies behind it."""
    cell_m = max(CELL_M, np.ptp(points, axis=0).max() / MAX_CELLS)
    cells = tuple(((points - points.min(0)) / cell_m).astype(int).T)
    filled = np.zeros([axis.max() + 1 for axis in cells], bool)
    filled[cells] = True
    pieces = ndimage.label(filled, np.ones((3, 3, 3)))[0][cells]
    return pieces == np.bincount(pieces).argmax()
