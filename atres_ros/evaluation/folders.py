"""Where each scan is, in a folder of true objects or of scenes."""

from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.errors import InputError
from atres_ros.evaluation.scannet import MESH, Truth, read_scan
from atres_ros.scene.files import reading

FOLDER = ""


def truth_paths(folder: Path) -> dict[str, Path]:
    return _by_scan(folder, (FOLDER, ".json", ".atres"))


def scene_paths(folder: Path) -> dict[str, Path]:
    """A scan in ScanNet's layout stands for its mesh, unless its frames were exported into it."""
    paths = _by_scan(folder, (".atres", ".ply", ".pcd", ".json", FOLDER))
    meshes = {scan: path / f"{scan}{MESH}" for scan, path in paths.items() if not (path / "depth").is_dir()}
    return paths | {scan: mesh for scan, mesh in meshes.items() if mesh.is_file()}


def read_truth(path: Path) -> Truth:
    return read_scan(path) if path.is_dir() else Truth(api.scan(path), np.eye(4))


def _by_scan(folder: Path, kinds: tuple[str, ...]) -> dict[str, Path]:
    """What the folder holds, and its `scans/` as in ScanNet's download. An earlier kind wins."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    with reading(folder, "folder"):
        paths = sorted(path for place in (folder, folder / "scans") if place.is_dir() for path in place.iterdir())
    return {
        path.name if path.is_dir() else path.stem: path
        for kind in reversed(kinds)
        for path in paths
        if (path.is_dir() if kind == FOLDER else path.suffix.lower() == kind)
    }
