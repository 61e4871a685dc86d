"""The mapper's own work, given the stage's true masks. test/nodes/test_live_map.py runs it with the models."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter
from stage import BACK, BLUE, FRONT, GREEN, RED, SIDE, Block, eye, picture, shift, sweep
from staged_map import ALL, COLORS, blocks_in, ids, named, show, start
from truth import NAMES, SKIN, Truth

from atres_ros.errors import InputError
from atres_ros.mapping.jumps import discontinuity_in
from atres_ros.mapping.readings import readings_on
from atres_ros.mapping.scan import as_taken, scan
from atres_ros.mapping.settings import MapConfig
from atres_ros.scene.annotations import Annotations, Lesson
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import look_along, transform


def test_only_motion_or_change_makes_a_keyframe():
    live = start(FRONT)
    assert not show(live, ALL, FRONT)
    assert not show(live, ALL, shift(0.1, 0.05, 0.05) @ FRONT)
    assert show(live, ALL, FRONT, demanded=True)
    assert show(live, ALL, SIDE)
    assert show(live, (replace(RED, color=GREEN.color), BLUE), SIDE), "the same shape in another colour"
    assert live.keyframes == 4


def test_a_keyframe_changes_only_what_it_sees():
    live = start(FRONT)
    first, red = ids(live), named(live, "red")
    show(live, ALL, BACK)
    assert set(ids(live)) == {"red", "blue", "green"}
    assert np.array_equal(named(live, "red").indices, red.indices)
    show(live, ALL, SIDE, 11)
    assert first.items() < ids(live).items()
    assert len(named(live, "red").indices) > len(red.indices), "another side of it has been seen"
    assert [named(live, name).last_seen_s for name in ("green", "red")] == [10, 11]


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
    old, new = (item.id for item in live.scene.objects if item.label == NAMES[RED.color] and item.is_whole)
    show(live, blocks, FRONT, 11)
    assert ids(live)["red"] == new != old


def test_a_named_object_is_known_again_though_the_map_was_saved_without_it(tmp_path):
    live = start(FRONT, SIDE)
    known = Annotations().taught(Lesson(red := ids(live)["red"], "anna's box"))
    before = known.applied(live.scene)
    show(live, (BLUE, GREEN), FRONT)
    save_scene(known.applied(live.scene, before), path := tmp_path / "map.atres")
    (live := start()).load(loaded := load_scene(path))
    show(live, (BLUE, GREEN, RED.moved_to(-1.5, 1.5)), BACK)
    assert (loaded.names, Annotations.of(loaded).applied(live.scene).names) == ({}, {"anna's box": (red,)})


def test_a_hidden_object_stays():
    live = start(FRONT)
    screen = replace(GREEN, at=(-0.1, 0.35), size=(0.1, 0.6, 1.0))
    frame, met = picture((RED, BLUE, screen), FRONT)
    assert (0 not in met, live.integrate(frame, 10).is_keyframe) == (True, True)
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
    assert discontinuity_in(walk, 3.0) is None
    assert np.allclose(discontinuity_in([*walk, (0.5, shift(0.4, 2))], 3.0), shift(0, 2))


def test_the_workspace_and_the_range_limit():
    assert set(ids(live := start(FRONT, limits={"min_y": 0.25}))) == {"red"}
    assert np.nanmin(live.scene.cloud.points[:, 1]) >= 0.25
    assert set(ids(start(FRONT, max_range_m=1.9))) == {"red"}
    with pytest.raises(InputError, match="nothing in the workspace"):
        start(FRONT, limits={"min_x": 50.0})
    with pytest.raises(InputError, match=r"min_z \(2\) must be less than max_z \(1\)"):
        MapConfig.checked({"min_z": 2, "max_z": 1})


def test_the_map_keeps_to_its_size_and_thins_old_places_first():
    live = start(BACK, FRONT, limits={"max_points": 30_000})
    assert len(live.scene.cloud.valid) <= 30_000
    assert all(np.isfinite(live.scene.mask([item.id]).points).all() for item in live.scene.objects)
    assert set(ids(live)) == {"red", "blue", "green"}


def test_a_saved_map_goes_on_and_no_id_is_used_twice(tmp_path):
    save_scene((first := start(FRONT)).scene, tmp_path / "map.atres")
    (live := start()).load(load_scene(tmp_path / "map.atres"))
    show(live, ALL, SIDE)
    assert ids(live) == ids(first)
    live.forget(ids(live)["red"])
    show(live, ALL, BACK)
    used = {item.id for item in (*first.scene.objects, *live.scene.objects)}
    assert set(ids(live)) == {"blue", "green"}
    assert ids(live)["blue"] == ids(first)["blue"]
    assert ids(live)["green"] not in {item.id for item in first.scene.objects}
    live.clear()
    show(live, ALL, BACK)
    assert ids(live)["green"] not in used


def test_an_objects_readings_are_its_pixels():
    live, (frame, met) = start(FRONT), picture(ALL, SIDE)
    live.integrate(frame, 2)
    found = readings_on(live.scene, named(live, "blue"), replace(frame, pose=np.eye(4)).cloud(), SIDE)
    true = np.flatnonzero(met == 1)
    assert len(np.intersect1d(found, true)) > 0.95 * len(np.union1d(found, true))


def test_a_lidar_adds_up_its_sweeps_and_sees_through_what_has_gone():
    live = start(max_views=40)
    assert live.integrate(sweep(ALL, -1, 0), 1).is_keyframe
    before = ids(live)
    assert (len(before), live.scene.cloud.colors, live.scene.viewpoint) == (3, None, None)
    assert not live.integrate(sweep(ALL, -0.9, 0), 2).is_keyframe
    live.truth.blocks = blocks = (RED.moved_to(0.2, -1.2), BLUE, GREEN)
    live.integrate(sweep(blocks, -0.9, 0), 3)
    assert set(ids(live)) == {"blue", "green"}
    assert any(live.integrate(sweep(blocks, -0.9, 0), stamp_s).is_keyframe for stamp_s in range(4, 14))
    assert ids(live) == before


def test_a_new_map_cloud_takes_over_the_ids():
    def cloud(*blocks):
        return Cloud.joined([picture(blocks, pose)[0].cloud() for pose in (FRONT, BACK)])

    live, far = start(), start(max_range_m=0.5)
    far.integrate(cloud(*ALL), 1)
    assert [live.integrate(cloud(*ALL), stamp_s).is_keyframe for stamp_s in (1, 2)] == [True, False]
    assert len(ids(far)) == 3, "a map has no sensor to be far from"
    before, live.truth.blocks = ids(live), (GREEN, RED)
    live.integrate(cloud(RED.moved_to(0.6, -0.7), GREEN), 3)
    assert ids(live) == {name: before[name] for name in ("red", "green")}


def test_it_says_what_changed():
    live = start()
    first = live.integrate(picture(ALL, FRONT)[0], 1)
    red, blue = ids(live)["red"], ids(live)["blue"]
    assert first.added == {item.id for item in live.scene.objects}
    assert live.integrate(picture(ALL, FRONT)[0], 2) == type(first)()
    change = live.integrate(picture((BLUE,), FRONT)[0], 3)
    assert (red in change.removed, blue in change.updated) == (True, True)


def circle(count):
    return [
        eye(1.2 * np.cos(turn) - 0.4, 1.2 * np.sin(turn), [3 * np.cos(turn + 2), 3 * np.sin(turn + 2), 0])
        for turn in np.linspace(0, 2 * np.pi, count, endpoint=False)
    ]


def test_a_place_that_was_passed_is_mapped_later_and_each_picture_is_read_once():
    live = start()
    for stamp_s, pose in enumerate((FRONT, BACK, SIDE), 1):
        assert show(live, ALL, pose, stamp_s, defer=True)
    assert (live.backlog, live.scene, live.unread_serial) == (3, None, 1)
    while live.queue:
        live.step()
    assert (set(ids(live)), live.unread_serial) == ({"red", "blue", "green"}, 4)
    assert len({frame.stamp_s for frame in live.truth.frames}) == len(live.truth.frames)


def test_a_second_look_goes_to_the_head_of_the_queue():
    live = start()
    show(live, ALL, BACK, 1, defer=True)
    show(live, ALL, eye(0.1, 0.3, RED.center), 2, defer=True, demanded=True)
    show(live, ALL, SIDE, 3, defer=True)
    live.step()
    assert named(live, "red").last_seen_s == 2


def test_the_sharper_of_two_like_frames_is_read():
    live, frame = start(), picture(ALL, FRONT)[0]
    blurred = replace(frame, color=uniform_filter(frame.color, (1, 3, 1)))
    for stamp_s, shown in enumerate((blurred, frame, blurred), 1):
        live.integrate(shown, stamp_s, defer=True)
    live.step()
    assert ([frame.stamp_s for frame in live.truth.frames], live.backlog) == ([2], 0)


def test_a_full_queue_keeps_the_only_view_of_a_place():
    live = start(limits={"max_backlog": 2})
    for stamp_s, pose in enumerate((BACK, FRONT, SIDE, eye(-0.9, 0.6, BLUE.center)), 1):
        show(live, ALL, pose, stamp_s, defer=True)
    assert live.backlog == 2
    while live.queue:
        live.step()
    assert set(ids(live)) == {"red", "blue", "green"}


def test_a_keyframe_that_waited_does_not_bring_back_what_has_gone():
    live = start()
    show(live, ALL, FRONT, 1, defer=True)
    show(live, (BLUE,), SIDE, 2)
    assert set(ids(live)) == {"blue"}


def test_keyframes_follow_the_place_and_not_the_time_spent_in_it():
    live, counts = start(), []
    for lap in range(3):
        for n, pose in enumerate(circle(12)):
            show(live, ALL, shift(0, 0, 0.15 * lap) @ pose, 1 + 12 * lap + n, defer=True)
        while live.queue:
            live.step()
        counts.append(live.keyframes)
    assert counts[0] >= 4
    assert counts[2] - counts[1] <= 1


def test_a_new_thing_in_a_well_known_place_makes_a_keyframe():
    live = start(FRONT, max_views=10)
    pose = eye(-1, -0.3, [0.9, 0, 0.3])
    assert not show(live, ALL, pose)
    assert show(
        live, (RED, BLUE, replace(GREEN, at=(0.5, -0.4), size=(0.2, 0.2, 0.25))), eye(-1, 0.3, [0.9, 0, 0.3]), 11
    )
    assert "green" in ids(live)


@pytest.mark.parametrize(("stay_s", "kept"), [(1, 0), (9, 1)])
def test_a_person_is_kept_out_of_view_only_after_standing_still(stay_s, kept):
    live, person = start(), Block((1.9, 0.9), (0.3, 0.45, 1.7), SKIN)

    def people():
        return sum(item.label == "person" for item in live.scene.listed)

    for stamp_s in range(1, 1 + stay_s):
        show(live, (*ALL, person), eye(-1, 0, [1.9, 0.5, 0.9]), stamp_s)
    assert people() == 1
    show(live, ALL, BACK, 1 + stay_s)
    assert (people(), person.holds(live.scene.cloud.points).sum() > 1000) == (kept, bool(kept))


def test_the_voxels_grow_when_a_close_up_turns_out_to_be_a_room():
    live = start(look_along(np.array([0.1, 0.55, 0.75]), np.array([0.5, 0, -0.7]), np.eye(3)[2]))
    red, fine_m = ids(live)["red"], live.grid.voxels.voxel_m
    show(live, ALL, FRONT)
    assert (fine_m < 0.02, live.grid.voxels.voxel_m, ids(live)["red"]) == (True, 0.02, red)


def test_a_map_far_from_its_origin_is_as_exact():
    live, error = start(), shift(4e5, -5e6)
    live.truth.origin = lambda: np.linalg.inv(error) @ live.grid.pose
    show(live, ALL, FRONT, error=error)
    assert RED.holds(live.scene.mask([ids(live)["red"]]).points - error[:3, 3]).all()


def test_a_scan_of_one_cloud_has_masks_in_its_own_points():
    frame, met = picture(ALL, FRONT)
    scene = scan([frame], Truth())
    own = next(item for item in blocks_in(scene) if COLORS[item.label] == "blue").indices
    true = np.flatnonzero(met == 1)
    assert scene.cloud.shape == met.shape
    assert len(np.intersect1d(own, true)) > 0.9 * len(np.union1d(own, true))


def test_a_scan_passes_over_frames_that_show_nothing():
    frame = picture(ALL, FRONT)[0]
    blank = replace(frame, depth=np.full_like(frame.depth, np.nan))
    assert len(blocks_in(scan([blank, frame, blank], Truth()))) == 2
    with pytest.raises(InputError, match="saw nothing within 8 m"):
        scan([blank, blank], Truth())


@pytest.mark.parametrize(("preset", "quarters"), [("speed", 0), ("balanced", 4)])
def test_spare_time_goes_to_enlarged_quarters_and_crops(preset, quarters):
    live = start(FRONT, preset=preset)
    before = ids(live)
    while live.refine():
        pass
    assert (len(live.truth.frames), live.keyframes, "crops" in live.timings.stages) == (1 + quarters, 1, bool(quarters))
    assert {item.id for item in live.scene.objects} >= set(before.values())


def test_a_wall_far_from_a_maps_origin_is_not_a_picture_out_of_range():
    y, z = np.mgrid[-1:1:0.02, 0:2:0.02].reshape(2, -1)
    assert isinstance(as_taken(Cloud(np.column_stack([np.full_like(y, 20), y, z])), 8.0), Cloud)
