from dataclasses import replace

import numpy as np
import pytest
import rooms as r
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from atres_ros import api
from atres_ros.dialogue.questions import SLIP, Question
from atres_ros.dialogue.traits import Trait
from atres_ros.grounding.belief import Belief
from atres_ros.language.triples import Constraint


def questions(scene, text, config=api.DEFAULTS):
    asked = []
    result = api.ground(scene, text, ask=lambda so_far: asked.append(so_far.question) or "I don't know", config=config)
    assert result.status == "ambiguous"
    return asked


def stools(*colors, y=3.0):
    return [r.thing(n, "stool", [1.0 + n, y, 0.3], [0.4, 0.4, 0.6], color) for n, color in enumerate(colors)]


def test_an_operator_who_cannot_tell_gets_six_different_questions_and_no_guess(office):
    assert len(set(questions(office, "the chair"))) == 6


def test_objects_with_no_colour_get_no_question_about_it(office):
    bare = replace(office, objects=tuple(replace(item, color=None) for item in office.objects))
    topics, dialogue = set(), api.start(bare, "the chair")
    while dialogue.question:
        topics |= {option.topic for option in dialogue.question.options}
        dialogue.reply("I don't know")
    assert (len(topics) > 1, "color" in topics) == (True, False)


def test_many_colours_get_an_open_question():
    scene = r.room(*stools(r.RED, r.BLUE, r.BLACK, r.WHITE))
    assert api.ground(scene, "the stool").question == "What colour is it?"
    assert api.ground(scene, "the stool", ["it's white"]).to_json()["status"] == "found"
    assert api.ground(scene, "the stool", ["it's white"]).selected == (3,)


@pytest.mark.parametrize(("eye_y", "left"), [(0, 0), (6, 2)])
def test_sides_are_asked_and_read_from_a_stated_viewpoint(eye_y, left):
    scene = r.room(*stools(None, None, None), r.thing(9, "door", [2, eye_y, 1], [0.9, 0.1, 2]))
    assert "Seen from the" in api.ground(scene, "the stool").question
    result = api.ground(scene, "the stool", ["the left one", "yes"])
    assert (result.status, result.selected) == ("found", (left,))
    assert api.ground(scene, "the stool", ["the round one on the left"]).selected == (left,)


def test_only_landmarks_that_pick_out_one_thing_are_named():
    windows = [r.thing(n, "window", [x, 3.5, 1.2], [0.6, 0.1, 1]) for n, x in ((7, 1), (8, 3))]
    tables = [r.thing(5, "table", [0, 3, 0.4], [1, 1, 0.8]), r.thing(6, "coffee table", [4, 3, 0.2], [1, 1, 0.4])]
    asked = " ".join(questions(r.room(*stools(None, None, None), *windows, *tables), "the stool"))
    assert "the coffee table" in asked
    assert not any(words in asked for words in ("window", "the table", "colour"))


def test_numbers_come_after_two_questions_or_when_nothing_else_tells_them_apart(office):
    screen = api.DEFAULTS.with_screen()
    assert ["number" in text for text in questions(office, "the chair", screen)[:4]] == [False, False, True, False]
    assert "number" in questions(r.room(*stools(None, None)), "the stool", screen)[0]


def test_with_no_screen_no_question_speaks_of_a_number_or_a_mark(office):
    asked = questions(office, "the chair") + questions(r.room(*stools(None, None)), "the stool")
    assert not any("number" in text or "mark" in text for text in asked)


def test_a_check_says_which_object_it_means(office):
    config = api.DEFAULTS.changed({"dialogue.confirm": True})
    assert api.ground(office, "the red mug", config=config).question == "Do you mean the red mug on a table?"
    assert " metres from the " in api.ground(office, "the trash can", config=config).question
    alone = api.ground(r.room(*stools(None)), "the stool", config=config)
    assert alone.question == "Do you mean the stool at (1.0, 3.0, 0.3)?"


def test_a_thing_of_which_there_are_several_is_named_with_a():
    desks = [r.thing(n, "desk", [x, 3, 0.35], [0.9, 0.7, 0.7]) for n, x in ((5, 1), (6, 5))]
    mugs = [r.thing(n, "mug", center, [0.1] * 3) for n, center in enumerate([[1, 3, 0.75], [3, 3, 0.75]])]
    assert "Is it on a desk?" in questions(r.room(*desks, *mugs), "the mug")


def test_a_result_names_the_landmarks_of_its_question_and_says_when_it_is_about_colour(office):
    chair, mug = api.ground(office, "the chair"), api.ground(r.room(*stools(r.RED, r.BLUE)), "the stool")
    assert (set(chair.landmarks), chair.asks_color) == ({r.WINDOW, r.DESK, r.DOOR}, False)
    assert (mug.landmarks, mug.asks_color) == ((), True)


def test_the_ends_of_a_long_row_are_still_found():
    scene = r.room(*stools(*[None] * 100), r.thing(200, "door", [-1, 3, 1], [0.1, 0.9, 2]))
    holds = {trait.words: trait.holds for trait in api.start(scene, "the stool").state.traits}
    assert np.flatnonzero(holds["the stool closest to the door"] > 0.5).tolist() == [0]
    assert holds["the stool farthest from the door"].argmax() == 99


def question(holds):
    return Question("?", "either/or", tuple(Trait(Constraint("place", "left"), "", row, "") for row in holds))


def test_the_gain_of_an_even_split_is_a_bit_less_the_slips():
    belief = Belief(np.arange(2), np.zeros(2), -np.inf)
    slips = -SLIP * np.log(SLIP) - (1 - SLIP) * np.log(1 - SLIP)
    assert question(np.array([[1.0, 0]])).gain(belief) == pytest.approx(np.log(2) - slips)
    assert question(np.array([[1.0, 1]])).gain(belief) == pytest.approx(0)


@given(arrays(float, (3, 5), elements=st.floats(0, 1)), arrays(float, 5, elements=st.floats(-9, 9)))
def test_no_answer_rules_anything_out_and_no_question_loses_information(holds, log_odds):
    asked = question(holds)
    assert asked.answers.sum(0) == pytest.approx(np.ones(6))
    assert asked.answers.min() > 0.01
    assert -1e-9 < asked.gain(Belief(np.arange(5), log_odds, -3)) < np.log(4)


def test_a_relation_that_is_true_of_two_is_asked_about_though_one_is_nearer():
    def armchairs(gap_m):
        seats = (r.thing(n, "armchair", [x, 0, 0.4], [0.8] * 3) for n, x in ((1, -0.92), (2, 0.9 + gap_m)))
        return r.room(r.thing(0, "coffee table", [0, 0, 0.2], [1, 0.6, 0.4]), *seats)

    assert api.ground(armchairs(0.4), "the armchair next to the coffee table").question
    assert api.ground(armchairs(0.4), "the armchair closest to the coffee table").status == "found"
    assert api.ground(armchairs(1.5), "the armchair next to the coffee table").status == "found"
