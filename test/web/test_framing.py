"""The starting camera, and what a click hits."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rooms import OFFICE, bumpy_frame, room

from atres_ros.scene.geometry import UprightBox, look_along, make_pose, transform, unit
from atres_ros.scene.scene import Scene
from atres_ros.web.framing import UP, Framing, hit

places = st.tuples(*[st.floats(-5e6, 5e6)] * 3).map(np.array)


@given(places, st.sampled_from(["z", "y", "-y", "x"]), st.floats(0.4, 3))
def test_the_camera_sees_every_object_near_the_origin(place, up, aspect):
    scene = room(*(item | {"center": (place + item["center"]).tolist()} for item in OFFICE["objects"]), up=up)
    framing = Framing(scene)
    corners = np.concatenate([framing.box(scene.upright_box(item)).corners() for item in scene.objects])
    local = transform(np.linalg.inv(look_along(framing.eye, unit(framing.look_at - framing.eye), UP)), corners)
    reach = np.abs(local[:, :2] / local[:, 2:] / [aspect, 1]).max() / np.tan(framing.fov(aspect) / 2)
    assert 0.8 < reach < 1
    assert np.abs(corners).max() < 10
    assert np.allclose(framing.pose[:3, :3] @ scene.up, UP)


def test_one_cameras_cloud_is_first_seen_from_that_camera():
    framing = Framing(Scene((), bumpy_frame().cloud(), np.array([0.0, -1, 0]), np.eye(4)))
    assert np.allclose(framing.eye, framing.pose[:3, 3])


@given(st.tuples(*[st.floats(-1, 1)] * 3).map(np.array).filter(lambda v: np.linalg.norm(v) > 0.1))
def test_a_click_hits_the_box_that_it_aims_at_even_inside_another(side):
    middle, eye = np.array([0.3, 0.2, 0.1]), 5 * unit(side)
    boxes = [
        UprightBox(np.eye(4), np.full(3, 2.0)),
        UprightBox(make_pose(np.eye(3), middle), np.full(3, 0.1)),
    ]
    assert hit(boxes, eye, unit(middle - eye)) == 1
    assert hit(boxes, eye, unit(-eye)) == 0
    assert hit(boxes, eye, unit(eye)) is None
