"""The mapper with sensors, timing and edits that are out of the ordinary."""

from dataclasses import replace

import numpy as np
import torch
from stage import BACK, BLUE, FRONT, RED, SIDE, Block, eye, picture
from staged_map import ALL, ids, named, show, start
from truth import SKIN

from atres_ros.mapping.identity import Identities
from atres_ros.mapping.object_map import ObjectMap
from atres_ros.mapping.tensors import batched_eigh
from atres_ros.mapping.tracks import Track, Tracks, find_supports
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import plane_fits
from atres_ros.scene.scene import Scene, SceneObject


def test_frames_without_depth_change_nothing():
    live, frame = start(FRONT), picture(ALL, SIDE)[0]
    before, blank = ids(live), replace(frame, depth=frame.depth * np.nan)
    for demanded in (False, True):
        live.integrate(blank, 0, demanded)
    assert (ids(live), live.jump, live.backlog) == (before, None, 0)


def test_a_place_that_keeps_changing_builds_up_no_backlog():
    live = start(FRONT, preset="balanced")
    for stamp_s in (2, 3):
        assert show(live, ALL, FRONT, stamp_s, demanded=True)
    assert (live.backlog, live.unread_serial) == (4, live.serial)


def test_what_was_read_is_grouped_when_the_last_keyframe_is_skipped():
    live = start(SIDE)
    show(live, ALL, BACK, 2, defer=True)
    show(live, ALL, eye(0, 0, [0, -2.5, 1]), 3, defer=True)
    live.step()
    live.skip()
    assert live.unread_serial <= live.serial
    assert live.refine()
    assert live.unread_serial == live.serial + 1


def test_a_person_who_stands_still_while_the_keyframe_waits_is_mapped():
    live, person = start(), Block((1.9, 0.9), (0.3, 0.45, 1.7), SKIN)
    for stamp_s in (1, 2, 3):
        show(live, (*ALL, person), eye(-1, 0, [1.9, 0.5, 0.9]), stamp_s, defer=True)
    live.step()
    assert sum(item.label == "person" for item in live.scene.listed) == 1


def test_a_colour_camera_colours_what_one_without_colour_has_mapped():
    live = start(BACK)
    live.integrate(replace(picture(ALL, FRONT)[0], color=None), 2)
    before = ids(live)
    assert named(live, "red").color is None
    show(live, ALL, FRONT, demanded=True)
    assert (ids(live), live.jumps) == (before, 0)
    assert [np.argmax(named(live, name).color) for name in ("red", "blue")] == [np.argmax(b.color) for b in (RED, BLUE)]


def thing(number, slots, label="cabinet", **fields):
    return SceneObject(number, label, np.zeros(3), np.ones(3), indices=np.array(slots), **fields)


def track(*arguments, **fields):
    return Track(thing(*arguments, **fields), np.ones(1), bounds=np.array([np.zeros(3), np.ones(3)]))


def test_a_part_that_is_grouped_again_without_its_whole_stays_a_part():
    tracks, drawer = Tracks(Identities(100)), track(8, range(10), "drawer", part_of=7)
    tracks.by_id = {7: track(7, range(200)), 8: drawer}
    new = [track(1, range(10), "drawer", part_of=0), track(2, range(200, 210), "wheel", part_of=3)]
    tracks.replace([drawer], new, np.ones(210, bool), np.zeros(210, bool), lambda new: [t.item for t in new])
    links = {item.id: (item.part_of, item.listed) for item in tracks.objects()}
    assert links == {7: (None, True), 8: (7, True), 100: (None, False)}


def test_a_thing_that_is_grouped_again_without_its_support_still_stands_on_it():
    live = start(FRONT)
    red, floor = (live.grid.tracks.by_id[n] for n in (ids(live)["red"], named(live, "red").support_id))
    red.item, untouched = replace(red.item, support_id=None), floor.item
    find_supports([red, floor], live.scene)
    assert (red.item.support_id, floor.item) == (untouched.id, untouched)


def test_forgetting_leaves_no_part_without_its_whole():
    objects = thing(0, range(9), listed=False), thing(1, range(6)), thing(2, range(2), "drawer", part_of=1)
    (stored := ObjectMap()).load(Scene(objects, Cloud(np.zeros((9, 3)))))
    stored.forget(0)
    assert stored.scene.objects == ()


def test_normals_are_solved_in_batches_that_cuda_accepts(monkeypatch):
    sizes, eigh = [], torch.linalg.eigh
    monkeypatch.setattr(torch.linalg, "eigh", lambda matrices: sizes.append(len(matrices)) or eigh(matrices))
    square = torch.tensor([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
    normals, _ = plane_fits(square.expand(40_000, 4, 3), torch.ones(40_000, 4), batched_eigh)
    assert max(sizes) <= 16_000
    assert torch.allclose(normals[:, 2].abs(), torch.ones(40_000))
