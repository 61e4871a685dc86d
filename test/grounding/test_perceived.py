"""The belief among perceived objects, whose masks nest and whose names are guesses."""

from dataclasses import replace

import numpy as np
import pytest
import rooms

from atres_ros.config import Config
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.grounding.colors import contradicts
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.triples import Mention, Reading
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene, SceneObject

NAMES = ["box", "trash can", "chair", "lamp"]


def ground(sentence, *things, source="camera"):
    """Each thing is the x of its cubes, its chance of each name, and its objectness."""
    places = sorted({x for xs, _, _ in things for x in xs})
    cube = np.random.default_rng(0).uniform(0, 0.4, (200, 3))
    points, objects = np.vstack([cube + np.array([x, 0, 0]) for x in places]), []
    for n, (xs, chances, objectness) in enumerate(things):
        indices = np.concatenate([200 * places.index(x) + np.arange(200) for x in xs])
        low, high, label = points[indices].min(0), points[indices].max(0), max(chances, key=chances.get)
        objects.append(SceneObject(n, label, (low + high) / 2, high - low, indices=indices, objectness=objectness))
    table = np.array([[chances.get(name, 0) for name in NAMES] for _, chances, _ in things])
    scene = Scene(tuple(objects), Cloud(points), embedder="any", source=source)
    return Dialogue(Grounder(scene, lambda _: (NAMES, table)), sentence, Config()).result


def test_a_doubtful_name_lowers_the_probability():
    results = [ground("the chair", ([0], {"chair": p, "lamp": 1 - p}, 0.8)) for p in (0.95, 0.4, 0.05)]
    assert [result.status for result in results] == ["found", "ambiguous", "not_found"]
    assert np.all(np.diff([result.candidates[0].probability for result in results]) < 0)


def test_a_landmark_that_only_faintly_looks_the_part_is_asked_about():
    chair, faint = ([0], {"chair": 1}, 0.9), ([0.5], {"lamp": 0.05, "box": 0.95}, 0.9)
    result = ground("the chair next to the lamp", chair, faint)
    assert result.status == "ambiguous" and "lamp" in result.message


def test_so_is_one_that_another_object_plainly_is():
    chair, faint, lamp = ([0], {"chair": 1}, 0.9), ([0.5], {"lamp": 0.2, "box": 0.8}, 0.9), ([2], {"lamp": 1}, 0.9)
    result = ground("the chair next to the lamp", chair, faint, lamp)
    assert result.status == "ambiguous" and "lamp" in result.message


def test_a_group_does_not_hide_the_referent_in_it():
    group, can = ([0, 0.45], {"trash can": 0.9}, 0.3), ([0], {"trash can": 0.5}, 0.5)
    near, far = ([0.45], {"box": 0.8}, 0.5), ([1.6], {"box": 0.8}, 0.5)
    assert ground("the box next to the trash can", group, can, near, far).selected == (2,)


@pytest.mark.parametrize(("objectness", "candidates"), [(0.75, {1, 2}), (0.5, {0})])
def test_a_row_of_chairs_is_no_chair_but_a_chair_of_two_halves_is(objectness, candidates):
    both, halves = ([0, 0.45], {"chair": 0.9}, 0.35), [([x], {"chair": 0.5}, objectness) for x in (0, 0.45)]
    assert {candidate.object.id for candidate in ground("the chair", both, *halves).candidates} == candidates


def test_a_poor_mask_is_an_answer_alone_but_no_rival_to_a_sound_one():
    poor, sound = ([0], {"chair": 0.8}, 0.05), ([2], {"chair": 0.9}, 0.5)
    assert ground("the chair", poor).selected == (0,)
    beside, alone = ground("the chair", poor, sound), ground("the chair", sound)
    assert (beside.status, beside.selected) == (alone.status, (1,))
    assert beside.candidates[0].probability > 0.9 * alone.candidates[0].probability


@pytest.mark.parametrize(("source", "status"), [("camera", "found"), ("rendered", "ambiguous")])
def test_a_doubtful_mask_from_drawn_pictures_is_asked_about(source, status):
    chair, lamp = ([0], {"chair": 1}, 0.25), ([0.5], {"lamp": 1}, 0.9)
    assert ground("the chair next to the lamp", chair, lamp, source=source).status == status


def test_brown_is_not_red_beside_a_vivid_red():
    brown, red, dark_red = (117, 87, 72), (235, 71, 68), (110, 50, 50)
    assert not contradicts("red", np.array([brown, dark_red], float)).any()
    assert contradicts("red", np.array([brown, red, dark_red], float)).tolist() == [True, False, False]


def test_pieces_in_one_place_are_one_candidate_and_a_neighbour_is_another():
    places = ([0, 0, 0.5], [0.1, 0, 0.6], [0.6, 0, 0.5])
    scene = rooms.room(*(rooms.thing(n, "plant", place, [0.6, 0.6, 1 - 0.1 * n]) for n, place in enumerate(places)))
    grounder = Grounder(replace(scene, embedder="any", source="camera"), lambda asked: (["plant"], np.ones((3, 1))))
    assert grounder.score(Reading(Mention("plant"))).rows.tolist() == [0, 2]


def test_a_surer_mask_of_a_chairs_size_outdoes_the_listed_seat_and_back():
    cube, looks = np.random.default_rng(0).uniform(0, 1, (200, 3)), np.array([[0, 0, 0.7, 0]] * 3)
    points = np.vstack([cube * (0.55, 0.5, 0.3), cube * (0.1, 0.5, 0.45) + (0, 0, 0.4)])
    objects = []
    for n, (indices, objectness) in enumerate([(np.r_[:200], 0.8), (np.r_[200:400], 0.7), (np.r_[:400], 0.9)]):
        low, high = points[indices].min(0), points[indices].max(0)
        item = SceneObject(n, "chair", (low + high) / 2, high - low, indices=indices, objectness=objectness)
        objects.append(replace(item, listed=n < 2))
    scene = Scene(tuple(objects), Cloud(points), embedder="any", source="camera")
    assert Grounder(scene, lambda _: (NAMES, looks)).score(Reading(Mention("chair"))).rows.tolist() == [2]
