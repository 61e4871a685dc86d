"""Small files of each kind, written without the package's own writers where users have others."""

import io
import struct
import zipfile
from dataclasses import replace

import lzf
import numpy as np
from PIL import Image
from rooms import OFFICE, bumpy_frame, room

from atres_ros.scene.cloud import Cloud

POINTS = np.array([[1, 2, 3], [np.nan, 1, 1], [4.5, 5, 6], [np.inf, 0, -np.inf], [0, 0, 0], [-7, 8, 0.25]])
COLORS = np.array([[255, 0, 0], [1, 2, 3], [128, 200, 9], [0, 0, 0], [4, 5, 6], [20, 30, 255]], np.uint8)
PACKED = COLORS.astype("u4") @ np.array([1 << 16, 1 << 8, 1], "u4")
OPAQUE = PACKED | np.uint32(255 << 24)
PLY_TYPES = {"u1": "uchar", "u2": "ushort", "u4": "uint", "f4": "float", "f8": "double"}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 12345\n"


def table(points=POINTS, kind="f4", **columns):
    columns = dict(zip("xyz", points.T.astype(kind), strict=True)) | columns
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def channels(colors=COLORS, names=("red", "green", "blue")):
    return dict(zip(names, colors.T, strict=True))


def text(records):
    return "".join(" ".join(map(repr, row)) + "\n" for row in records.tolist()).encode()


def ply(records, form="ascii", faces=0):
    lines = ["ply", f"format {form} 1.0", "comment made at the café", f"element vertex {len(records)}"]
    lines += [f"property {PLY_TYPES[records.dtype[name].str[1:]]} {name}" for name in records.dtype.names]
    lines += [f"element face {faces}", "property list uchar int vertex_indices", "end_header", ""]
    if form == "ascii":
        return "\n".join(lines).encode() + text(records) + b"3 0 2 5\n" * faces
    order = ">" if "big" in form else "<"
    body = records.astype(records.dtype.newbyteorder(order)).tobytes()
    return "\n".join(lines).encode() + body + struct.pack(f"{order}B3i", 3, 0, 2, 5) * faces


def pcd(records, form="ascii"):
    names, count = records.dtype.names, len(records)
    lines = ["# .PCD v0.7 - Point Cloud Data file format", "VERSION 0.7", f"FIELDS {' '.join(names)}"]
    lines += ["SIZE " + " ".join(str(records.dtype[name].itemsize) for name in names)]
    lines += ["TYPE " + " ".join(records.dtype[name].kind.upper() for name in names), "COUNT" + " 1" * len(names)]
    lines += [f"WIDTH {count}", "HEIGHT 1", "VIEWPOINT 0 0 0 1 0 0 0", f"POINTS {count}", f"DATA {form}", ""]
    if form == "binary_compressed":
        packed = lzf.compress(raw := b"".join(records[name].tobytes() for name in names), 2 * len(raw))
        return "\n".join(lines).encode() + struct.pack("<II", len(packed), len(raw)) + packed
    return "\n".join(lines).encode() + (text(records) if form == "ascii" else records.tobytes())


def write_frames(folder, frames):
    for part in ("color", "depth", "pose", "intrinsic"):
        (folder / part).mkdir(parents=True)
    np.savetxt(folder / "intrinsic/intrinsic_depth.txt", [[60, 0, 31.5], [0, 60, 23.5], [0, 0, 1]])
    for number, frame in frames.items():
        Image.fromarray(frame.color).save(folder / f"color/{number}.jpg")
        millimetres = np.nan_to_num(frame.depth * 1000).round().astype(np.uint16)
        Image.fromarray(millimetres).save(folder / f"depth/{number}.png")
        np.savetxt(folder / f"pose/{number}.txt", frame.pose)


def one_frame(folder):
    write_frames(folder, {0: bumpy_frame()})
    return folder


def scanned_office(each=40):
    """The office with a cloud and masks, and no embeddings, so that it needs no model."""
    listed, random = room(*OFFICE["objects"]), np.random.default_rng(0)
    points = np.concatenate([item.center + (random.random((each, 3)) - 0.5) * item.size for item in listed.objects])
    objects = tuple(replace(item, indices=np.arange(each) + n * each) for n, item in enumerate(listed.objects))
    colors = np.repeat([item.color for item in objects], each, 0).astype(np.uint8)
    return replace(listed, objects=objects, cloud=Cloud(points, colors))


def repack(path, **changes):
    """Replace members of a saved scene with arrays or raw bytes, or drop them with None."""
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            if isinstance(member, np.ndarray):
                np.save(file := io.BytesIO(), member)
                member = file.getvalue()
            if member is not None:
                archive.writestr(f"{name}.npy", member)
