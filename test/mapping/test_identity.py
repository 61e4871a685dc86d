"""Ids under a detector that reuses its numbers, and among look-alikes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.mapping.detections import DetectionMap
from atres_ros.mapping.identity import Identities, random_first_id
from atres_ros.mapping.inputs import Detection, Detections
from atres_ros.mapping.settings import MapConfig
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.scene import SceneObject


def follow(*messages, period_s=1.0, keep_s=0.0):
    """The ids of each message's boxes, which are a label, an x and perhaps a track."""
    tracker, ids = DetectionMap(PerceptionConfig(), MapConfig(keep_detections_s=keep_s)), []
    for n, boxes in enumerate(messages):
        listed = [Detection(b[0], 0.9, make_pose(np.eye(3), [b[1], 0, 0.2]), np.full(3, 0.4), *b[2:]) for b in boxes]
        tracker.integrate(Detections(tuple(listed)), 1 + n * period_s)
        scene = tracker.scene
        assert len({item.id for item in scene.objects}) == len(scene.objects)
        ids.append([item.id for item in scene.objects[: len(boxes)]])
    return ids


def box(number, x):
    return SceneObject(number, "box", np.array([x, 0, 0.2]), np.full(3, 0.4))


@given(st.data(), st.lists(st.sampled_from(["bin", "crate"]), min_size=2, max_size=6), st.sampled_from([0.0, 9.0]))
def test_no_renumbering_of_a_still_room_moves_an_id(data, labels, keep_s):
    numberings = [data.draw(st.permutations(range(len(labels) + 1))) for _ in range(4)]
    messages = [[(label, x, str(tracks[x])) for x, label in enumerate(labels)] for tracks in numberings]
    places = {}
    for ids in follow(*messages, keep_s=keep_s):
        assert [places.setdefault(number, x) for x, number in enumerate(ids)] == list(range(len(labels)))


def test_new_track_numbers_leave_the_ids_alone():
    assert follow([("bin", 0, "1"), ("bin", 1, "2")], [], [("bin", 1, "8"), ("bin", 0, "9")])[-1] == [1, 0]


def test_a_track_is_followed_as_it_moves_and_as_its_label_flickers():
    assert follow(*([(label, x, "1")] for label, x in [("bin", 0), ("bin", 1), ("can", 1), ("can", 2)])) == [[0]] * 4


def test_a_reused_number_is_not_followed():
    assert follow([("bin", 0, "1")], [("crate", 1, "1")])[-1] == [1]
    assert follow([("bin", 0, "1")], [("bin", 5, "1")])[-1] == [1]
    assert follow([("bin", 0, "1")], [("bin", 1, "1")], period_s=20)[-1] == [1]
    assert follow([("bin", 0, "1"), ("crate", 4, "2")], [("bin", 1, "1"), ("lamp", 6, "2")])[-1] == [2, 3]


def test_without_tracks_another_object_does_not_inherit_an_id():
    assert follow([("bin", 0)], [("crate", 0)], [("bin", 0)]) == [[0], [1], [0]]
    assert follow([("bin", 0)], [], [("bin", 2)])[-1] == [1]
    assert follow([("bin", 0), ("bin", 1)], [("bin", 2)])[-1] == [2]


def test_an_arrival_that_could_be_either_of_two_missing_objects_is_neither():
    ids = Identities()
    ids.lose(box(0, 0))
    assert ids.recover([box(7, 1), box(8, 2)]) == {}
    assert ids.recover([box(7, 1)]) == {0: 0}
    ids.lose(box(0, 0))
    ids.lose(box(1, 2.5))
    assert ids.recover([box(7, 1)]) == {}


def test_a_run_skips_a_loaded_maps_ids_and_does_not_count_on_from_them():
    ids = Identities(first := random_first_id())
    ids.reserve([box(first + 1, 0), box(first + 500, 1)])
    assert [ids.new(), ids.new()] == [first, first + 2]


def detect(live, stamp_s, *boxes):
    poses = [make_pose(np.eye(3), np.array([x, 0, 0.2])) for _, x, *_ in boxes]
    listed = (Detection(b[0], 0.9, pose, np.full(3, 0.4), *b[2:]) for b, pose in zip(boxes, poses, strict=True))
    live.integrate(Detections(tuple(listed)), stamp_s)
    return [item.id for item in live.scene.objects]


def test_detections_keep_their_ids_by_place_or_by_the_detectors_own():
    live = DetectionMap(PerceptionConfig(), MapConfig())
    assert detect(live, 1, ("bin", 0), ("bin", 1), ("crate", 2, "a"), ("crate", 3, "b")) == [0, 1, 2, 3]
    assert detect(live, 2, ("bin", 1.05), ("bin", -1), ("crate", 3.6, "b"), ("crate", 2.5, "a")) == [1, 0, 3, 2]
    assert detect(live, 3, ("stool", 5)) == [4]
    assert detect(live, 4) == []
    with pytest.raises(InputError, match="detection 0 has a box that is not finite"):
        detect(live, 5, ("bin", np.nan))


def test_a_forgotten_detection_comes_back_under_a_new_id():
    live = DetectionMap(PerceptionConfig(), MapConfig())
    live.forget(*detect(live, 1, ("crate", 2, "a")))
    assert detect(live, 2, ("crate", 2, "a")) == [1]


def test_detections_may_be_kept_for_a_while_and_bounded():
    live = DetectionMap(PerceptionConfig(), MapConfig(keep_detections_s=5.0, max_x=4.0))
    assert detect(live, 1, ("bin", 0), ("bin", 9)) == [0]
    assert detect(live, 2, ("crate", 2)) == [1, 0]
    assert detect(live, 6.5) == [1]
