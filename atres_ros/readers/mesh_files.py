"""A scratch copy of an OBJ or glTF file that Open3D reads rightly.

Open3D follows a reference to any file on the computer, does not decode `%20` in one, leaves the mesh grey if it finds
no texture, and ignores emitted colour. The copy refers only to links beside it, and has its colours as base colours.
"""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from atres_ros.errors import InputError
from atres_ros.scene.files import reading

MATERIAL_FILE = re.compile(r"\s*mtllib\s+(.+)")
TEXTURE = re.compile(r"\s*map_K([de])\s+(?:-\w+(?:\s+(?:[-+.\d]+|on|off)(?=\s))*\s+)*(.+)")  # after its options
COLOR = re.compile(r"\s*K([de])((?:\s+[-+.\deE]+){3})")
SUFFIXES = {b"\x89P": ".png", b"\xff\xd8": ".jpg"}  # by the first bytes of the textures that Open3D reads
GLB_START = struct.Struct("<4sIII4s")  # the magic, the version, the file's length, and the JSON's length and type


@contextmanager
def scratch_copy(path: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"mesh{path.suffix.lower()}")
        (_copy_obj if copy.suffix == ".obj" else _copy_gltf)(path, copy)
        yield copy


def file_beside(mesh_path: Path, name: str, kind: str) -> Path:
    """Exporters also write URIs, and their own computer's paths. No file outside the mesh's folder is read."""
    for text in (name, unquote(name)):
        written = _as_path(text)
        if (path := mesh_path.parent / (written if _is_inside(text) else written.name)).is_file():
            return path
    raise InputError(f"its {kind} {written.name!r} is missing; keep it beside the mesh, or export one .glb file")


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.strip().replace("\\", "/"))


def _is_inside(name: str) -> bool:
    return not (_as_path(name).is_absolute() or ".." in _as_path(name).parts or ":" in name)


def _linked(source: Path, kind: str, folder: Path) -> str:
    """The name of a new link to a texture or a buffer."""
    with reading(source, kind), source.open("rb") as file:
        if not (suffix := SUFFIXES.get(file.read(2)) if kind == "texture" else ".bin"):
            raise InputError("save the mesh's textures as PNG or JPEG")
    (link := folder / f"{len(list(folder.iterdir()))}{suffix}").symlink_to(source.resolve())
    return link.name


def _copy_obj(path: Path, copy: Path) -> None:
    materials = []
    with path.open(encoding="utf-8-sig", errors="replace") as source, copy.open("w", encoding="utf-8") as target:
        for line in source:
            if found := MATERIAL_FILE.match(line):
                text = file_beside(path, found[1], "material file").read_text("utf-8-sig", "replace")
                materials += [_obj_material(path, own, copy.parent) for own in re.split(r"\bnewmtl\s", text)[1:]]
            target.write("mtllib mesh.mtl\n" if found else line)
    copy.with_suffix(".mtl").write_text("".join(materials), "utf-8")


def _obj_material(path: Path, text: str, folder: Path) -> str:
    """Only its name, colour and texture. Those marked `d` are diffuse, and those marked `e` emitted."""
    name, *lines = text.splitlines()
    colors = {found[1]: [*map(float, found[2].split())] for found in map(COLOR.match, lines) if found}
    textures = {found[1]: found[2] for found in map(TEXTURE.match, lines) if found}
    color, material = colors.get("d"), f"newmtl {name}\n"
    if _is_emitted(color or [1.0], colors.get("e", [0.0])):
        color = colors["e"]
    if texture := textures.get("d") or textures.get("e"):
        material += f"map_Kd {_linked(file_beside(path, texture, 'texture'), 'texture', folder)}\n"
    return material + (f"Kd {' '.join(map(str, color))}\n" if color else "")


def _copy_gltf(path: Path, copy: Path) -> None:
    with path.open("rb") as source, copy.open("wb") as target:
        is_binary = (start := source.read(GLB_START.size)).startswith(b"glTF")
        text = source.read(GLB_START.unpack(start)[3]) if is_binary else start + source.read()
        edited = json.dumps(_gltf_document(path, json.loads(text), copy.parent)).encode()
        edited += b" " * (-len(edited) % 4)
        if is_binary:
            magic, version, length, _, kind = GLB_START.unpack(start)
            target.write(GLB_START.pack(magic, version, length - len(text) + len(edited), len(edited), kind))
        target.write(edited)
        copyfileobj(source, target)


def _gltf_document(path: Path, document: dict[str, Any], folder: Path) -> dict[str, Any]:
    for kind, key in (("buffer", "buffers"), ("texture", "images")):
        for entry in document.get(key, ()):
            if not (uri := entry.get("uri", "data:")).startswith("data:"):
                source = file_beside(path, uri, kind)
                if not _is_inside(unquote(uri)):
                    raise InputError(f"its {kind} {uri!r} is outside its folder; export it as one .glb file")
                entry["uri"] = _linked(source, kind, folder)
    for material in document.get("materials", ()):
        base, emitted = material.setdefault("pbrMetallicRoughness", {}), material.get("emissiveFactor", [0.0])
        color = base.get("baseColorFactor", [1.0])[:3]
        if "emissiveTexture" in material:
            if "baseColorTexture" not in base or not any(color):
                base["baseColorTexture"] = material["emissiveTexture"]
        elif _is_emitted(color, emitted):
            base["baseColorFactor"] = [*emitted, 1]
    return document


def _is_emitted(base: list[float], emitted: list[float]) -> bool:
    """Whether a material's colour is the one that it emits: its base is black, or a grey under a coloured glow."""
    return any(emitted) and len(set(base)) == 1 and (not any(base) or len(set(emitted)) > 1)
