"""Pictures of clouds: the one that a sensor took, or one drawn from any pose."""

import numpy as np
from scipy import ndimage

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import transform, unit, voxel_ids

BACKGROUND = 235
MAX_POINT_PX = 25
# Shading of a frame with no colour: its smoothing, the light's direction in the optical frame, and its grey levels.
SMOOTHING_PX, LIGHT, AMBIENT, DIFFUSE = 2, np.array([0.4, 0.6, 1]), 40, 180
# A cloud is a camera's if nearly all of it is within 73 degrees of an axis, and it hides little of itself from there.
MIN_COSINE, NEARLY_ALL, MIN_VISIBLE = 0.3, 0.999, 0.85
VISIBLE_VOXEL_M, VISIBLE_WITHIN_M = 0.02, 0.1
MIN_FOCAL_PX, MAX_ERROR_PX = 10, 1  # of a pinhole that is fitted to an organised cloud
MIN_FIELD, MAX_SIDE_PX = 0.1, 800  # of an unordered cloud's picture; the field of view is in x / z
# Where an optical frame's axes point in an optical frame, in a body frame (x forward, z up) and in OpenGL's.
SENSOR_AXES = (np.eye(4), np.eye(4)[[2, 0, 1, 3]] * [[1], [-1], [-1], [1]], np.diag([1.0, -1, -1, 1]))


def render(cloud: Cloud, camera: Camera, pose: np.ndarray, spacing_m: float) -> Frame:
    """Draw each point as a square as wide as the gap to its neighbours, the nearest on top."""
    local = transform(np.linalg.inv(pose), cloud.points)
    indices, rows, columns = camera.project(local)
    order = np.argsort(local[indices, 2])
    indices, rows, columns = indices[order], rows[order], columns[order]
    widths = np.clip(spacing_m * camera.fx / local[indices, 2], 1, MAX_POINT_PX).astype(int) | 1
    empty = len(indices)
    nearest = np.full((camera.height, camera.width), empty)  # of each pixel, its point's rank by depth
    for width in np.unique(widths):
        ranks = np.flatnonzero(widths == width)[::-1]
        layer = np.full_like(nearest, empty)
        layer[rows[ranks], columns[ranks]] = ranks
        nearest = np.minimum(nearest, ndimage.minimum_filter(layer, width))
    depth = np.r_[local[indices, 2], np.nan][nearest].astype(np.float32)
    if cloud.colors is None:
        return Frame(depth, None, camera, pose)
    return Frame(depth, np.r_[cloud.colors[indices], np.full((1, 3), BACKGROUND, np.uint8)][nearest], camera, pose)


def picture_of(frame: Frame) -> np.ndarray:
    """The frame's colours, or its surfaces lit from the camera when it has none."""
    if frame.color is not None:
        return frame.color
    holes = np.isnan(frame.depth)
    nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    points = frame.camera.unproject(ndimage.gaussian_filter(np.nan_to_num(frame.depth[tuple(nearest)]), SMOOTHING_PX))
    normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    light = np.clip(normals @ unit(LIGHT), 0, 1)
    return np.repeat(np.where(holes, BACKGROUND, AMBIENT + DIFFUSE * light).astype(np.uint8)[..., None], 3, -1)


def spacing(points: np.ndarray) -> float:
    """The width that a point must be drawn at for its surface to have no holes."""
    from scipy.spatial import KDTree

    sample = points[:: max(1, len(points) // 2000)]
    return max(2 * float(np.median(KDTree(points).query(sample, [min(5, len(points))])[0])), 1e-3)


def sensor_frame(cloud: Cloud) -> Frame | None:
    """The picture that a cloud is, if one camera at its sensor's pose could have taken it."""
    if not len(valid := cloud.valid):
        return None
    for axes in SENSOR_AXES:
        pose = cloud.sensor_pose @ axes
        local = transform(np.linalg.inv(pose), cloud.points)
        if (local[valid, 2] > MIN_COSINE * np.linalg.norm(local[valid], axis=1)).mean() > NEARLY_ALL and (
            frame := _organised(cloud, local, pose) or _projected(cloud, local, pose)
        ):
            return frame
    return None


def _organised(cloud: Cloud, local: np.ndarray, pose: np.ndarray) -> Frame | None:
    """Fit the pinhole that maps each point to its place in the grid."""
    if cloud.shape is None:
        return None
    valid = np.flatnonzero(local[:, 2] > 0)
    valid = valid[:: max(1, len(valid) // 5000)]
    rows, columns = np.unravel_index(valid, cloud.shape)
    fits = []
    for slope, pixel in ((local[valid, 0] / local[valid, 2], columns), (local[valid, 1] / local[valid, 2], rows)):
        design = np.column_stack([slope, np.ones(len(slope))])
        fit = np.linalg.lstsq(design, pixel, rcond=None)[0]
        if fit[0] < MIN_FOCAL_PX or np.abs(design @ fit - pixel).mean() > MAX_ERROR_PX:
            return None
        fits.append(fit)
    (fx, cx), (fy, cy) = fits
    color = None if cloud.colors is None else cloud.colors.reshape(*cloud.shape, 3)
    depth = local[:, 2].reshape(cloud.shape).astype(np.float32)
    return Frame(depth, color, Camera(cloud.shape[1], cloud.shape[0], fx, fy, cx, cy), pose)


def _projected(cloud: Cloud, local: np.ndarray, pose: np.ndarray) -> Frame | None:
    """Draw the cloud from the sensor. None for a fused cloud, which hides much of itself."""
    valid = np.flatnonzero(local[:, 2] > 0)
    slopes = local[valid, :2] / local[valid, 2:]
    low, high = slopes.min(0), slopes.max(0)
    if (high - low).min() < MIN_FIELD:
        return None
    focal = min(np.sqrt(len(valid) / (high - low).prod()), MAX_SIDE_PX / (high - low).max())
    width, height = (np.round((high - low) * focal).astype(int) + 1).tolist()
    frame = render(cloud, Camera(width, height, focal, focal, *(-low * focal)), pose, 0)
    # Close the pinholes that resampling leaves.
    gap, nearest = ndimage.distance_transform_edt(np.isnan(frame.depth), return_indices=True)
    depth = np.where(gap < 2, frame.depth[tuple(nearest)], np.nan)
    frame = Frame(depth, None if frame.color is None else frame.color[tuple(nearest)], frame.camera, pose)
    surface = cloud.points[valid[voxel_ids(local[valid], VISIBLE_VOXEL_M)[0]]]
    return frame if len(frame.sees(surface, VISIBLE_WITHIN_M)[0]) > MIN_VISIBLE * len(surface) else None
