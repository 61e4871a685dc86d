"""From any sensor data to the same thing: a cloud, and a few posed pictures of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.perception.presets import PRESETS
from atres_ros.perception.surfels import Surfels
from atres_ros.perception.up import up_from_cameras, up_of_bare_cloud
from atres_ros.progress import steps
from atres_ros.readers.units import IF_MILLIMETRES, MAX_WIDTH_M, width_of
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import AXES, level, look_along, voxel_ids
from atres_ros.scene.render import render, sensor_frame
from atres_ros.scene.scene import Imagery

log = logging.getLogger(__name__)
VIRTUAL_CAMERA = Camera(400, 300, 300, 300, 199.5, 149.5)
MIN_POINTS = 100
MAX_FRAMES_READ = 300


@dataclass(frozen=True, eq=False)
class Capture:
    cloud: Cloud
    frames: list[Frame]
    up: np.ndarray
    viewpoint: np.ndarray | None
    imagery: Imagery


def capture_cloud(cloud: Cloud, config: PerceptionConfig, progress: bool) -> Capture:
    """One sensor's cloud is its own picture; a fused cloud gets rendered ones."""
    points = cloud.points[cloud.valid]
    if len(points) < MIN_POINTS:
        raise InputError(f"the cloud has {len(points)} valid points; finding objects takes at least {MIN_POINTS}")
    if (width := width_of(points)) > MAX_WIDTH_M:
        raise InputError(f"the cloud is {width:.0f} m across, and the limit is {MAX_WIDTH_M} m; {IF_MILLIMETRES}")
    # A small part of a map, far from the map's origin, looks like a picture taken from there.
    if (frame := sensor_frame(cloud)) and (cloud.shape or (frame.depth <= config.max_range_m).any()):
        return _photographed(cloud, [in_range(frame, config)], frame.pose, config)
    up = up_of_bare_cloud(points) if config.up == "auto" else AXES[config.up]
    frames = _rendered(cloud.select(cloud.valid), up, PRESETS[config.preset].views(config.max_views), progress)
    return Capture(cloud, frames, up, None, "shaded" if cloud.colors is None else "rendered")


def capture_frames(frames: Sequence[Frame], config: PerceptionConfig, progress: bool) -> Capture:
    """Keep the sharp frames that between them see the most."""
    numbers = np.unique(np.linspace(0, len(frames) - 1, MAX_FRAMES_READ).astype(int)).tolist()
    seen, sharpness = [], []
    for n in steps(numbers, "reading frames", progress):
        frame = in_range(frames[n], config)
        seen.append(frame.sample(8))
        sharpness.append(1 if frame.color is None else np.abs(np.diff(frame.color[::2, :, 1].astype(int), 2)).mean())
    chosen = _covering(seen, np.sqrt(np.array(sharpness) + 1e-3), PRESETS[config.preset].views(config.max_views))
    return capture_keyframes([in_range(frames[numbers[n]], config) for n in chosen], frames[-1].pose, config)


def capture_keyframes(frames: list[Frame], viewpoint: np.ndarray, config: PerceptionConfig) -> Capture:
    """Fuse frames into one cloud: every pixel of a single frame, else a point a centimetre."""
    if len(frames) == 1:
        return _photographed(frames[0].cloud(), frames, viewpoint, config)
    fused = _thinned(Cloud.joined([_thinned(frame.cloud()) for frame in frames]))
    return _photographed(fused, frames, viewpoint, config)


def in_range(frame: Frame, config: PerceptionConfig) -> Frame:
    return replace(frame, depth=np.where(frame.depth <= config.max_range_m, frame.depth, np.float32("nan")))


def _thinned(cloud: Cloud) -> Cloud:
    valid = cloud.valid
    return cloud.select(valid[voxel_ids(cloud.points[valid], 0.01)[0]])


def _photographed(cloud: Cloud, frames: list[Frame], viewpoint: np.ndarray, config: PerceptionConfig) -> Capture:
    if sum(np.isfinite(frame.depth).sum() for frame in frames) < MIN_POINTS:
        raise InputError(
            f"the sensor saw nothing within {config.max_range_m:g} m (perception.max_range_m); "
            f"floating-point depth must be in metres, and for a cloud, {IF_MILLIMETRES}"
        )
    up = up_from_cameras(cloud.points[cloud.valid], frames) if config.up == "auto" else AXES[config.up]
    return Capture(cloud, frames, up, viewpoint, "shaded" if cloud.colors is None else "camera")


def _covering(seen: list[np.ndarray], merit: np.ndarray, count: int) -> list[int]:
    """Greedily choose views by the points that they see; a place counts less each time it is seen again."""
    places = voxel_ids(np.concatenate(seen), 0.1)[1]
    views = [np.unique(part) for part in np.split(places, np.cumsum([len(points) for points in seen])[:-1])]
    worth, chosen = np.ones(places.max(initial=0) + 1), []
    for _ in range(min(count, len(views))):
        chosen.append(int(np.argmax([-1 if n in chosen else worth[v].sum() * merit[n] for n, v in enumerate(views)])))
        worth[views[chosen[-1]]] *= 0.4
    return sorted(chosen)


def _rendered(cloud: Cloud, up: np.ndarray, count: int, progress: bool) -> list[Frame]:
    """Try many poses that look down at the cloud's surfaces from a few steps away, and draw the best."""
    cloud = _thinned(cloud)
    coarse = cloud.select(voxel_ids(cloud.points, 0.05)[0])
    heights = coarse.points @ up
    raised = coarse.points[heights >= min(np.percentile(heights, 1) + 0.15, np.median(heights))]
    reach = float(np.clip(0.8 * np.ptp(coarse.points, axis=0).max(), 0.3, 2.2))
    random, small = np.random.default_rng(0), Camera(80, 60, 60, 60, 39.5, 29.5)
    poses, seen, merit = [], [], []
    for target in raised[random.integers(len(raised), size=12 * count)]:
        yaw, pitch = random.uniform(0, 2 * np.pi), random.uniform(0.15, 0.7)
        direction = np.array([np.cos(yaw), np.sin(yaw), -np.tan(pitch)]) @ level(up) * np.cos(pitch)
        poses.append(look_along(target - reach * direction, direction, up))
        frame = render(coarse, small, poses[-1], 0.08)
        near = frame.depth < 2 * reach
        seen.append(replace(frame, depth=np.where(near, frame.depth, np.nan)).sample(1))
        # From outside a room the camera sees little, and that is the backs of walls.
        inside = (np.linalg.norm(np.cross(coarse.points - poses[-1][:3, 3], up), axis=1) < 0.4).any()
        blocked = frame.depth < 0.4 * reach
        merit.append((near & ~blocked).mean() * (1 - blocked.mean()) ** 3 * (1 if inside else 0.2) + 1e-3)
    surfels = Surfels(cloud)
    chosen = steps(_covering(seen, np.array(merit), count), "rendering", progress)
    return [surfels.draw(VIRTUAL_CAMERA, poses[n]) for n in chosen]
