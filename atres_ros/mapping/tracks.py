"""The map's objects over time: which voxels each holds, and which id a newly grouped object gets."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from atres_ros.mapping.identity import Identities, paired
from atres_ros.perception.naming import is_plane
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.geometry import UprightBox, unit
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.scene.supports import with_supports

MIN_VOXELS = 5
IN_VIEW, IN_VIEW_VOXELS = 0.2, 1500  # the share of an object, or the number of its voxels, that puts it in view
SAME_IOU = 0.2  # of two masks, over the voxels that both could have had
MISMATCH_FACTOR = 0.6  # the factor on that IoU between a listed whole and anything else
SAME_CROPS_IOU = 0.6  # from which an object keeps the embeddings of its crops
RECOLORED_SHARE = 0.6  # of an object in view, for it to be another object in the same place
CROP_WEIGHT = 1.0  # of the crops' embedding, against the patches'


@dataclass(eq=False)
class Track:
    item: SceneObject  # its indices are slots of the voxel map
    patches: np.ndarray  # (D,) the unit mean of its patch features
    crops: tuple[np.ndarray, ...] = ()  # the embeddings of its crops
    is_cropped: bool = False  # no keyframe has another crop of it
    full_size: int = 0  # its voxels when it was last grouped
    bounds: np.ndarray | None = None  # (2, 3) in the grid's frame; None until it is measured
    is_stale: bool = True  # its voxels or its embedding have changed since `item` was measured

    @property
    def slots(self) -> np.ndarray:
        assert self.item.indices is not None
        return self.item.indices

    def measure(self, cloud: Cloud, up: np.ndarray, grid_pose: np.ndarray) -> None:
        points = cloud.points[self.slots]
        local = (points - grid_pose[:3, 3]) @ grid_pose[:3, :3]
        embedding = unit(self.patches + CROP_WEIGHT * unit(np.sum(self.crops, 0))) if self.crops else self.patches
        self.item = replace(measured(self.item, cloud, up), embedding=embedding)
        self.bounds, self.is_stale = np.array([local.min(0), local.max(0)]), False


class Tracks:
    """Flags are indexed by slot."""

    def __init__(self, ids: Identities) -> None:
        self._ids = ids
        self.by_id: dict[int, Track] = {}

    def around(self, low: np.ndarray, high: np.ndarray) -> list[Track]:
        tracks = list(self.by_id.values())
        bounds = np.reshape([track.bounds for track in tracks], (-1, 2, 3))
        return [tracks[n] for n in np.flatnonzero(((bounds[:, 0] <= high) & (bounds[:, 1] >= low)).all(1))]

    def objects(self) -> tuple[SceneObject, ...]:
        for track in self.by_id.values():
            links = {"support_id": track.item.support_id, "part_of": track.item.part_of}
            if broken := {name: None for name, other in links.items() if other is not None and other not in self.by_id}:
                track.item = replace(track.item, listed=track.item.listed and "part_of" not in broken, **broken)  # type: ignore[arg-type]
        return tuple(track.item for track in self.by_id.values())

    def forget(self, object_ids: set[int]) -> None:
        self.by_id = {number: track for number, track in self.by_id.items() if number not in object_ids}

    def invalidate(self) -> None:
        """Have every object measured again."""
        for track in self.by_id.values():
            track.is_stale = True

    def lose(self, track: Track, gone: bool = True) -> None:
        """`gone` is for one that was seen to have left its place."""
        del self.by_id[track.item.id]
        if track.item.is_whole:
            self._ids.lose(track.item, gone)

    def discard(self, tracks: Iterable[Track], removed: np.ndarray, gone: bool) -> list[Track]:
        """Take removed voxels out of their objects. Returns those that are lost."""
        lost = []
        for track in tracks:
            kept = track.slots[~removed[track.slots]]
            if len(kept) < min(MIN_VOXELS, len(track.slots)):
                self.lose(track, gone)
                lost.append(track)
            elif len(kept) < len(track.slots):
                track.item, track.is_stale = replace(track.item, indices=kept), True
        return lost

    def replace(
        self, old: Sequence[Track], new: Sequence[Track], grouped: np.ndarray, fresh: np.ndarray, finish: "Finish"
    ) -> None:
        """Put newly grouped objects in the place of old ones. Their ids, and those that they refer to, are provisional.

        `grouped` flags the voxels that were grouped again, and `fresh` those that the old objects could not have had.
        """
        iou = overlaps([t.slots[~fresh[t.slots]] for t in new], [t.slots[grouped[t.slots]] for t in old])
        for a, b in zip(*np.nonzero(iou > SAME_IOU), strict=True):
            one, other = new[a].item, old[b].item
            iou[a, b] *= 1 if one.is_whole == other.is_whole else MISMATCH_FACTOR
            iou[a, b] *= one.label == other.label or not (is_plane(one) or is_plane(other))
        pairs = paired(np.where(iou > SAME_IOU * MISMATCH_FACTOR, iou, 0))
        for a, b in pairs.items():
            _inherit(new[a], old[b], grouped, iou[a, b])
        for b, track in enumerate(old):
            if b in pairs.values():
                del self.by_id[track.item.id]
            elif is_plane(track.item) and grouped[track.slots].mean() < 0.5:  # too little of it was there to tell
                self.discard([track], grouped, gone=False)
            elif not track.item.hit:
                self.lose(track, gone=False)
        items = finish(new)
        ids = {items[a].id: old[b].item.id for a, b in pairs.items()}
        ids |= self._admit([item for item in items if item.id not in ids], fresh)
        for track, item in zip(new, items, strict=True):
            whole = item.part_of
            if whole is not None:
                whole = ids[whole] if whole in ids else self._holder(track)
            listed = item.listed and (item.part_of is None or whole is not None)
            track.item, track.full_size = replace(item, id=ids[item.id], part_of=whole, listed=listed), len(track.slots)
        self.by_id |= {track.item.id: track for track in new}

    def _holder(self, part: Track) -> int | None:
        """The id of the whole that holds most of a part, among those that were not grouped again."""
        assert part.bounds is not None
        wholes = (track for track in self.around(*part.bounds) if track.item.is_whole)
        return next((track.item.id for track in wholes if np.isin(part.slots, track.slots).mean() > 0.5), None)

    def _admit(self, arrivals: Sequence[SceneObject], fresh: np.ndarray) -> dict[int, int]:
        """Only a surface that was not there before can be an object that was moved."""
        wholes = [item for item in arrivals if item.is_whole]
        ids = {wholes[n].id: old for n, old in self._ids.rediscover(wholes).items()}
        newcomers = [item for item in wholes if item.id not in ids and fresh[item.indices].mean() > 0.5]
        ids |= {newcomers[n].id: old for n, old in self._ids.recover(newcomers).items()}
        return ids | {item.id: self._ids.new() for item in arrivals if item.id not in ids}


Finish = Callable[[Sequence[Track]], Sequence[SceneObject]]  # measures and names tracks


def is_recolored(track: Track, recolored: np.ndarray, seen: np.ndarray) -> bool:
    shown = int(seen[track.slots].sum())
    is_in_view = shown >= max(MIN_VOXELS, min(IN_VIEW * len(track.slots), IN_VIEW_VOXELS))
    return is_in_view and recolored[track.slots].sum() > RECOLORED_SHARE * shown


def has_left(track: Track, gone: np.ndarray, seen: np.ndarray) -> bool:
    """Whether the sensor sees through more of it than it still sees, or nearly all of it has been carved away."""
    lost, size = int(gone[track.slots].sum()), len(track.slots)
    return lost > 0 and (lost > max(seen[track.slots].sum(), IN_VIEW * size) or size - lost < IN_VIEW * track.full_size)


def measured(item: SceneObject, cloud: Cloud, up: np.ndarray) -> SceneObject:
    """With the boxes and the colour of its points."""
    assert item.indices is not None
    points, some = cloud.points[item.indices], item.indices[:: len(item.indices) // 2000 + 1]
    low, high = points.min(0), points.max(0)
    colors = np.empty((0, 3)) if cloud.colors is None else cloud.colors[some]
    colors = colors[(colors != UNCOLORED).any(1)]
    color = tuple(np.median(colors, 0).astype(int).tolist()) if len(colors) else None
    return replace(item, center=(low + high) / 2, size=high - low, color=color, box=UprightBox.around(points, up))


def find_supports(tracks: Sequence[Track], base: Scene) -> None:
    """Give each listed whole its support among these. `base` is a scene with the grid's current cloud."""
    wholes = [track for track in tracks if track.item.is_whole]
    supported = with_supports(replace(base, objects=tuple(track.item for track in wholes))).objects
    for track, item in zip(wholes, supported, strict=True):
        if item.support_id != track.item.support_id:
            track.item = item


def overlaps(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """(first, second): the IoU of sets of slots."""
    sets, sizes = [*first, *second], np.array([len(slots) for slots in (*first, *second)])
    if not first or not second:
        return np.zeros((len(first), len(second)))
    slots = np.concatenate(sets)
    rows = sparse.csr_array(
        (np.ones(len(slots), np.float32), slots, np.r_[0, sizes.cumsum()]), (len(sets), slots.max(initial=0) + 1)
    )
    common = (rows[: len(first)] @ rows[len(first) :].T).toarray()
    return common / np.maximum(np.add.outer(sizes[: len(first)], sizes[len(first) :]) - common, 1)


def _inherit(new: Track, old: Track, grouped: np.ndarray, iou: float) -> None:
    """A floor or a wall may reach beyond what was grouped again, and keeps that part."""
    new.item = replace(new.item, indices=np.union1d(new.slots, old.slots[~grouped[old.slots]]))
    if iou > SAME_CROPS_IOU and len(new.slots) * SAME_CROPS_IOU < len(old.slots):
        new.crops = old.crops
