"""The faces of a PLY mesh: the colour that its texture gives the vertices, and points between vertices that are few."""

import os
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from atres_ros.config import Unit
from atres_ros.readers.cloud_tables import binary_table, check_holds, text_rows, text_table
from atres_ros.readers.meshes import Mesh, read_texture, sampled
from atres_ros.readers.ply_header import Element, read_ply_header
from atres_ros.readers.units import METRES, check_metres
from atres_ros.scene.cloud import CHANNELS, Cloud, to_bytes
from atres_ros.scene.files import reading

COARSE_M2 = 0.004  # a triangle with sides of 10 cm; a scanner's own are a tenth of that
MAX_COARSE_SHARE = 0.3  # of the surface, beyond which the vertices do not stand for it
MAX_DISTINCT = 0.9  # of the corners; in a closed mesh about a sixth are distinct
VERTEX_UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
Table = dict[str, np.ndarray]  # by property; a list's rows are all as long


def with_faces(path: Path, cloud: Cloud, unit: Unit) -> Cloud:
    """The file's vertices, which `cloud` holds, with any samples after them so that their indices stay."""
    with reading(path, "PLY file"):
        if not (meshes := _meshes(path, cloud)):
            return cloud
        if meshes[0].texture is not None or (cloud.colors is None and meshes[0].colors is not None):
            colors = cloud.display_colors.copy()
            for mesh in meshes:
                colors[mesh.faces] = mesh.corner_colors
            cloud = replace(cloud, colors=colors)
        areas = np.concatenate([mesh.areas for mesh in meshes]) * METRES[unit] ** 2
        if areas[areas > COARSE_M2].sum() <= MAX_COARSE_SHARE * areas.sum() or not _is_surface(meshes):
            return cloud
        check_metres(cloud.points[cloud.valid], unit, is_dense=False)
        return Cloud.joined([cloud, sampled(meshes, METRES[unit])])


def _is_surface(meshes: list[Mesh]) -> bool:
    """Whether faces meet. Triangles that each stand alone only carry their corners' colours."""
    corners = np.unique(np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes]).reshape(-1, 9), axis=0)
    corners = corners[np.isfinite(corners).all(1)].reshape(-1, 3)
    return len(np.unique(corners, axis=0)) < MAX_DISTINCT * len(corners)


def _meshes(path: Path, cloud: Cloud) -> list[Mesh]:
    """One for each texture, or else one. They have the file's own vertices."""
    with path.open("rb") as file:
        order, elements, textures = read_ply_header(file)
        if not any(element.name == "face" and element.count for element in elements):
            return []
        tables = {}
        for element in elements:
            tables[element.name] = _tables(file, element, order)
            if {"vertex", "face"} <= tables.keys():
                break
    vertex = tables["vertex"][0] if len(tables["vertex"]) == 1 else {}  # several groups have lost their order
    # (0, 0, 0) is no reading in a cloud, and an ordinary corner in a mesh.
    points = np.column_stack([vertex[axis] for axis in "xyz"]).astype(float) if vertex else cloud.points
    points = np.where(np.isfinite(cloud.points) | (points == 0), points, np.nan)
    triangles = [part for table in tables["face"] for part in _triangles(table)]
    if not triangles:
        return []
    face = {name: np.concatenate([part[name] for part in triangles]) for name in triangles[0]}
    faces, uvs = face["corners"].astype(np.int64), face.get("uvs")
    if faces.min() < 0 or faces.max() >= len(points):
        raise ValueError("a face has a vertex that is not there")
    if uvs is None and (names := next((names for names in VERTEX_UVS if set(names) <= vertex.keys()), None)):
        uvs = np.column_stack([vertex[name] for name in names])[faces]
    has_own_colors = cloud.colors is not None and np.ptp(cloud.colors, axis=0).any()  # one grey is a placeholder
    if textures and uvs is not None and not has_own_colors:
        numbers = face.get("texnumber", np.zeros(len(faces)))
        return [
            Mesh(points, faces[numbers == n], None, uvs[numbers == n], read_texture(path, name))
            for n, name in enumerate(textures)
        ]
    if cloud.colors is None and (channels := next((names for names in CHANNELS if set(names) <= face.keys()), None)):
        return [Mesh(points, faces, to_bytes(np.column_stack([face[name] for name in channels]))[:, None].repeat(3, 1))]
    return [Mesh(points, faces, None if cloud.colors is None else cloud.colors[faces])]


def _triangles(table: Table) -> list[Table]:
    """A fan for each polygon, with the polygon's other properties."""
    corners = table.get("vertex_indices", table.get("vertex_index", np.empty((0, 0))))
    others = {name: values for name, values in table.items() if values.ndim == 1}
    fans = [[0, n - 1, n] for n in range(2, corners.shape[1])]
    if "texcoord" not in table:
        return [others | {"corners": corners[:, fan]} for fan in fans]
    uvs = table["texcoord"] if table["texcoord"].size == 2 * corners.size else np.zeros((*corners.shape, 2))
    return [others | {"corners": corners[:, fan], "uvs": uvs.reshape(*corners.shape, 2)[:, fan]} for fan in fans]


def _tables(file: BinaryIO, element: Element, order: str) -> list[Table]:
    """An element's rows, grouped by the lengths of their lists."""
    if not element.has_list and element.name != "vertex" and not order:
        deque(text_rows(file, element.count), 0)
        return []
    if not element.has_list:
        names = [name for name, _ in element.columns]
        rows = (
            binary_table(file, element.layout(order), element.count)
            if order
            else text_table(file, names, element.count)
        )
        return [{name: rows[name] for name in names}]
    groups = _binary_groups(file, element, order) if order else _text_groups(file, element)
    return [{name: rows[f"f{n}"] for n, (name, _, _) in enumerate(element.properties)} for rows in groups]


def _text_groups(file: BinaryIO, element: Element) -> list[np.ndarray]:
    rows: dict[tuple[int, ...], list[list[bytes]]] = {}
    for row in text_rows(file, element.count):
        words, at, lengths = row.split(), 0, []
        for _, _, length_type in element.properties:
            if length_type:
                lengths.append(int(words[at]))
            at += 1 + (lengths[-1] if length_type else 0)
        if at > len(words) or min(lengths) < 0:
            raise ValueError(f"a row of its {element.name} list is cut short")
        rows.setdefault(tuple(lengths), []).append(words[:at])
    return [np.array(group, float).view(_layout(element, lengths, None))[:, 0] for lengths, group in rows.items()]


def _binary_groups(file: BinaryIO, element: Element, order: str) -> list[np.ndarray]:
    """Rows are taken in runs that have the lists' lengths of their first, as all of a triangle mesh's do."""
    start, runs, at, left, run = file.tell(), dict[np.dtype, list[np.ndarray]](), 0, element.count, 64
    data = file.read()
    while left:
        lengths, offset = [], at
        for _, kind, length_type in element.properties:
            if length_type:
                lengths.append(int(np.frombuffer(data, order + length_type, 1, offset)[0]))
                offset += np.dtype(length_type).itemsize
            offset += np.dtype(kind).itemsize * (lengths[-1] if length_type else 1)
        file.seek(start + at)
        check_holds(file, offset - at)
        layout = _layout(element, tuple(lengths), order)
        rows = np.frombuffer(data, layout, min(left, 2 * run, (len(data) - at) // layout.itemsize), at)
        counts = np.column_stack([rows[name] for name in layout.names or () if name.startswith("n")])
        run = int(np.argmin(np.r_[(counts == lengths).all(1), False]))
        runs.setdefault(layout, []).append(rows[:run])
        at, left = at + run * layout.itemsize, left - run
    file.seek(start + at, os.SEEK_SET)
    return [np.concatenate(parts) for parts in runs.values()]


def _layout(element: Element, lengths: tuple[int, ...], order: str | None) -> np.dtype:
    """Property n is the field `f{n}`, after its length `n{n}` if it is a list. Text, with no order, is all doubles."""
    fields, remaining = list[tuple[str, str, tuple[int, ...]]](), iter(lengths)
    for n, (_, kind, length_type) in enumerate(element.properties):
        if length_type:
            fields.append((f"n{n}", order + length_type if order else "f8", ()))
        fields.append((f"f{n}", order + kind if order else "f8", (next(remaining),) if length_type else ()))
    return np.dtype(fields)
