"""Meshes as clouds: points spread over their faces, coloured by their textures. Open3D reads OBJ and glTF."""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from atres_ros.config import Unit
from atres_ros.readers.mesh_files import file_beside, scratch_copy
from atres_ros.readers.units import METRES, check_metres, check_precision
from atres_ros.scene.cloud import Cloud, to_bytes
from atres_ros.scene.files import reading
from atres_ros.scene.frame import load_image
from atres_ros.scene.geometry import load_open3d
from atres_ros.scene.limits import MAX_POINTS, check_limit

SPACING_M = 0.012  # between samples, which is about a depth camera's at room range
MIN_SAMPLES, MAX_SAMPLES = 20_000, 2_000_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles of one material."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3) indices of vertices
    colors: np.ndarray | None = None  # (F, 3, 3) uint8 RGB of each corner
    uvs: np.ndarray | None = None  # (F, 3, 2) each corner's place in the texture, from its bottom left
    texture: np.ndarray | None = None  # (H, W, 3) uint8 RGB

    @property
    def areas(self) -> np.ndarray:
        a, b, c = self.vertices[self.faces.T]
        return np.nan_to_num(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)

    @property
    def corner_colors(self) -> np.ndarray | None:
        return self.colors if self.uvs is None else self.texels(self.uvs)

    def texels(self, uvs: np.ndarray) -> np.ndarray:
        """The texture's colours at (..., 2) coordinates. It repeats beyond 0 and 1."""
        assert self.texture is not None
        height, width = self.texture.shape[:2]
        uvs = np.nan_to_num(uvs, posinf=0, neginf=0)
        u, v = np.moveaxis(np.where((uvs < 0) | (uvs > 1), uvs % 1, uvs), -1, 0)
        return self.texture[
            ((1 - v) * height).astype(int).clip(0, height - 1), (u * width).astype(int).clip(0, width - 1)
        ]


def sampled(meshes: Sequence[Mesh], metres: float) -> Cloud:
    """Points spread evenly over the faces, the same each time. `metres` is the length of the meshes' unit."""
    areas, random, parts = [mesh.areas for mesh in meshes], np.random.default_rng(0), []
    total = sum(float(area.sum()) for area in areas)
    count = np.clip(total * (metres / SPACING_M) ** 2, MIN_SAMPLES, MAX_SAMPLES)
    for mesh, area in zip(meshes, areas, strict=True):
        faces = np.searchsorted(np.cumsum(area), np.arange(0.5, area.sum() / total * count) * total / count)
        faces = faces.clip(0, len(area) - 1)
        weights = random.dirichlet(np.ones(3), len(faces))[..., None]
        colors = None
        if mesh.texture is not None and mesh.uvs is not None:
            colors = mesh.texels((mesh.uvs[faces] * weights).sum(1))
        elif mesh.colors is not None:
            colors = (mesh.colors[faces] * weights).sum(1).round().astype(np.uint8)
        parts.append(Cloud((mesh.vertices[mesh.faces[faces]] * weights).sum(1), colors))
    return Cloud.joined(parts)


def read_model(path: Path, unit: Unit) -> Cloud:
    """An OBJ or glTF file's surface, in metres."""
    with reading(path, "mesh"):
        meshes = [mesh for mesh in _parts(path) if mesh.areas.sum() > 0]
        if not meshes:
            raise ValueError("it has no faces")
        vertices = np.concatenate([mesh.vertices for mesh in meshes])
        check_limit(len(vertices), MAX_POINTS, "vertices")
        check_metres(vertices := vertices[np.isfinite(vertices).all(1)], unit, is_dense=False)
        check_precision(vertices, unit)
        cloud = sampled(meshes, METRES[unit])
    return replace(cloud, points=cloud.points * METRES[unit])


def read_texture(mesh_path: Path, name: str) -> np.ndarray:
    with reading(path := file_beside(mesh_path, name, "texture"), "texture"):
        return np.asarray(load_image(path).convert("RGB"))


@contextmanager
def complaints_raised() -> Iterator[None]:
    """Open3D reports a damaged file only by printing, partly from C, and returns made-up points."""
    with tempfile.TemporaryFile("w+", errors="replace") as from_c, redirect_stdout(io.StringIO()) as from_python:
        stderr = os.dup(2)
        os.dup2(from_c.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        from_c.seek(0)
        if re.search("failed|Unable to", from_python.getvalue()):
            cause = from_c.readline().removeprefix("RPly: ").strip()
            raise ValueError("it is cut short or damaged" + (f" ({cause})" if cause else ""))


def _from_linear(color: np.ndarray) -> np.ndarray:
    """To sRGB."""
    return np.where(color > 0.0031308, 1.055 * np.abs(color) ** (1 / 2.4) - 0.055, 12.92 * color)


def _parts(path: Path) -> Iterator[Mesh]:
    open3d = load_open3d()
    with scratch_copy(path) as copy, complaints_raised():
        model = open3d.io.read_triangle_model(str(copy))
    for part in model.meshes:
        mesh, material = part.mesh, model.materials[part.material_idx]
        vertices, faces = np.array(mesh.vertices), np.array(mesh.triangles)
        if material.albedo_img is not None and mesh.has_triangle_uvs():
            texture = np.atleast_3d(np.array(material.albedo_img))
            texture = to_bytes(texture[..., :3] if texture.shape[2] > 2 else texture[..., [0, 0, 0]])
            yield Mesh(vertices, faces, None, np.array(mesh.triangle_uvs).reshape(-1, 3, 2), texture)
        elif mesh.has_vertex_colors():
            yield Mesh(vertices, faces, to_bytes(np.array(mesh.vertex_colors))[faces])
        elif len(model.meshes) > 1 or np.ptp(material.base_color[:3]) > 0:  # one grey is the default material
            color = np.array(material.base_color[:3])
            color = color if path.suffix.lower() == ".obj" else _from_linear(color)
            yield Mesh(vertices, faces, np.tile(to_bytes(color), (len(faces), 3, 1)))
        else:
            yield Mesh(vertices, faces)
