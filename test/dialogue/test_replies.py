import numpy as np
import pytest
import rooms as r
from hypothesis import given
from hypothesis import strategies as st

from atres_ros import api
from atres_ros.config import Config, DialogueConfig
from atres_ros.dialogue.policy import Policy

CONFIRMING = Config(dialogue=DialogueConfig(confirm=True))


class Asking(Policy):
    """Starts with yes-or-no questions about these words."""

    def __init__(self, *words):
        self.words = list(words)

    def ask(self, state, asked):
        if not self.words:
            return super().ask(state, asked)
        words = self.words.pop(0)
        return state.yes_no(next(trait for trait in state.traits if trait.words == words))


def talk(scene, text, *replies, asking=(), config=api.DEFAULTS):
    dialogue = api.start(scene, text, config, Asking(*asking))
    for reply in replies:
        assert dialogue.result.question, dialogue.result
        dialogue.reply(reply)
    return dialogue.result


def found(result):
    return result.selected[0] if result.status == "found" else None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes!", r.WINDOW_CHAIR),
        ("um, yeah, that's it", r.WINDOW_CHAIR),
        ("right", r.WINDOW_CHAIR),
        ("it is", r.WINDOW_CHAIR),
        ("no", r.DOOR_CHAIR),
        ("No, the other one.", r.DOOR_CHAIR),
        ("no, the door", r.DOOR_CHAIR),
        ("it's the one beside the door", r.DOOR_CHAIR),
        ("it isn't next to the window", r.DOOR_CHAIR),
        ("I don't know", None),
        ("flurble", None),
    ],
)
def test_replies_to_a_yes_or_no(office, reply, expected):
    dialogue = api.start(office, "the blue chair", policy=Asking("next to the window"))
    result = dialogue.reply(reply)
    if (result.question or "").startswith("Do you mean"):
        result = dialogue.reply("yes")
    assert found(result) == expected


def test_an_answer_that_rests_on_one_yes_or_no_is_checked(office):
    result = talk(office, "the blue chair", "no", asking=["next to the window"])
    assert (result.status, result.question) == ("ambiguous", "Do you mean the blue chair next to the door?")
    assert (
        found(talk(office, "the blue chair", "no", "no", "by the window", asking=["next to the window"]))
        == r.WINDOW_CHAIR
    )


@pytest.mark.parametrize(
    "reply",
    [
        "all right",
        "the right one",
        "I left it there",
        "the broken red one",
        "red, unless it is dirty",
        "the one by the piano",
    ],
)
def test_a_reply_with_words_that_were_not_read_or_checked_finds_nothing(office, reply):
    assert found(talk(office, "throw away the mug", reply)) is None


@pytest.mark.parametrize("reply", ["dont take the red one", "do not touch the red mug", "leave the red one"])
def test_a_reply_that_forbids_one_rules_it_out(office, reply):
    assert talk(office, "throw away the mug", reply).selected == (r.WHITE_MUG,)


@pytest.mark.parametrize("reply", ["yes, if it is empty", "yes, but not now", "yes, tomorrow"])
def test_a_yes_with_a_reservation_confirms_nothing(office, reply):
    assert found(talk(office, "the broken desk", reply)) is None
    assert found(talk(office, "the broken desk", "yes please")) == r.DESK


@pytest.mark.parametrize(
    "reply",
    [
        "the door",
        "next to the door",
        "by the door please",
        "not the window",
        "sorry, the door",
        "definitely not the window",
        "the window, no, the door",
        "closer to the door than the window",
        "anything but the first one",
        "chair 2",
    ],
)
def test_an_option_may_be_named_in_few_words(office, reply):
    assert talk(office, "the blue chair").question == "Is it closer to the window or to the door?"
    assert found(talk(office, "the blue chair", reply)) == r.DOOR_CHAIR


@pytest.mark.parametrize("reply", ["2", "number two", "the second one", "the latter", "not 1"])
def test_numbers_and_ordinals(office, reply):
    assert talk(office, "the blue chair", reply).selected[0] == talk(office, "the blue chair").candidates[1].object.id


@pytest.mark.parametrize(
    "reply", ["I don't know where the door is", "which door?", "the other one", "the door is far away", "the desk"]
)
def test_a_reply_that_could_mean_several_things_finds_nothing(office, reply):
    result = talk(office, "the blue chair", reply)
    assert (result.status, bool(result.question)) == ("ambiguous", True)


def test_a_reply_to_another_question_still_counts(office):
    assert found(talk(office, "the chair", "the black one", asking=["next to the door"])) == r.DESK_CHAIR


@pytest.mark.parametrize(
    "reply", ["look on the desk", "check the desk", "try the desk.", "off the desk", "the brown desk one"]
)
def test_a_hint_says_where_the_target_is(office, reply):
    assert found(talk(office, "the mug", reply)) == r.WHITE_MUG


@pytest.mark.parametrize(
    "reply",
    [
        "the brown desk",
        "for the brown desk",
        "go to the desk",
        "look under the desk",
        "same colour as the window",
        "I want to drink at the desk",
        "I'm at the desk",
        "the red one is too small",
    ],
)
def test_a_reply_that_is_a_place_or_a_remark_settles_nothing(office, reply):
    assert talk(office, "the mug", reply).question


def test_a_landmark_that_is_related_to_the_target_picks_its_option():
    tables = (r.thing(n, "table", [x, 0, 0.35], [1, 1, 0.7]) for n, x in ((0, 0), (1, 6)))
    desk, door = r.thing(2, "desk", [-2, 1, 0.35], [1.4, 0.7, 0.7]), r.thing(3, "door", [8, 1, 1], [0.1, 0.9, 2])
    scene = r.room(*tables, desk, door)
    assert "the desk" in talk(scene, "the table").question
    answer = talk(scene, "the table", "the desk")
    assert answer.candidates[0].object.id == 0 and answer.candidates[0].probability > 0.8


def test_a_correction_takes_back_the_last_reply(office):
    asking = ["black", "next to the window"]
    assert found(talk(office, "the chair", "no", "sorry, I meant yes", "yes", asking=asking)) == r.DESK_CHAIR
    before, undone = talk(office, "the chair"), talk(office, "the chair", "no", "scratch that", asking=asking)
    assert [c.probability for c in undone.candidates] == [c.probability for c in before.candidates]


def test_a_reply_that_contradicts_an_earlier_one_is_asked_about_unless_it_is_a_correction(office):
    assert talk(office, "the chair", "the blue one", "it is black").question
    assert found(talk(office, "the chair", "the blue one", "actually, it is black")) == r.DESK_CHAIR


def test_all_of_them_takes_those_that_still_fit(office):
    for replies in (["a blue one", "all of them"], ["all of them except the black one"]):
        result = talk(office, "the chair", *replies)
        assert (result.status, set(result.selected)) == ("found", {r.WINDOW_CHAIR, r.DOOR_CHAIR})


def test_a_wrong_reply_is_outweighed_by_later_ones(office):
    result = talk(office, "the chair", "no", "it is the black one at the desk", asking=["black"])
    assert result.selected == (r.DESK_CHAIR,)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("no, the black one", r.DESK_CHAIR), ("actually, the desk", r.DESK), ("I want the mug on the table", r.RED_MUG)],
)
def test_a_reply_may_take_back_the_sentence(office, reply, expected):
    result = talk(office, "grab the blue chair", reply)
    assert (found(result), result.verb) == (expected, "grab")


def test_neither_does_not_find_one(office):
    result = talk(office, "the blue chair", "none of them")
    assert result.status != "found"
    assert sum(c.probability for c in result.candidates) < 0.9


def test_cancel_ends_it(office):
    result = talk(office, "the chair", "oh, never mind")
    assert (result.status, result.cancelled, result.question) == ("not_found", True, None)


@pytest.mark.parametrize("text", ["cancel", "Never mind.", "STOP", "oh, cancel that", "forget it, thanks"])
def test_cancelling_with_no_question_open_is_not_understood(office, text):
    result = api.ground(office, text)
    assert (result.status, result.understood) == ("not_found", False) and "no question is open" in result.message


def test_a_name_may_start_like_a_cancel():
    assert api.ground(r.room(r.thing(1, "stop sign", [0, 0, 1], r.CHAIR)), "stop sign").selected == (1,)


@pytest.mark.parametrize("case", [str.upper, str.title])
@pytest.mark.parametrize("reply", ["no, it isn't", "i don't know", "the 2nd one", "it's next to the door"])
def test_letter_case_changes_nothing(office, case, reply):
    assert talk(office, case("the blue chair"), case(reply)) == talk(office, "the blue chair", reply)


def test_a_destination_needs_the_found_probability():
    desks = [r.thing(n, "desk", [3 * n, 0, 0.4], [1, 1, 0.8]) | {"confidence": p} for n, p in ((1, 0.9), (2, 0.3))]
    scene, text = r.room(r.thing(0, "mug", [0, 3, 1], [0.1] * 3), *desks), "put the mug on the desk"
    lenient = Config(dialogue=DialogueConfig(found_probability=0.6))
    assert [api.ground(scene, text, config=c).destination.object_id for c in (api.DEFAULTS, lenient)] == [None, 1]


def test_a_point_picks_the_object_under_it(office):
    dialogue = api.start(office, "the chair")
    assert "none of the candidates" in dialogue.point_at(np.array([3.0, 0.5, 0.7])).message
    assert found(dialogue.point_at(np.array([5.3, 1.9, 0.5]))) == r.DOOR_CHAIR


def test_with_confirm_nothing_is_found_until_a_yes(office):
    result = talk(office, "the chair by the window", config=CONFIRMING)
    assert (result.status, result.question) == ("ambiguous", "Do you mean the blue chair next to the window?")
    assert found(talk(office, "the chair by the window", "yes", config=CONFIRMING)) == r.WINDOW_CHAIR
    assert found(talk(office, "the chair by the window", "no", config=CONFIRMING)) is None
    assert found(talk(office, "the chair by the window", "yes but the black one", config=CONFIRMING)) is None
    assert found(talk(office, "the chair", "the black one", config=CONFIRMING)) is None
    assert talk(office, "the mugs", "yes", config=CONFIRMING).selected == (r.RED_MUG, r.WHITE_MUG)


REPLIES = ["yes", "no", "dunno", "neither", "the other one", "2", "99", "the last one", "undo", "the left one", "blue"]
REPLIES += ["I meant no", "the piano", "the mugs", "not near the desk", "wait, the red one"]


@given(
    st.sampled_from(["the chair", "the mug", "the three blue chairs", "the blue thing"]),
    st.lists(st.sampled_from(REPLIES) | st.text(max_size=12), min_size=6, max_size=6),
    st.sampled_from([api.DEFAULTS, CONFIRMING]),
)
def test_any_replies_end_within_six_rounds_with_no_question_twice(office, text, replies, config):
    dialogue, asked = api.start(office, text, config), []
    for reply in replies:
        asked += filter(None, [dialogue.result.question])
        result = dialogue.reply(reply)
        assert all(0 <= c.probability <= 1 for c in result.candidates)
    assert (result.question, result.rounds) == (None, len(set(asked)))


def test_a_number_confirms_the_marked_object(office):
    config = Config().changed({"dialogue.confirm": True})
    result = api.ground(office, "the desk", ["number 1"], config=config)
    assert (result.status, result.rounds) == ("found", 1)


@pytest.fixture(scope="module")
def mixed_chairs():
    blue, size = [40, 70, 170], [0.5, 0.5, 0.9]
    return r.room(
        r.thing(1, "chair", [3, 4.4, 0.45], size, blue),
        r.thing(2, "chair", [5.4, 1.9, 0.45], size, blue),
        r.thing(3, "office chair", [1, 1.8, 0.45], size, [20, 20, 20]),
        *(item for item in r.OFFICE["objects"] if item["id"] in (r.DESK, r.WINDOW, r.DOOR)),
    )


@pytest.mark.parametrize(
    "replies",
    [
        ["the one by the desk"],
        ["black"],
        ["It is the Office Chair."],
        ["the office chair by the desk"],
        ["the office chair, please"],
        ["the black one, not the blue one"],
        ["I don't know", "the black one"],
        ["blue", "I mean the office chair"],
    ],
)
def test_a_reply_reaches_an_object_with_a_related_label(mixed_chairs, replies):
    assert {candidate.object.id for candidate in api.ground(mixed_chairs, "the chair").candidates} == {1, 2}
    assert api.ground(mixed_chairs, "the chair", replies).selected == (3,)


@pytest.mark.parametrize(
    "reply",
    [
        "by the window",
        "near the desk, not the office chair",
        "near the desk but not black",
        "the office chair is next to it",
        "to the left of it is the office chair",
    ],
)
def test_a_reply_that_does_not_mean_the_related_label_leaves_it_out(mixed_chairs, reply):
    candidates = {candidate.object.id for candidate in api.ground(mixed_chairs, "the chair", [reply]).candidates}
    assert candidates and candidates <= {1, 2}


def test_a_related_label_that_is_reached_after_other_replies_is_confirmed(mixed_chairs):
    assert api.ground(mixed_chairs, "the chair", ["blue", "near the desk"]).status == "ambiguous"
    assert api.ground(mixed_chairs, "the chair", ["blue", "near the desk", "yes"]).selected == (3,)
