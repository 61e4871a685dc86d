"""A folder of posed frames, checked against their intrinsics and against each other."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.agreement import Convention, sample_pairs, settled_convention
from atres_ros.readers.folder_layouts import Entry, read_layout
from atres_ros.readers.lens import Lens, is_for_another_size, misfit, resized, same_shape
from atres_ros.readers.rgbd import painted
from atres_ros.readers.units import check_path, pose_in_metres
from atres_ros.scene.files import naming, reading
from atres_ros.scene.frame import Camera, Frame, depth_in_metres, load_image

log = logging.getLogger(__name__)
DEFAULTS = PerceptionConfig()


class FrameFolder(Sequence[Frame]):
    """Frames in order, each read from disk when it is asked for."""

    def __init__(self, folder: Path, config: PerceptionConfig = DEFAULTS) -> None:
        self._folder, self._layout = folder, read_layout(folder)
        self._depth_scale = config.depth_scale or self._layout.depth_scale
        self._entries = [entry for entry in self._layout.entries if entry.pose is not None]
        poses = [pose_in_metres(entry.pose, config.unit) for entry in self._entries if entry.pose is not None]
        if not poses:
            raise InputError(f"{self._layout.poses_path}: no pose is finite at a depth image")
        if lost := len(self._layout.entries) - len(poses):
            log.warning("%s: skipping %d frames whose pose is not finite", folder, lost)
        with naming(self._layout.poses_path):
            check_path(np.array([pose[:3, 3] for pose in poses]), config.unit)
        self._poses, self._with_color = poses, False
        self._convention = Convention("optical" if config.pose_axes == "auto" else config.pose_axes)
        pairs = sample_pairs(self, poses)
        with naming(folder):
            found = settled_convention(pairs, config, self._depth_scale, may_invert=config.pose_axes == "auto")
        if found != Convention():
            log.info("%s: the frames agree once %s", folder, found.describe(self._depth_scale))
        self._convention = found if config.pose_axes == "auto" else replace(found, axes=config.pose_axes)
        self._with_color = True

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            part = copy(self)
            part._entries, part._poses = self._entries[index], self._poses[index]
            return part
        entry = self._entries[index]
        with reading(entry.depth, "depth image"):
            if not (image := load_image(entry.depth)).mode.startswith("I"):
                raise ValueError("it must be one 16-bit channel")
            depth = depth_in_metres(np.asarray(image), self._depth_scale)
        camera = self._depth_camera(entry, *image.size)
        frame = self._convention.applied(Frame(depth, None, camera, self._poses[index], entry.stamp_s))
        if entry.color is None or not self._with_color:
            return frame
        pixels = _read_color(entry.color)
        return replace(frame, color=painted(frame, pixels, Lens(self._color_camera(camera, *pixels.shape[1::-1]))))

    def _depth_camera(self, entry: Entry, width: int, height: int) -> Camera:
        """Phone apps give small depth images the intrinsics of their large colour images."""
        if not is_for_another_size(camera := Camera.from_matrix(self._layout.depth_matrix, width, height)):
            return camera
        if entry.color:
            rows, columns = _read_color(entry.color).shape[:2]
            of_color = replace(camera, width=columns, height=rows)
            if same_shape(width, height, columns, rows) and not is_for_another_size(of_color):
                return resized(of_color, width, height)
        raise InputError(f"{entry.depth}: {misfit(camera)}; scale the intrinsics to the depth images")

    def _color_camera(self, depth: Camera, width: int, height: int) -> Camera:
        """Where the colour has no intrinsics of its own, or has the depth's, it shows the same view."""
        matrix = self._layout.color_matrix
        if matrix is None or np.allclose(matrix[:3, :3], self._layout.depth_matrix[:3, :3]):
            if not same_shape(depth.width, depth.height, width, height):
                raise InputError(
                    f"{self._folder}: the colour is {width} by {height} and the depth {depth.width} by "
                    f"{depth.height}, so they show different views; give the colour's intrinsic/intrinsic_color.txt"
                )
            return resized(depth, width, height)
        if not is_for_another_size(camera := Camera.from_matrix(matrix, width, height)):
            return camera
        # The images were shrunk after their export, as ScanNet's often are to the depth's size.
        if same_shape(depth.width, depth.height, width, height):
            return resized(depth, width, height)
        raise InputError(f"{self._folder / 'intrinsic'}: {misfit(camera)}; scale them to the colour images")


def _read_color(path: Path) -> np.ndarray:
    with reading(path, "colour image"):
        return np.asarray(load_image(path).convert("RGB"))
