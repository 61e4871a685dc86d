"""Where a folder of frames keeps its images, poses and intrinsics: as ScanNet, TUM RGB-D or Replica does."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from atres_ros.errors import InputError
from atres_ros.readers.bags.transforms import MAX_GAP_S, between
from atres_ros.readers.rgbd import PAIRED_S
from atres_ros.scene.files import read_text, reading
from atres_ros.scene.frame import Camera, load_image
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.limits import within_reach

log = logging.getLogger(__name__)
IMAGES = (".png", ".jpg", ".jpeg")
LAYOUTS = (
    "color/N.jpg, depth/N.png, pose/N.txt and intrinsic/intrinsic_depth.txt; or TUM's depth.txt and groundtruth.txt; "
    "or Replica's results/ and traj.txt"
)
# fx, fy, cx and cy as the TUM RGB-D benchmark publishes them for its three Kinects, and its default for any other.
TUM_CAMERAS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
    "": (525.0, 525.0, 319.5, 239.5),
}
TUM_SIZE, TUM_SCALE, REPLICA_SCALE = (640, 480), 5000, 6553.5


class Entry(NamedTuple):
    depth: Path
    color: Path | None
    pose: np.ndarray | None  # None where tracking was lost
    stamp_s: float = 0.0


@dataclass(frozen=True, eq=False)
class Layout:
    entries: list[Entry]
    poses_path: Path
    depth_matrix: np.ndarray
    color_matrix: np.ndarray | None = None
    depth_scale: float = 1000  # values a metre


def read_layout(folder: Path) -> Layout:
    texts = _files(folder, ".txt")
    if "groundtruth" in texts or "depth" in texts:
        return _tum(folder, texts)
    if trajectory := texts.get("traj") or texts.get("traj_w_c"):
        return _replica(folder, trajectory)
    return _scannet(folder)


def image_size(path: Path) -> tuple[int, int]:
    with reading(path, "image"):
        return load_image(path).size


def _scannet(folder: Path) -> Layout:
    depths, colors = _files(folder / "depth", *IMAGES), _files(folder / "color", *IMAGES)
    colors = colors or _files(folder / "rgb", *IMAGES)
    if not depths:
        raise InputError(f"{folder}: no depth images; a folder of frames holds {LAYOUTS}")
    if colors and (missing := sorted(depths.keys() - colors.keys())):
        raise InputError(f"{next(iter(colors.values())).parent / missing[0]}.jpg: No such file or directory")
    cameras, poses = _files(folder / "intrinsic", ".txt"), _files(folder / "pose", ".txt")
    depth_matrix = _read_camera(cameras.get("intrinsic_depth", folder / "intrinsic" / "intrinsic_depth.txt"))
    color_matrix = _read_camera(cameras["intrinsic_color"]) if "intrinsic_color" in cameras and colors else None
    entries = []
    for name in sorted(depths, key=lambda name: (len(name), name)):
        path = poses.get(name, folder / "pose" / f"{name}.txt")
        entries.append(Entry(depths[name], colors.get(name), _rigid(_read_matrix(path), str(path))))
    return Layout(entries, folder / "pose", depth_matrix, color_matrix)


def _tum(folder: Path, texts: dict[str, Path]) -> Layout:
    """Three lists with stamps of their own. A pose is interpolated at the depth's."""
    depths = _stamped_images(texts.get("depth", folder / "depth.txt"))
    colors = _stamped_images(texts["rgb"]) if "rgb" in texts else []
    with reading(path := texts.get("groundtruth", folder / "groundtruth.txt"), "trajectory"):
        track = _table(path, 8, "timestamp tx ty tz qx qy qz qw")
        track = track[within_reach(track).all(1)]
        track = track[np.abs(np.linalg.norm(track[:, 4:], axis=1) - 1) < 0.1]
        track = track[np.argsort(track[:, 0])]
    color_stamps, entries = np.array([stamp_s for stamp_s, _ in colors]), []
    for stamp_s, depth in depths:
        apart_s = np.abs(color_stamps - stamp_s)
        if not colors or apart_s.min() <= PAIRED_S:
            entries.append(Entry(depth, colors[apart_s.argmin()][1] if colors else None, _at(track, stamp_s), stamp_s))
    if not entries:
        raise InputError(f"{texts['rgb']}: no image is stamped within {PAIRED_S} s of a depth image")
    if own := _own_camera(folder):
        return Layout(entries, path, own[0], depth_scale=own[1] or TUM_SCALE)
    if (size := image_size(entries[0].depth)) != TUM_SIZE:
        raise InputError(
            f"{folder}: images of {size[0]} by {size[1]} are not TUM's; put their matrix in intrinsics.txt"
        )
    kinect = re.search(r"(?:freiburg|\bfr)([123])", f"{folder.resolve().name} {read_text(path)[:500]}")
    if not kinect:
        log.info("%s: taking TUM's default intrinsics; another camera's matrix goes in intrinsics.txt", folder)
    return Layout(entries, path, _matrix(*TUM_CAMERAS[kinect[1] if kinect else ""]), depth_scale=TUM_SCALE)


def _replica(folder: Path, trajectory: Path) -> Layout:
    """As iMAP and NICE-SLAM rendered it, in results/; or as Semantic-NeRF did, in depth/ and rgb/ in millimetres."""
    results = _files(folder / "results", *IMAGES)
    depths = _numbered(results or _files(folder / "depth", *IMAGES), "depth")
    colors = _numbered(results, "frame") if results else _numbered(_files(folder / "rgb", *IMAGES), "rgb")
    if not depths:
        raise InputError(f"{folder}: no depth images; a folder of frames holds {LAYOUTS}")
    with reading(trajectory, "trajectory"):
        poses = _table(trajectory, 16, "a 4 by 4 matrix").reshape(-1, 4, 4)
        if max(depths) >= len(poses):
            raise ValueError(f"it has {len(poses)} poses, and none for {depths[max(depths)].name}")
    if colors and (missing := sorted(depths.keys() - colors.keys())):
        raise InputError(f"{depths[missing[0]]}: it has no colour image")
    entries = [Entry(depths[n], colors.get(n), _rigid(poses[n], f"{trajectory}: pose {n}")) for n in sorted(depths)]
    width, height = image_size(entries[0].depth)
    # Both were rendered 90 degrees wide.
    default = _matrix(width / 2, width / 2, (width - 1) / 2, (height - 1) / 2), 0
    matrix, scale = _own_camera(folder) or default
    return Layout(entries, trajectory, matrix, depth_scale=scale or (REPLICA_SCALE if results else 1000))


def _own_camera(folder: Path) -> tuple[np.ndarray, float] | None:
    """The matrix that a folder states, and its depth scale or zero. Replica keeps one file above all of its rooms."""
    texts = _files(folder, ".txt") | _files(folder / "intrinsic", ".txt")
    if path := texts.get("intrinsics") or texts.get("intrinsic_depth"):
        return _read_camera(path), 0
    for path in (folder / "cam_params.json", folder.resolve().parent / "cam_params.json"):
        if path.is_file():
            with reading(path, "camera file"):
                camera = json.loads(read_text(path))["camera"]
                Camera.from_matrix(matrix := _matrix(*(camera[name] for name in ("fx", "fy", "cx", "cy"))), 1, 1)
                if not 0 <= (scale := float(camera.get("scale", 0))) < np.inf:
                    raise ValueError(f"its scale is {scale}")
                return matrix, scale
    return None


def _at(track: np.ndarray, stamp_s: float) -> np.ndarray | None:
    """The pose between a TUM trajectory's two rows around a stamp, or of the one that is all but at it."""
    after = int(np.searchsorted(track[:, 0], stamp_s))
    rows = track[max(after - 1, 0) : after + 1]
    poses = [make_pose(Rotation.from_quat(row[4:]).as_matrix(), row[1:4]) for row in rows]
    if len(rows) == 2 and (gap_s := rows[1, 0] - rows[0, 0]) <= MAX_GAP_S:
        return between(poses[0], poses[1], (stamp_s - rows[0, 0]) / gap_s)
    return next((pose for pose, row in zip(poses, rows, strict=True) if abs(row[0] - stamp_s) <= PAIRED_S), None)


def _files(folder: Path, *suffixes: str) -> dict[str, Path]:
    files = (path for path in folder.glob("*") if not path.name.startswith("."))
    return {path.stem: path for path in files if path.suffix.lower() in suffixes}


def _numbered(files: dict[str, Path], prefix: str) -> dict[int, Path]:
    return {int(found[1]): path for name, path in files.items() if (found := re.fullmatch(rf"{prefix}_?(\d+)", name))}


def _rows(path: Path) -> list[list[str]]:
    rows = (line.partition("#")[0].replace(",", " ").split() for line in read_text(path).splitlines())
    return [row for row in rows if row]


def _table(path: Path, width: int, columns: str) -> np.ndarray:
    if not (rows := _rows(path)):
        raise ValueError("it has no rows")
    if odd := next((row for row in rows if len(row) != width), None):
        raise ValueError(f"a row must be {columns}, and one has {len(odd)} values: {' '.join(odd)[:60]!r}")
    return np.array(rows, float)


def _stamped_images(path: Path) -> list[tuple[float, Path]]:
    with reading(path, "list of images"):
        if not (rows := _rows(path)) or any(len(row) < 2 for row in rows):
            raise ValueError("each row must be a timestamp and a file's name")
        return sorted((float(stamp), path.parent / " ".join(name).replace("\\", "/")) for stamp, *name in rows)


def _matrix(fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)


def _read_matrix(path: Path) -> np.ndarray:
    with reading(path, "matrix"):
        if (matrix := np.array(_rows(path), float)).shape not in ((3, 3), (4, 4)):
            raise ValueError(f"it has shape {matrix.shape}")
        return matrix


def _read_camera(path: Path) -> np.ndarray:
    with reading(path, "camera matrix"):
        Camera.from_matrix(matrix := _read_matrix(path), 1, 1)
        return matrix


def _rigid(pose: np.ndarray, source: str) -> np.ndarray | None:
    """None where tracking was lost, which ScanNet writes as -inf."""
    if not within_reach(pose).all():
        return None
    rotation = pose[:3, :3]
    rigid = (
        np.abs(rotation).max() < 2
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02)
        and np.linalg.det(rotation) > 0
    )
    if pose.shape != (4, 4) or not rigid or not np.allclose(pose[3], [0, 0, 0, 1]):
        raise InputError(f"{source}: not a 4 by 4 rigid camera-to-world transform")
    return pose
