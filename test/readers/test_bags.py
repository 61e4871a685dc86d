import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from mcap.writer import Writer
from readers.recordings import (
    DOME,
    KINDS,
    MOUNT,
    PICTURE,
    STAMPS,
    TYPES,
    base_at,
    camera_clouds,
    cloud,
    colors,
    depths,
    driving,
    header,
    image,
    info,
    sweeps,
    tf,
    turn,
)
from rooms import bumpy_frame

from atres_ros.cli.main import main
from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.bags import bag
from atres_ros.readers.bags import frames as bag_frames
from atres_ros.readers.read import Bag, read
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.geometry import make_pose


def stored(folder):
    return next(path for path in folder.iterdir() if path.suffix != ".yaml")


def assert_follows_the_robot(frames, stamps=STAMPS):
    assert [frame.stamp_s for frame in frames] == pytest.approx(stamps)
    for frame in frames:
        assert np.allclose(frame.pose, base_at(frame.stamp_s) @ MOUNT, atol=1e-6)
        assert np.allclose(frame.depth, PICTURE.depth, atol=2e-3, equal_nan=True)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_moving_camera_is_posed_at_each_stamp(record, storage, caplog):
    folder = record(driving() + camera_clouds(), storage)
    assert_follows_the_robot(read(folder))
    assert caplog.messages == [f"{folder}: using 3 of 3 messages on /points, in frame 'odom'"]
    assert read(folder)[0].frame_id == "odom"
    assert_follows_the_robot(read(stored(folder))[1:], STAMPS[1:])
    (folder / "metadata.yaml").unlink()
    assert_follows_the_robot(read(folder))


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_renamed_with_capitals_spaces_and_accents(record, storage, tmp_path):
    folder = record(driving() + camera_clouds(), storage).rename(tmp_path / "mon essai é #1")
    text = (folder / "metadata.yaml").read_text()
    (folder / "metadata.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_follows_the_robot(read(folder))
    assert_follows_the_robot(read(stored(folder).rename(folder / f"Essai é{stored(folder).suffix.upper()}")))


def test_clouds_in_millimetres(record):
    folder = record(driving() + [cloud(time_s, 1000 * PICTURE.cloud().points, rows=48) for time_s in STAMPS])
    with pytest.raises(InputError, match=r"/points: .*--unit"):
        read(folder)
    assert_follows_the_robot(read(folder, PerceptionConfig(unit="mm")))


@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
def test_a_compressed_bag(record, compression):
    assert_follows_the_robot(read(record(driving() + camera_clouds(), "SQLITE3", compression=compression)))


def test_a_bag_without_definitions_as_humble_writes(record):
    folder = record(driving() + camera_clouds(), "SQLITE3")
    with closing(sqlite3.connect(stored(folder))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert_follows_the_robot(read(stored(folder)))
    assert_follows_the_robot(read(folder))


def test_ros_1_messages_in_mcap(tmp_path):
    with (tmp_path / "old.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros1")
        for topic, time_s, message in driving() + camera_clouds():
            kind = message.__msgtype__
            schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", b"")
            data = bytes(TYPES.cdr_to_ros1(TYPES.serialize_cdr(message, kind), kind))
            writer.add_message(writer.register_channel(topic, "ros1", schema), round(time_s * 1e9), data, 0)
        writer.finish()
    assert_follows_the_robot(read(tmp_path / "old.mcap"))


@pytest.mark.parametrize(
    ("encoding", "prefix", "pixels"),
    [
        ("16UC1", b"", PICTURE.depth * 1000),
        ("16UC1; png compressed ", b"", PICTURE.depth * 1000),
        ("16UC1; compressedDepth png", bytes(12), PICTURE.depth * 1000),
        ("32FC1; compressedDepth png", struct.pack("<iff", 0, 10100, -1009), 10100 / PICTURE.depth - 1009),
    ],
)
def test_depth_and_colour_images_are_preferred_to_a_lidar(record, encoding, prefix, pixels):
    pixels = np.nan_to_num(pixels).round().astype("<u2")
    rows = [image("/camera/depth/image", time_s, pixels, encoding, prefix=prefix) for time_s in STAMPS]
    rows += colors(encoding="rgb8; png compressed bgr8" if prefix else "rgb8")
    rows += [image("/camera/depth/infra", 10.1, np.ones((48, 64), np.uint8), "mono8"), info(), *driving(), *sweeps()]
    frames = read(folder := record(rows, "SQLITE3"))
    assert_follows_the_robot(frames)
    assert all(np.array_equal(frame.color, bumpy_frame(n).color) for n, frame in enumerate(frames))
    assert isinstance(read(Bag(folder, "points")), Cloud)


def test_colour_from_a_camera_beside_the_depth_is_registered(record):
    wall = [image("/camera/depth/image", time_s, np.full((48, 64), 2, "<f4"), "32FC1") for time_s in STAMPS]
    beside = tf(0, "sensor", "rgb", make_pose(np.eye(3), np.array([0.1, 0, 0])), "/tf_static")  # 3 pixels at 2 m
    rows = [*wall, *colors("rgb"), info(), info("/camera/color/camera_info", "rgb"), beside, *driving()]
    color = read(record(rows))[0].color
    assert np.array_equal(color[:, 3:], PICTURE.color[:, :-3])
    assert (color[:, :3] == UNCOLORED).all()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (colors("rgb"), "no transform puts 'rgb' beside 'sensor'"),
        ([*colors("rgb"), tf(0, "base_link", "rgb", np.eye(4), "/tf_static")], "no transform puts"),
        (colors(late_s=0.2), "no image on /camera/color/image is stamped within"),
        ([*colors("rgb"), tf(0, "sensor", "rgb", np.eye(4), "/tf_static")], "no CameraInfo was recorded"),
    ],
)
def test_colour_that_does_not_fit_is_refused_until_it_is_left_out(record, rows, cause):
    calibration = [] if "CameraInfo" in cause else [info("/camera/color/camera_info", "rgb")]
    bag = record([*rows, *depths(), info(), *calibration, *driving()])
    with pytest.raises(InputError, match=rf"{cause}.*--topic /camera/depth/image\+none"):
        read(bag)
    assert [frame.color for frame in read(Bag(bag, "/camera/depth/image+none"))] == [None] * 3


def test_the_colour_topic_can_be_named(record):
    others = [image("/other/image", time_s, 255 - PICTURE.color, "rgb8") for time_s in STAMPS]
    bag = record([*colors(), *others, *depths(), info(), *driving(), *sweeps()])
    assert np.array_equal(read(Bag(bag, "/camera/depth/image+/other/image"))[0].color, 255 - PICTURE.color)
    for topic, cause in (("/camera/depth/image+/absent", "no clouds or images on"), ("/points+none", "holds clouds")):
        with pytest.raises(InputError, match=cause):
            read(Bag(bag, topic))


def test_an_empty_cloud_among_a_cameras_is_an_empty_frame(record):
    frames = read(record([*driving(), cloud(10, np.zeros((9, 3))), *camera_clouds()]))
    assert np.isnan(frames[0].depth).all()
    assert_follows_the_robot(frames[1:])


def test_blank_messages_and_another_sensors_are_skipped(record, caplog):
    rows = [("/points", 9, replace(cloud(9, DOME[:0], "")[2], fields=[])), cloud(11, DOME, "rear")]
    assert_follows_the_robot(read(record(rows + driving() + camera_clouds())))
    assert "using 3 of 5 messages" in caplog.text


def test_lidar_sweeps_fuse_without_smearing(record):
    fused = read(record(driving() + sweeps()))
    assert np.allclose(np.linalg.norm(fused.points, axis=1), 5, atol=1e-4)
    assert len(fused.points) == pytest.approx(len(DOME), rel=0.01)


def test_a_long_bag_is_bounded(record, monkeypatch):
    monkeypatch.setattr(bag_frames, "MAX_POINTS", 1000)
    monkeypatch.setattr(bag, "MAX_MESSAGES", 2)
    folder = record(driving(np.arange(10, 11.5, 0.03)) + sweeps("/sweeps") + camera_clouds())
    assert 300 < len(read(Bag(folder, "/sweeps")).points) <= 1000
    assert_follows_the_robot(read(Bag(folder, "/points")), STAMPS[::2])


@pytest.mark.parametrize(("latched", "count"), [(True, 1000), (False, 2000)])
def test_a_latched_map_replaces_the_one_before(record, latched, count):
    folder = record([cloud(1, DOME[:1000], "map"), cloud(2, DOME[1000:], "map")], latched=latched)
    assert len(read(folder).points) == pytest.approx(count, rel=0.01)


@pytest.mark.parametrize(("rows", "frame", "pose"), [([], "sensor", np.eye(4)), (driving(()), "base_link", MOUNT)])
def test_with_no_odometry_only_the_fullest_message_is_used(record, rows, frame, pose, caplog):
    half = replace(PICTURE, depth=np.where(np.arange(64) < 32, PICTURE.depth, np.nan)).cloud().points
    folder = record([*rows, cloud(10, half, rows=48), *camera_clouds([11]), cloud(12, half, rows=48)])
    (only,) = read(folder)
    assert only.stamp_s == 11
    assert np.allclose(only.pose, pose)
    assert f"if it stood still, give --fixed-frame {frame}" in caplog.text
    assert len(read(Bag(folder, fixed_frame=frame))) == 3


@pytest.mark.parametrize(
    ("times", "kept", "cause"),
    [((10.5, 11), [10.6], "known only from 10.500 to 11.000"), ((10, 10.2, 11.3), [10.1, 11.3], "a gap of 1.1 s")],
)
def test_a_message_with_no_transform_at_its_stamp_is_skipped(record, times, kept, cause, caplog):
    assert_follows_the_robot(read(record(driving(times) + camera_clouds())), kept)
    assert cause in caplog.text


@pytest.mark.parametrize(("times", "expected"), [((9, 12), "map"), ((11, 12), "odom")])
def test_the_map_is_the_fixed_frame_unless_it_comes_late(record, times, expected, caplog):
    far = make_pose(np.eye(3), np.array([1e6, 0, 0]))
    folder = record(driving() + camera_clouds() + [tf(time_s, "map", "odom", far) for time_s in times])
    assert read(folder)[-1].pose[0, 3] // 1e6 == (expected == "map")
    assert f"in frame '{expected}'" in caplog.text
    assert_follows_the_robot(read(Bag(folder, fixed_frame="/odom")))


def test_a_fixed_frame_on_another_branch(record):
    table = make_pose(np.eye(3), np.array([2.0, 0, 0.7]))
    folder = record([*driving(), *camera_clouds(), tf(0, "odom", "table", table, "/tf_static")])
    assert np.allclose(table @ read(Bag(folder, fixed_frame="table"))[0].pose, base_at(10.1) @ MOUNT)


def test_another_robots_transforms_are_not_mixed_in(record):
    other = [tf(time_s, "odom", "base_link", np.eye(4), "/b/tf") for time_s in STAMPS]
    fused = read(record(driving(topic="/a/tf") + sweeps("/a/points") + other))
    assert np.allclose(np.linalg.norm(fused.points, axis=1), 5, atol=1e-4)


def test_the_players_pose_topic(record):
    rows = camera_clouds()
    for time_s in STAMPS:
        pose = base_at(time_s) @ MOUNT
        placed = KINDS["Pose"](KINDS["Point"](*pose[:3, 3]), turn(pose))
        rows.append(("/pose", time_s, KINDS["PoseStamped"](header(time_s, "map"), placed)))
    assert_follows_the_robot(read(record(rows)))


def refusal(path, **choices):
    with pytest.raises(InputError) as caught:
        list(read(Bag(path, **choices)))
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("rows", "choices", "cause"),
    [
        ([], {}, "it holds no messages"),
        (driving(), {}, "no point cloud or depth image; it has /tf"),
        (depths(), {}, "no CameraInfo"),
        (colors(), {"topic": "/camera/color/image"}, "'rgb8', not one of 16UC1"),
        (sweeps(), {"topic": "/scan"}, "no clouds or images on /scan; it has /points"),
        (sweeps(), {"fixed_frame": "map"}, "from 'sensor' to 'map' at 10.100: the bag has no transforms"),
        (sweeps() + driving(), {"fixed_frame": "map"}, "the frames are base_link, odom, sensor"),
        (sweeps() + driving((500, 501)), {}, "from 'sensor' to 'odom' at 10.100: the pose of 'base_link'"),
        ([cloud(1, np.full((5, 3), np.nan))], {}, "no valid point"),
        ([*sweeps(), ("/points", 12, replace(cloud(12, DOME)[2], width=9999))], {}, "at 12.000: not a valid"),
    ],
)
def test_a_bag_that_cannot_serve_names_the_cause(record, rows, choices, cause):
    assert cause in refusal(record(rows), **choices)


@pytest.mark.parametrize(("storage", "cause"), [("MCAP", "cut short"), ("SQLITE3", "malformed")])
def test_a_damaged_file_is_named(record, storage, cause):
    file = stored(folder := record(sweeps(), storage))
    file.write_bytes(file.read_bytes()[:40_000])
    assert cause in refusal(file)
    assert cause in refusal(folder)
    file.write_bytes(b"not a bag" * 20)
    assert "not a valid rosbag" in refusal(file)
    file.write_bytes(b"")
    assert "empty" in refusal(file)
    file.unlink()
    assert "missing" in refusal(folder)


def test_what_is_not_one_ros_2_recording_is_refused(record, tmp_path):
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    assert "rosbags-convert" in refusal(tmp_path / "old.bag")
    file = stored(record(sweeps()))
    for name in ("monday.mcap", "tuesday.mcap"):
        (tmp_path / name).write_bytes(file.read_bytes())
    assert "several recordings" in refusal(tmp_path)


@pytest.mark.parametrize("command", [["scan"], ["ground", "the chair"], ["ask", "is there a chair?"]])
def test_each_command_passes_on_the_topic_and_the_frame(record, command, capsys):
    args = [command[0], str(record(sweeps("/a") + camera_clouds() + driving())), *command[1:]]
    assert main([*args, "--topic", "/b"]) == main([*args, "--topic", "/a", "--fixed-frame", "moon"]) == 2
    topic, frame = capsys.readouterr().err.splitlines()
    assert "no clouds or images on /b" in topic
    assert "from 'sensor' to 'moon'" in frame


def test_only_a_bag_has_topics():
    assert "not a rosbag" in refusal("example", topic="/points")
