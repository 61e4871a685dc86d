from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rooms import bumpy_frame
from scipy.spatial.transform import Rotation

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import CORNERS, UprightBox, box_iou, level, make_pose, transform, unit, voxel_ids
from atres_ros.scene.render import SENSOR_AXES, sensor_frame

randoms = st.integers(0, 2**31).map(np.random.default_rng)


def any_pose(random):
    return make_pose(Rotation.from_rotvec(random.normal(size=3)).as_matrix(), random.normal(size=3) * 5)


@given(randoms)
def test_level_is_a_rotation_that_brings_up_to_z(random):
    up = unit(random.normal(size=3))
    assert np.allclose(level(up) @ up, [0, 0, 1])
    assert np.linalg.det(level(up)) == pytest.approx(1)


@given(randoms, st.sampled_from([0, 1e6]))
def test_an_upright_box_recovers_a_turned_one(random, offset):
    pose, size = any_pose(random), np.array([random.uniform(1, 2), random.uniform(0.2, 0.8), random.uniform(0.1, 3)])
    points = transform(pose, np.vstack([CORNERS, random.uniform(-0.5, 0.5, (50, 3))]) * size) + offset
    box = UprightBox.around(points, pose[:3, 2])
    assert np.allclose(box.size, size, atol=0.04)
    assert np.allclose(box.pose[:3, 2], pose[:3, 2])
    assert max(box.distance(point) for point in points) < 1e-6


@given(randoms)
def test_box_iou_is_symmetric_and_one_only_for_the_same_box(random):
    low, size = random.normal(size=(2, 3)) * 0.3, random.uniform(0.1, 2, (2, 3))
    a, b = (low[0], low[0] + size[0]), (low[1], low[1] + size[1])
    assert 0 <= box_iou(*a, *b) == pytest.approx(box_iou(*b, *a))
    assert box_iou(*a, *b) < box_iou(*a, *a) == pytest.approx(1)


@given(randoms, st.sampled_from([0, 1e6]))
def test_points_that_share_a_voxel_are_close(random, offset):
    points = random.uniform(-0.3, 0.3, (500, 3)) + offset
    first, voxel = voxel_ids(points, 0.1)
    assert np.abs(points - points[first][voxel]).max() <= 0.1
    assert 100 < len(first) <= 7**3


@given(randoms)
def test_a_frame_sees_its_own_points_at_their_pixels(random):
    frame = bumpy_frame(pose=any_pose(random))
    cloud = frame.cloud()
    indices, rows, columns = frame.sees(cloud.points, 0.001)
    assert np.array_equal(indices, cloud.valid)
    assert np.array_equal(rows * 64 + columns, indices)


@pytest.mark.parametrize("axes", SENSOR_AXES)
def test_an_organised_cloud_is_its_cameras_picture(axes):
    frame = bumpy_frame(pose=axes)
    found = sensor_frame(replace(frame.cloud(), sensor_pose=np.eye(4)))
    assert found.camera.fx == pytest.approx(60, abs=0.01)
    assert np.array_equal(found.color, frame.color)
    assert np.allclose(found.depth, frame.depth, equal_nan=True)


def test_an_unordered_sensor_cloud_becomes_a_picture_and_a_room_does_not():
    cloud = bumpy_frame().cloud()
    shuffled = cloud.select(np.random.default_rng(0).permutation(cloud.valid))
    assert len(sensor_frame(shuffled).sees(shuffled.points, 0.03)[0]) > 0.95 * len(shuffled.points)
    assert sensor_frame(Cloud(np.random.default_rng(0).uniform(-3, 3, (5000, 3)))) is None
