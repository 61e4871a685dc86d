"""The map's bookkeeping, given the stage's true objects. test/nodes/test_live_map.py runs it with the models."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stage import BACK, BLUE, FRONT, GREEN, RED, SIDE, eye, picture, shift, sweep

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Detection, Detections, moved
from atres_ros.mapping.live import LiveMap
from atres_ros.mapping.placement import leap_in
from atres_ros.mapping.points import PointMap
from atres_ros.mapping.readings import readings_on
from atres_ros.mapping.settings import MapConfig
from atres_ros.perception.views import capture_cloud
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import look_along, make_pose, transform, unit
from atres_ros.scene.scene import Scene, SceneObject

ALL = (RED, BLUE, GREEN)
NAMES = {RED.color: "red", BLUE.color: "blue", GREEN.color: "green"}


@dataclass
class View:
    frame: Frame


class Truth:
    """Tells the blocks by their hue, or by their place when there is no colour."""

    def __init__(self, **perception):
        self.objectness, self.thorough = 1.0, []
        self.config, self.blocks, self.solved = Config.checked({"perception": {"up": "z", **perception}}), ALL, []

    def look(self, frame, thorough):
        self.thorough.append(thorough)
        return View(frame)

    def build(self, capture, views, least_extent_m=0):
        self.extent_m = least_extent_m
        self.solved.append(len(views))
        return self.perceive(capture.cloud)

    def perceive(self, cloud):
        objects = []
        for block in self.blocks:
            hue = unit(np.array(block.color, float))
            if cloud.colors is None:
                own = block.holds(cloud.points) & (cloud.points[:, 2] > 0.02)
            else:
                own = (unit(cloud.colors.astype(float)) @ hue > 0.999) & np.isfinite(cloud.points[:, 0])
            if len(points := cloud.points[own]) > 20:
                center, size = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
                item = SceneObject(len(objects), NAMES[block.color], center, size, block.color)
                objects.append(replace(item, indices=np.flatnonzero(own), embedding=hue, objectness=self.objectness))
        return Scene(tuple(objects), cloud, embedder="truth")


def start(*poses, accumulate=True, limits=None, **perception):
    """A map that has looked at every block from these poses."""
    live = LiveMap(truth := Truth(**perception), accumulate, MapConfig(**limits or {}))
    live.truth = truth
    for n, pose in enumerate(poses, 1):
        assert live.observe(picture(ALL, pose)[0], n)
    return live


def show(live, blocks, pose, stamp_s=10.0, error=None, **options):
    """`error` is what is wrong with the pose that the robot states."""
    frame = picture(blocks, pose, seed=round(stamp_s))[0]
    return live.observe(frame if error is None else moved(frame, error), stamp_s, **options)


def ids(live):
    named = {item.label: item.id for item in live.scene.objects}
    assert len(named) == len(live.scene.objects), "an object is in the map twice"
    return named


def named(live, label):
    return live.scene.object(ids(live)[label])


def test_only_motion_or_change_makes_a_keyframe():
    live = start(FRONT)
    assert not show(live, ALL, FRONT)
    assert not show(live, ALL, shift(0.1, 0.05, 0.05) @ FRONT)
    assert show(live, ALL, FRONT, demanded=True)
    assert show(live, ALL, SIDE)
    assert show(live, (replace(RED, color=GREEN.color), BLUE), SIDE), "the same shape in another colour"
    assert live.looks == 4


def test_a_look_changes_only_what_it_sees():
    live = start(FRONT)
    first, red = ids(live), named(live, "red")
    show(live, ALL, BACK)
    assert set(ids(live)) == {"red", "blue", "green"}
    assert named(live, "red") is red
    show(live, ALL, SIDE, 11)
    assert first.items() < ids(live).items()
    assert len(named(live, "red").indices) > len(red.indices), "another side of it has been seen"
    assert [named(live, name).last_seen_s for name in ("green", "red")] == [10, 11]


def test_a_look_is_solved_with_a_few_others_however_many_there_are():
    turns = np.linspace(0, np.pi, 7)
    live = start(*(eye(0.8 + 1.7 * np.cos(turn), 0.2 + 1.7 * np.sin(turn), BLUE.center) for turn in turns), max_views=5)
    assert (max(live.truth.solved), len(live.keyframes), live.jumps) == (4, 5, 0)
    assert max(ids(live).values()) < 3
    assert np.allclose([named(live, "blue").center, named(live, "blue").size], [BLUE.center, BLUE.size], atol=0.03)


def test_one_doubtful_look_does_not_overrule_the_others():
    live = start(FRONT, SIDE)
    live.truth.objectness = 0.1
    show(live, ALL, FRONT, demanded=True)
    assert named(live, "blue").objectness == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(("objectness", "kept"), [(0.3, {"blue"}), (0.9, {"blue", "red"})])
def test_a_doubtful_mask_that_sprawls_over_the_room_is_dropped(objectness, kept):
    live, blocks = start(), (replace(RED, at=(1.6, 0.0), size=(2.4, 2.6, 0.7)), replace(BLUE, at=(-0.1, 0.0)))
    live.truth.objectness = objectness
    assert show(live, blocks, look_along(np.array([-2.0, 0, 2.5]), np.array([1.0, 0, -0.6]), np.array([0, 0, 1.0])))
    assert set(ids(live)) == kept


@pytest.mark.parametrize(("preset", "count"), [("speed", 0), ("balanced", 3), ("quality", 4)])
def test_the_preset_says_how_many_keyframes_are_searched_thoroughly(preset, count):
    assert sum(start(FRONT, SIDE, BACK, eye(0, 1.5, BLUE.center), preset=preset).truth.thorough) == count


def test_a_keyframe_far_away_does_not_help():
    live = start(FRONT)
    show(live, ALL, FRONT, error=shift(150))
    assert (live.truth.solved, len(live.scene.objects)) == ([1, 1], 4)


@pytest.mark.parametrize("place", [(0.5, 0.4), (0.6, -0.7)])
@pytest.mark.parametrize("accumulate", [True, False])
def test_a_moved_object_keeps_its_id(place, accumulate):
    live = start(SIDE, FRONT, accumulate=accumulate)
    before = ids(live)
    assert show(live, (red := RED.moved_to(*place), BLUE), FRONT)
    assert ids(live) == before
    assert red.holds(live.scene.mask([before["red"]]).points).mean() > 0.9


def test_an_object_is_forgotten_once_its_place_is_seen_and_known_when_it_turns_up():
    live = start(FRONT, SIDE)
    red = ids(live)["red"]
    show(live, (BLUE, GREEN), BACK)
    assert "red" in ids(live)
    show(live, (BLUE, GREEN), FRONT)
    assert set(ids(live)) == {"blue", "green"}
    assert not RED.holds(live.scene.cloud.points, -0.03).any()
    show(live, (BLUE, GREEN, RED.moved_to(-1.5, 1.5)), BACK)
    assert ids(live)["red"] == red


def test_an_object_that_is_seen_in_its_new_place_first_keeps_the_id_that_it_got_there():
    live, blocks = start(FRONT), (BLUE, GREEN, RED.moved_to(-1.5, 1.5))
    show(live, blocks, BACK)
    old, new = (item.id for item in live.scene.objects if item.label == "red")
    show(live, blocks, FRONT, 11)
    assert ids(live)["red"] == new != old


def test_an_overlooked_object_gets_its_id_back_and_no_look_alike_gets_it():
    live, twin = start(FRONT), RED.moved_to(-1.5, 1.5)
    red, live.truth.blocks = ids(live)["red"], (BLUE,)
    for stamp_s in (10, 11):
        show(live, ALL, FRONT, stamp_s, demanded=True)
    assert "red" not in ids(live)
    live.truth.blocks = ALL
    show(live, (*ALL, twin), BACK, 12)
    assert ids(live)["red"] != red
    show(live, (*ALL, twin), FRONT, 13, demanded=True)
    assert RED.holds(live.scene.object(red).center)


def test_a_hidden_object_stays():
    live = start(FRONT)
    screen = replace(GREEN, at=(-0.1, 0.35), size=(0.1, 0.6, 1.0))
    frame, met = picture((RED, BLUE, screen), FRONT)
    assert (0 not in met, live.observe(frame, 10)) == (True, True)
    assert named(live, "red").last_seen_s == 1


@settings(max_examples=5)
@given(st.floats(-0.06, 0.06), st.floats(-0.06, 0.06), st.floats(-0.03, 0.03))
def test_small_drift_makes_no_duplicates(x, y, yaw):
    live = start(FRONT)
    before = ids(live)
    show(live, ALL, SIDE, error=shift(x, y, yaw))
    assert (ids(live), live.jumps) == (before, 0)
    assert (named(live, "red").size < np.add(RED.size, 0.06)).all()


def test_a_jump_is_reported_and_a_passing_one_leaves_the_map_alone():
    live = start(FRONT)
    scene = live.scene
    assert not show(live, ALL, FRONT, error=shift(0.5, 0.3), demanded=True)
    assert (live.jump.distance_m, live.scene) == (pytest.approx(np.hypot(0.5, 0.3), abs=0.05), scene)
    show(live, ALL, FRONT)
    assert (live.jump, live.jumps, live.scene) == (None, 1, scene)


def test_the_map_follows_a_jump_that_lasts():
    live, error = start(FRONT, BACK, SIDE), shift(1.0, -0.5, 0.4)
    before = ids(live)
    for stamp_s in range(10, 14):
        show(live, ALL, SIDE, stamp_s, error)
    assert (ids(live), live.jump, live.jumps) == (before, None, 1)
    points = live.scene.mask([before["green"]]).points
    assert GREEN.holds(transform(np.linalg.inv(error), points), 0.06).all()


def test_a_leap_is_a_step_too_fast_for_the_sensor():
    walk = [(n / 10, shift(n / 10)) for n in range(5)]
    assert leap_in(walk, 3.0) is None
    assert np.allclose(leap_in([*walk, (0.5, shift(0.4, 2))], 3.0), shift(0, 2))


def test_the_workspace_and_the_range_limit():
    assert set(ids(live := start(FRONT, limits={"min_y": 0.25}))) == {"red"}
    assert np.nanmin(live.scene.cloud.points[:, 1]) >= 0.25
    assert set(ids(start(FRONT, max_range_m=1.9))) == {"red"}
    with pytest.raises(InputError, match="nothing in the workspace"):
        start(FRONT, limits={"min_x": 50.0})
    with pytest.raises(InputError, match=r"min_z \(2\) must be less than max_z \(1\)"):
        MapConfig.checked({"min_z": 2, "max_z": 1})


def test_the_map_keeps_to_its_size_and_thins_old_places_first():
    live = start(BACK, FRONT, limits={"max_points": 40_000})
    assert len(live.scene.cloud.valid) <= 40_000
    assert all(np.isfinite(live.scene.mask([item.id]).points).all() for item in live.scene.objects)
    assert set(ids(live)) == {"red", "blue", "green"}


def test_a_saved_map_goes_on_and_no_id_is_used_twice(tmp_path):
    save_scene((first := start(FRONT)).scene, tmp_path / "map.atres")
    (live := start()).load(load_scene(tmp_path / "map.atres"))
    show(live, ALL, SIDE)
    assert ids(live) == ids(first)
    live.forget(ids(live)["red"])
    show(live, ALL, BACK)
    assert ids(live) == {"blue": ids(first)["blue"], "green": 2}
    live.clear()
    show(live, ALL, BACK)
    assert ids(live) == {"green": 3}


def test_an_objects_readings_are_its_pixels():
    live, (frame, met) = start(FRONT), picture(ALL, SIDE)
    live.observe(frame, 2)
    found = readings_on(live.scene, named(live, "blue"), replace(frame, pose=np.eye(4)).cloud(), SIDE)
    true = np.flatnonzero(met == 1)
    assert len(np.intersect1d(found, true)) > 0.95 * len(np.union1d(found, true))


def test_a_lidar_adds_up_its_sweeps_and_sees_through_what_has_gone():
    live = start()
    assert live.observe(sweep(ALL, -1, 0), 1)
    before = ids(live)
    assert (len(before), live.scene.cloud.colors, live.scene.viewpoint) == (3, None, None)
    assert not live.observe(sweep(ALL, -0.9, 0), 2)
    live.truth.blocks = blocks = (RED.moved_to(0.2, -1.2), BLUE, GREEN)
    live.observe(sweep(blocks, -0.9, 0), 3)
    assert set(ids(live)) == {"blue", "green"}
    assert any(live.observe(sweep(blocks, -0.9, 0), stamp_s) for stamp_s in range(4, 14))
    assert ids(live) == before


def test_a_wall_far_from_the_maps_origin_is_not_taken_for_a_picture_from_there():
    live = start(limits={"min_x": 22.5}, max_views=2)
    live.truth.perceive = lambda cloud: Scene((), capture_cloud(cloud, live.truth.config.perception, False).cloud)
    assert live.observe(moved(sweep(ALL, -1, 0), shift(20)), 1)


def test_a_new_map_cloud_takes_over_the_ids():
    def cloud(*blocks):
        return Cloud.joined([picture(blocks, pose)[0].cloud() for pose in (FRONT, BACK)])

    live = start()
    assert [live.observe(cloud(*ALL), stamp_s) for stamp_s in (1, 2)] == [True, False]
    assert len(start(max_range_m=0.5).update(cloud(*ALL), 1).objects) == 3, "a map has no sensor to be far from"
    before, live.truth.blocks = ids(live), (GREEN, RED)
    live.update(cloud(RED.moved_to(0.6, -0.7), GREEN), 3)
    assert ids(live) == {name: before[name] for name in ("red", "green")}


def detect(live, stamp_s, *boxes):
    poses = [make_pose(np.eye(3), np.array([x, 0, 0.2])) for _, x, *_ in boxes]
    listed = (Detection(b[0], 0.9, pose, np.full(3, 0.4), *b[2:]) for b, pose in zip(boxes, poses, strict=True))
    return [item.id for item in live.update(Detections(tuple(listed)), stamp_s).objects]


def test_detections_keep_their_ids_by_place_or_by_the_detectors_own():
    live = start()
    assert detect(live, 1, ("bin", 0), ("bin", 1), ("crate", 2, "a"), ("crate", 3, "b")) == [0, 1, 2, 3]
    assert detect(live, 2, ("bin", 1.05), ("bin", -1), ("crate", 3.6, "b"), ("crate", 2.5, "a")) == [1, 0, 3, 2]
    assert detect(live, 3, ("stool", 5)) == [4]
    assert detect(live, 4) == []
    with pytest.raises(InputError, match="detection 0 has a box that is not finite"):
        detect(live, 5, ("bin", np.nan))


def test_a_forgotten_detection_comes_back_under_a_new_id():
    live = start()
    live.forget(*detect(live, 1, ("crate", 2, "a")))
    assert detect(live, 2, ("crate", 2, "a")) == [1]


def test_detections_may_be_kept_for_a_while_and_bounded():
    live = start(limits={"keep_detections_s": 5.0, "max_x": 4.0})
    assert detect(live, 1, ("bin", 0), ("bin", 9)) == [0]
    assert detect(live, 2, ("crate", 2)) == [1, 0]
    assert detect(live, 6.5) == [1]


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 300))
def test_points_keep_their_slots_through_any_removal(seed, limit):
    random, points = np.random.default_rng(seed), PointMap()
    first = points.add(Cloud(places := random.normal(size=(300, 3))))
    points.remove(surplus := points.surplus(limit))
    assert len(points) <= limit
    kept = np.setdiff1d(first, surplus)
    added = points.add(Cloud(random.normal(size=(100, 3))))
    assert np.array_equal(points.cloud().points[kept], places[kept])
    assert sorted(points.within(np.full(3, -9), np.full(3, 9))) == sorted([*kept, *added])


def test_a_corner_of_a_room_is_solved_at_the_rooms_scale_until_the_camera_comes_close():
    live = start(FRONT, SIDE, BACK)
    far_m = live.truth.extent_m
    assert show(live, ALL, look_along(np.array([*RED.at, 0.6]), np.array([0, 0.2, -1]), np.eye(3)[2]), demanded=True)
    assert live.truth.extent_m < 2 < far_m


def test_a_wall_far_from_a_maps_origin_is_not_a_picture_out_of_range():
    y, z = np.mgrid[-1:1:0.02, 0:2:0.02].reshape(2, -1)
    config = Config.checked({"perception": {"max_views": 1}}).perception
    assert capture_cloud(Cloud(np.column_stack([np.full_like(y, 20), y, z])), config, False).imagery == "shaded"
