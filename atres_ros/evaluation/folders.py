"""Where each scan is, in a folder of true objects, of scenes or of data to train on."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.datasets.scannet import MESH, Truth, read_scan
from atres_ros.errors import InputError
from atres_ros.readers.bags.storage import is_bag
from atres_ros.readers.read import MODELS
from atres_ros.scene.files import reading

SCANS = (".ply", ".pcd", *MODELS)


def truth_paths(folder: Path) -> dict[str, Path]:
    return _first_by_scan(folder, ("scannet", ".json", ".atres"))


def scene_paths(folder: Path) -> dict[str, Path]:
    """A scan in ScanNet's layout stands for its mesh, unless its frames were exported into it."""
    paths = _first_by_scan(folder, (".atres", *SCANS, ".json", "scannet", "recording"))
    meshes = {scan: path / f"{scan}{MESH}" for scan, path in paths.items() if not has_frames(path)}
    return paths | {scan: mesh for scan, mesh in meshes.items() if mesh.is_file()}


def read_truth(path: Path) -> Truth:
    return read_scan(path) if path.is_dir() else Truth(api.scan(path), np.eye(4))


def entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    with reading(folder, "folder"):
        return sorted(folder.iterdir())


def by_scan(paths: Iterable[Path], kinds: tuple[str, ...]) -> dict[str, list[Path]]:
    """Each scan's forms, in the order of `kinds`."""
    found: dict[str, list[Path]] = {}
    kind = {path: kind_of(path) for path in paths}
    for path in (path for wanted in kinds for path in kind if kind[path] == wanted):
        found.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
    return found


def kind_of(path: Path) -> str | None:
    """ "scannet", "recording" for frames or a rosbag, or else a file's suffix."""
    if path.name.startswith("."):
        return None
    try:
        if is_scannet(path):
            return "scannet"
        if has_frames(path) or is_bag(path):
            return "recording"
        return path.suffix.lower() if path.is_file() else None
    except PermissionError:  # such as lost+found
        return None


def is_scannet(path: Path) -> bool:
    return any((path / f"{path.name}{ending}").exists() for ending in (MESH, ".aggregation.json"))


def has_frames(path: Path) -> bool:
    return (path / "depth").is_dir() or (path / "traj.txt").is_file()  # Replica keeps its depth in results/


def _first_by_scan(folder: Path, kinds: tuple[str, ...]) -> dict[str, Path]:
    """In the folder, and in its `scans/` as in ScanNet's download."""
    paths = entries(folder) + (entries(folder / "scans") if (folder / "scans").is_dir() else [])
    return {scan: forms[0] for scan, forms in by_scan(paths, kinds).items()}
