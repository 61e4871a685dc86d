"""Where a scene is drawn, and where the camera starts."""

import numpy as np

from atres_ros.scene.geometry import CORNERS, UprightBox, look_along, make_pose, transform, unit
from atres_ros.scene.scene import Scene

UP = np.array([0.0, 0, 1])
MARGIN = 1.06


class Framing:
    """The page's frame has z up and the scene at its origin, since WebGL's float32 cannot hold map coordinates."""

    def __init__(self, scene: Scene) -> None:
        if scene.cloud is not None and len(valid := scene.cloud.valid):
            points, strays = scene.cloud.points[valid[:: len(valid) // 20_000 + 1]], 1
        else:
            points, strays = np.concatenate([scene.extent(item) for item in scene.objects] or [CORNERS]), 0
        low, high = np.percentile(points @ scene.turn.T, [strays, 100 - strays], axis=0)
        self.pose = make_pose(scene.turn, -(low + high) / 2)  # the scene's frame in the page's
        self.size = high - low
        self._points, self._share = transform(self.pose, points), 100 - strays
        self.is_one_view = False  # whether one camera saw nearly all of the cloud
        self.eye, self.look_at = self._from_above(np.array([0.3, 1]))
        if scene.viewpoint is not None:
            forward, position = (self.pose @ scene.viewpoint)[:3, 2:].T
            is_ahead = unit(self._points - position) @ forward > 0.6
            self.is_one_view = scene.cloud is not None and bool(is_ahead.mean() > 0.95)
            heading = forward[:2] + np.array([0, 1e-3])
            self.eye, self.look_at = self._from_sensor(position) if self.is_one_view else self._from_above(heading)

    def box(self, box: UprightBox) -> UprightBox:
        return UprightBox(self.pose @ box.pose, box.size)

    def fov(self, aspect: float) -> float:
        """The vertical angle in which the eye sees it all. `aspect` is the view's width over its height."""
        local = transform(np.linalg.inv(look_along(self.eye, unit(self.look_at - self.eye), UP)), self._points)
        slopes = np.abs(local[:, :2] / [max(aspect, 0.1), 1]).max(1) / np.maximum(local[:, 2], 1e-3)
        return float(2 * np.arctan(np.clip(MARGIN * np.percentile(slopes, self._share), 0.05, 2)))

    def _from_sensor(self, eye: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = self._points - eye
        direction = unit(unit(rays).mean(0))
        direction = direction if abs(direction[2]) < 0.999 else unit(direction + np.array([0, 0.05, 0]))
        return eye, eye + np.median(rays @ direction) * direction

    def _from_above(self, heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -1.5 * max(float(np.linalg.norm(self.size)), 0.3) * unit(np.r_[unit(heading), -1.2]), np.zeros(3)
