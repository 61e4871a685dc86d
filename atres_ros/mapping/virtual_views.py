"""Keyframes for data that has no pictures: views of a cloud, rendered when their turn comes."""

from dataclasses import replace
from functools import partial

import numpy as np

from atres_ros.mapping.keyframes import Keyframe
from atres_ros.perception.surfels import Surfels
from atres_ros.perception.viewpoints import VIRTUAL_CAMERA, choose_viewpoints
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame


def virtual_views(
    cloud: Cloud, up: np.ndarray, per_room: int, grid_pose: np.ndarray, serial: int, stamp_s: float
) -> list[Keyframe]:
    """`cloud` and `up` are in the fixed frame."""
    surfels, to_grid = Surfels(cloud), np.linalg.inv(grid_pose)

    def draw(pose: np.ndarray) -> Frame:
        return replace(surfels.draw(VIRTUAL_CAMERA, pose), pose=to_grid @ pose, stamp_s=stamp_s)

    poses = choose_viewpoints(cloud, up, per_room)
    return [Keyframe("virtual", to_grid @ pose, partial(draw, pose), serial, is_required=True) for pose in poses]
