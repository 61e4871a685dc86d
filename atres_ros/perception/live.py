"""A scene that follows a sensor: a few keyframes, and the objects in them."""

import logging
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from atres_ros.perception.fusion import View
from atres_ros.perception.perceiver import FEW_VIEWS, NO_COLOR, Perceiver
from atres_ros.perception.views import capture_keyframes, in_range
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import box_iou, transform, voxel_ids
from atres_ros.scene.scene import Scene, SceneObject

log = logging.getLogger(__name__)
MOVED_M, TURNED_RAD = 0.4, 0.35  # within these of a keyframe, a frame shows the same place
CHANGED = 0.02  # the share of a place that must differ for it to be looked at again
SAME_OBJECT_IOU = 0.3
SAME_LOOK = 0.85  # the least cosine between two looks at one object that are named differently


class LiveMap:
    """Takes posed frames, or whole clouds that no one camera took. An object keeps its id while it stays put."""

    def __init__(self, perceiver: Perceiver, accumulate: bool) -> None:
        """With `accumulate` false the frames share no fixed frame, so only the newest counts."""
        self._perceiver, self._config, self._accumulate = perceiver, perceiver.config.perception, accumulate
        self._views: list[View] = []
        self._ids = count()
        self.scene: Scene | None = None

    def is_news(self, data: Frame | Cloud) -> bool:
        """Whether it shows a new place, or a change in a known one."""
        if isinstance(data, Cloud):
            return self.scene is None or self.scene.cloud is None or _differ(data, self.scene.cloud)
        frame = in_range(data, self._config)
        return all(_changed(view.frame, frame) for view in self._views if _near(view.frame, frame))

    def update(self, data: Frame | Cloud, stamp_s: float) -> Scene:
        if isinstance(data, Cloud):
            self._views, scene = [], self._perceiver.perceive(data)
            scene = replace(scene, objects=tuple(replace(item, last_seen_s=stamp_s) for item in scene.objects))
        else:
            frame = replace(in_range(data, self._config), stamp_s=stamp_s)
            if frame.color is None and self.scene is None:
                log.warning(NO_COLOR)
            kept = [_carved(view, frame) for view in self._views if self._accumulate and not _near(view.frame, frame)]
            kept = kept[max(0, len(kept) + 1 - self._config.max_views) :]
            capture = capture_keyframes([*(view.frame for view in kept), frame], frame.pose, self._config)
            views = [*kept, self._perceiver.look(frame, len(kept) < FEW_VIEWS)]
            self._views, scene = views, self._perceiver.build(capture, views)
        self.scene = self._renumbered(scene)
        return self.scene

    def _renumbered(self, scene: Scene) -> Scene:
        """Give each object the id of the earlier one like it in its place, or else one never used."""
        ids = {}
        if self.scene and self.scene.objects and scene.objects:
            (low, high), earlier = _boxes(scene), _boxes(self.scene)
            iou = box_iou(low[:, None], high[:, None], *earlier)
            iou *= [[_alike(new, old) for old in self.scene.objects] for new in scene.objects]
            pairs = zip(*linear_sum_assignment(iou, maximize=True), strict=True)
            ids = {scene.objects[a].id: self.scene.objects[b].id for a, b in pairs if iou[a, b] > SAME_OBJECT_IOU}
        ids |= {item.id: next(self._ids) for item in scene.objects if item.id not in ids}
        objects = (
            replace(item, id=ids[item.id], support_id=None if item.support_id is None else ids[item.support_id])
            for item in scene.objects
        )
        return replace(scene, objects=tuple(objects))


def _alike(a: SceneObject, b: SceneObject) -> bool:
    return a.label == b.label or bool(np.dot(a.embedding, b.embedding) > SAME_LOOK)  # type: ignore[arg-type]


def _boxes(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Padded, so that a flat thing has a volume."""
    center, half = np.array([o.center for o in scene.objects]), np.array([o.size for o in scene.objects]) / 2 + 0.02
    return center - half, center + half


def _near(a: Frame, b: Frame) -> bool:
    moved = np.linalg.norm(a.pose[:3, 3] - b.pose[:3, 3])
    return bool(moved < MOVED_M and a.pose[:3, 2] @ b.pose[:3, 2] > np.cos(TURNED_RAD))


def _depth_gap(points: np.ndarray, frame: Frame) -> np.ndarray:
    """How far beyond each point the frame's surface is, in units of the sensor's noise; NaN where it cannot tell."""
    local = transform(np.linalg.inv(frame.pose), points)
    indices, rows, columns = frame.camera.project(local)
    gap, distance = np.full(len(points), np.nan), local[indices, 2]
    gap[indices] = (frame.depth[rows, columns] - distance) / (0.03 + 0.02 * distance**2)
    return gap


def _changed(old: Frame, new: Frame) -> bool:
    gap = _depth_gap(new.sample(4), old)
    return (np.abs(gap) > 1).sum() > CHANGED * len(gap) or np.isnan(gap).sum() > 0.5 * len(gap)


def _carved(view: View, frame: Frame) -> View:
    """A keyframe, less the points that a newer frame sees through: what was there has gone."""
    gone = _depth_gap(view.frame.cloud().points, frame).reshape(view.frame.depth.shape) > 2
    return replace(view, frame=replace(view.frame, depth=np.where(gone, np.float32("nan"), view.frame.depth)))


def _differ(a: Cloud, b: Cloud) -> bool:
    places = voxel_ids(np.concatenate([a.points[a.valid], b.points[b.valid]]), 0.1)[1]
    return len(np.setxor1d(places[: len(a.valid)], places[len(a.valid) :])) > 5 * CHANGED * places.max()
