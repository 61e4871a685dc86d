"""How each object looks: the mean embedding of the crops that show it best."""

import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.ndimage import binary_dilation, distance_transform_edt

from atres_ros.perception.fusion import Instance
from atres_ros.perception.sightings import Sightings
from atres_ros.perception.surface import Surface
from atres_ros.progress import steps
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import unit
from atres_ros.scene.render import picture_of

Embed = Callable[[list[np.ndarray]], np.ndarray]
IN_FRONT_M = 0.5
CONTEXT = 0.15  # a crop's margin, as a share of the mask's size
SAME_IOU = 0.7  # from which one of SAM's masks stands for the object: its edge is finer, and its embedding is kept
WORTH_A_LOOK = 0.3  # of the best view's merit
LIKELY = 0.2  # below this objectness, one look is enough
BATCH = 16  # crops


def appearances(
    instances: list[Instance], sightings: Sightings, surface: Surface, looks: int, embed: Embed, progress: bool
) -> list[np.ndarray]:
    owners = cache(lambda view: _owners(sightings, view, surface.step_m))
    views, crops = sightings.views, {}
    keys: list[list[tuple[int, int]]] = []  # of each instance's looks: a view, and its mask's checksum
    for instance in instances:
        keys.append([])
        count = looks if instance.objectness > LIKELY and not instance.structure else 1
        for n, mask in _best_masks(instance.member, sightings, owners, count):
            keys[-1].append(key := (n, zlib.crc32(np.packbits(mask).tobytes())))
            if key[1] not in views[n].embeddings:
                pose = views[n].frame.pose
                nearest_m = ((surface.points[instance.member] - pose[:3, 3]) @ pose[:3, 2]).min()
                crops[key] = crop(views[n].frame, mask, nearest_m)
    waiting = list(crops)
    for start in steps(range(0, len(waiting), BATCH), "naming objects", progress):
        batch = waiting[start : start + BATCH]
        for (n, checksum), vector in zip(batch, embed([crops[key] for key in batch]), strict=True):
            views[n].embeddings[checksum] = vector
    return [unit(np.mean([views[n].embeddings[checksum] for n, checksum in chosen], 0)) for chosen in keys]


def _best_masks(
    member: np.ndarray, sightings: Sightings, owners: Callable[[int], np.ndarray], count: int
) -> list[tuple[int, np.ndarray]]:
    """Views that show much of it, large and uncut, each with its mask there."""
    voxels, seen = np.flatnonzero(member), sightings.visible[member].sum(0)
    common = sightings.held[voxels].sum(0)
    ious = common / np.maximum(seen[sightings.view_of] + sightings.mask_voxels - common, 1)
    found = []
    for n in np.argsort(-seen, kind="stable")[: 3 * count].tolist():
        own = ious[sightings.view_of == n]
        fit = own.max(initial=0)
        mask = sightings.views[n].mask(own.argmax()) if fit > SAME_IOU else np.append(member, False)[owners(n)]
        cut = mask[:3].any() or mask[-3:].any() or mask[:, :3].any() or mask[:, -3:].any()
        found.append((seen[n] * float(mask.sum()) ** 0.25 * (0.6 if cut else 1) * (0.5 + fit), n, mask))
    found.sort(key=lambda look: -look[0])
    return [(n, mask) for merit, n, mask in found[:count] if merit >= WORTH_A_LOOK * found[0][0]]


def _owners(sightings: Sightings, view: int, step_m: float) -> np.ndarray:
    """The voxel that each pixel shows, or -1."""
    frame, (voxels, rows, columns) = sightings.views[view].frame, sightings.pixels[view]
    owner = np.full(frame.depth.shape, -1, np.int32)
    owner[rows, columns] = voxels
    apart_px, nearest = distance_transform_edt(owner < 0, return_indices=True)
    reach_px = 1 + 1.5 * step_m * frame.camera.fx / frame.depth[tuple(nearest)]
    return np.where(apart_px < reach_px, owner[tuple(nearest)], -1)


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
