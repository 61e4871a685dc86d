"""Rosbags as drivers and simulators write them give the room that was there, or a refusal that names the cause."""

from dataclasses import replace

import numpy as np
import pytest
from optics import BESIDE, LAP, OPTICAL_IN_BODY, OPTICAL_IN_OPENGL, SMALL, assert_shows_the_stage, millimetres, shot
from readers.recordings import KINDS, cloud, header, image, tf, turn

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.read import Bag, read
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import make_pose, transform

OPTICAL = "camera_optical"
NOISY = np.random.default_rng(0).uniform(1, 3, (72, 96)).astype("<f4")


def info(topic, camera=SMALL, frame=OPTICAL, k1=0.0, model="plumb_bob", roi=(0, 0, 0, 0), binning=0):
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])
    matrices = np.array([k1, 0, 0, 0.0]), k.ravel(), np.eye(3).ravel(), np.c_[k, np.zeros(3)].ravel()
    size, region = (camera.height, camera.width), KINDS["RegionOfInterest"](*roi, False)
    return topic, 0, KINDS["CameraInfo"](header(0, frame), *size, model, *matrices, binning, binning, region)


def poses(frame=OPTICAL, axes=None, lap=LAP, world="odom"):
    return [tf(n, world, frame, pose if axes is None else pose @ axes.T) for n, pose in enumerate(lap)]


def images(suffix="rect", frame=OPTICAL, lap=LAP, per_metre=1000, part=np.s_[:], **lens):
    rows = []
    for n, pose in enumerate(lap):
        sent = shot(pose, **lens)
        rows.append(image(f"/cam/depth/image_{suffix}", n, millimetres(sent, per_metre)[part], "16UC1", frame))
        rows.append(image(f"/cam/color/image_{suffix}", n, sent.color[part], "rgb8", frame))
    return rows


def infos(**options):
    return [info(f"/cam/{name}/camera_info", **options) for name in ("depth", "color")]


def check(frames, count=None, **options):
    assert len(frames) == (count or len(LAP))
    for frame in frames:
        assert_shows_the_stage(frame, **options)


@pytest.mark.parametrize("suffix", ["raw", "unnamed"])
@pytest.mark.parametrize(
    ("lens", "stated"), [({"k1": -0.25}, {"k1": -0.25}), ({"fisheye": True}, {"model": "equidistant"})]
)
def test_distorted_images_are_rectified(record, suffix, lens, stated):
    check(read(record(images(suffix, **lens) + infos(**stated) + poses())))


@pytest.mark.parametrize("suffix", ["rect", "rect_raw", "unnamed"])
def test_rectified_images_are_not_rectified_again(record, suffix):
    check(read(record(images(suffix) + infos(k1=-0.25) + poses())))


def test_where_nothing_shows_whether_depth_is_rectified_the_setting_must(record):
    bag = record([image("/cam/depth/image", 0, NOISY, "32FC1", OPTICAL), *infos(k1=-0.25)])
    with pytest.raises(InputError, match=r"perception\.lens"):
        read(bag)
    assert np.array_equal(read(bag, PerceptionConfig(lens="rectified"))[0].depth, NOISY)


def test_a_region_of_interest(record):
    check(read(record(images(part=np.s_[20:, 16:80]) + infos(roi=(16, 20, 52, 64)) + poses())))


def test_binned_images(record):
    check(read(record(images() + infos(camera=Camera(192, 144, 160, 160, 95.5, 71.5), binning=2) + poses())))


@pytest.mark.parametrize("camera", [Camera(128, 72, 80, 80, 63.5, 35.5), Camera(96, 72, 160, 160, 95, 71)])
def test_intrinsics_for_another_image_are_refused(record, camera):
    with pytest.raises(InputError, match="the intrinsics are for"):
        read(record(images() + infos(camera=camera) + poses()))


@pytest.mark.parametrize("frame", [OPTICAL, "color_optical"])
def test_colour_with_a_lens_and_perhaps_a_place_of_its_own_is_registered(record, frame):
    wide, beside = Camera(200, 120, 110, 110, 99.5, 59.5), np.eye(4) if frame == OPTICAL else BESIDE
    rows = [row for row in images() if "depth" in row[0]] + [infos()[0], tf(0, OPTICAL, frame, beside, "/tf_static")]
    rows += [
        image("/cam/color/image_raw", n, shot(p @ beside, wide, -0.1).color, "rgb8", frame) for n, p in enumerate(LAP)
    ]
    check(read(record([*rows, info("/cam/color/camera_info", wide, frame, -0.1), *poses()])))


def renamed(rows, old, new):
    return [(topic.replace(old, new), *rest) for topic, *rest in rows]


def test_a_driver_with_no_namespace_keeps_its_colour(record):
    rows = [row for row in images() + infos() if "depth" in row[0]]
    rows += [row for row in images(frame="rgb_optical") + infos(frame="rgb_optical") if "color" in row[0]]
    check(read(record([*renamed(rows, "/cam", ""), tf(0, OPTICAL, "rgb_optical", np.eye(4), "/tf_static"), *poses()])))


@pytest.mark.parametrize("topic", ["/cam/depth/image_rect_viz", "/cam/depth/colormap_rect", "/cam/depth/painted_rect"])
def test_a_drawing_of_the_depth_is_not_its_colour(record, topic):
    drawings = [image(topic, n, 255 - shot(pose).color, "rgb8", OPTICAL) for n, pose in enumerate(LAP)]
    check(read(record(drawings + images() + infos() + poses())))


def test_a_robots_name_does_not_make_its_images_raw(record):
    check(read(record(renamed(images("unnamed") + infos(k1=-0.25), "/cam", "/rawbot") + poses())))


def test_the_rectified_depth_is_chosen_among_what_has_its_encoding(record, caplog):
    others = ("/cam/confidence/confidence_map", "/cam/depth/disparity", "/cam/ir/image_rect", "/cam/a/image_rect")
    rows = [image(topic, n, NOISY, "32FC1", OPTICAL) for topic in others for n in range(len(LAP))]
    check(read(record(rows + images("raw", k1=-0.25) + images() + infos(k1=-0.25) + poses())))
    assert "on /cam/depth/image_rect with /cam/color/image_rect" in caplog.text


def test_several_cameras_are_read_in_the_order_of_their_stamps(record):
    wrist = images(frame="wrist_optical", lap=LAP[::-1]) + infos(frame="wrist_optical")
    rows = [(topic.replace("/cam", "/wrist"), *rest) for topic, *rest in wrist] + poses("wrist_optical", lap=LAP[::-1])
    frames = read(Bag(record(rows + images() + infos() + poses()), "/cam/depth/image_rect, /wrist/depth/image_rect"))
    check(frames, 2 * len(LAP))
    assert np.allclose([frame.pose for frame in frames[:3]], [LAP[0], LAP[-1], LAP[1]])


def test_camera_info_with_no_frame(record):
    check(read(record(images() + infos(frame="") + poses())))


def test_colour_in_an_unknown_encoding_is_refused_by_name(record):
    rows = [image("/cam/color/image", 0, NOISY, "h264", OPTICAL), images()[0], *infos()]
    with pytest.raises(InputError, match="/cam/color/image: the encoding is 'h264'"):
        read(record(rows))


@pytest.mark.parametrize("child", ["base_link", OPTICAL])
def test_poses_from_odometry_in_a_world_of_any_name(record, child):
    still = KINDS["TwistWithCovariance"](KINDS["Twist"](*[KINDS["Vector3"](0.0, 0.0, 0.0)] * 2), np.zeros(36))
    rows = [tf(0, "base_link", OPTICAL, OPTICAL_IN_BODY, "/tf_static")]
    for n, pose in enumerate(LAP):
        pose = pose @ OPTICAL_IN_BODY.T if child == "base_link" else pose
        placed = KINDS["PoseWithCovariance"](KINDS["Pose"](KINDS["Point"](*pose[:3, 3]), turn(pose)), np.zeros(36))
        rows.append(("/odom", n, KINDS["Odometry"](header(n, "site"), child, placed, still)))
    check(read(record(rows + images() + infos())))


def test_clouds_in_a_frame_that_a_robot_travels_in_add_up(record):
    rows = [cloud(n, shot(pose).cloud().points, "site") for n, pose in enumerate(LAP)]
    assert len(read(record(rows + poses("body", world="site"))).points) > 4 * SMALL.width * SMALL.height


@pytest.mark.parametrize(
    ("frame", "axes", "count"),
    [
        ("camera_link", OPTICAL_IN_BODY, 1),
        ("robot/base_link/rgbd", OPTICAL_IN_BODY, 1),
        ("depth_camera_link", np.eye(4), 1),
        ("camera_link", np.eye(4), 1),
        ("camera", OPTICAL_IN_BODY, 6),
        (OPTICAL, OPTICAL_IN_BODY, 6),
        (OPTICAL, OPTICAL_IN_OPENGL, 6),
    ],
)
def test_depth_in_a_frame_with_any_axes(record, frame, axes, count):
    """One picture has only its frame's name and gravity to go by. Several must also agree."""
    check(read(record(images(frame=frame, lap=LAP[:count]) + infos(frame=frame) + poses(frame, axes))), count)


@pytest.mark.parametrize("sent", [np.eye(4), OPTICAL_IN_BODY], ids=["z forward", "x forward"])
@pytest.mark.parametrize(("frame", "axes"), [(OPTICAL, np.eye(4)), ("camera_link", OPTICAL_IN_BODY)])
def test_a_cameras_cloud_is_turned_to_its_frames_axes(record, sent, frame, axes):
    points = transform(sent, replace(shot(LAP[0]), pose=np.eye(4)).cloud().points)
    check(read(record([cloud(0, points, frame, rows=72), *poses(frame, axes)])), 1, colored=0)


def test_another_depth_scale(record):
    check(read(record(images(per_metre=10_000) + infos() + poses())))


def test_floats_in_millimetres_name_the_setting(record):
    bag = record([image("/cam/depth/image", 0, shot(LAP[0]).depth * 1000, "32FC1", OPTICAL), *infos(), *poses()])
    with pytest.raises(InputError, match=r"perception\.depth_scale to 1000"):
        read(bag)
    check(read(bag, PerceptionConfig(depth_scale=1000)), 1, colored=0)


def test_frames_that_no_reading_reconciles_are_refused_unless_vouched_for(record):
    wrong = [make_pose(pose[:3, :3], pose[:3, 3] + [0, 0, 0.6 * (n % 3)]) for n, pose in enumerate(LAP)]
    bag = record(images() + infos() + poses(lap=wrong))
    with pytest.raises(InputError, match=r"contradict each other.*perception\.pose_axes"):
        read(bag)
    assert len(read(bag, PerceptionConfig(pose_axes="optical"))) == len(LAP)
