"""Meshes, splats and PCD viewpoints, as scanners and their tools export them."""

import io
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from optics import LAP, shot
from PIL import Image
from readers.samples import COLORS, POINTS, channels, pcd, ply, table
from scipy.spatial.transform import Rotation

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.read import read
from atres_ros.scene.render import sensor_frame

# A floor of 2 m by 1 m whose texture has four colours, with red at the top left: where x is low and y is high.
CORNERS = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]], "<f4")
UVS = CORNERS[:, :2] / np.array([2, 1], "<f4")
TEXTURE = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
PICTURE = Image.fromarray(TEXTURE.repeat(8, 0).repeat(8, 1))


def write_obj(folder, times=1):
    PICTURE.save(folder / "the atlas.png")
    (folder / "a.mtl").write_text("newmtl scan\nKd 1 1 1\nmap_Kd the atlas.png\n")
    lines = ["mtllib a.mtl", *(f"v {x} {y} {z}" for x, y, z in CORNERS * times), *(f"vt {u} {v}" for u, v in UVS)]
    (folder / "a.obj").write_text("\n".join([*lines, "usemtl scan", "f 1/1 2/2 3/3 4/4", ""]))
    return folder / "a.obj"


def write_glb(folder, **changes):
    """Its node moves it into place, and its texture counts from the top."""
    PICTURE.save(png := io.BytesIO(), "PNG")
    flipped = np.abs(np.array([0, 1], "<f4") - UVS)
    parts = [(CORNERS - 5).tobytes(), flipped.tobytes(), struct.pack("<6H", 0, 1, 2, 0, 2, 3), png.getvalue()]
    starts, body = np.cumsum([0, *map(len, parts)]).tolist(), b"".join(parts)
    kinds = ((5126, 4, "VEC3"), (5126, 4, "VEC2"), (5123, 6, "SCALAR"))
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [5, 5, 5]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 3, "mimeType": "image/png"}],
        "buffers": [{"byteLength": len(body)}],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[n], "byteLength": len(p)} for n, p in enumerate(parts)],
        "accessors": [
            {"bufferView": n, "componentType": c, "count": k, "type": t} for n, (c, k, t) in enumerate(kinds)
        ],
    }
    document |= changes
    chunks = b""
    for kind, data, pad in ((b"JSON", json.dumps(document).encode(), b" "), (b"BIN\0", body, b"\0")):
        data += pad * (-len(data) % 4)
        chunks += struct.pack("<I", len(data)) + kind + data
    (folder / "a.glb").write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
    return folder / "a.glb"


def write_ply(folder, form="binary_little_endian", faces=((0, 1, 2), (0, 2, 3))):
    """With grey vertices, as MeshLab saves a textured mesh."""
    PICTURE.save(folder / "the atlas.png")
    data = ply(table(CORNERS, **channels(np.full((4, 3), 192, np.uint8))), form)
    data = data.replace(b"element vertex", b"comment TextureFile the atlas.png\nelement vertex")
    data = data.replace(b"face 0", b"face %d" % len(faces))
    data = data.replace(b"end_header", b"property list uchar float texcoord\nend_header")
    for face in faces:
        row = len(face), *face, 2 * len(face), *UVS[list(face)].ravel().tolist()
        text = " ".join(map(str, row)).encode() + b"\n"
        data += text if form == "ascii" else struct.pack(f"<B{len(face)}iB{2 * len(face)}f", *row)
    (folder / "a.ply").write_bytes(data)
    return folder / "a.ply"


def check(cloud):
    points, colors = cloud.points[cloud.valid], cloud.colors[cloud.valid]
    assert np.allclose([points.min(0), points.max(0)], CORNERS[[0, 2]], atol=0.02)
    assert np.histogram2d(*points.T[:2], 10)[0].min() > 100, "the faces are covered"
    expected = TEXTURE[(points[:, 1] < 0.5).astype(int), (points[:, 0] > 1).astype(int)]
    assert (colors == expected).all(1).mean() > 0.99


@pytest.mark.parametrize("write", [write_obj, write_glb, write_ply])
def test_a_textured_mesh(tmp_path, capfd, write):
    check(read(write(tmp_path)))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_ply_of_mixed_polygons_keeps_its_vertices_first(tmp_path, form):
    cloud = read(write_ply(tmp_path, form, ((0, 1, 2), (0, 1, 2, 3), (0, 2, 3))))
    check(cloud)
    assert np.array_equal(cloud.points[1:4], CORNERS[1:])


def test_colours_by_face_by_vertex_and_by_material(tmp_path):
    data = ply(table(CORNERS)).replace(b"face 0", b"face 2")
    data = data.replace(b"end_header", b"property uchar red\nproperty uchar green\nproperty uchar blue\nend_header")
    (tmp_path / "a.ply").write_bytes(data + b"3 0 1 2 255 0 0\n3 0 2 3 0 0 255\n")
    corners = [f"v {x} {y} {z}" for x, y, z in CORNERS]
    (tmp_path / "a.mtl").write_text("newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\n")
    (tmp_path / "a.obj").write_text(
        "\n".join(["mtllib a.mtl", *corners, "usemtl red\nf 1 2 3\nusemtl blue\nf 1 3 4\n"])
    )
    for name in ("a.ply", "a.obj"):
        cloud = read(tmp_path / name)
        (x, y, _), colors = cloud.points[4:].T, cloud.colors[4:]
        assert np.array_equal(colors, np.where((x > 2 * y)[:, None], [255, 0, 0], [0, 0, 255]))
    (tmp_path / "b.obj").write_text("\n".join([*(f"{line} 0 1 0" for line in corners), "f 1 2 3 4\n"]))
    assert (read(tmp_path / "b.obj").colors == [0, 255, 0]).all()


def test_a_fine_mesh_is_just_its_vertices(tmp_path):
    data = ply(table(CORNERS / 50 + 1)).replace(b"face 0", b"face 2") + b"3 0 1 2\n3 0 2 3\n"
    (tmp_path / "a.ply").write_bytes(data)
    assert len(read(tmp_path / "a.ply").points) == 4


def test_a_mesh_in_millimetres(tmp_path):
    with pytest.raises(InputError, match="--unit"):
        read(write_obj(tmp_path, 1000))
    check(read(tmp_path / "a.obj", PerceptionConfig(unit="mm")))


@pytest.mark.parametrize("write", [write_obj, write_ply])
def test_a_missing_texture_is_named(tmp_path, write):
    path = write(tmp_path)
    (tmp_path / "the atlas.png").unlink()
    with pytest.raises(InputError, match=r"texture 'the atlas\.png' is missing"):
        read(path)


@pytest.mark.parametrize(
    "changes", [{key: [{"uri": uri}]} for key in ("images", "buffers") for uri in ("../a.png", "%2E%2E%2Fa.png")]
)
def test_a_glb_reads_no_file_outside_its_folder(tmp_path, changes):
    (folder := tmp_path / "scan").mkdir()
    PICTURE.save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"'a\.png' is missing"):
        read(path := write_glb(folder, **changes))
    PICTURE.save(folder / "a.png")
    with pytest.raises(InputError, match="outside its folder"):
        read(path)
    check(read(write_glb(folder, images=[{"uri": "a.png"}])))


def test_a_gltf_materials_colour_is_linear(tmp_path):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0.2158, 0, 1, 1]}}
    assert (read(write_glb(tmp_path, materials=[material])).colors == [128, 0, 255]).all()


BLACK = {"baseColorFactor": [0, 0, 0, 1]}


@pytest.mark.parametrize("base", [{}, BLACK])
def test_a_colour_that_is_only_emitted(tmp_path, base):
    material = {"pbrMetallicRoughness": base, "emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 0}}
    check(read(write_glb(tmp_path, materials=[material])))
    material = {"pbrMetallicRoughness": base, "emissiveFactor": [0.2158, 0, 1]}
    assert (read(write_glb(tmp_path, materials=[material])).colors == [128, 0, 255]).all()


def test_a_glow_does_not_replace_a_colour(tmp_path):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}, "emissiveFactor": [1, 0, 0]}
    assert (read(write_glb(tmp_path, materials=[material])).colors == [0, 255, 0]).all()


def test_an_obj_whose_colour_is_only_emitted(tmp_path):
    path = write_obj(tmp_path)
    (tmp_path / "a.mtl").write_text("newmtl scan\nKd 0 0 0\nKe 1 1 1\nmap_Ke the atlas.png\n")
    check(read(path))
    (tmp_path / "a.mtl").write_text("newmtl scan\nKd 0 0 0\nKe 1 0 0\n")
    assert (read(path).colors == [255, 0, 0]).all()


@pytest.mark.parametrize(
    ("written", "file"), [("the%20atlas.png", "the atlas.png"), ("caf%C3%A9.PNG", "café.PNG"), ("a%20b.png",) * 2]
)
def test_a_textures_name_as_a_uri(tmp_path, written, file):
    paths = write_obj(tmp_path), write_ply(tmp_path), write_glb(tmp_path, images=[{"uri": written}])
    (tmp_path / "the atlas.png").rename(tmp_path / file)
    for path in (tmp_path / "a.mtl", tmp_path / "a.ply"):
        path.write_bytes(path.read_bytes().replace(b"the atlas.png", written.encode()))
    for path in paths:
        check(read(path))


def test_a_gltf_with_its_buffer_beside_it(tmp_path):
    data = write_glb(tmp_path).read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document = json.loads(data[20:end])
    document["buffers"][0]["uri"] = "my%20scan.bin"
    (tmp_path / "my scan.bin").write_bytes(data[end + 8 :])
    (tmp_path / "my scan.gltf").write_text(json.dumps(document), "utf-8-sig")
    check(read(tmp_path / "my scan.gltf"))


def test_an_obj_with_the_paths_of_another_computer(tmp_path):
    path = write_obj(tmp_path)
    path.write_text(path.read_text().replace("a.mtl", r"C:\scans\a.mtl"), "utf-8-sig", newline="\r\n")
    (tmp_path / "a.mtl").write_text("newmtl scan\nmap_Kd /home/x/the atlas.png\nbump gone.png\n", newline="\r\n")
    check(read(path))


def test_a_texture_after_options_and_one_that_open3d_cannot_read(tmp_path):
    path = write_obj(tmp_path)
    (tmp_path / "a.mtl").write_text("newmtl scan\n\tmap_Kd -s 1 1 1 -clamp on the atlas.png\n")
    check(read(path))
    PICTURE.save(tmp_path / "the atlas.png", "BMP")
    with pytest.raises(InputError, match=r"atlas\.png: save .* as PNG or JPEG"):
        read(path)


def test_a_cut_glb_is_refused(tmp_path, capfd):
    path = write_glb(tmp_path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=r"a\.glb: not a valid mesh"):
        read(path)
    assert capfd.readouterr() == ("", "")


def test_a_splats_colours_without_its_haze(tmp_path):
    terms = channels((COLORS / 255 - 0.5) / 0.28209479, ("f_dc_0", "f_dc_1", "f_dc_2"))
    (tmp_path / "a.ply").write_bytes(ply(table(POINTS, **terms, opacity=np.array([4.0, 4, -6, 4, 4, 0]))))
    cloud = read(tmp_path / "a.ply")
    assert np.array_equal(cloud.colors, COLORS) and cloud.valid.tolist() == [0, 5]


@pytest.mark.parametrize("is_moved", [False, True], ids=["in the camera's frame", "in the viewpoint's"])
def test_a_pcd_with_a_viewpoint_is_its_cameras_picture(tmp_path, is_moved):
    taken = shot(LAP[0])
    frame = taken if is_moved else replace(taken, pose=np.eye(4))
    x, y, z, w = Rotation.from_matrix(taken.pose[:3, :3]).as_quat()
    view = " ".join(map(str, (*taken.pose[:3, 3], w, x, y, z))).encode()
    data = pcd(table(frame.cloud().points), "binary").replace(b"0 0 0 1 0 0 0", view)
    (tmp_path / "a.pcd").write_bytes(data.replace(b"WIDTH 6912\nHEIGHT 1", b"WIDTH 96\nHEIGHT 72"))
    picture = sensor_frame(read(tmp_path / "a.pcd"))
    assert np.allclose(picture.pose, frame.pose, atol=1e-5) and np.allclose(picture.depth, frame.depth, atol=1e-4)


def test_a_texture_is_only_sought_in_the_meshs_folder(tmp_path):
    (folder := tmp_path / "scan").mkdir()
    path = write_ply(folder)
    path.write_bytes(path.read_bytes().replace(b"TextureFile ", b"TextureFile ../"))
    check(read(path))
    (folder / "the atlas.png").rename(tmp_path / "the atlas.png")
    with pytest.raises(InputError, match="is missing"):
        read(path)
