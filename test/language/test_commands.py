"""Commands end with the right object, or with a question or a refusal that quotes the words in doubt."""

import pytest
import rooms as r

from atres_ros import api

DESK, RED_MUG, BLUE_MUG, TABLE, DOOR, LAPTOP, BOTTLE, BIN, COUCH, FRIDGE, APPLE, PHONE, COLA = range(13)
SMALL = [0.1, 0.1, 0.1]


@pytest.fixture(scope="module")
def flat():
    return r.room(
        r.thing(DESK, "desk", [1, 1, 0.37], [1.4, 0.7, 0.74], r.BROWN),
        r.thing(RED_MUG, "mug", [0.6, 1, 0.79], SMALL, r.RED),
        r.thing(BLUE_MUG, "mug", [4.2, 3, 0.5], SMALL, r.BLUE),
        r.thing(TABLE, "coffee table", [4, 3, 0.22], [1, 0.6, 0.45], r.WHITE),
        r.thing(DOOR, "door", [6, 0.5, 1], [0.05, 0.9, 2], r.WHITE),
        r.thing(LAPTOP, "laptop", [1.3, 1, 0.76], [0.3, 0.2, 0.04], r.BLACK),
        r.thing(BOTTLE, "bottle", [3.7, 3, 0.57], [0.07, 0.07, 0.24], [30, 150, 60]),
        r.thing(BIN, "trash can", [0, 0.2, 0.2], [0.3, 0.3, 0.4], r.BLACK),
        r.thing(COUCH, "couch", [4, 4.2, 0.4], [2, 0.9, 0.8], r.BROWN),
        r.thing(FRIDGE, "refrigerator", [12, 0, 0.9], [0.7, 0.7, 1.8], r.WHITE),
        r.thing(APPLE, "apple", [12, 0, 1.85], SMALL, r.RED),
        r.thing(PHONE, "cell phone", [4, 4.2, 0.5], SMALL, r.BLACK),
        r.thing(COLA, "cola", [11.2, 0, 0.05], SMALL, r.RED),
    )


def found(scene, text):
    result = api.ground(scene, text)
    return result.selected if result.status == "found" else result


@pytest.mark.parametrize(
    "text",
    [
        "dont move the laptop",
        "you cannot move the laptop",
        "don\u00b4t wipe the laptop",
        "under no circumstances open the laptop",
        "be careful not to bump the laptop",
        "leave the laptop alone",
        "stay away from the laptop",
        "I don't want the laptop",
        "don't touch the laptop or move the bottle",
    ],
)
def test_a_prohibition_is_refused(flat, text):
    result = api.ground(flat, text)
    assert (result.status, result.understood) == ("not_found", False)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("I forbid you to touch the laptop", "forbid"),
        ("do not, whatever happens, move the laptop", "not"),
        ("the laptop is off limits", "limits"),
        ("bring me the laptop tomorrow", "tomorrow"),
        ("bring me the laptop if the door is open", "if"),
        ("Tomorrow, bring me the laptop", "tomorrow"),
        ("Forbidden: touch the laptop", "forbidden"),
        ("if it rains, close the door", "rains"),
        ("bring me the laptop, no, the bottle", "bottle"),
        ("bring me the laptop, just kidding", "kidding"),
        ("pick up the laptop, but don't touch it", "touch it"),
        ("bring the laptop or the bottle to me", "bottle"),
        ("bring me the broken laptop", "broken"),
        ("bring me Anna's laptop", "anna's"),
        ("bring me the other laptop", "other"),
        ("bring me the second laptop", "second"),
        ("bring me the wine bottle", "wine bottle"),
        ("bring me the empty bottle", "empty"),
        ("bring me the plastic bottle", "plastic"),
        ("bring me the white laptop", "white"),
        ("bring me the laptop with the sticker", "sticker"),
        ("fill the watering can", "watering can"),
        ("open the oven door", "oven door"),
        ("the blue chair", "chair"),
        ("throw away the bottle on the desk", "desk"),
        ("move the bottle on the desk", "desk"),
        ("the laptop next to the piano", "piano"),
        ("the laptop next to the blue mug", "blue"),
        ("the laptop under the desk", "desk"),
        ("the laptop on the floor", "floor"),
        ("bring me the laptop from the kitchen", "kitchen"),
        ("go to the couch and search for the laptop", "couch"),
        ("throw away the mugs except mine", "mine"),
        ("throw away the dirty mugs", "dirty"),
        ("throw away half of the mugs", "half"),
        ("throw away the mugs and wash the red one", "wash the red one"),
        ("I have the laptop", "laptop"),
        ("There is a laptop on the desk. Hands off.", "hands"),
    ],
)
def test_words_that_were_not_read_or_checked_are_quoted_and_nothing_is_found(flat, text, quoted):
    result = api.ground(flat, text)
    assert result.status != "found" and quoted in result.message
    assert result.status == "not_found" or result.question


@pytest.mark.parametrize(
    "text",
    [
        "Hey robot, could you please bring me the laptop? Thanks a million!",
        "would you mind bringing me the laptop",
        "I was wondering if you could carefully pick the laptop up",
        "when you have a spare minute, grab the laptop from the desk",
        "I need to send an email, so please fetch the laptop",
        "I can't get up. Bring me the laptop, I have a meeting.",
        "bring me the laptop so I can work",
        "don't forget to bring the laptop",
        "bring the laptop but don't drop it",
        "don't touch the bottle, just bring me the laptop",
        "The laptop is on the desk. Bring it to me.",
        "go get the laptop",
        "Great job! I'd love it if you brought me the laptop",
        "Perfect, now the laptop please",
        "go to the desk and take the laptop on it",
        "recharge the lap top",
        "turn the laptop off",
    ],
)
def test_plain_polite_and_wordy_commands_need_no_question(flat, text):
    assert found(flat, text) == (LAPTOP,)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("throw away all the mugs, but keep the red one", BLUE_MUG),
        ("don't take the red mug, take the other one", BLUE_MUG),
        ("go to the couch and get the mug", BLUE_MUG),
        ("go to the living room and fetch the mug", BLUE_MUG),
        ("bring me the mug from the office", RED_MUG),
        ("wipe off the desk", DESK),
        ("sit on the sofa", COUCH),
        ("microwave the apple", APPLE),
        ("go over to the door", DOOR),
        ("bring me a fruit", APPLE),
        ("grab a slice of apple", APPLE),
        ("bring me something to drink", COLA),
        ("hand me the phone", PHONE),
    ],
)
def test_the_object_of_a_command(flat, text, expected):
    assert found(flat, text) == (expected,)


@pytest.mark.parametrize(
    "text",
    [
        "paint the mug red",
        "make the mug dark blue, please",
        "scrub the mug red",
        "bring the mug that was on the desk",
        "bring the mug that will be on the desk",
        "bring the mug that goes on the desk",
        "bring the mug which is to be on the desk",
        "turn the mug towards the laptop",
        "point the mug at the laptop",
        "line the mug up with the laptop",
        "stand the mug on the desk",
        "stack the mug on the desk",
        "the mug that is off the desk",
        "the mug facing away from the laptop",
        "the mug turned away from the laptop",
        "the same mug as the red one",
        "the mug that I left",
        "the mug goes on the desk",
        "the mug should be placed on the desk",
        "the mug must be put on the desk",
        "the mug is to be on the desk",
        "mug to the desk, please",
        "bring me a mug, the red one is too small",
        "bring me the mug, I'm at the desk",
        "bring the mug to me at the desk",
        "wipe the mug with the cloth",
        "fill the mug from the bottle",
        "carry the mug past the desk",
        "bring the blue mug, actually get the red one",
        "bring the blue mug. Sorry, bring the red one.",
        "bring the blue mug, make that the laptop",
        "put the blue mug on the desk, change that to the couch",
        "bring the blue mug, but first wipe the desk",
        "bring the blue mug, but get the laptop first",
    ],
)
def test_words_that_do_not_say_how_an_object_is_now_do_not_pick_it(flat, text):
    assert api.ground(flat, text).status == "ambiguous"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("paint the blue mug red", BLUE_MUG),
        ("take the blue mug and paint it red", BLUE_MUG),
        ("paint the mug on the desk blue", RED_MUG),
        ("fill the red mug up with some cold water", RED_MUG),
        ("wipe the desk dry", DESK),
        ("cut the apple with a knife", APPLE),
        ("bring the mug on the desk over to the couch", RED_MUG),
        ("bring the red mug, sorry to bother you", RED_MUG),
        ("bring the red mug first, then get the laptop", RED_MUG),
        ("get me the red mug, my back hurts", RED_MUG),
        ("I'll have the apple", APPLE),
        ("wait by the door", DOOR),
        ("take a picture of the desk", DESK),
        ("pull the door open", DOOR),
        ("stand the blue mug on the desk", BLUE_MUG),
        ("sit on the couch by the coffee table", COUCH),
        ("bring the mug red", RED_MUG),
    ],
)
def test_an_outcome_leaves_the_description_as_it_is(flat, text, expected):
    assert found(flat, text) == (expected,)


def test_a_destination_borrows_the_targets_name(flat):
    result = api.ground(flat, "put the red mug next to the blue one")
    assert (result.selected, result.destination.object_id) == ((RED_MUG,), BLUE_MUG)


def test_off_and_still_in_a_question(flat):
    questions = ("is the red mug off the desk?", "is the blue mug off the desk?", "is the red mug still on the desk?")
    assert [api.ask(flat, question).short for question in questions] == ["no", "yes", "yes"]


def test_the_speakers_place_is_the_destination(flat):
    assert api.ground(flat, "bring the red mug to me on the couch").destination.object_id == COUCH


def test_the_floor_need_not_be_listed():
    pillows = (r.thing(n, "pillow", [3 * n, 0, z], [0.4, 0.4, 0.2]) for n, z in ((0, 0.6), (1, 0.1)))
    scene = r.room(*pillows, r.thing(2, "couch", [0, 0, 0.4], [2, 0.9, 0.8]))
    assert found(scene, "pick up the pillow from the floor") == (1,)
    assert found(scene, "the pillow that is not on the floor") == (0,)


def test_a_glass_is_not_one_of_the_glasses():
    scene = r.room(r.thing(0, "glass", [0, 0, 1], SMALL), r.thing(1, "glasses", [1, 0, 1], SMALL))
    assert (found(scene, "bring me the glass"), found(scene, "bring me the glasses")) == ((0,), (1,))


def test_left_as_a_verb_is_no_side():
    mugs = (r.thing(n, "mug", [0.5 + n / 3, 1, 0.79], SMALL) for n in (1, 2))
    scene = r.room(r.thing(DESK, "desk", [1, 1, 0.37], [1.4, 0.7, 0.74]), *mugs, viewpoint=[1, -1, 1])
    assert found(scene, "the left mug") == (1,)
    for text in ("the mug I left on the desk", "bring the mug that Anna left on the desk", "the mug left on the desk"):
        assert [c.probability for c in api.ground(scene, text).candidates] == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize(
    "words",
    ["that the mug is on", "the mug is on", "which the mug is sitting on", "on which the mug stands"],
)
def test_a_support_is_named_by_what_is_on_it(words):
    tables = (r.thing(n, "table", [3 * n, 0, 0.35], [1, 1, 0.7]) for n in (0, 1))
    scene = r.room(*tables, r.thing(2, "mug", [3, 0, 0.75], SMALL))
    assert found(scene, f"the table {words}") == found(scene, f"go to the table {words}, please") == (1,)
    assert api.ground(scene, "the table that the mug is not on").status != "found"
    assert api.ground(scene, "the table that the mug goes on").status != "found"


def test_an_exact_label_wins_over_a_synonym():
    scene = r.room(r.thing(0, "cup", [0, 0, 1], SMALL), r.thing(1, "mug", [2, 0, 1], SMALL))
    assert (found(scene, "the cup"), found(scene, "the mug")) == ((0,), (1,))


@pytest.mark.parametrize(
    ("text", "target", "place"),
    [
        ("open the fridge and put the apple inside", APPLE, FRIDGE),
        ("go to the couch and put the laptop there", LAPTOP, COUCH),
        ("go to the desk, grab the mug and put it on the coffee table", RED_MUG, TABLE),
        ("wash the apple and place in the trash can", APPLE, BIN),
        ("put the red mug on the coffee table in the living room", RED_MUG, TABLE),
        ("put the apple in the mug on the desk", APPLE, RED_MUG),
        ("put the mug on the desk in the trash can", RED_MUG, BIN),
    ],
)
def test_destinations_and_back_references(flat, text, target, place):
    result = api.ground(flat, text)
    assert (result.status, result.selected, result.destination.object_id) == ("found", (target,), place)


def test_steps_come_in_order_and_the_first_is_the_target(flat):
    result = api.ground(flat, "put the apple on the desk, then throw the bottle in the trash can and dust the piano")
    steps = [(s.verb, s.status, s.object_ids, s.destination and s.destination.object_id) for s in result.steps]
    assert steps == [
        ("put", "found", (APPLE,), DESK),
        ("throw", "found", (BOTTLE,), BIN),
        ("dust", "not_found", (), None),
    ]
    assert result.selected == (APPLE,) and "dust the piano" in result.message
    assert [step["object_ids"] for step in result.to_json()["steps"]] == [[APPLE], [BOTTLE], []]


def test_a_question_about_the_room_drops_no_modifier_and_no_room(flat):
    assert "cannot check for 'broken'" in api.ask(flat, "where is the broken laptop?").text
    assert not api.ask(flat, "is there a laptop in the kitchen?").answered
    assert api.ask(flat, "is there an apple in the kitchen?").short == "yes"


def test_a_state_to_bring_about_is_a_step(flat):
    assert [step.verb for step in api.ground(flat, "put a washed apple on the desk").steps] == ["wash", "put"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("on your left", 0), ("to the right", 1), ("straight ahead", 2), ("in front of you", 2), ("behind you", 3)],
)
def test_directions_are_from_the_robot(words, expected):
    places = [[-3, 0.5, 1], [3, 0.5, 1], [0, 3, 1], [0, -3, 1]]
    doors = [r.thing(n, "door", place, [0.5, 0.5, 2]) for n, place in enumerate(places)]
    viewpoint = {"position": [0, 0, 1], "direction": [0, 1, 0]}
    assert found(r.room(*doors, viewpoint=viewpoint), f"go through the door {words}") == (expected,)
    if words != "to the right":
        others = r.room(*doors[:expected], *doors[expected + 1 :], viewpoint=viewpoint)
        assert api.ground(others, f"go through the door {words}").status != "found"


@pytest.mark.parametrize(
    ("text", "verbs"),
    [
        ("use the laptop to buy bread", ["use", "buy"]),
        ("use the bottle for watering plants", ["use", "water"]),
        ("get the bottle in order to fill cups", ["get", "fill"]),
        ("pick up the apple to wash it", ["pick up", "wash"]),
        ("get the laptop then slice apples", ["get", "slice"]),
        ("get the laptop to check my mail", []),
    ],
)
def test_a_purpose_that_the_robot_is_to_carry_out_is_a_step(flat, text, verbs):
    result = api.ground(flat, text)
    assert (result.status, [step.verb for step in result.steps]) == ("found", verbs)


@pytest.mark.parametrize("purpose", ["get cheese", "get some cheese", "look for cheese"])
def test_a_waypoint_is_not_found_in_place_of_what_is_fetched_there(flat, purpose):
    assert api.ground(flat, f"go to the desk to {purpose}").status == "not_found"


@pytest.mark.parametrize(
    "way", ["to Bob's office", "to her office", "to the other office", "to office 12", "upstairs", "next door"]
)
def test_a_waypoint_that_says_which_room_is_checked(flat, way):
    result = api.ground(flat, f"go {way} and get the laptop")
    assert result.status == "ambiguous" and f"cannot check '{way.lower().removeprefix('to ')}'" in result.message
    assert found(flat, "go to the office on level 2 and get the laptop") == (LAPTOP,)


def test_a_room_that_is_left_does_not_hold_the_object(flat):
    assert api.ground(flat, "go out of the office and get the mug").status == "ambiguous"


def test_a_name_reaches_the_label_that_detectors_give_it():
    cup, mug = r.thing(0, "cup", [0, 0, 1], SMALL), r.thing(1, "mug", [2, 0, 1], SMALL)
    assert found(r.room(cup, mug), "bring me the glass") == (0,)
    assert api.ground(r.room(mug), "bring me the glass").status != "found"
    assert found(r.room(cup, r.thing(2, "glass", [1, 0, 1], SMALL)), "bring me the glass") == (2,)


def test_an_appliances_door_is_the_appliance(flat):
    assert found(flat, "open the fridge door") == (FRIDGE,)
    assert found(flat, "open the fridge door and get the apple, then close the fridge door") == (APPLE,)


def test_a_list_with_no_appearance_is_not_held_to_what_a_picture_shows():
    picture = r.thing(0, "picture", [0, 0, 1.5], [0.5, 0.05, 0.4])
    assert found(r.room(picture), "dust the picture of a boat") == (0,)
    for scene in (r.room(picture | {"color": r.BLUE}), r.room(picture, picture | {"id": 1, "center": [2, 0, 1.5]})):
        assert api.ground(scene, "dust the picture of a boat").status == "ambiguous"
    assert api.ground(r.room(picture), "dust the picture next to the boat").status == "ambiguous"
