"""The built-in scene: a garage from the Middlebury 2014 stereo set, as scikit-image ships it."""

import numpy as np

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame, depth_in_metres

# The calibration in `skimage.data.stereo_motorcycle`'s documentation.
FOCAL_PX, CENTER_PX, CENTER_SHIFT_PX, BASELINE_M = 994.978, (311.193, 254.877), 31.086, 0.193001


def read_example() -> Cloud:
    """An organised cloud in the left camera's optical frame."""
    from skimage.data import stereo_motorcycle

    color, _, disparity = stereo_motorcycle()
    depth = depth_in_metres(FOCAL_PX * BASELINE_M / (disparity + CENTER_SHIFT_PX))
    camera = Camera(depth.shape[1], depth.shape[0], FOCAL_PX, FOCAL_PX, *CENTER_PX)
    return Frame(depth, color, camera, np.eye(4)).cloud()
