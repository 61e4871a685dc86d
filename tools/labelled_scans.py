"""Scans with true objects, mapped up to the point where their voxels would be grouped. The fitting tools share it."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import sparse
from scipy.spatial import KDTree

from atres_ros.datasets.referring import read_queries
from atres_ros.mapping.association.surface_graph import SurfaceGraph
from atres_ros.mapping.grid import Grid
from atres_ros.mapping.grouping import graph_of
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.scan import read_keyframes
from atres_ros.perception.naming import STRUCTURE
from atres_ros.perception.perceiver import Perceiver
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.readers.read import read
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import SceneObject

CREDIT = (
    "the annotations of ScanNet (Dai et al.), Replica (Straub et al.), YCB-Video (Xiang et al.) and the Object "
    "Segmentation Database (Richtsfeld et al.). Replica's names are model-labelled."
)
PIECES = ((1, 8), (12, 4))  # of each folder of frames: so many frames in a row, so many times, as a young map has
BOX_MARGIN_M = 0.02


@dataclass(frozen=True, eq=False)
class Labelled:
    scan: str
    graph: SurfaceGraph
    points: np.ndarray  # (N, 3) the graph's voxels, in the scan's frame
    ids: np.ndarray  # (N,) each one's true object, or -1
    labels: dict[int, str]  # each true object's class; empty if the scan has none
    by_boxes: bool = False  # the ids are rough: they come from boxes, not masks

    @cached_property
    def counts(self) -> np.ndarray:
        """(superpoints, 1 + ids): the voxels of each true object, after the unlabelled ones."""
        shape, ones = (len(self.graph.regions), self.ids.max() + 2), np.ones(len(self.ids), np.float32)
        return sparse.coo_array((ones, (self.graph.labels, self.ids + 1)), shape).toarray()

    @property
    def things(self) -> np.ndarray:
        return np.array([n for n in np.unique(self.ids) if n >= 0 and self.labels.get(n) not in STRUCTURE], int)


class Ungrouped(Mapper):
    """It needs no fitted table."""

    def _regroup(self, grid: Grid) -> None:
        self.scenes.estimate_up(grid)
        grid.ungrouped = []


def from_command_line(usage: str, perceiver: Perceiver) -> list[Labelled]:
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="SCAN")
    args = parser.parse_args()
    paths = [path for path in scan_paths(args.data) if path.stem not in args.leave_out]
    return [room for path in paths for room in labelled(args.data, path, perceiver)]


def scan_paths(data: Path) -> list[Path]:
    """The first scan of each `train` room, and every camera's scan that has labels."""
    train = {row["scene"] for path in data.glob("queries/*_train.jsonl") for row in read_queries(path)}
    fused = [path for path in data.glob("scans/*_00.ply") if path.stem in train]
    folders = [path for path in data.glob("scans/*") if path.is_dir() and (data / f"rooms/{path.name}.json").exists()]
    return sorted([*fused, *folders, *data.glob("scans/*.pcd")])


def labelled(data: Path, path: Path, perceiver: Perceiver) -> Iterator[Labelled]:
    room, source = data / f"rooms/{path.stem}.json", read(path)
    objects = read_object_list(room).objects if room.exists() else ()
    labels = {item.id: item.label for item in objects}
    if isinstance(source, Cloud):
        graph, points = mapped(source, perceiver)
        ids = np.load(data / f"masks/{path.stem}.npy")[
            source.valid[KDTree(source.points[source.valid]).query(points)[1]]
        ]
        yield Labelled(path.stem, graph, points, ids, labels)
        return
    assert isinstance(source, FrameFolder)
    runs = [range(len(source))]
    for length, count in PIECES if len(source) > 100 else ((1, 2),):
        runs += [range(n, n + length) for n in np.linspace(0, len(source) - length, count + 2).astype(int)[1:-1]]
    for run in runs:
        frames, masks = [source[n] for n in run], data / "masks" / path.stem
        graph, points = mapped(frames, perceiver)
        ids = _by_masks(points, frames, run, masks) if masks.exists() else _by_boxes(points, objects)
        yield Labelled(path.stem, graph, points, ids, labels, not masks.exists())


@torch.inference_mode()
def mapped(source: Cloud | Sequence[Frame], perceiver: Perceiver) -> tuple[SurfaceGraph, np.ndarray]:
    read_keyframes(mapper := Ungrouped(perceiver, live=False), source, bar=False)
    while isinstance(source, Cloud) and mapper.backlog:
        mapper.refine()
    grid = mapper.grid
    assert grid and mapper.scenes.up is not None
    names = perceiver.namer(perceiver.config.models.embedder).everyday_vectors()
    solved = graph_of(grid.voxels, grid.voxels.slots(), grid.observations, mapper.scenes.up, names)
    assert solved
    return solved[0], grid.voxels.cloud(grid.pose).points[solved[0].slots]


def _by_masks(points: np.ndarray, frames: Sequence[Frame], numbers: range, folder: Path) -> np.ndarray:
    """Each point's object in the frame that saw it from nearest. A mask's pixel holds the id plus 1."""
    ids, nearest_m = np.full(len(points), -1), np.full(len(points), np.inf)
    for frame, number in zip(frames, numbers, strict=True):
        seen, rows, columns = frame.sees(points, 0.01)
        nearer = frame.depth[rows, columns] < nearest_m[seen]
        seen, rows, columns = seen[nearer], rows[nearer], columns[nearer]
        ids[seen] = np.asarray(Image.open(folder / f"{number}.png"), int)[rows, columns] - 1
        nearest_m[seen] = frame.depth[rows, columns]
    return ids


def _by_boxes(points: np.ndarray, objects: Sequence[SceneObject]) -> np.ndarray:
    """Each point's smallest box. The floor goes before the things that stand on it."""
    ids = np.full(len(points), -1)
    for item in sorted(objects, key=lambda item: (item.label == "floor", item.label != "wall", -item.size.prod())):
        inside = (np.abs(points - item.center) <= item.size / 2 + BOX_MARGIN_M).all(1)
        if item.label == "floor" and inside.any():
            inside &= points[:, 2] < np.median(points[inside, 2]) + 2 * BOX_MARGIN_M
        ids[inside] = item.id
    return ids
