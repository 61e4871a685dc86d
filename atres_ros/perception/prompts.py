"""Where to prompt SAM: once in each patch of even colour and slope."""

import warnings
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.segmentation import felzenszwalb

from atres_ros.scene.geometry import unit

SIDE_PX = 128  # of the square that patches are drawn in, which is that of SAM's masks
FOCAL_SIDES = 1.2  # about a depth camera's focal length, in sides of the square
SLOPE_WEIGHT, DEPTH_WEIGHT = 0.2, 2  # of the normal and of the depth's logarithm, against colour from 0 to 1
SEGMENTATION = {"scale": 150, "sigma": 0.4, "min_size": 14}  # Felzenszwalb's
# A patch's worth grows slowly with its inner area and with its contrast, so that small things get prompts too.
AREA_POWER, CONTRAST_POWER = 0.25, 0.5
RIM_WEIGHT = 0.02  # of a pixel on a patch's border, in its area
SURROUND_PX = 21  # the side of the window that contrast is measured against
PLAIN = 0.1  # the colour contrast that is credited to a patch that has none


class Patches(NamedTuple):
    labels: np.ndarray  # (SIDE_PX, SIDE_PX): each pixel's patch
    centers: np.ndarray  # (K, 2): the x and y of each patch's innermost pixel, from 0 to 1
    worth: np.ndarray  # (K,): high for a large or contrasting patch, and 0 where the sensor measured nothing


def patches(image: np.ndarray, depth: np.ndarray) -> Patches:
    """Of an (H, W, 3) uint8 picture, and its depth in metres with NaN where there is none."""
    size = (SIDE_PX, SIDE_PX)
    color = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BOX)) / 255
    depth = np.asarray(Image.fromarray(depth.astype(np.float32)).resize(size, Image.Resampling.NEAREST))
    valid = np.isfinite(depth)
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    log_depth = np.log(np.nan_to_num(depth[tuple(nearest)], nan=1))
    slope = unit(np.dstack([*np.gradient(ndimage.median_filter(log_depth, 3)), np.full(size, FOCAL_SIDES / SIDE_PX)]))
    features = np.dstack(
        [np.sqrt(color), SLOPE_WEIGHT * ndimage.gaussian_filter(slope, (1, 1, 0)), DEPTH_WEIGHT * log_depth, valid]
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Got image with third dimension")  # more than three channels, as meant
        labels = felzenszwalb(features, channel_axis=-1, **SEGMENTATION)
    inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    depth_inside = ndimage.distance_transform_edt(np.pad(inner, 1))[1:-1, 1:-1]
    numbers = np.arange(labels.max() + 1)
    centers = np.array(ndimage.maximum_position(depth_inside, labels, numbers))
    worth = ndimage.sum(inner + RIM_WEIGHT, labels, numbers) ** AREA_POWER * (
        ndimage.mean(valid, labels, numbers) > 0.5
    )
    unlike = color - ndimage.uniform_filter(color, (SURROUND_PX, SURROUND_PX, 0))
    contrast = np.linalg.norm([ndimage.mean(channel, labels, numbers) for channel in unlike.transpose(2, 0, 1)], axis=0)
    return Patches(labels, (centers[:, ::-1] + 0.5) / SIDE_PX, worth * (PLAIN + contrast) ** CONTRAST_POWER)
