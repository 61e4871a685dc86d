"""Smooth pictures of a bare cloud. Each point is a small disc on its surface, and overlapping discs blend."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import local_planes, transform, unit, voxel_ids
from atres_ros.scene.render import BACKGROUND

SPACING_M = 0.01  # a denser cloud is thinned
NEIGHBOURS = 14  # that give a disc its normal; the distance of the middle one gives its radius
OVERLAP = 1.1  # the factor on that distance, so that discs leave no holes
MIN_RADIUS_M, MAX_RADIUS = 1e-3, 1.5  # the second is in median radii, so that a stray point is no large disc
MAX_RADIUS_PX = 20
FALLOFF = 5  # a disc's weight is exp(-FALLOFF) at its rim
FAINT = 0.1  # a weight under which a disc hides little
BLEND_DEPTH = 1.5  # in radii: discs this far behind the nearest are blended with it
MIN_FACING = 0.3  # the cosine that an edge-on disc is drawn with, so that it keeps some width
SHADING = 0.3  # how much darker a surface is when seen edge-on


class Surfels:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud = cloud.select(voxel_ids(cloud.points, SPACING_M)[0])
        distances, neighbours = KDTree(cloud.points).query(
            cloud.points, range(1, min(NEIGHBOURS, len(cloud.points)) + 1)
        )
        self._normals = local_planes(cloud.points, neighbours)[0]
        gaps = distances[:, distances.shape[1] // 2]
        self._radii = OVERLAP * np.clip(gaps, MIN_RADIUS_M, MAX_RADIUS * np.median(gaps) + MIN_RADIUS_M).astype(
            np.float32
        )

    def draw(self, camera: Camera, pose: np.ndarray) -> Frame:
        local = transform(np.linalg.inv(pose), self._cloud.points).astype(np.float32)
        shown, rows, columns = camera.project(local)
        local, radii, normals = local[shown], self._radii[shown], self._normals[shown] @ pose[:3, :3].astype(np.float32)
        facing = np.abs((normals * unit(local)).sum(1))
        owner, pixel, depth, weight = _fragments(camera, local, normals, radii, rows, columns)
        size = camera.height * camera.width
        nearest = np.full(size, np.inf, np.float32)
        np.minimum.at(nearest, pixel, depth + radii[owner] * (weight < FAINT))
        front = depth < nearest[pixel] + BLEND_DEPTH * radii[owner]
        owner, pixel, depth, weight = owner[front], pixel[front], depth[front], weight[front]
        total = np.bincount(pixel, weight, size)

        def blend(values: np.ndarray) -> np.ndarray:
            mean = np.bincount(pixel, weight * values, size) / np.where(total > 0, total, np.nan)
            return mean.reshape(camera.height, camera.width)

        color = None
        if self._cloud.colors is not None:
            lit = self._cloud.colors[shown] * (1 - SHADING * (1 - facing))[:, None] * (1 + SHADING / 2)
            color = np.nan_to_num(np.stack([blend(channel[owner]) for channel in lit.T], -1), nan=BACKGROUND)
            color = np.minimum(color, 255).astype(np.uint8)
        return Frame(blend(depth).astype(np.float32), color, camera, pose)


def _fragments(
    camera: Camera, points: np.ndarray, normals: np.ndarray, radii: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> list[np.ndarray]:
    """Each pixel that a disc covers: the disc, the pixel's flat index, its depth and its weight."""
    reach = np.clip(np.round(radii * camera.fx / points[:, 2]), 1, MAX_RADIUS_PX).astype(int)
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32), np.zeros(0, np.float32))]
    for pixels in np.unique(reach):
        discs = np.flatnonzero(reach == pixels)
        steps = np.indices((2 * pixels + 1,) * 2).reshape(2, -1) - pixels
        down, right = steps[:, (steps**2).sum(0) <= pixels * (pixels + 1)]
        (x, y, z), (nx, ny, nz) = points[discs].T[..., None], normals[discs].T[..., None]
        v, u = rows[discs, None] + down, columns[discs, None] + right
        dx = (u.astype(np.float32) - np.float32(camera.cx)) * (z / np.float32(camera.fx)) - x
        dy = (v.astype(np.float32) - np.float32(camera.cy)) * (z / np.float32(camera.fy)) - y
        # Where the ray meets the disc's plane, as a share of the distance.
        slant = nx * x + ny * y + nz * z
        along = -(nx * dx + ny * dy) / np.copysign(np.maximum(np.abs(slant), MIN_FACING * z), slant)
        apart = (dx + along * x) ** 2 + (dy + along * y) ** 2 + (along * z) ** 2
        apart /= np.maximum(radii[discs, None], z / np.float32(camera.fx)) ** 2
        inside = (apart < 1) & (v >= 0) & (v < camera.height) & (u >= 0) & (u < camera.width)
        owner = discs[np.nonzero(inside)[0]]
        found.append(
            (owner, (v * camera.width + u)[inside], (z * (1 + along))[inside], np.exp(-FALLOFF * apart[inside]))
        )
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]
