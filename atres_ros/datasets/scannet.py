"""ScanNet's own files: a scan's true objects, and the table of classes."""

import csv
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import reading
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene, SceneObject

log = logging.getLogger(__name__)
MESH = "_vh_clean_2.ply"
LABEL_TABLE = "scannetv2-labels.combined.tsv"
# ScanRefer keeps these NYU40 classes, and puts all others in one.
SCANREFER_CLASSES = {
    *("bathtub", "bed", "bookshelf", "cabinet", "chair", "counter", "curtain", "desk", "door", "picture"),
    *("refrigerator", "shower curtain", "sink", "sofa", "table", "toilet", "window"),
}


@dataclass(frozen=True, eq=False)
class Truth:
    scene: Scene  # in the aligned frame; its cloud, if it has one, is the mesh's vertices
    alignment: np.ndarray  # (4, 4) from the frame that the scan was recorded in


class _Segments(BaseModel):
    indices: list[int] = Field(alias="segIndices")


class _Group(BaseModel):
    id: int = Field(alias="objectId")
    label: str = Field(pattern=r"\S")
    segments: list[int]


class _Aggregation(BaseModel):
    groups: list[_Group] = Field(alias="segGroups")


def read_scan(folder: Path) -> Truth:
    """A scan's objects, with boxes around their vertices once the walls run along x and y."""
    alignment = _read_alignment(folder / f"{folder.name}.txt")
    mesh = read_ply(folder / f"{folder.name}{MESH}")
    mesh = replace(mesh, points=transform(alignment, mesh.points))
    with reading(path := folder / f"{folder.name}_vh_clean_2.0.010000.segs.json", "segmentation"):
        segments = np.array(_Segments.model_validate_json(path.read_text(encoding="utf-8-sig")).indices)
        if len(segments) != len(mesh.points):
            raise ValueError(f"it has {len(segments)} vertices, and the mesh has {len(mesh.points)}")
    with reading(path := folder / f"{folder.name}.aggregation.json", "aggregation"):
        groups = _Aggregation.model_validate_json(path.read_text(encoding="utf-8-sig")).groups
    valid = mesh.valid
    masks = [(group, valid[np.isin(segments[valid], group.segments)]) for group in groups]
    return Truth(Scene(tuple(_object(group, mask, mesh) for group, mask in masks if len(mask)), mesh), alignment)


def _object(group: _Group, mask: np.ndarray, mesh: Cloud) -> SceneObject:
    low, high = mesh.points[mask].min(0), mesh.points[mask].max(0)
    color = None if mesh.colors is None else tuple(np.median(mesh.colors[mask], 0).astype(int).tolist())
    return SceneObject(group.id, group.label.strip().lower(), (low + high) / 2, high - low, color, indices=mask)


def _read_alignment(path: Path) -> np.ndarray:
    with reading(path, "scan description"):
        for line in path.read_text(encoding="utf-8-sig").splitlines():
            name, _, value = line.partition("=")
            if name.strip() == "axisAlignment":
                if len(numbers := np.array(value.split(), float)) != 16 or not np.isfinite(numbers).all():
                    raise ValueError("axisAlignment must be 16 numbers")
                return numbers.reshape(4, 4)
        raise ValueError("it has no axisAlignment line")


def scanrefer_classes(folder: Path, names: list[str]) -> list[str]:
    """Each name's class, by the table that ScanNet's download puts beside its scans; without it, the name itself."""
    path = next((path for place in (folder, folder.resolve().parent) if (path := place / LABEL_TABLE).is_file()), None)
    if path is None:
        log.warning("no %s in or beside %s: unique and multiple go by object names, not classes", LABEL_TABLE, folder)
        return names
    with reading(path, "label table"), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        if not {"raw_category", "nyu40class"} <= set(rows.fieldnames or ()):
            raise ValueError("it needs the columns raw_category and nyu40class, between tabs")
        kept = {row["raw_category"]: row["nyu40class"] for row in rows if row["nyu40class"] in SCANREFER_CLASSES}
    return [kept.get(name, "others") for name in names]
