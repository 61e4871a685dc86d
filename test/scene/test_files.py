import json

import numpy as np
import pytest
from PIL import Image
from pypcd4 import Encoding, PointCloud
from rooms import OFFICE, bumpy_frame

from atres_ros.errors import InputError
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.cloud_files import write_ply
from atres_ros.scene.files import writing
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.object_list import object_list
from atres_ros.scene.read import read

CLOUD = bumpy_frame().cloud()
PLY_HEADER = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {axis}\n" for axis in "xyz")


def write_pcd(path, encoding):
    packed = PointCloud.encode_rgb(CLOUD.colors)
    pcd = PointCloud.from_xyzrgb_points(np.column_stack([CLOUD.points, packed]).astype(np.float32))
    pcd.metadata.height, pcd.metadata.width = CLOUD.shape
    pcd.save(path, encoding)


def write_frames(folder, frames):
    for part in ("color", "depth", "pose", "intrinsic"):
        (folder / part).mkdir(parents=True)
    np.savetxt(folder / "intrinsic/intrinsic_depth.txt", [[60, 0, 31.5], [0, 60, 23.5], [0, 0, 1]])
    for number, frame in frames.items():
        Image.fromarray(frame.color).save(folder / f"color/{number}.jpg")
        Image.fromarray(np.nan_to_num(frame.depth * 1000).round().astype(np.uint16)).save(
            folder / f"depth/{number}.png"
        )
        np.savetxt(folder / f"pose/{number}.txt", frame.pose)


def test_ply_keeps_every_point_in_its_place(tmp_path):
    write_ply(tmp_path / "a b é.PLY", CLOUD)
    cloud = read(tmp_path / "a b é.PLY")
    assert np.array_equal(cloud.points, CLOUD.points, equal_nan=True)
    assert np.array_equal(cloud.colors, CLOUD.colors)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("kind", "red"), [("uchar", "255"), ("float", "1.0")])
def test_ascii_ply_colours_of_either_scale(tmp_path, newline, kind, red):
    colors = "".join(f"property {kind} {name}\n" for name in ("red", "green", "blue"))
    text = f"{PLY_HEADER}{colors}end_header\n1 2 3 {red} 0 0\n4 5 6 0 0 {red}\n"
    (tmp_path / "a.ply").write_text(text, newline=newline)
    assert read(tmp_path / "a.ply").colors.tolist() == [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize("encoding", [Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_pcd_keeps_its_shape_and_colours(tmp_path, encoding):
    write_pcd(tmp_path / "a.pcd", encoding)
    cloud = read(tmp_path / "a.pcd")
    assert cloud.shape == (48, 64)
    assert np.allclose(cloud.points, CLOUD.points, equal_nan=True)
    assert np.array_equal(cloud.colors, CLOUD.colors)


def test_frames_come_in_numeric_order_without_those_that_lost_tracking(tmp_path):
    moved = make_pose(np.eye(3), np.array([1, 0, 0]))
    write_frames(
        tmp_path, {10: bumpy_frame(pose=moved), 2: bumpy_frame(), 5: bumpy_frame(pose=np.full((4, 4), -np.inf))}
    )
    frames = read(tmp_path)
    assert [frame.pose[0, 3] for frame in frames] == [0, 1]
    assert np.allclose(frames[0].depth, bumpy_frame().depth, equal_nan=True)


@pytest.mark.parametrize("name", ["pose/0.txt", "depth/0.png", "color/0.jpg", "intrinsic/intrinsic_depth.txt"])
def test_a_cut_file_among_frames_is_named(tmp_path, name):
    write_frames(tmp_path, {0: bumpy_frame()})
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:90])
    with pytest.raises(InputError, match=name):
        read(tmp_path)[0]


def test_an_object_list_as_people_save_it(tmp_path, office):
    text = json.dumps(OFFICE, indent=1).replace("coffee table", "Coffee_Table")
    (tmp_path / "a.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert object_list(read(tmp_path / "a.json")) == object_list(office)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"size": None}, "objects.0.size"), ({"center": [0, float("nan"), 0]}, "finite"), ({"id": 2}, "id 2 is used")],
)
def test_a_bad_object_is_named(tmp_path, change, cause):
    (tmp_path / "a.json").write_text(json.dumps({"objects": [OFFICE["objects"][0] | change, OFFICE["objects"][1]]}))
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.json")


def test_a_saved_scene_comes_back_whole(example, example_file):
    loaded = load_scene(example_file)
    assert object_list(loaded, points=True)["objects"] == object_list(example, points=True)["objects"]
    assert np.array_equal(loaded.cloud.points, example.cloud.points, equal_nan=True)
    assert np.array_equal(loaded.objects[3].embedding, example.objects[3].embedding)
    assert np.allclose(loaded.up, example.up)
    assert np.array_equal(loaded.viewpoint, example.viewpoint)
    assert (loaded.embedder, loaded.cloud.shape) == (example.embedder, example.cloud.shape)


def test_a_newer_scene_format_and_a_pickle_are_refused(tmp_path):
    for header, cause in ((json.dumps({"version": 2}), "format version 2"), (np.array({}), "allow_pickle")):
        with (tmp_path / "a.atres").open("wb") as file:
            np.savez(file, header=header)
        with pytest.raises(InputError, match=cause):
            read(tmp_path / "a.atres")


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".json", ".atres"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "wrong"])
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, office, capfd, suffix, damage):
    path = tmp_path / f"scene{suffix}"
    writers = {
        ".ply": lambda: write_ply(path, CLOUD),
        ".pcd": lambda: write_pcd(path, Encoding.BINARY),
        ".json": lambda: path.write_text(json.dumps(OFFICE)),
        ".atres": lambda: save_scene(office, path),
    }
    if damage != "missing":
        writers[suffix]()
        whole = path.read_bytes()
        path.write_bytes({"empty": b"", "cut": whole[: len(whole) // 2], "wrong": b"\x89PNG\r\n\x1a\n" * 50}[damage])
    with pytest.raises(InputError) as raised:
        read(path)
    assert str(raised.value).startswith(str(path))
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (tmp_path / "a.ply").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "a.ply") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.ply", "earlier")]
