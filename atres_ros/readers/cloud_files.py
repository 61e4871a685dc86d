"""PLY and PCD files."""

import io
import os
import re
import struct
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from atres_ros.readers.cloud_tables import binary_table, check_ended, check_holds, header_lines, text_rows, text_table
from atres_ros.readers.meshes import complaints_raised
from atres_ros.readers.ply_header import Element, read_ply_header
from atres_ros.scene.cloud import Cloud, check_coordinates, cloud_from_fields, to_bytes
from atres_ros.scene.files import reading, writing
from atres_ros.scene.geometry import load_open3d, make_pose
from atres_ros.scene.limits import MAX_FIELDS, MAX_POINTS, MAX_UNPACKED_BYTES, check_limit, within_reach
from atres_ros.scene.render import sensor_frame

LZF_RATIO = 88  # the most that it can pack into a byte


def read_ply(path: Path) -> Cloud:
    """The vertices of a cloud or a mesh."""
    with reading(path, "PLY file"), path.open("rb") as file:
        order, elements, _ = read_ply_header(file)
        if len(found := [element for element in elements if element.name == "vertex"]) != 1:
            raise ValueError(f"it needs one vertex element, and has {len(found)}")
        vertices, names = found[0], [name for name, _ in found[0].columns]
        check_limit(vertices.count, MAX_POINTS, "points")
        check_coordinates(names)
        if order:
            check_holds(file, sum(e.count * (e.layout(order).itemsize + e.list_bytes) for e in elements))
            if any(e.has_list and e.count for e in elements[: elements.index(vertices) + 1]):
                return _binary_mesh(path, {"red", "green", "blue"} <= set(names))
        # Open3D refuses a BOM and infinity, and misreads rows that do not match the header.
        for element in elements:
            if element is vertices:
                records = _ply_table(file, element, order)
            elif order:
                file.seek(element.count * element.layout(order).itemsize, os.SEEK_CUR)
            else:
                deque(text_rows(file, element.count), 0)
        if not (order and any(e.has_list and e.count for e in elements)):  # binary lists were not measured
            file.seek(records.itemsize - 1 if order else 0, os.SEEK_CUR)  # less than a row is no row
            check_ended(file)
        return cloud_from_fields(records, (1, len(records)))


def _ply_table(file: BinaryIO, element: Element, order: str) -> np.ndarray:
    if order:
        return binary_table(file, element.layout(order), element.count)
    return text_table(file, [name for name, _ in element.columns], element.count, element.has_list)


def _binary_mesh(path: Path, is_colored: bool) -> Cloud:
    """One whose vertices hold a list or come after one, and so lie at no known place."""
    open3d = load_open3d()
    with complaints_raised():
        cloud = open3d.io.read_point_cloud(str(path), format="ply")
    # Open3D divides colours of any type by 255.
    return Cloud.from_readings(
        np.asarray(cloud.points), to_bytes(np.asarray(cloud.colors) * 255) if is_colored else None
    )


def write_ply(path: Path, cloud: Cloud) -> None:
    """Binary, with double coordinates so that map frames keep their precision."""
    columns = {name: ("double", "<f8", cloud.points[:, n]) for n, name in enumerate("xyz")}
    if cloud.colors is not None:
        columns |= {name: ("uchar", "u1", cloud.colors[:, n]) for n, name in enumerate(("red", "green", "blue"))}
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud.points)}"]
    header += [f"property {kind} {name}" for name, (kind, _, _) in columns.items()] + ["end_header", ""]
    records = np.rec.fromarrays([values.astype(dtype) for _, dtype, values in columns.values()])
    with writing(path) as scratch:
        scratch.write_bytes("\n".join(header).encode() + records.tobytes())


def read_pcd(path: Path) -> Cloud:
    """Keeps an organised cloud's shape and the sensor's pose, which Open3D's reader drops."""
    from scipy.spatial.transform import Rotation

    with reading(path, "PCD file"), path.open("rb") as file:
        header = _pcd_header(file)
        layout = header.build_dtype()
        if header.data == "ascii":
            records = text_table(file, list(layout.names), header.points)
            check_ended(file)
        elif header.data == "binary" or not header.points:
            records = binary_table(file, layout, header.points)
        else:
            records = _unpacked(file, header.compose_header(), header.points * layout.itemsize)
        if not within_reach(np.array(header.viewpoint)).all():
            raise ValueError("its VIEWPOINT is not finite")
        *position, w, x, y, z = header.viewpoint
        pose = make_pose(Rotation.from_quat([x, y, z, w]).as_matrix(), np.array(position))
        return _seen_from(cloud_from_fields(records, (header.height, header.width)), pose)


def _seen_from(cloud: Cloud, viewpoint: np.ndarray) -> Cloud:
    """PCL keeps points in the sensor's frame, whatever its VIEWPOINT. Other tools move them to the viewpoint's."""
    moved = replace(cloud, sensor_pose=viewpoint)
    if np.allclose(viewpoint, np.eye(4)) or (own := sensor_frame(cloud)) is None:
        return moved
    if (other := sensor_frame(moved)) is None:
        return cloud
    # From near the camera's place, the points may still pass for a picture, but not for the one in their grid.
    return cloud if own.depth.shape == cloud.shape != other.depth.shape else moved


def _pcd_header(file: BinaryIO) -> Any:
    from pypcd4 import MetaData

    lines: dict[str, list[str]] = {}
    for key, *values in header_lines(file):
        if not (lines or key.startswith("#") or key.lower() in MetaData.model_fields):
            raise ValueError(f"it starts with {key[:24]!r}, not with a PCD header")
        if not key.startswith("#"):
            lines[key.upper()] = values
        if key.upper() == "DATA":
            break
    lines.pop("VERSION", None)  # the older ones only have fewer lines
    if "FIELDS" in lines:  # pypcd4 stops at a name such as CloudCompare's `Return(s)`
        lines["FIELDS"] = [re.sub(r"[^\w.-]", "_", name) for name in lines["FIELDS"]]
    lines.setdefault("COUNT", ["1"] * len(lines.get("FIELDS", ())))
    header = MetaData.parse_header([" ".join([key, *values]) for key, values in lines.items()])
    check_limit(max(header.points, header.width * header.height), MAX_POINTS, "points")
    check_limit(sum(header.count), MAX_FIELDS, "values a point")
    if header.points != header.width * header.height:
        raise ValueError(f"its POINTS is {header.points}, and its WIDTH by HEIGHT {header.width * header.height}")
    if not len(header.fields) == len(header.size) == len(header.type) == len(header.count):
        raise ValueError("its FIELDS, SIZE, TYPE and COUNT differ in length")
    return header


def _unpacked(file: BinaryIO, header: str, size: int) -> np.ndarray:
    from pypcd4 import PointCloud

    check_limit(size, MAX_UNPACKED_BYTES, "bytes unpacked")
    check_holds(file, 8)
    packed, claimed = struct.unpack("<II", sizes := file.read(8))
    check_holds(file, packed)
    if claimed != size or claimed > LZF_RATIO * packed:
        raise ValueError(
            f"it is damaged: {packed:,} bytes claim to unpack to {claimed:,}, and its points need {size:,}"
        )
    try:
        return PointCloud.from_fileobj(io.BytesIO(header.encode() + sizes + file.read(packed))).pc_data  # type: ignore[arg-type]
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError("its compressed data is damaged") from error
