"""From merged masks to `SceneObject`s."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation

from atres_ros.perception.fusion import Instance, Segment, View
from atres_ros.perception.surface import Surface
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import unit
from atres_ros.scene.render import picture_of, render
from atres_ros.scene.scene import Scene, SceneObject

IN_FRONT_M = 0.5
LOOKS = 2  # views that an object's embedding is the mean of
CONTEXT = 0.15  # a crop's margin, as a share of the mask's size


def appearance(
    instance: Instance, views: list[View], surface: Surface, embed: Callable[[list[np.ndarray]], np.ndarray]
) -> np.ndarray:
    """The mean embedding of the crops that show the object best."""

    def merit(look: tuple[Segment, np.ndarray]) -> float:
        segment, mask = look
        cut = mask[:3].any() or mask[-3:].any() or mask[:, :3].any() or mask[:, -3:].any()
        return len(segment.voxels) * float(mask.sum()) ** 0.25 * (0.6 if cut else 1)

    fullest = sorted(instance.segments, key=lambda segment: len(segment.voxels))[-3 * LOOKS :]
    looks = [(segment, _mask(segment, views[segment.view], surface)) for segment in fullest]
    embeddings = []
    for segment, mask in sorted(looks, key=merit)[-LOOKS:]:
        view, key = views[segment.view], zlib.crc32(np.packbits(mask).tobytes())
        if key not in view.embeddings:
            nearest_m = ((surface.points[segment.voxels] - view.frame.pose[:3, 3]) @ view.frame.pose[:3, 2]).min()
            view.embeddings[key] = embed([crop(view.frame, mask, nearest_m)])[0]
        embeddings.append(view.embeddings[key])
    return unit(np.mean(embeddings, 0))


def _mask(segment: Segment, view: View, surface: Surface) -> np.ndarray:
    if segment.number is not None:
        return view.mask(segment.number)
    drawn = render(Cloud(surface.points[segment.voxels]), view.frame.camera, view.frame.pose, 1.5 * surface.step_m)
    return np.isfinite(drawn.depth)


def crop(frame: Frame, mask: np.ndarray, nearest_m: float) -> np.ndarray:
    """Surroundings help to name a small thing, so they are only faded.

    They mislead around a large one, and so does whatever stands well in front: those are blanked.
    """
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    low, high = np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]]) + 1
    half = np.maximum(high - low, 0.6 * (high - low).max()) * (0.5 + CONTEXT) + 4
    (top, left), (bottom, right) = (np.maximum((low + high) / 2 + sign * half, 0).astype(int) for sign in (-1, 1))
    window = np.s_[top:bottom, left:right]
    kept = np.interp((high - low).prod() / mask.size, [0.1, 0.4], [0.5, 0])
    in_front = frame.depth[window] < nearest_m - IN_FRONT_M
    contrast = np.where(mask[window] & ~in_front, 1, kept * ~binary_dilation(in_front, iterations=3))
    return (128 + contrast[..., None] * (picture_of(frame)[window] - 128.0)).astype(np.uint8)


def describe(
    number: int, instance: Instance, embedding: np.ndarray, views: list[View], surface: Surface, cloud: Cloud
) -> SceneObject:
    """An object with everything but its name."""
    indices = surface.cloud_indices(instance.voxels)
    low, high = cloud.points[indices].min(0), cloud.points[indices].max(0)
    color = None if cloud.colors is None else tuple(np.median(cloud.colors[indices], 0).astype(int).tolist())
    seen_s = max(views[segment.view].frame.stamp_s for segment in instance.segments)
    return SceneObject(number, "object", (low + high) / 2, high - low, color, 1.0, indices, embedding, seen_s)


def with_supports(scene: Scene) -> Scene:
    """Give each object the larger one whose surface lies just under its base."""
    low, high = scene.level_bounds
    area = (high - low)[:, :2].prod(1)
    tops = [scene.level_extent(item)[::5] for item in scene.objects]
    objects = []
    for n, item in enumerate(scene.objects):
        near = (low <= high[n] + 0.05).all(1) & (high >= low[n] - 0.08).all(1) & (low[:, 2] < low[n, 2] + 0.02)
        start, end = low[n] - [0.05, 0.05, 0.08], [*(high[n, :2] + 0.05), low[n, 2] + 0.02]
        contact = {
            k: ((tops[k] >= start) & (tops[k] <= end)).all(1).sum()
            for k in np.flatnonzero(near & (area > area[n]) & (scene.overlap[n] < 0.5))
        }
        best = max(contact, key=contact.__getitem__, default=None)
        objects.append(
            replace(item, support_id=scene.objects[best].id) if best is not None and contact[best] > 2 else item
        )
    return replace(scene, objects=tuple(objects))
