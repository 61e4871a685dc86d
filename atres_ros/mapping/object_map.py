"""The map's points and objects. A look changes only those that it sees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from atres_ros.mapping.identity import Identities, alike, boxes, paired
from atres_ros.mapping.points import NONE, PointMap
from atres_ros.mapping.sight import Sight
from atres_ros.mapping.track import Track
from atres_ros.perception.naming import STRUCTURE
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import UprightBox, voxel_ids
from atres_ros.scene.scene import Scene, SceneObject

SPACING_M = 0.01
SAME_POINT_M = 0.03  # between a point of the map and the one that stands for it in a solved region
SAMPLE = 60_000
LEAST_POINTS = 5
LOADED_RANGE_M = 1.5  # a saved scene does not say from how far its objects were found
IN_VIEW, IN_VIEW_POINTS = 0.2, 5000  # the share of an object, or the number of its points, that makes a look at it
SAME_IOU, COPY_IOU = 0.25, 0.6  # of two masks, over the points that both could have had
DOUBTFUL, SPRAWL_M2, FLAT_M = 0.5, 5.0, 0.5  # objectness; a footprint beyond any bed's; the height that spares a rug


class ObjectMap:
    def __init__(self, ids: Identities, scene: Scene | None = None) -> None:
        """Empty, or holding a scene that has a cloud."""
        self.points, self._ids = PointMap(), ids
        self._tracks: dict[int, Track] = {}
        self._repainted = NONE  # the slots whose colour the last look changed
        if scene and scene.cloud:
            valid, slot_of = scene.cloud.valid, np.full(len(scene.cloud.points), -1, np.int32)
            slot_of[valid] = self.points.add(scene.cloud.select(valid))
            self.points.fresh[:] = False
            for item in scene.objects:
                if len(slots := np.setdiff1d(slot_of[item.indices], [-1]).astype(np.int32)):
                    self._tracks[item.id] = Track(replace(item, indices=slots), self.points, LOADED_RANGE_M, looks=2)

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        for track in self._tracks.values():
            if track.item.support_id is not None and track.item.support_id not in self._tracks:
                track.item = replace(track.item, support_id=None)
        return tuple(track.item for track in self._tracks.values())

    def sample(self, sight: Sight) -> Cloud:
        """Some of the points around a look."""
        low, high = sight.bounds
        slots = self.points.within(low - 0.3, high + 0.3)
        return self.points.select(slots[:: len(slots) // SAMPLE + 1])

    def forget(self, object_id: int) -> None:
        self._tracks.pop(object_id, None)

    def move(self, shift: np.ndarray) -> None:
        self.points.move(shift)
        for track in self._tracks.values():
            track.measure()
        self._ids.move(shift)

    def carve(self, sight: Sight) -> list[np.ndarray]:
        """Remove what the look sees through. Returns the points of each object that has gone."""
        slots = self.points.within(*sight.bounds)
        verdict = sight.judge(self.points.select(slots))
        gone, seen = self.points.flags(slots[verdict.gone]), self.points.flags(slots[verdict.seen])
        self._repainted = slots[verdict.repainted]
        self.points.rgb[self._repainted] = verdict.colors[verdict.repainted]
        removed, places = [slots[verdict.gone]], []
        for track in self._around(*sight.bounds):
            lost, left, size = gone[track.slots].sum(), seen[track.slots].sum(), len(track.slots)
            if lost and (lost > max(left, IN_VIEW * size) or size - lost < IN_VIEW * track.full_size):
                # Its foot, and whatever of it is out of view, go with it.
                removed.append(track.slots)
                places.append(self.points.xyz[track.slots])
                self._lose(track)
        self._remove(np.unique(np.concatenate(removed)))
        return places

    def add(self, sight: Sight) -> None:
        """Add the readings that the map has no point for."""
        cloud = sight.cloud()
        cloud = cloud.select(voxel_ids(cloud.points, SPACING_M)[0])
        known = self.points.xyz[self.points.within(*sight.bounds)]
        same_m = np.maximum(SPACING_M, 0.3 * sight.noise_m(np.linalg.norm(cloud.points - sight.position, axis=1)))
        distances = _tree(known).query(cloud.points, distance_upper_bound=same_m.max(initial=SPACING_M))[0]
        self.points.add(cloud.select(np.flatnonzero(distances > same_m)))
        self.points.visit(*sight.bounds)

    def trim(self, limit: int) -> None:
        self._remove(self.points.surplus(limit), gone=False)

    def merge(self, found: Scene, sight: Sight, stamp_s: float) -> None:
        """Take in the objects that were found in and around a look, once it has been carved and added."""
        assert found.cloud
        region = found.cloud.points[found.cloud.valid]
        bounds = region.min(0) - SAME_POINT_M, region.max(0) + SAME_POINT_M
        slots = np.sort(self.points.within(*bounds))
        distances, nearest = _tree(region).query(self.points.xyz[slots], distance_upper_bound=SAME_POINT_M)
        slots, sources = slots[np.isfinite(distances)], found.cloud.valid[nearest[np.isfinite(distances)]]
        solved = self.points.flags(slots)
        seen = self.points.flags(slots[sight.judge(Cloud(self.points.xyz[slots])).seen])
        fresh, repainted = self.points.fresh, self.points.flags(self._repainted)

        new = []
        for item in found.objects:
            member = np.zeros(len(found.cloud.points), bool)
            member[item.indices] = True
            own = slots[member[sources]]
            if len(own) >= LEAST_POINTS and _in_view(seen[own] | fresh[own]):
                new.append(replace(item, indices=own, last_seen_s=stamp_s))
        old = [track for track in self._around(*bounds) if (seen[track.slots] | fresh[track.slots]).any()]
        changed = [repainted[track.slots].sum() > 0.6 * max(seen[track.slots].sum(), LEAST_POINTS) for track in old]
        iou = self._overlaps(new, old, solved)
        for a, b in zip(*np.nonzero(iou), strict=True):
            if not alike(new[a], old[b].item):
                iou[a, b] *= 0 if changed[b] else 0.8
        pairs = paired(np.where(iou > SAME_IOU, iou, 0))

        for a, b in pairs.items():
            old[b].absorb(new[a], solved, _range(new[a], sight))
        for b, track in enumerate(old):
            if b not in pairs.values():
                self._miss(track, seen[track.slots].mean(), changed[b], sight)
            if b in pairs.values() or (_in_view(seen[track.slots]) and not changed[b]):
                track.item = replace(track.item, last_seen_s=stamp_s)
        ids = {new[a].id: old[b].item.id for a, b in pairs.items()}
        arrivals = [item for a, item in enumerate(new) if a not in pairs]
        ids |= self._admit(arrivals, [(fresh[o.indices] | repainted[o.indices]).mean() > 0.5 for o in arrivals], sight)
        for item in new:
            if item.support_id in ids:
                track = self._tracks[ids[item.id]]
                track.item = replace(track.item, support_id=ids[item.support_id])
        self._drop_copies(self._around(*sight.bounds))
        self._drop_sprawl(self._around(*bounds), found.up)
        self.points.fresh[slots] = False

    def _overlaps(self, new: Sequence[SceneObject], old: Sequence[Track], solved: np.ndarray) -> np.ndarray:
        """(new, old) IoU over the solved points that the map already had."""
        masks = [item.indices[~self.points.fresh[item.indices]] for item in new if item.indices is not None]
        others = [track.slots[solved[track.slots]] for track in old]
        common = _common(masks, others)
        union = np.add.outer([len(mask) for mask in masks], [len(mask) for mask in others]) - common
        return np.where(common >= LEAST_POINTS, common / np.maximum(union, 1), 0)

    def _miss(self, track: Track, share_seen: float, repainted: bool, sight: Sight) -> None:
        """Its surface is there, but was not found as an object. That counts only from as near as it was found."""
        if share_seen > 0.5 and _range(track.item, sight) < 1.2 * track.range_m:
            track.strength -= 1
            if repainted or track.strength <= 0:
                self._lose(track, gone=repainted)

    def _admit(self, arrivals: Sequence[SceneObject], is_new: Sequence[bool], sight: Sight) -> dict[int, int]:
        """Only a surface that was not there before can be an object that was moved. Returns the ids that they get."""
        ids = {arrivals[n].id: old for n, old in self._ids.rediscover(arrivals).items()}
        newcomers = [item for item, new in zip(arrivals, is_new, strict=True) if new and item.id not in ids]
        ids |= {newcomers[n].id: old for n, old in self._ids.recover(newcomers).items()}
        for item in arrivals:
            number = ids[item.id] = ids[item.id] if item.id in ids else self._ids.new()
            self._tracks[number] = Track(replace(item, id=number, support_id=None), self.points, _range(item, sight))
        return ids

    def _drop_copies(self, tracks: Sequence[Track]) -> None:
        """Two pieces can grow into the same object. The older id stays."""
        tracks = sorted(tracks, key=lambda track: track.item.id)
        common = _common(*[[track.slots for track in tracks]] * 2)
        copies = common > COPY_IOU * (np.add.outer(common.diagonal(), common.diagonal()) - common)
        for older, newer in zip(*np.nonzero(np.triu(copies, 1)), strict=True):
            if tracks[older].item.id in self._tracks:
                self.forget(tracks[newer].item.id)

    def _drop_sprawl(self, tracks: Sequence[Track], up: np.ndarray) -> None:
        """Doubtful masks of whole corners overlap from look to look, and would grow into one that hides the room."""
        for track in tracks:
            if track.item.objectness < DOUBTFUL and track.item.label not in STRUCTURE:
                length, width, height = UprightBox.around(self.points.xyz[track.slots], up).size
                if length * width > SPRAWL_M2 and height > FLAT_M:
                    self.forget(track.item.id)

    def _lose(self, track: Track, gone: bool = True) -> None:
        self._ids.lose(self._tracks.pop(track.item.id).item, gone)

    def _remove(self, slots: np.ndarray, gone: bool = True) -> None:
        if not len(slots):
            return
        removed, places = self.points.flags(slots), self.points.xyz[slots]
        for track in self._around(places.min(0), places.max(0)):
            kept = ~removed[track.slots]
            if kept.sum() < min(LEAST_POINTS, len(kept)):
                self._lose(track, gone)
            elif not kept.all():
                track.keep(kept)
        self.points.remove(slots)
        self._repainted = self._repainted[~removed[self._repainted]]

    def _around(self, low: np.ndarray, high: np.ndarray) -> list[Track]:
        tracks = list(self._tracks.values())
        starts, ends = boxes([track.item for track in tracks], SPACING_M)
        return [tracks[n] for n in np.flatnonzero(((starts <= high) & (ends >= low)).all(1))]


def _in_view(seen: np.ndarray) -> bool:
    return bool(seen.sum() >= min(IN_VIEW * len(seen), IN_VIEW_POINTS))


def _range(item: SceneObject, sight: Sight) -> float:
    return float(np.linalg.norm(item.center - sight.position))


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)  # quick to build


def _common(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """How many slots each of the first sets shares with each of the second."""
    sets = [*first, *second]
    if not first or not second:
        return np.zeros((len(first), len(second)))
    slots, starts = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
    rows = sparse.csr_array((np.ones(len(slots), np.float32), slots, starts), (len(sets), slots.max(initial=0) + 1))
    return (rows[: len(first)] @ rows[len(first) :].T).toarray()
