"""A scene laid over the true scan, so that its objects can be compared with the true ones."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from atres_ros.datasets.scannet import Truth
from atres_ros.errors import InputError
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
SAME_POINT_M = 0.05  # a vertex takes the mask of the scene's nearest point within this
ON_SCAN_M, MIN_ON_SCAN = 0.1, 0.5  # in the right frame, at least this share of a scene lies this near the truth
SAMPLE = 2000


class Overlay:
    """Boxes in the truth's aligned frame, and masks on its vertices."""

    def __init__(self, scene: Scene, pose: np.ndarray, nearest: np.ndarray | None) -> None:
        """`nearest` is each vertex's point in the scene's cloud, or -1; None when there are no masks to compare."""
        self.scene, self.pose, self._nearest = scene, pose, nearest

    @classmethod
    def of_truth(cls, truth: Truth) -> "Overlay":
        mesh = truth.scene.cloud
        return cls(truth.scene, np.eye(4), None if mesh is None else np.arange(len(mesh.points)))

    @classmethod
    def of_scene(cls, scene: Scene, truth: Truth, path: Path) -> "Overlay":
        """A cloud may be in the aligned frame or in the recorded one: the mesh tells which."""
        mesh, cloud = truth.scene.cloud, scene.cloud
        if mesh is None or cloud is None:
            if scene.objects and (share := _share_in_boxes(scene, truth.scene)) < MIN_ON_SCAN:
                log.warning("%s: only %.0f%% of it is near a true box; is it in the same frame?", path, 100 * share)
            return cls(scene, np.eye(4), None)
        poses, vertices, sample = (np.eye(4), truth.alignment), KDTree(mesh.points[mesh.valid]), _sample(scene)
        shares = [np.mean(vertices.query(transform(pose, sample))[0] < ON_SCAN_M) for pose in poses]
        if max(shares) < MIN_ON_SCAN:
            raise InputError(
                f"{path}: only {max(shares):.0%} of it lies on the true mesh; "
                "it must be in ScanNet's recorded or axis-aligned frame"
            )
        pose, nearest = poses[np.argmax(shares)], np.full(len(mesh.points), -1)
        points = KDTree(transform(pose, cloud.points[cloud.valid]))
        _, found = points.query(vertices.data, distance_upper_bound=SAME_POINT_M)
        nearest[mesh.valid] = np.r_[cloud.valid, -1][found]
        return cls(scene, pose, nearest)

    def boxes(self, ids: Sequence[int]) -> np.ndarray:
        """(K, 2, 3) low and high corners."""
        extents = [transform(self.pose, self.scene.extent(self.scene.object(n))) for n in ids]
        return np.reshape([(extent.min(0), extent.max(0)) for extent in extents], (-1, 2, 3))

    def mask(self, ids: Sequence[int]) -> np.ndarray | None:
        """Which vertices these objects cover between them."""
        masks = [mask for n in ids if (mask := self.scene.object(n).indices) is not None]
        return self.covered(np.concatenate(masks) if masks else np.empty(0, int))

    def covered(self, indices: np.ndarray) -> np.ndarray | None:
        """Which vertices these points of the scene's cloud cover."""
        return None if self._nearest is None else np.isin(self._nearest, indices)


def _sample(scene: Scene) -> np.ndarray:
    if scene.cloud is None:
        return np.array([item.center for item in scene.objects])
    valid = scene.cloud.valid
    return scene.cloud.points[valid[:: len(valid) // SAMPLE + 1]]


def _share_in_boxes(scene: Scene, true: Scene) -> float:
    sample = _sample(scene)
    inside = [(np.abs(sample - item.center) < item.size / 2 + ON_SCAN_M).all(1) for item in true.objects]
    return float(np.any(inside, 0).mean())
