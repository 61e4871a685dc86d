import json
from pathlib import Path

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud
from readers.samples import write_frames
from rooms import bumpy_frame

from atres_ros import api
from atres_ros.errors import InputError
from atres_ros.mapping.mapper import Mapper
from atres_ros.readers.cloud_files import write_ply
from atres_ros.readers.read import read
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.files import writing
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.object_list import object_list
from atres_ros.scene.render import sensor_frame

CLOUD = bumpy_frame().cloud()


def write_pcd(path, encoding):
    packed = PointCloud.encode_rgb(CLOUD.colors)
    pcd = PointCloud.from_xyzrgb_points(np.column_stack([CLOUD.points, packed]).astype(np.float32))
    pcd.metadata.height, pcd.metadata.width = CLOUD.shape
    pcd.save(path, encoding)


def test_ply_keeps_every_point_in_its_place(tmp_path):
    write_ply(tmp_path / "a b é.PLY", CLOUD)
    cloud = read(tmp_path / "a b é.PLY")
    assert np.array_equal(cloud.points, CLOUD.points, equal_nan=True)
    assert np.array_equal(cloud.colors, CLOUD.colors)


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


def test_a_saved_scene_comes_back_whole(example, example_file):
    loaded = load_scene(example_file)
    assert object_list(loaded, points=True)["objects"] == object_list(example, points=True)["objects"]
    assert np.array_equal(loaded.cloud.points, example.cloud.points, equal_nan=True)
    assert np.array_equal(loaded.objects[3].embedding, example.objects[3].embedding)
    assert np.allclose(loaded.up, example.up)
    assert np.array_equal(loaded.viewpoint, example.viewpoint)
    assert (loaded.embedder, loaded.cloud.shape) == (example.embedder, example.cloud.shape)


def test_a_newer_scene_format_and_a_pickle_are_refused(tmp_path):
    for header, cause in ((json.dumps({"version": 3}), "format version 3"), (np.array({}), "allow_pickle")):
        with (tmp_path / "a.atres").open("wb") as file:
            np.savez(file, header=header)
        with pytest.raises(InputError, match=cause):
            read(tmp_path / "a.atres")


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (tmp_path / "a.ply").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "a.ply") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.ply", "earlier")]


def test_a_save_keeps_the_mode_and_leaves_a_links_target(tmp_path):
    (target := tmp_path / "monday.ply").touch(0o600)
    (link := tmp_path / "latest.ply").symlink_to(target)
    for path in (target, link):
        with writing(path) as scratch:
            scratch.write_text(path.stem)
    assert (link.read_text(), target.read_text(), target.stat().st_mode & 0o777) == ("latest", "monday", 0o600)


RELEASED = Path(__file__).parents[1] / "data/garage_0.1.0.atres"  # written by commit 2d153fe, from a thinned example


def test_a_scene_of_format_1_opens_whole_and_outlasts_a_save(tmp_path):
    save_scene(scene := read(RELEASED), tmp_path / "again.atres")
    for opened in (scene, read(tmp_path / "again.atres")):
        assert (opened.embedder, opened.source, opened.cloud.shape) == (
            "google/siglip-base-patch16-224",
            "camera",
            (84, 124),
        )
        assert [(item.id, item.label, len(item.indices)) for item in opened.objects[:2]] == [
            (0, "wheel", 411),
            (1, "motorcycle", 2177),
        ]
        assert [(item.is_whole, item.embedding.shape) for item in opened.objects] == [(True, (768,))] * 8


@pytest.mark.slow
def test_a_scene_of_format_1_is_grounded_and_extended_with_its_own_embedder():
    scene = read(RELEASED)
    assert api.ground(scene, "the motorbike").selected == (1,)
    (mapper := Mapper(api.perceiver(api.DEFAULTS))).load(scene)
    assert mapper.integrate(sensor_frame(read("example")), 1.0).is_keyframe
    assert (mapper.scene.embedder, api.ground(mapper.scene, "the motorbike").selected) == (scene.embedder, (1,))
