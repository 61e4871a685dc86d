"""What an operator excepts is never found, and neither is a thing that is not where they say it is."""

import pytest
import rooms as r

from atres_ros import api

DESK, RED_MUG, BLUE_MUG, TABLE, CLOCK, BUCKET, LAMP, PEN = range(8)


@pytest.fixture(scope="module")
def study():
    return r.room(
        r.thing(DESK, "desk", [1, 0.4, 0.37], [1.4, 0.8, 0.74], r.BROWN),
        r.thing(RED_MUG, "mug", [0.6, 0.4, 0.79], [0.1] * 3, r.RED),
        r.thing(BLUE_MUG, "mug", [4, 3, 0.5], [0.1] * 3, r.BLUE),
        r.thing(TABLE, "coffee table", [4, 3, 0.22], [1, 0.6, 0.45], r.WHITE),
        r.thing(CLOCK, "clock", [3, 0.02, 1.5], [0.3, 0.04, 0.3], r.WHITE),
        r.thing(BUCKET, "bucket", [2, 2, 0.15], [0.3] * 3, r.BLACK),
        r.thing(LAMP, "lamp", [2, 1, 2.3], [0.3] * 3, r.WHITE),
        r.thing(PEN, "pen", [1.2, 0.3, 0.75], [0.15, 0.02, 0.02], r.BLACK),
    )


def found(scene, text, *replies):
    result = api.ground(scene, text, replies)
    return result.selected if result.status == "found" else None


@pytest.mark.parametrize(
    "text",
    [
        "the mug that is anything but red",
        "bring a mug of any colour but red",
        "bring any mug but red",
        "take the mugs without the red one",
        "take the mugs without the one on the desk",
    ],
)
def test_an_exception_leaves_the_other(study, text):
    assert found(study, text) == (BLUE_MUG,)


@pytest.mark.parametrize(
    "reply",
    [
        "any colour but red",
        "it can be anything but red",
        "anywhere but on the desk",
        "all of them but the red one",
        "whichever but red",
        "either one, but not the red one",
    ],
)
def test_an_exception_in_a_reply_leaves_the_other(study, reply):
    assert found(study, "throw away the mug", reply) == (BLUE_MUG,)


def test_a_contrast_is_no_exception(study):
    assert found(study, "the mug that is small but red") == (RED_MUG,)
    assert found(study, "throw away the mug", "anything but it must be red") != (BLUE_MUG,)


def test_what_may_be_either_is_asked_about(study):
    assert found(study, "bring any mug, but red") is None
    assert found(study, "throw away the mug", "any of them, but red") is None


@pytest.mark.parametrize(
    "text",
    [
        "the mug that is far from red",
        "the pen hanging on the wall",
        "the bucket on the ceiling",
        "the bucket under the floor",
        "the clock on the floor",
        "get the pen from Anna's office",
    ],
)
def test_a_place_that_is_untrue_or_unchecked_is_not_found(study, text):
    assert found(study, text) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the clock on the wall", CLOCK),
        ("the lamp on the ceiling", LAMP),
        ("the bucket on the floor", BUCKET),
        ("show me where the pen is", PEN),
        ("take a look at the clock", CLOCK),
    ],
)
def test_a_true_place_and_an_idiom_need_no_question(study, text, expected):
    assert found(study, text) == (expected,)


@pytest.mark.parametrize(
    "reply", ["no red", "I don't care for the red one", "the opposite of red", "not blue and not red"]
)
def test_a_reply_that_may_deny_a_colour_does_not_pick_it(study, reply):
    assert found(study, "throw away the mug", reply) != (RED_MUG,)


def test_a_pause_after_no_leaves_the_colour_standing(study):
    assert found(study, "throw away the mug", "no, red") == (RED_MUG,)


def test_a_yes_confirms_only_with_the_modifiers_that_were_asked_about(study):
    assert found(study, "throw away the broken pen", "yes, the broken one") == (PEN,)
    assert found(study, "throw away the broken pen", "exactly the wrong one") is None


def test_a_detail_is_waived_only_when_the_rest_leaves_little_doubt():
    outcomes = set()
    for step in range(60):
        scene = r.room(
            r.thing(0, "desk", [0, 0, 0.4], [1, 1, 0.8], r.BROWN),
            r.thing(1, "chair", [0.9, 0, 0.4], [0.5, 0.5, 0.8], r.BLACK),
            r.thing(2, "chair", [-0.9 - step / 40, 0, 0.4], [0.5, 0.5, 0.8], r.BLACK),
        )
        result = api.ground(scene, "This is a striped chair. It is next to the desk.")
        if (chance := result.candidates[0].probability) > 0.8:
            outcomes.add((chance >= 0.85, result.status))
    assert outcomes == {(False, "ambiguous"), (True, "found")}
