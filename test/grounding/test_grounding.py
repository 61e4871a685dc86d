import numpy as np
import pytest
import rooms as r
from hypothesis import given
from hypothesis import strategies as st

from atres_ros import api
from atres_ros.grounding.evidence import fitted_weights

FOUND = {
    "the chair by the window": r.WINDOW_CHAIR,
    "the black chair": r.DESK_CHAIR,
    "the blue chair next to the door": r.DOOR_CHAIR,
    "the chair farthest from the desk": r.DOOR_CHAIR,
    "the mug on the desk": r.WHITE_MUG,
    "the mug that is not red": r.WHITE_MUG,
    "the chair next to the desk that has a mug on it": r.DESK_CHAIR,
    "the table": r.TABLE,
    "the garbage bin in the corner": r.BIN,
    "put the red mug on the desk": r.RED_MUG,
}


@pytest.mark.parametrize("text", FOUND)
def test_found(office, text):
    result = api.ground(office, text)
    assert (result.status, result.selected) == ("found", (FOUND[text],))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("all the chairs", {r.WINDOW_CHAIR, r.DESK_CHAIR, r.DOOR_CHAIR}),
        ("the blue chairs", {r.WINDOW_CHAIR, r.DOOR_CHAIR}),
        ("the two mugs", {r.RED_MUG, r.WHITE_MUG}),
    ],
)
def test_a_plural_selects_all_that_fit(office, text, expected):
    result = api.ground(office, text)
    assert (result.status, set(result.selected)) == ("found", expected)


def test_any_one_will_do_when_the_operator_says_so(office):
    for result in (api.ground(office, "any blue chair"), api.ground(office, "the blue chair", ["either one"])):
        assert result.status == "found"
        assert result.selected in ((r.WINDOW_CHAIR,), (r.DOOR_CHAIR,))


def test_a_thing_may_be_named_by_its_use(office):
    assert {c.object.label for c in api.ground(office, "something to sit on").candidates} == {"chair"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("the piano", "I see no piano."),
        ("the four chairs", "only 3 chairs"),
        ("the trash can on the table", "'on table'"),
        ("the mugs on the coffee table", "'on coffee table'"),
        ("get milk from the table", "milk"),
        ("the red chair", "the chairs are black or blue"),
        ("", "empty"),
        ("xq zzkj", "not understand"),
    ],
)
def test_not_found_gives_the_reason(office, text, reason):
    result = api.ground(office, text)
    assert (result.status, result.selected) == ("not_found", ())
    assert reason in result.message


def test_an_unseen_referent_weakens_the_answer_and_does_not_kill_it(office):
    plain, doubtful = api.ground(office, "the desk"), api.ground(office, "the desk next to the piano")
    assert doubtful.selected == plain.selected == (r.DESK,)
    assert doubtful.candidates[0].probability < plain.candidates[0].probability
    assert "no piano" in doubtful.message


def test_the_only_one_of_its_kind_is_not_found_when_the_rest_is_untrue(office):
    result = api.ground(office, "the trash can next to the door")
    assert (result.status, result.selected) == ("ambiguous", (r.BIN,))
    assert result.question.startswith("Do you mean")


def test_having_more_of_a_quality_never_counts_against_an_object():
    rows = [row for key, row in fitted_weights().rows.items() if key.startswith("quality")]
    assert np.min([row[1:-1] for row in rows]) >= 0


def test_a_command_names_its_destination(office):
    result = api.ground(office, "put the red mug on the desk")
    assert (result.verb, result.destination.relation, result.destination.object_id) == ("put", "on", r.DESK)


def test_the_reasons_name_the_referent_and_score_each_constraint(office):
    result = api.ground(office, "the blue chair by the window")
    own = {reason.slot: reason for reason in result.reasons if reason.object_id == r.WINDOW_CHAIR}
    assert result.referents == [r.WINDOW] == list(own["near"].referent_ids)
    assert min(own[slot].score for slot in ("name", "color", "near")) > 0.6


# Four stools in a row along x, between a window to the north and a door to the south.
ROW = [
    *(r.thing(n, "stool", [1.5 + n, 3.2, 0.3], [0.4, 0.4, 0.6]) for n in range(4)),
    r.thing(8, "window", [3, 5, 1.5], [1.6, 0.1, 1.2]),
    r.thing(9, "door", [3, 0, 1], [0.9, 0.1, 2]),
]


@pytest.mark.parametrize(
    ("text", "viewpoint", "expected"),
    [
        ("the leftmost stool", None, 0),
        ("the leftmost stool", [3, 4.8, 1.5], 3),
        ("facing the window, the leftmost stool", [3, 4.8, 1.5], 0),
        ("facing the door, the leftmost stool", None, 3),
        ("facing the window, the second stool from the right", None, 2),
    ],
)
def test_sides_follow_the_stated_viewpoint_then_the_scenes(text, viewpoint, expected):
    assert api.ground(r.room(*ROW, viewpoint=viewpoint), text).selected == (expected,)


@given(st.integers(0, 3), st.tuples(*[st.floats(-1e4, 1e4)] * 3), st.booleans(), st.randoms(use_true_random=False))
def test_answers_do_not_depend_on_the_frame_or_the_order(quarters, shift, y_up, random):
    turn = np.linalg.matrix_power([[0, -1, 0], [1, 0, 0], [0, 0, 1]], quarters)
    turn = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) @ turn if y_up else turn
    objects = [
        o | {"center": (turn @ o["center"] + shift).tolist(), "size": np.abs(turn @ o["size"]).tolist()}
        for o in r.OFFICE["objects"]
    ]
    random.shuffle(objects)
    text = random.choice(list(FOUND))
    assert api.ground(r.room(*objects, up="y" if y_up else "z"), text).selected == (FOUND[text],)
