"""The starting camera, the labels' places, and what a click hits."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rooms import OFFICE, bumpy_frame, room

from atres_ros.scene.geometry import UprightBox, look_along, make_pose, transform, unit
from atres_ros.scene.scene import Scene
from atres_ros.web.framing import UP, Framing
from atres_ros.web.labels import Label, Viewport, label_under, laid_out
from atres_ros.web.picking import box_under, mask_under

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


sides = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array).filter(lambda v: np.linalg.norm(v) > 0.1).map(unit)


def cube(center, side_m):
    return UprightBox(make_pose(np.eye(3), np.array(center)), np.full(3, side_m))


@given(sides)
def test_a_click_picks_the_front_box_or_one_within_it(side):
    middle, eye = np.array([0.3, 0.2, 0.1]), 8 * side
    outer, inner, before = cube([0, 0, 0], 2), cube(middle, 0.1), cube((middle + eye) / 2, 0.5)
    assert box_under({5: outer, 7: inner}, [], eye, unit(middle - eye)) == 7
    assert box_under({7: inner}, [outer], eye, unit(middle - eye)) == 7
    assert box_under({5: outer, 7: inner}, [before], eye, unit(middle - eye)) is None
    assert box_under({5: outer, 7: inner, 9: before}, [], eye, unit(middle - eye)) == 9
    assert box_under({5: outer}, [], eye, side) is None


@given(sides)
def test_a_click_picks_the_front_surface(side):
    near, far = np.array([2 * side]), np.array([3 * side])
    beside = near + np.cross(side, [0.3, 0.5, 0.7])
    ray = np.zeros(3), side, 0.01, 800
    assert mask_under({1: far, 2: near}, np.vstack([near, far]), *ray) == 2
    assert mask_under({1: far}, np.vstack([near, far]), *ray) is None
    assert mask_under({1: np.vstack([near, beside]), 2: near}, near, *ray) == 2


@given(st.integers(0, 999))
def test_no_label_covers_another_and_every_number_can_be_clicked(seed):
    viewport, random = Viewport(np.eye(4), 1.0, 1.5, 600), np.random.default_rng(seed)
    anchors = random.normal([0, 0, 4], [0.3, 0.3, 0.2], (80, 3))
    labels = [Label(n, str(n) if n < 12 else "office chair", at, 1.3, n < 12) for n, at in enumerate(anchors)]
    shown = laid_out(labels, viewport)
    assert [label.object_id for label in shown[:12]] == list(range(12))
    for a, b in combinations(shown, 2):
        apart = np.abs(viewport.project(a.center)[0] - viewport.project(b.center)[0])
        assert (apart >= (a.size_px + b.size_px) / 2 - 1e-6).any()
    assert [label_under(shown, viewport, label.center / 2) for label in shown] == shown
