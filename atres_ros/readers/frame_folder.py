"""A folder of posed frames in ScanNet's export layout."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from atres_ros.config import Unit
from atres_ros.errors import InputError
from atres_ros.readers.units import check_metres, pose_in_metres
from atres_ros.scene.files import naming, read_text, reading
from atres_ros.scene.frame import Camera, Frame, depth_in_metres, load_image
from atres_ros.scene.limits import within_reach

log = logging.getLogger(__name__)
IMAGES = (".png", ".jpg", ".jpeg")
LAYOUT = "color/N.jpg, depth/N.png, pose/N.txt and intrinsic/intrinsic_depth.txt"


class FrameFolder(Sequence[Frame]):
    """Frames in numeric order, each read from disk when it is asked for."""

    def __init__(self, folder: Path, unit: Unit = "auto") -> None:
        """`unit` is that of the poses."""
        self._depths, self._colors = _files(folder / "depth", *IMAGES), _files(folder / "color", *IMAGES)
        if not self._depths:
            raise InputError(f"{folder}: no depth images; a folder of frames holds {LAYOUT}")
        if self._colors and (missing := sorted(self._depths.keys() - self._colors.keys())):
            raise InputError(f"{folder / 'color' / missing[0]}.jpg: No such file or directory")
        cameras, pose_files = _files(folder / "intrinsic", ".txt"), _files(folder / "pose", ".txt")
        self._depth_matrix = _read_camera(cameras.get("intrinsic_depth", folder / "intrinsic" / "intrinsic_depth.txt"))
        self._color_matrix = (
            _read_camera(cameras["intrinsic_color"]) if "intrinsic_color" in cameras and self._colors else None
        )
        names = sorted(self._depths, key=lambda name: (len(name), name))
        poses = [(name, _read_pose(pose_files.get(name, folder / "pose" / f"{name}.txt"))) for name in names]
        self._posed = [(name, pose_in_metres(pose, unit)) for name, pose in poses if pose is not None]
        if not self._posed:
            raise InputError(f"{folder / 'pose'}: no pose is finite")
        with naming(folder / "pose"):
            check_metres(np.array([pose[:3, 3] for _, pose in self._posed]), unit)
        if lost := len(poses) - len(self._posed):
            log.warning("%s: skipping %d frames whose pose is not finite", folder, lost)

    def __len__(self) -> int:
        return len(self._posed)

    def __getitem__(self, index: Any) -> Any:
        name, pose = self._posed[index]
        with reading(self._depths[name], "depth image"):
            if not (image := load_image(self._depths[name])).mode.startswith("I"):
                raise ValueError("it must be one 16-bit channel of millimetres")
            depth = depth_in_metres(np.asarray(image))
        camera = Camera.from_matrix(self._depth_matrix, *image.size)
        return Frame(depth, self._read_color(name, camera) if self._colors else None, camera, pose)

    def _read_color(self, name: str, camera: Camera) -> np.ndarray:
        """The colour image, resampled to the depth camera's pixels."""
        with reading(self._colors[name], "colour image"):
            color = load_image(self._colors[name]).convert("RGB")
        size, matrix = (camera.width, camera.height), self._color_matrix
        if matrix is None or np.allclose(matrix[:3, :3], self._depth_matrix[:3, :3]):
            return np.asarray(color.resize(size, Image.Resampling.BILINEAR))
        sx, sy = matrix[0, 0] / camera.fx, matrix[1, 1] / camera.fy
        affine = (sx, 0, matrix[0, 2] - sx * camera.cx, 0, sy, matrix[1, 2] - sy * camera.cy)
        return np.asarray(color.transform(size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR))


def _files(folder: Path, *suffixes: str) -> dict[str, Path]:
    files = (path for path in folder.glob("*") if not path.name.startswith("."))
    return {path.stem: path for path in files if path.suffix.lower() in suffixes}


def _read_matrix(path: Path) -> np.ndarray:
    with reading(path, "matrix"):
        rows = (line.partition("#")[0].split() for line in read_text(path).splitlines())
        matrix = np.array([row for row in rows if row], float)
        if matrix.shape not in ((3, 3), (4, 4)):
            raise ValueError(f"it has shape {matrix.shape}")
        return matrix


def _read_camera(path: Path) -> np.ndarray:
    with reading(path, "camera matrix"):
        Camera.from_matrix(matrix := _read_matrix(path), 1, 1)
        return matrix


def _read_pose(path: Path) -> np.ndarray | None:
    """None where tracking was lost, which ScanNet writes as -inf."""
    pose = _read_matrix(path)
    if not within_reach(pose).all():
        return None
    rotation = pose[:3, :3]
    rigid = (
        np.abs(rotation).max() < 2
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02)
        and np.linalg.det(rotation) > 0
    )
    if pose.shape != (4, 4) or not rigid or not np.allclose(pose[3], [0, 0, 0, 1]):
        raise InputError(f"{path}: not a 4 by 4 rigid camera-to-world transform")
    return pose
