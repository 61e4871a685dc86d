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


def questions(scene, text):
    asked = []
    result = api.ground(scene, text, ask=lambda so_far: asked.append(so_far.question) or "I don't know")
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
    assert ["number" in question for question in questions(office, "the chair")[:4]] == [False, False, True, False]
    scene = r.room(*stools(None, None))
    assert "number" in questions(scene, "the stool")[0]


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
