"""Scans in millimetres, y up, tilted or at map coordinates: the same objects, or a message naming the option."""

import json
import logging

import numpy as np
import pytest
from readers.samples import pcd, ply, table, write_frames
from rooms import OFFICE, bumpy_frame
from scipy.spatial.transform import Rotation

from atres_ros import api
from atres_ros.config import Config, PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.perception.up import up_of_bare_cloud
from atres_ros.readers.read import read
from atres_ros.readers.standing import up_of_boxes
from atres_ros.scene.geometry import AXES, level, make_pose

FAR = np.array([1e6, 5.4e6, 300])
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
SENTENCES = ("the chair by the window", "the mug on the desk", "the table between the chair and the door", "a chair")


def bare_room(count=24_000):
    """A floor and four walls, 6 m by 5 m by 2.5 m."""
    random = np.random.default_rng(0)
    points, side = random.random((count, 3)), random.integers(0, 7, count)
    points[np.arange(count), np.minimum(side // 2, 2)] = np.where(side < 4, side % 2, 0)
    return points * [6, 5, 2.5] + random.normal(0, 0.002, (count, 3))


ROOM = bare_room()


@pytest.fixture
def moved_office(tmp_path):
    def write(turn, shift=0):
        objects = [
            item | {"center": (turn @ item["center"] + shift).tolist(), "size": (abs(turn) @ item["size"]).tolist()}
            for item in OFFICE["objects"]
        ]
        (tmp_path / "a.json").write_text(json.dumps({"objects": objects}))
        return tmp_path / "a.json"

    return write


def assert_same_answers(scene, office):
    for sentence in SENTENCES:
        here, there = (
            {c.object.id: c.probability for c in api.ground(s, sentence).candidates} for s in (scene, office)
        )
        assert here and here == pytest.approx(there, abs=1e-3)


@pytest.mark.parametrize(("unit", "points", "times"), [("mm", ROOM, 1000), ("cm", ROOM, 100), ("mm", ROOM / 30, 1000)])
def test_a_cloud_in_another_unit(tmp_path, unit, points, times):
    (path := tmp_path / "a.ply").write_bytes(ply(table(points * times, "f8"), "binary_little_endian"))
    with pytest.raises(InputError, match=r"a\.ply: .*--unit"):
        api.scan(path)
    assert np.allclose(read(path, PerceptionConfig(unit=unit)).points, points)
    assert np.allclose(read(path, PerceptionConfig(unit="m")).points, points * times)


def test_poses_in_millimetres(tmp_path):
    write_frames(tmp_path, {n: bumpy_frame(pose=make_pose(np.eye(3), np.array([700 * n, 0, 0]))) for n in range(2)})
    with pytest.raises(InputError, match=r"pose: .*--unit"):
        read(tmp_path)
    assert read(tmp_path, PerceptionConfig(unit="mm"))[1].pose[0, 3] == pytest.approx(0.7)


def test_an_object_list_in_millimetres(moved_office, office):
    with pytest.raises(InputError, match=r"a\.json: .*--unit"):
        api.scan(path := moved_office(1000 * np.eye(3)))
    assert_same_answers(api.scan(path, Config().changed({"perception.unit": "mm"})), office)


def test_an_object_list_with_y_up(moved_office, office):
    assert_same_answers(api.scan(moved_office(Y_UP), Config().changed({"perception.up": "y"})), office)
    assert_same_answers(api.scan(moved_office(Y_UP)), office)
    assert_same_answers(api.scan(moved_office(1000 * Y_UP), Config().changed({"perception.unit": "mm"})), office)


@pytest.mark.parametrize("name", AXES)
def test_a_listed_floor_shows_up(name):
    centers, sizes = np.array([[0, 0, 0], [1, 1, 0.2], [0, 1, 1.5]]), np.array([[3, 3, 0.1], [0.4] * 3, [0.4] * 3])
    turn = level(AXES[name])
    assert np.array_equal(up_of_boxes(["floor", "box", "lamp"], centers @ turn, sizes @ abs(turn)), AXES[name])


SPARSE = {
    "a desk's things": [("monitor", (1, 1, 1.0), (0.55, 0.15, 0.45)), ("keyboard", (1, 0.7, 0.77), (0.45, 0.15, 0.03))],
    "a door and a bed": [("door", (0, 1, 1.0), (0.08, 0.9, 2.0)), ("bed", (2, 1.6, 0.3), (2.0, 1.5, 0.6))],
    "a corner": [
        ("chair", (1, 0.4, 0.45), (0.55, 0.55, 0.9)),
        ("table", (1, 1.1, 0.37), (1.4, 0.8, 0.74)),
        ("mug", (1.2, 1, 0.79), (0.1, 0.08, 0.1)),
    ],
}


@pytest.mark.parametrize("name", ["y", "-y", "x", "-x"])
@pytest.mark.parametrize("room", SPARSE)
def test_a_few_boxes_on_their_side_are_refused_by_their_shapes(room, name):
    labels, centers, sizes = zip(*SPARSE[room], strict=True)
    centers, sizes, turn = np.array(centers), np.array(sizes), level(AXES[name])
    assert np.array_equal(up_of_boxes(labels, centers, sizes), AXES["z"])
    with pytest.raises(InputError, match=rf"could be (\S+ or )*{name} .*--up"):
        up_of_boxes(labels, centers @ turn, sizes @ abs(turn))


@pytest.mark.parametrize("size", [(0.5, 0.5, 0.5), (0.4, 0.4, 1.0)])
def test_boxes_of_one_size_on_one_level_are_z_up(size):
    centers = np.array([[0, 0, 0], [1, 0.8, 0], [2, 0.8, 0], [0, 0.1, 0]])
    assert np.array_equal(up_of_boxes(["bed", "keyboard", "laptop", "rug"], centers, np.tile(size, (4, 1))), AXES["z"])


def test_a_shelf_of_upright_books_is_z_up():
    random = np.random.default_rng(0)
    sizes = random.uniform([0.02, 0.14, 0.2], [0.06, 0.2, 0.3], (18, 3))
    centers = np.array([[0.07 * (n % 6), 0, 0.4 * (1 + n // 6)] for n in range(18)]) + sizes * [0, 0.5, 0.5]
    assert np.array_equal(up_of_boxes(["book"] * 18, centers, sizes), AXES["z"])


def test_unknown_objects_on_their_side_are_refused_and_a_shelf_of_them_is_not():
    spread = np.random.default_rng(0).random((12, 3))
    with pytest.raises(InputError, match=r"could be .*y up.*--up"):
        up_of_boxes(["dax"] * 12, spread * [6, 0, 6], np.full((12, 3), 0.3))
    assert np.array_equal(up_of_boxes(["book"] * 12, spread * [1, 0, 2], np.full((12, 3), 0.2)), AXES["z"])


def test_an_object_list_at_map_coordinates(moved_office, office):
    assert_same_answers(api.scan(moved_office(np.eye(3), FAR)), office)


@pytest.mark.parametrize("has_ceiling", [False, True])
@pytest.mark.parametrize("name", AXES)
def test_up_is_found_along_any_axis(name, has_ceiling):
    table_top = ROOM[:1500] * [0.25, 0.2, 0] + [2, 2, 0.75]
    ceiling = ROOM[ROOM[:, 2] < 0.01] + [0, 0, 2.5]
    points = np.concatenate([ROOM, table_top, *[ceiling] * has_ceiling])
    assert np.allclose(up_of_bare_cloud(points @ level(AXES[name])), AXES[name])


def test_an_empty_room_with_a_ceiling_is_z_up_or_names_the_option():
    closed = np.concatenate([ROOM, ROOM[ROOM[:, 2] < 0.01] + [0, 0, 2.5]])
    assert np.allclose(up_of_bare_cloud(closed), AXES["z"])
    with pytest.raises(InputError, match=r"could be -?y or -?y up.*--up"):
        up_of_bare_cloud(closed @ Y_UP.T)


@pytest.mark.parametrize("width", [1.0, 1.5, 2.0])
def test_a_corner_whose_wall_is_larger_than_its_floor_is_z_up(width):
    assert np.allclose(up_of_bare_cloud(ROOM[(ROOM[:, 0] < width) & (ROOM[:, 1] < 3)]), AXES["z"])


def test_a_counter_with_no_floor_is_not_turned_over_on_trust():
    u, v = np.random.default_rng(0).random((2, 8000))
    top, front = np.c_[1.5 * u, 0.7 * v, 0 * u], np.c_[1.5 * u, 0 * u, -0.8 * v]
    with pytest.raises(InputError, match="--up"):
        up_of_bare_cloud(np.concatenate([top, front]))


def test_a_small_room_on_its_side_names_the_option():
    with pytest.raises(InputError, match=r"could be z or y up.*--up"):
        up_of_bare_cloud(ROOM * [0.6, 0.58, 1] @ Y_UP.T)


def test_a_room_that_may_be_upside_down_names_the_option():
    ceiling = ROOM[ROOM[:, 2] < 0.01] + [0, 0, 2.5]
    table_top, lowered_ceiling = (ROOM[:1500] * [0.25, 0.2, 0] + [2, 2, height] for height in (0.75, 2.1))
    points = np.concatenate([ROOM, ceiling, table_top, lowered_ceiling])
    assert np.allclose(up_of_bare_cloud(points), AXES["z"])
    with pytest.raises(InputError, match=r"could be z or -z up.*--up"):
        up_of_bare_cloud(points * [1, -1, -1])


@pytest.mark.parametrize("unit", ["mm", "cm"])
def test_a_mistaken_unit_is_refused(tmp_path, office_file, refusal, unit):
    (cloud := tmp_path / "a.ply").write_bytes(ply(table(ROOM), "binary_little_endian"))
    for path in (cloud, office_file):
        line = refusal("scan", path, "--unit", unit)
        assert f"in {unit}, " in line and "--unit" in line


@pytest.mark.parametrize(("labels", "mistaken"), [(("mug", "Coffee_Mug"), ["auto", "mm"]), (("dax", "wug"), ["auto"])])
def test_small_things_in_centimetres(tmp_path, refusal, labels, mistaken):
    objects = [
        {"id": n, "label": label, "center": [60 * n, 9, 79], "size": [9, 9, 10]} for n, label in enumerate(labels)
    ]
    (path := tmp_path / "a.json").write_text(json.dumps({"objects": objects}))
    for unit in mistaken:
        assert "--unit" in refusal("ground", path, "the mug", "--unit", unit)
    assert np.allclose(read(path, PerceptionConfig(unit="cm")).objects[1].size, [0.09, 0.09, 0.1])


def test_a_site_that_is_truly_over_300_m_wide_is_read_as_it_is(tmp_path):
    street = np.random.default_rng(0).random((60_000, 3)) * [450, 6, 0.1]
    (path := tmp_path / "a.ply").write_bytes(ply(table(street, "f8"), "binary_little_endian"))
    assert np.array_equal(read(path).points, street)


@pytest.mark.parametrize("degrees", [0, 8, 35])
def test_a_tilted_cloud_is_levelled_even_at_map_coordinates(caplog, degrees):
    caplog.set_level(logging.INFO)
    turn = Rotation.from_euler("zx", [25, degrees], degrees=True)
    assert np.allclose(up_of_bare_cloud(turn.apply(ROOM) + FAR), turn.apply([0, 0, 1]), atol=0.01)
    assert (f"tilted by {degrees} degrees" in caplog.text) == bool(degrees)


@pytest.mark.parametrize(("name", "write"), [("a.ply", ply), ("a.pcd", pcd)])
def test_text_keeps_map_coordinates_though_its_header_says_float(tmp_path, caplog, name, write):
    data = write(table(ROOM[:50] + FAR, "f8")).replace(b"double", b"float").replace(b"SIZE 8 8 8", b"SIZE 4 4 4")
    (tmp_path / name).write_bytes(data)
    assert np.array_equal(read(tmp_path / name).points, ROOM[:50] + FAR)
    assert not caplog.text


def test_float32_at_map_coordinates_is_named(tmp_path, caplog):
    (tmp_path / "a.pcd").write_bytes(pcd(table(ROOM + 1e6), "binary"))
    read(tmp_path / "a.pcd")
    assert "float32 is good to only 0.062 m" in caplog.text
    (tmp_path / "a.pcd").write_bytes(pcd(table(ROOM + FAR), "binary"))
    with pytest.raises(InputError, match=r"only 0\.5 m.*save it as double"):
        read(tmp_path / "a.pcd")
