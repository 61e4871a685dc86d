"""What one look says about any point: that it is there, that it has gone, or that something hides it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import transform

BLUR_RAD = 0.006  # how far off its true direction a reading may be
CELL_RAD = 0.035  # the size of the cells that `front` picks one point from
BEAM_GAP_DEG = 2  # the most that a lidar's beams may be apart
GRID_COLUMNS = 160
NOISIEST_M = 10  # a camera's noise stops growing here, or it would outgrow the distance itself
REPAINTED = 80  # the least change in a colour channel that is not light or noise


@dataclass(frozen=True, eq=False)
class Verdict:
    """A flag for each point. One that the look cannot judge has none set."""

    seen: np.ndarray
    gone: np.ndarray  # the sensor sees through it
    hidden: np.ndarray
    repainted: np.ndarray  # seen, but in another colour
    colors: np.ndarray  # (N, 3): the look's own, where `repainted`


@dataclass(frozen=True, eq=False)
class Sight:
    """A camera's picture or a lidar's sweep, as the nearest and farthest reading around each direction."""

    pose: np.ndarray
    camera: Camera | None  # a lidar has a pixel for each degree
    near: np.ndarray  # (H, W) metres, NaN where there is no reading
    far: np.ndarray
    color: np.ndarray | None
    readings: Cloud  # those that the map may keep, in the sensor's frame
    span: np.ndarray  # (N, 3) in the sensor's frame: the sensor, and the ends of some rays, cut at the range limit

    @classmethod
    def of_frame(cls, frame: Frame, kept: Frame, range_m: float) -> "Sight":
        """`kept` is the part within the map's limits. The rest still shows that the way to it is clear."""
        width, unread = 2 * max(1, round(BLUR_RAD * frame.camera.fx)) + 1, np.isnan(frame.depth)
        near = minimum_filter(np.where(unread, np.inf, frame.depth), width)
        far = maximum_filter(np.where(unread, 0, frame.depth), width)
        near[unread] = far[unread] = np.nan
        ends = replace(frame, depth=np.minimum(frame.depth, range_m), pose=np.eye(4)).sample(4)
        readings = replace(kept, pose=np.eye(4)).cloud()
        readings = replace(readings, points=readings.points.astype(np.float32))
        return cls(frame.pose, frame.camera, near, far, frame.color, readings, np.vstack([ends, np.zeros(3)]))

    @classmethod
    def of_sweep(cls, cloud: Cloud, kept: Cloud, range_m: float) -> "Sight":
        to_sensor = np.linalg.inv(cloud.sensor_pose)
        local = transform(to_sensor, cloud.points[cloud.valid])
        rows, columns, distance = spherical(local)
        limits = []
        for sign in (1, -1):
            image = np.full((181, 360), np.inf)
            np.minimum.at(image, (rows, columns), sign * distance)
            image = minimum_filter(image, (1, 3), mode="wrap")
            # Only a direction with a beam above it and one below can be judged.
            sides = np.array([[np.roll(image, way * n, 0) for n in range(BEAM_GAP_DEG + 1)] for way in (1, -1)]).min(1)
            limits.append(np.where(np.isfinite(sides).all(0), sign * sides.min(0), np.nan))
        ends = local * np.minimum(1, range_m / np.maximum(distance, 1e-9))[:, None]
        kept = kept.select(kept.valid)
        readings = Cloud(transform(to_sensor, kept.points), kept.colors)
        return cls(cloud.sensor_pose, None, limits[0], limits[1], None, readings, np.vstack([ends[::4], np.zeros(3)]))

    def moved(self, shift: np.ndarray) -> "Sight":
        return replace(self, pose=shift @ self.pose)

    @property
    def position(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of a box that holds all that it can judge."""
        span = transform(self.pose, self.span)
        return span.min(0), span.max(0)

    def cloud(self) -> Cloud:
        """The readings in the map's frame."""
        readings = self.readings.select(self.readings.valid)
        return Cloud(transform(self.pose, readings.points), readings.colors)

    def grid(self) -> Cloud:
        """A picture's readings in the map's frame, at a low resolution and still in rows and columns."""
        assert self.camera
        stride = max(1, self.camera.width // GRID_COLUMNS)
        pixels = np.arange(len(self.readings.points)).reshape(self.near.shape)[::stride, ::stride]
        coarse = self.readings.select(pixels.ravel())
        return Cloud(transform(self.pose, coarse.points), coarse.colors, pixels.shape)  # type: ignore[arg-type]

    def noise_m(self, distance: np.ndarray) -> np.ndarray:
        """How far apart two readings of one surface may lie. A depth camera's error grows with the square."""
        return 0.015 + 0.01 * np.minimum(distance, NOISIEST_M) ** 2 if self.camera else 0.06 + 0.005 * distance

    def judge(self, cloud: Cloud) -> Verdict:
        indices, rows, columns, distance = self._project(cloud.points)
        near, far, noise = self.near[rows, columns], self.far[rows, columns], self.noise_m(distance)
        seen, gone, hidden, repainted = np.zeros((4, len(cloud.points)), bool)
        gone[indices], hidden[indices] = distance < near - noise, distance > far + noise
        seen[indices] = there = (distance >= near - noise) & (distance <= far + noise)
        colors = np.zeros(cloud.points.shape, np.uint8)
        if self.color is not None and cloud.colors is not None and there.any():
            old, new = cloud.colors[seen].astype(np.float32), self.color[rows[there], columns[there]]
            exposure = np.clip(np.median((new.sum(1) + 10) / (old.sum(1) + 10)), 0.4, 2.5)
            repainted[seen], colors[seen] = np.abs(np.minimum(exposure * old, 255) - new).max(1) > REPAINTED, new
        return Verdict(seen, gone, hidden, repainted, colors)

    def front(self, points: np.ndarray) -> tuple[np.ndarray, float]:
        """Of the points, the nearest in each direction that has a reading; and the share of directions with one."""
        indices, rows, columns, distance = self._project(points)
        size = max(1, round(CELL_RAD * (self.camera.fx if self.camera else np.degrees(1))))
        order = np.argsort(distance)
        order = order[np.isfinite(self.near[rows, columns])[order]]
        first = np.unique((rows // size * self.near.shape[1] + columns // size)[order], return_index=True)[1]
        return indices[order[first]], min(1, len(first) / max(1, np.isfinite(self.near[::size, ::size]).sum()))

    def _project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The indices of the points in view, and their rows, columns and distances."""
        local = transform(np.linalg.inv(self.pose), points)
        if self.camera is None:
            indices = np.flatnonzero(np.isfinite(local[:, 0]))
            return indices, *spherical(local[indices])
        indices, rows, columns = self.camera.project(local)
        return indices, rows, columns, local[indices, 2]


def spherical(local: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's row and column in a picture with a pixel a degree, and its distance."""
    x, y, z = local.T
    rows, columns = np.round(np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])).astype(int)
    return rows, columns % 360, np.linalg.norm(local, axis=1)
