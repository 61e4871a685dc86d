"""PLY and PCD files."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np

from atres_ros.scene.cloud import Cloud, cloud_from_fields, to_bytes
from atres_ros.scene.files import reading, writing
from atres_ros.scene.geometry import load_open3d, make_pose


def read_ply(path: Path) -> Cloud:
    """The vertices of a cloud or a mesh."""
    with reading(path, "PLY file"):
        with path.open("rb") as file:
            if not (start := file.read(24)).startswith(b"ply"):
                raise ValueError(f"it starts with {start!r}, not with 'ply'")
        open3d = load_open3d()
        with _complaints_raised():
            cloud = open3d.io.read_point_cloud(str(path), format="ply")
        # Open3D divides colours of any type by 255.
        colors = to_bytes(np.asarray(cloud.colors) * 255) if cloud.has_colors() else None
        return Cloud.from_readings(np.asarray(cloud.points), colors)


@contextmanager
def _complaints_raised() -> Iterator[None]:
    """Open3D reports a cut file only by printing, partly from C, and returns made-up points."""
    with tempfile.TemporaryFile("w+", errors="replace") as from_c, redirect_stdout(io.StringIO()) as from_python:
        stderr = os.dup(2)
        os.dup2(from_c.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        from_c.seek(0)
        if "failed" in from_python.getvalue():
            cause = from_c.readline().removeprefix("RPly: ").strip()
            raise ValueError(f"it is cut short or damaged ({cause})" if cause else "it has no vertices with x, y and z")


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
    from pypcd4 import PointCloud
    from scipy.spatial.transform import Rotation

    with reading(path, "PCD file"):
        with path.open("rb") as file:
            if b"FIELDS" not in (start := file.read(4096)):
                raise ValueError(f"it starts with {start[:24]!r} and has no FIELDS line")
        pcd = PointCloud.from_path(path)
        header, records = pcd.metadata, np.atleast_1d(pcd.pc_data)
        if not len(records) == header.points == header.width * header.height:
            raise ValueError(f"it is cut short or damaged: {len(records)} of {header.width * header.height} points")
        *position, w, x, y, z = header.viewpoint
        pose = make_pose(Rotation.from_quat([x, y, z, w]).as_matrix(), np.array(position))
        return replace(cloud_from_fields(records, (header.height, header.width)), sensor_pose=pose)
