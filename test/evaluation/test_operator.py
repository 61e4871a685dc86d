import subprocess
import sys

import pytest
from rooms import (
    BIN,
    BLACK,
    BLUE,
    BROWN,
    CHAIR,
    COFFEE_TABLE,
    DESK,
    DESK_CHAIR,
    DOOR_CHAIR,
    OFFICE,
    RED_MUG,
    TABLE,
    WHITE_MUG,
    WINDOW_CHAIR,
    room,
    thing,
)

from atres_ros.errors import InputError
from atres_ros.evaluation.operator import NEITHER, NO, NONE, NOTHING, UNSURE, YES, Operator
from atres_ros.evaluation.operator_colors import color_shares


def replies(scene, target, question, numbered=(), noise=0.0):
    return {Operator(scene, target, noise, seed).reply(question, numbered) for seed in range(40)}


@pytest.mark.parametrize(
    ("target", "question", "expected"),
    [
        (WINDOW_CHAIR, "Is it blue?", YES),
        (DESK_CHAIR, "Is it blue?", NO),
        (DESK_CHAIR, "Are they black?", YES),
        (COFFEE_TABLE, "Is it the coffee table?", YES),
        (TABLE, "Is it the coffee table?", NO),
        (RED_MUG, "Is it on the table?", YES),
        (WHITE_MUG, "Is it on the table?", NO),
        (DESK_CHAIR, "Is it on the desk?", NO),
        (WINDOW_CHAIR, "Is it under the door?", NO),
        (DESK_CHAIR, "Is it next to the desk?", YES),
        (WINDOW_CHAIR, "Is it next to the desk?", NO),
        (DESK, "Is it the one with a mug on it?", YES),
        (COFFEE_TABLE, "Is it the one with a mug on it?", NO),
        (BIN, "Is it in a corner?", YES),
        (WINDOW_CHAIR, "Is it in a corner?", NO),
        (TABLE, "Is it the larger table?", YES),
        (COFFEE_TABLE, "Is it the taller table?", NO),
        (COFFEE_TABLE, "Is it the lowest table?", YES),
        (DOOR_CHAIR, "Is it the chair closest to the door?", YES),
        (WINDOW_CHAIR, "Is it the chair second closest to the desk?", YES),
        (DOOR_CHAIR, "Is it the chair farthest from the desk?", YES),
        (WINDOW_CHAIR, "Is it the chair farthest from the desk?", NO),
        # From the table one faces north, with the desk to the west.
        (DESK_CHAIR, "Seen from the table, is it the chair on the left?", YES),
        (DESK_CHAIR, "Seen from the window, is it the leftmost mug?", NO),
        (WHITE_MUG, "Seen from the window, is it the rightmost mug?", YES),
        (WINDOW_CHAIR, "Seen from the table, is it the chair in the middle?", YES),
        (WINDOW_CHAIR, "Seen from the table, is it the second chair from the right?", YES),
        (WHITE_MUG, "Seen from the middle of the room, is it the mug on the right?", YES),
        (DOOR_CHAIR, "Do you mean the blue chair next to the door?", YES),
        (WINDOW_CHAIR, "Do you mean the blue chair next to the door?", NO),
        (DOOR_CHAIR, "Do you mean the black chair next to the door?", NO),
        (TABLE, "Do you mean the taller white table?", YES),
        (WINDOW_CHAIR, "Seen from the table, do you mean the blue chair on the left?", YES),
        (DESK_CHAIR, "Is it red or blue?", NEITHER),
        (DESK_CHAIR, "Is it red, green or blue?", NONE),
        (COFFEE_TABLE, "What is it next to?", NOTHING),
    ],
)
def test_plain_cases_get_the_true_answer_in_varied_words(office, target, question, expected):
    assert replies(office, target, question) == set(expected)


@pytest.mark.parametrize(
    ("target", "question", "words"),
    [
        (DESK_CHAIR, "Is it blue or black?", "black"),
        (DESK_CHAIR, "What colour is it?", "black"),
        (COFFEE_TABLE, "Is it the table or the coffee table?", "coffee table"),
        (WHITE_MUG, "Is it on the table or on the desk?", "the desk"),
        (COFFEE_TABLE, "Is it the larger table or the smaller one?", "smaller"),
        (WINDOW_CHAIR, "Is it the chair closest to the desk, the second closest or the farthest?", "second closest"),
        (DOOR_CHAIR, "Seen from the table, is it the chair on the left or the one on the right?", "right"),
        (DOOR_CHAIR, "Is it closer to the window or to the door?", "the door"),
        (WINDOW_CHAIR, "Is it closest to the desk, the window or the door?", "the window"),
        (DESK_CHAIR, "What is it next to?", "the desk"),
    ],
)
def test_an_option_is_picked_in_varied_words(office, target, question, words):
    said = replies(office, target, question)
    assert len(said) > 1
    assert all(words in reply for reply in said)


@pytest.mark.parametrize(
    ("target", "question"),
    [
        (DESK_CHAIR, "Is it next to the piano?"),
        (DESK, "Is it next to the chair?"),
        (DESK_CHAIR, "Is it closer to the mug or to the door?"),
        (RED_MUG, "Seen from the chair, is it the mug on the left?"),
        (DESK_CHAIR, "Is it the tallest chair?"),
        (RED_MUG, "Is it the higher mug or the lower one?"),
        (DESK_CHAIR, "Seen from the middle of the room, is it the chair on the left?"),  # they stand all around
        (DESK_CHAIR, "As I see them, is it the chair on the left?"),  # the scene has no viewpoint
        (DESK_CHAIR, "Is it comfortable?"),
        (DESK_CHAIR, "Is it number 2?"),
        (DESK_CHAIR, "How old is it?"),
        (DESK_CHAIR, ""),
    ],
)
def test_what_a_person_could_not_tell_is_not_answered(office, target, question):
    assert replies(office, target, question) == set(UNSURE)


@pytest.mark.parametrize(("gap", "expected"), [(0.3, YES), (0.7, UNSURE), (1.2, NO)])
def test_next_to_has_a_borderline(gap, expected):
    scene = room(thing(1, "chair", [0, 0, 0.45], CHAIR), thing(2, "piano", [0.75 + gap, 0, 0.5], [1, 1, 1]))
    assert replies(scene, 1, "Is it next to the piano?") == set(expected)
    assert replies(scene, 1, "Is it blue?") == set(UNSURE)


def test_over_and_under_follow_the_scenes_up():
    scene = room(
        thing(1, "desk", [0, 0.375, 0], [1.6, 0.75, 0.8]),
        thing(2, "box", [0, 0.15, 0], [0.3, 0.3, 0.3]),
        thing(3, "lamp", [0, 2, 0], [0.3, 0.3, 0.3]),
        up="y",
    )
    question = "Is it on the desk, under the desk or above the desk?"
    assert "under the desk" in replies(scene, 2, question)
    assert "above the desk" in replies(scene, 3, question)


@pytest.mark.parametrize(("y", "expected"), [(-3, YES), (9, NO)])
def test_left_depends_on_the_robots_viewpoint(y, expected):
    scene = room(*OFFICE["objects"], viewpoint=[3, y, 1])
    assert replies(scene, DESK_CHAIR, "As I see them, is it the leftmost chair?") == set(expected)


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        (BLUE, "blue"),
        (BLACK, "black"),
        (BROWN, "brown"),
        ((200, 25, 25), "red"),
        ((245, 130, 20), "orange"),
        ((240, 220, 40), "yellow"),
        ((40, 150, 60), "green"),
        ((20, 140, 140), "teal"),
        ((120, 50, 170), "purple"),
        ((245, 160, 190), "pink"),
        ((210, 175, 125), "tan"),
        ((125, 125, 125), "gray"),
        ((235, 228, 215), "white"),
    ],
)
def test_colour_names(rgb, name):
    assert color_shares(rgb)[name] > 0.6


def test_a_colour_between_two_names_is_neither_affirmed_nor_denied():
    scene = room(thing(1, "chair", [0, 0, 0.45], CHAIR, [30, 140, 104]))
    assert replies(scene, 1, "Is it teal?") == set(UNSURE)
    assert replies(scene, 1, "Is it red?") == set(NO)


def test_numbers_are_those_on_the_screen(office):
    shown, which = (
        (DOOR_CHAIR, DESK_CHAIR, WINDOW_CHAIR),
        "Which one do you mean? Give its number, 1 to {}, or describe it.",
    )
    assert replies(office, DESK_CHAIR, which.format(3), shown) == {"2", "number 2", "it's number 2", "the second one"}
    assert replies(office, WINDOW_CHAIR, which.format(2), shown) == set(NONE)
    assert replies(office, DESK_CHAIR, "Is it number 2?", shown) == set(YES)
    assert replies(office, DESK_CHAIR, "Do you mean the chair that I have marked as number 1?", shown) == set(NO)


def test_a_description_sets_the_target_apart_and_is_not_repeated(office):
    operator = Operator(office, DESK_CHAIR)
    said = [operator.reply("Can you describe it another way?").removeprefix("it's ") for _ in range(2)]
    assert said == ["the black one", "the one next to the desk"]


@pytest.mark.parametrize("noise", [0, 0.1, 0.5, 1])
def test_noise_is_the_share_of_wrong_replies(office, noise):
    operator = Operator(office, DESK_CHAIR, noise)
    said = [operator.reply("Is it next to the desk?") for _ in range(1500)]
    assert set(said) <= {*YES, *NO}
    assert sum(reply in NO for reply in said) / len(said) == pytest.approx(noise, abs=0.03 * (0 < noise < 1))


@pytest.mark.parametrize(
    ("question", "true"),
    [
        ("What colour is it?", "black"),
        ("What is it next to?", "desk"),
        ("Is it closer to the desk or to the door?", "desk"),
    ],
)
def test_a_wrong_reply_is_a_definite_one(office, question, true):
    assert not any(true in reply or reply in UNSURE for reply in replies(office, DESK_CHAIR, question, noise=1))


def test_a_seed_fixes_the_replies(office):
    def run(seed):
        operator = Operator(office, DESK_CHAIR, 0.5, seed)
        return [operator.reply("Is it black?") for _ in range(10)]

    assert run(1) == run(1) != run(2)


def test_an_unknown_target_is_refused(office):
    with pytest.raises(InputError, match="no object with id 99"):
        Operator(office, 99)


def test_it_loads_none_of_the_code_that_it_tests():
    code = (
        "import sys, atres_ros.evaluation.operator\n"
        "print(*{name.split('.')[1] for name in sys.modules if name.startswith('atres_ros.')})"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"errors", "evaluation", "scene"}


def test_it_says_when_there_is_only_one_and_judges_a_distance_by_eye(office):
    said = replies(office, DESK, "Is it the desk closest to the door or the farthest?")
    assert said == {"there is only one desk", "there's just one desk", "there is only one"}
    assert replies(office, DESK, "Do you mean the desk about 5 metres from the door?") == set(YES)
    assert replies(office, DESK, "Do you mean the desk about 2 metres from the door?") == set(NO)


def test_it_knows_a_room_by_its_fixtures(office):
    assert replies(office, DESK_CHAIR, "Is it in the office?") == set(YES)
    assert replies(office, DESK_CHAIR, "Is it in the kitchen?") == set(UNSURE)
