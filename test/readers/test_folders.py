"""Folders of frames in each layout and convention give the room that was there."""

import json

import numpy as np
import pytest
from optics import LAP, OPTICAL_IN_BODY, OPTICAL_IN_OPENGL, SMALL, assert_shows_the_stage, millimetres, shot
from PIL import Image
from scipy.spatial.transform import Rotation

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.read import read
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import make_pose

LARGE = Camera(288, 216, 240, 240, 143.5, 107.5)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".txt":
        np.savetxt(path, content)
    else:
        Image.fromarray(content).save(path, quality=98, subsampling=0)


def matrix(camera):
    return [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]]


def scannet(folder, written=lambda pose: pose, per_metre=1000, stated=SMALL, color=SMALL):
    save(folder / "intrinsic/intrinsic_depth.txt", matrix(stated))
    for n, pose in enumerate(LAP):
        save(folder / f"depth/{n}.png", millimetres(shot(pose), per_metre))
        save(folder / f"color/{n}.jpg", shot(pose, color).color)
        save(folder / f"pose/{n}.txt", written(pose))
    return folder


def check(frames, count=None):
    assert len(frames) == (count or len(LAP))
    for frame in frames:
        assert_shows_the_stage(frame)


@pytest.mark.parametrize("per_metre", [1000, 5000])
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("axes", [np.eye(4), OPTICAL_IN_OPENGL, OPTICAL_IN_BODY], ids=["optical", "opengl", "body"])
def test_any_convention_of_poses_and_depth(tmp_path, axes, inverse, per_metre):
    check(read(scannet(tmp_path, lambda pose: np.linalg.inv(pose @ axes.T) if inverse else pose @ axes.T, per_metre)))


def test_the_settings_say_what_one_frame_cannot(tmp_path):
    scannet(tmp_path, lambda pose: pose @ OPTICAL_IN_OPENGL, 3000)
    for path in list(tmp_path.glob("depth/[1-9].png")):
        path.unlink()
    check(read(tmp_path, PerceptionConfig(pose_axes="opengl", depth_scale=3000)), 1)


def test_an_unheard_of_depth_scale_is_refused_with_an_estimate(tmp_path):
    with pytest.raises(InputError, match=r"about 0\.3\d times.*perception\.depth_scale"):
        read(scannet(tmp_path, per_metre=3000))


@pytest.mark.parametrize(("times", "unit"), [(100, "auto"), (1, "mm")])
def test_poses_in_another_unit_than_is_set(tmp_path, times, unit):
    scannet(tmp_path, lambda pose: make_pose(pose[:3, :3], times * pose[:3, 3]))
    with pytest.raises(InputError, match="--unit"):
        read(tmp_path, PerceptionConfig(unit=unit))


def test_intrinsics_of_the_colours_size_are_scaled_and_those_of_no_images_refused(tmp_path):
    check(read(scannet(tmp_path / "a", stated=LARGE, color=LARGE)))
    with pytest.raises(InputError, match="intrinsics are for an image of about 288 by 216 pixels, and this one is 96"):
        read(scannet(tmp_path / "b", stated=LARGE))


def test_colour_of_another_shape_needs_its_intrinsics(tmp_path):
    wide = Camera(200, 110, 110, 110, 99.5, 54.5)
    with pytest.raises(InputError, match=r"intrinsic_color\.txt"):
        read(scannet(tmp_path, color=wide))[0]
    save(tmp_path / "intrinsic/intrinsic_color.txt", matrix(wide))
    check(read(tmp_path))


def tum(folder, camera, lap):
    """Each pose is halfway between two rows of the trajectory."""
    lists = {"depth": ["# depth maps"], "rgb": ["# color images"], "groundtruth": ["# timestamp tx ty tz qx qy qz qw"]}
    for n, pose in enumerate(lap):
        stamp_s, frame = 1305031102.25 + 2 * n, shot(pose, camera)
        for name, late_s, pixels in (("depth", 0, millimetres(frame, 5000)), ("rgb", 0.015, frame.color)):
            save(folder / (file := f"{name}/{stamp_s + late_s:.6f}.png"), pixels)
            lists[name].append(f"{stamp_s + late_s:.6f} {file}")
        for side in (-0.1, 0.1):
            row = stamp_s + side, *(pose[:3, 3] + side), *Rotation.from_matrix(pose[:3, :3]).as_quat()
            lists["groundtruth"].append(" ".join(f"{value:.6f}" for value in row))
    for name, lines in lists.items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")
    return folder


def test_tums_layout_with_its_published_camera(tmp_path):
    kinect = Camera(640, 480, 535.4, 539.2, 320.1, 247.6)
    frames = read(tum(tmp_path / "rgbd_dataset_freiburg3_room", kinect, LAP[:1]))
    check(frames, 1)
    assert frames[0].camera == kinect


def test_tums_layout_with_another_camera(tmp_path):
    with pytest.raises(InputError, match=r"intrinsics\.txt"):
        read(tum(tmp_path, SMALL, LAP))
    save(tmp_path / "intrinsics.txt", matrix(SMALL))
    check(read(tmp_path))
    (tmp_path / "groundtruth.txt").write_text("1 2 3\n")
    with pytest.raises(InputError, match=r"groundtruth\.txt: .*timestamp tx ty tz"):
        read(tmp_path)


@pytest.mark.parametrize("stated", [False, True])
def test_replicas_layout(tmp_path, stated):
    camera, scale = (SMALL, 3000) if stated else (Camera(120, 68, 60, 60, 59.5, 33.5), 6553.5)
    if stated:
        (tmp_path / "cam_params.json").write_text(json.dumps({"camera": vars(camera) | {"scale": scale}}))
    for n, pose in enumerate(LAP):
        save(tmp_path / f"room0/results/depth{n:06}.png", millimetres(shot(pose, camera), scale))
        save(tmp_path / f"room0/results/frame{n:06}.jpg", shot(pose, camera).color)
    save(tmp_path / "room0/traj.txt", np.reshape(LAP, (-1, 16)))
    check(read(tmp_path / "room0"))
