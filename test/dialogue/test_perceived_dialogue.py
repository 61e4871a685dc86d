"""Questions about perceived objects, whose names are guesses and whose outlines may be several of one thing."""

from dataclasses import replace

import numpy as np
import pytest

from atres_ros.config import Config
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.grounding.grounder import Grounder
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene, SceneObject

SCREEN = Config().with_screen()
POINTS = 200
SEAT = (0.5, 0.5, 0.9)


def thing(names, center, size=SEAT, **fields):
    """`names` is a label, or the chance of each."""
    chances = {names: 0.95} if isinstance(names, str) else names
    return chances, np.array(center, float), np.array(size, float), {"objectness": 0.9} | fields


def perceived(*things):
    """On a floor of 8 m by 8 m. Ids are positions."""
    things = (*things, thing({"floor": 1.0}, (4, 4, 0), (8, 8, 0.01)))
    random, clouds, objects = np.random.default_rng(0), [], []
    for n, (chances, center, size, fields) in enumerate(things):
        label, start = max(chances, key=chances.get), sum(map(len, clouds))
        clouds.append(center + random.uniform(-0.5, 0.5, (POINTS * (30 if label == "floor" else 1), 3)) * size)
        indices = start + np.arange(len(clouds[-1]))
        objects.append(SceneObject(n, label, center, size, confidence=chances[label], indices=indices, **fields))
    names = sorted({name for chances, *_ in things for name in chances})
    table = np.array([[chances.get(name, 0) for name in names] for chances, *_ in things])
    scene = Scene(tuple(objects), Cloud(np.vstack(clouds)), embedder="any", source="camera")
    return Grounder(scene, lambda _: (names, table))


def ids(result):
    return [candidate.object.id for candidate in result.candidates]


CHAIRS = (thing("chair", (1, 1, 0.45)), thing("chair", (6, 1, 0.45)))
FRIDGE, STOVE = thing("refrigerator", (1, 1.8, 0.9), (0.7, 0.7, 1.8)), thing("stove", (6, 1.8, 0.45), (0.7, 0.7, 0.9))


@pytest.mark.parametrize(
    ("other", "is_landmark"),
    [
        (thing("couch", (4, 4, 0.45)), True),
        (thing({"couch": 0.5, "bed": 0.4}, (4, 4, 0.45)), False),
        (thing("couch", (4, 4, 0.45), objectness=0.2), False),
        (thing("couch", (4, 4, 0.45), listed=False), False),
        (thing("engine", (4, 4, 0.45)), False),
        (thing("wheel", (4, 4, 0.45)), False),
        (thing("mouse", (4, 4, 0.45), (0.2, 0.1, 0.05)), False),
        (thing("person", (4, 4, 0.45)), False),
    ],
)
def test_a_landmark_is_sure_whole_and_large(other, is_landmark):
    assert perceived(other).landmarks.unique.tolist() == [0] * is_landmark


def test_one_thing_has_one_name_and_two_of_a_name_are_each_only_a_one():
    board = (4, 4, 1.5), (2, 0.1, 1)
    known = perceived(thing("blackboard", *board), thing("whiteboard", *board, objectness=0.6), *CHAIRS).landmarks
    assert (known.unique.tolist(), known.sure.tolist()) == ([0], [0, 2, 3])


def test_nobody_stands_at_what_hangs_overhead_or_has_no_floor_near_it():
    lamp, far = thing("lamp", (4, 4, 2.3)), thing("couch", (12, 4, 0.45))
    known = perceived(FRIDGE, lamp, far).landmarks
    assert [known.can_stand_at(n) for n in range(3)] == [True, False, False]
    assert not known.has_middle  # it has no walls, and so is no room


@pytest.mark.parametrize(
    "outlines",
    [
        (thing("chair", (1, 1, 0.25), (0.5, 0.5, 0.5)), thing("chair", (1, 1.2, 0.7), (0.5, 0.2, 0.4))),
        (thing("printer", (1, 1, 1)), thing("printer", (1.3, 1, 1), objectness=0.4)),
    ],
)
def test_it_never_asks_between_two_outlines_of_one_thing(outlines):
    grounder = perceived(*outlines)
    result = Dialogue(grounder, f"the {grounder.layout.labels[0]}", Config()).result
    assert (result.status, len(result.candidates)) == ("found", 1)


@pytest.mark.parametrize(("name", "offset"), [("chair", (0.4, 0, 0)), ("box", (0, 0, 0.9))])
def test_chairs_pushed_together_and_stacked_boxes_are_two_things(name, offset):
    grounder = perceived(thing(name, (1, 1, 0.45)), thing(name, np.add((1, 1, 0.45), offset)))
    assert len(Dialogue(grounder, f"the {name}", Config()).result.candidates) == 2


@pytest.mark.parametrize("reply", ["There is only one printer.", "there's just one", "I only have one printer here"])
def test_there_is_only_one_leads_to_a_check_of_the_likeliest(reply):
    printers = thing("printer", (1, 1, 0.45)), thing({"printer": 0.6, "box": 0.4}, (6, 1, 0.45))
    dialogue = Dialogue(perceived(*printers, FRIDGE, STOVE), "the printer", Config())
    before = dialogue.result.candidates[0].probability
    result = dialogue.reply(reply)
    assert result.question == "Do you mean the printer next to the refrigerator?"
    assert result.candidates[0].probability > before and "understand" not in result.message
    assert result.landmarks == (2,)
    assert (dialogue.reply("yes").status, dialogue.result.selected) == ("found", (0,))


@pytest.mark.parametrize("reply", ["there is only one stove", "only one of them is red"])
def test_only_one_of_something_else_tells_nothing(reply):
    dialogue = Dialogue(perceived(*CHAIRS, FRIDGE, STOVE), "the chair", Config())
    assert [c.probability for c in dialogue.result.candidates] == [
        c.probability for c in dialogue.reply(reply).candidates
    ]
    assert not dialogue.state.is_sole


def test_an_answer_is_checked_since_the_map_may_lack_the_thing_but_a_description_is_not():
    grounder = perceived(*CHAIRS, FRIDGE, STOVE)
    assert Dialogue(grounder, "the chair", Config()).reply("the stove").question.startswith("Do you mean the chair")
    dialogue = Dialogue(grounder, "the chair", Config())
    assert dialogue.reply("the one next to the stove, far from the refrigerator").status == "found"


def test_a_screen_gets_numbers_at_once_and_then_objects_that_look_less_like_the_name():
    misnamed = thing({"chair": 0.01, "stool": 0.005, "toilet": 0.9}, (4, 6, 0.45))
    dialogue = Dialogue(perceived(*CHAIRS, misnamed, FRIDGE, STOVE), "the chair", SCREEN)
    assert dialogue.result.question.endswith("? Or give its number, 1 to 2.")
    assert ids(result := dialogue.reply("none of them")) == [2] and result.status == "ambiguous"
    assert (dialogue.reply("yes").status, dialogue.result.selected) == ("found", (2,))


@pytest.mark.parametrize("reply", ["2", "the second one"])
def test_a_number_on_a_screen_needs_no_check(reply):
    dialogue = Dialogue(perceived(*CHAIRS, FRIDGE, STOVE), "the chair", SCREEN)
    second = ids(dialogue.result)[1]
    assert (dialogue.reply(reply).status, dialogue.result.selected) == ("found", (second,))


def test_refusing_all_that_could_be_shown_ends_as_not_found():
    assert Dialogue(perceived(*CHAIRS), "the chair", SCREEN).reply("none of them").status == "not_found"


def test_on_a_screen_a_poorly_seen_second_desk_brings_a_check():
    grounder = perceived(
        thing("desk", (1, 1, 0.38), (1.4, 0.7, 0.75)), thing({"desk": 0.1}, (6, 1, 0.45), objectness=0.15)
    )
    assert Dialogue(grounder, "the desk", Config()).result.status == "found"
    assert "marked" in Dialogue(grounder, "the desk", SCREEN).result.question


def test_a_check_with_no_landmark_says_where_the_object_is_from_the_robot():
    grounder = perceived(thing("chair", (1, 3, 0.45)))
    camera = np.array([[1.0, 0, 0, 1], [0, 0, 1, 1], [0, -1, 0, 1], [0, 0, 0, 1]])  # at (1, 1), looking along y
    grounder = Grounder(replace(grounder.scene, viewpoint=camera), grounder.names)
    question = Dialogue(grounder, "the chair", Config().changed({"dialogue.confirm": True})).result.question
    assert question == "Do you mean the chair about 2 metres ahead of me?"


def test_an_option_with_a_place_after_it_counts_as_both_and_needs_no_check():
    dialogue = Dialogue(perceived(*CHAIRS, FRIDGE, STOVE, thing("lamp", (6.6, 1, 0.45))), "the chair", Config())
    option = next(option for option in dialogue.question.options if option.holds[1] > 0.75)
    result = dialogue.reply(f"{option.words}, next to the lamp")
    assert (result.status, result.selected, result.rounds) == ("found", (1,), 1)
    assert [c.value for c in dialogue.state.turns[0].said.target.constraints] == ["lamp"]


def test_a_piece_that_holds_a_box_and_looks_less_like_one_does_not_take_its_place():
    grounder = perceived(
        thing({"box": 0.6}, (1, 1, 1), (0.25, 0.04, 0.3)), thing({"box": 0.5}, (1, 1.2, 1), (0.4, 0.3, 0.5))
    )
    box, rest, floor = grounder.scene.objects
    piece = replace(rest, indices=np.r_[box.indices, rest.indices], listed=False)
    grounder = Grounder(replace(grounder.scene, objects=(replace(box, objectness=0.5), piece, floor)), grounder.names)
    assert ids(Dialogue(grounder, "the box", Config()).result) == [0]


def test_all_means_the_same_candidates_after_a_search_for_a_replys_landmark():
    things = [thing("chair", (x, 1, 0.45)) for x in (1, 3, 5)] + [thing("door", (3, 7, 1))]
    before, after = perceived(*things), perceived(*things, thing({"stool": 0.6, "chair": 0.4}, (7, 7, 0.45)))
    seek = lambda grounder, reading: grounder if reading.target.noun else after  # noqa: E731
    dialogue = Dialogue(before, "the chair", SCREEN, seek=seek)
    assert dialogue.reply("the one far from the door").question and dialogue.grounder is after
    assert set(dialogue.reply("all of them").selected) <= {0, 1, 2}


def test_a_flat_thing_in_its_desks_mask_is_on_the_desk():
    grounder = perceived(thing("desk", (2, 2, 0.375), (1.4, 0.8, 0.75)), thing("pen", (2, 2, 0.75), (0.1, 0.1, 0.01)))
    desk, pen, floor = grounder.scene.objects
    pen = replace(pen, indices=pen.indices[:10])
    desk = replace(desk, indices=np.r_[desk.indices, pen.indices])
    grounder = Grounder(replace(grounder.scene, objects=(desk, pen, floor)), grounder.names)
    assert Dialogue(grounder, "the pen on the desk", Config()).result.status == "found"


def test_a_comparison_alone_is_checked_since_the_map_may_lack_the_thing():
    small = thing("chair", (6, 1, 0.25), (0.3, 0.3, 0.5))
    grounder = perceived(CHAIRS[0], small, FRIDGE, STOVE)
    assert Dialogue(grounder, "the chair", Config()).reply("the smallest one").question.startswith("Do you mean")
    assert Dialogue(grounder, "the chair", Config()).reply("the small one next to the stove").status == "found"
