"""Where to prompt SAM: once in each patch of even colour and slope."""

import warnings
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.segmentation import felzenszwalb

from atres_ros.scene.geometry import unit

SIDE_PX = 128  # of the square that patches are drawn in, which is that of SAM's masks
PLAIN = 0.1  # the colour contrast that is credited to a patch that has none


class Patches(NamedTuple):
    labels: np.ndarray  # (SIDE_PX, SIDE_PX): each pixel's patch
    centers: np.ndarray  # (K, 2): the x and y of each patch's innermost pixel, from 0 to 1
    worth: np.ndarray  # (K,): high for a large or contrasting patch, and 0 where the sensor measured nothing


def patches(image: np.ndarray, depth: np.ndarray) -> Patches:
    size = (SIDE_PX, SIDE_PX)
    color = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BOX)) / 255
    depth = np.asarray(Image.fromarray(depth.astype(np.float32)).resize(size, Image.Resampling.NEAREST))
    valid = np.isfinite(depth)
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    relief = np.log(np.nan_to_num(depth[tuple(nearest)], nan=1))
    slope = unit(np.dstack([*np.gradient(ndimage.median_filter(relief, 3)), np.full(size, 1.2 / SIDE_PX)]))
    features = np.dstack([np.sqrt(color), 0.2 * ndimage.gaussian_filter(slope, (1, 1, 0)), 2 * relief, valid])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Got image with third dimension")  # more than three channels, as meant
        labels = felzenszwalb(features, scale=150, sigma=0.4, min_size=14, channel_axis=-1)
    inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    depth_inside = ndimage.distance_transform_edt(np.pad(inner, 1))[1:-1, 1:-1]
    numbers = np.arange(labels.max() + 1)
    centers = np.array(ndimage.maximum_position(depth_inside, labels, numbers))
    worth = ndimage.sum(inner + 0.02, labels, numbers) ** 0.25 * (ndimage.mean(valid, labels, numbers) > 0.5)
    unlike = color - ndimage.uniform_filter(color, (21, 21, 0))
    contrast = np.linalg.norm([ndimage.mean(channel, labels, numbers) for channel in unlike.transpose(2, 0, 1)], axis=0)
    return Patches(labels, (centers[:, ::-1] + 0.5) / SIDE_PX, worth * (PLAIN + contrast) ** 0.5)
