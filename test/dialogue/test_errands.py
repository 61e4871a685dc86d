"""Rooms, destinations, what "it" and "this" mean, and taught names."""

import json

import homes
import pytest
from homes import APPLE, BED, BLUE_MUG, COUNTER, KITCHEN_TABLE, LOUNGE_MUG, PLACES, RED_MUG, SIDE_TABLE
from rooms import room, thing

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.dialogue import memory
from atres_ros.errors import InputError
from atres_ros.scene.annotations import Annotations, Lesson
from atres_ros.scene.archive import load_scene, save_scene

NAMED, BARE = homes.home(places=PLACES), homes.home()


def found(result):
    return result.selected if result.status == "found" else result.status


def after(*sentences, scene=NAMED):
    session = api.Session(scene)
    for sentence in sentences:
        assert session.ground(sentence).status == "found", sentence
    return session


def at(object_id):
    return NAMED.object(object_id).center


@pytest.mark.parametrize("scene", [NAMED, BARE, homes.scanned()])
@pytest.mark.parametrize(
    ("sentence", "meant"),
    [
        ("the mug in the living room", LOUNGE_MUG),
        ("go to the lounge and fetch the mug", LOUNGE_MUG),
        ("bring me the red mug from the kitchen", RED_MUG),
        ("the mug that isn't in the kitchen", LOUNGE_MUG),
        ("the living room mug", LOUNGE_MUG),
        ("wipe the table in the kitchen", KITCHEN_TABLE),
    ],
)
def test_a_room_is_a_constraint(scene, sentence, meant):
    assert found(api.ground(scene, sentence)) == (meant,)


def test_a_guessed_border_does_not_rule_out_the_only_thing_of_its_name():
    table = thing(20, "dining table", [0, 6, 0.375], [1.5, 1, 0.75])
    scene = room(*(item for item in homes.OBJECTS if item["label"] != "table"), table)
    assert api.ground(scene, "put the apple on the kitchen table").destination.name == "kitchen table"


def test_a_thing_against_a_wall_is_not_in_the_room_behind_it():
    scene = room(*homes.OBJECTS, thing(20, "vase", [4.08, 1, 0.2], [0.1, 0.1, 0.4]), places=PLACES)
    assert [found(api.ground(scene, f"the vase in the {name}")) for name in ("kitchen", "lounge")] == [
        "not_found",
        (20,),
    ]


def test_what_is_outside_a_named_place_is_not_found_in_it():
    assert found(api.ground(NAMED, "the bed in Anna's den")) == (BED,)
    result = api.ground(NAMED, "the apple in annas den")
    assert (result.status, result.message) == ("not_found", "I see no apple in anna's den.")
    for sentence in ("the apple in the garage", "the apple not in the kitchen", "the apple in Bob's den"):
        assert api.ground(NAMED, sentence).status != "found"
    assert api.ground(BARE, "the apple in the bedroom").status != "found"


@pytest.mark.parametrize("reply", ["the living room", "living room", "it's in the lounge", "not in the kitchen"])
def test_it_asks_which_room(reply):
    errand = api.start(NAMED, "the red mug")
    assert errand.result.question == "Is it in the kitchen or the living room?"
    assert found(errand.reply(reply)) == (LOUNGE_MUG,)


@pytest.mark.parametrize(
    ("question", "short"),
    [
        ("how many mugs are in the kitchen?", "2"),
        ("how many mugs are there in the living room?", "1"),
        ("is there a mug in Anna's den?", "no"),
        ("what colour is the mug in the living room?", "red"),
        ("which room is the apple in?", "kitchen"),
        ("is the apple in the kitchen?", "yes"),
        ("is the apple in the living room?", "no"),
        ("is the couch in the kitchen or the living room?", "living room"),
        ("how many rooms are there?", "3"),
    ],
)
def test_questions_about_rooms(question, short):
    assert api.ask(NAMED, question).short == short


@pytest.mark.parametrize("reply", ["the one near the couch", "on the one by the couch", "the living room", "2"])
def test_it_asks_about_the_destination(reply):
    errand = api.start(NAMED, "take the apple and put it on the table")
    first = errand.result
    assert (found(first), first.destination.object_id) == ((APPLE,), None)
    assert first.question.startswith("Which table should it go on?")
    assert [c.object.id for c in first.choices] == [KITCHEN_TABLE, SIDE_TABLE]
    result = errand.reply(reply)
    assert (found(result), result.question, result.rounds) == ((APPLE,), None, 1)
    assert result.destination.object_id == result.steps[-1].destination.object_id == SIDE_TABLE
    assert result.plan.spot[2] == pytest.approx(0.5) and result.plan.approach and result.plan.spot_approach


def test_a_destination_that_stays_open_leaves_the_result_standing():
    result = api.ground(NAMED, "put the apple on the table", config=Config().changed({"dialogue.max_rounds": 0}))
    assert (found(result), result.question, result.destination.object_id) == ((APPLE,), None, None)
    assert api.ground(NAMED, "put the apple on the piano").question is None
    assert api.ground(NAMED, "put the apple on the table", ["never mind"]).cancelled


def test_a_reply_may_give_another_destination():
    result = api.ground(NAMED, "put the apple on the table", ["put it in the fridge"])
    assert (found(result), result.destination.relation, result.destination.object_id) == ((APPLE,), "in", homes.FRIDGE)


def test_a_new_command_in_reply_is_no_destination():
    result = api.ground(NAMED, "put the apple on the table", ["bring me the blue mug"])
    assert (found(result), result.destination) == ((BLUE_MUG,), None)


def test_a_room_as_the_destination_gives_a_spot_on_its_floor():
    x, y, z = api.ground(NAMED, "take the apple to the living room").plan.spot
    assert (4 < x < 8, 0 < y < 4, z) == (True, True, 0)


@pytest.mark.parametrize("words", ["no, the other one", "The other mug, please.", "not that one", "no, the blue one"])
def test_a_correction_keeps_the_command(words):
    result = after("put the red mug in the kitchen on the table in the living room").ground(words)
    assert (result.verb, result.destination.object_id) == ("put", SIDE_TABLE)
    assert RED_MUG not in [c.object.id for c in result.candidates]


def test_the_other_one():
    session = api.Session(NAMED)
    session.ground("the mug in the kitchen", ["red"])
    assert found(session.ground("no, the other one")) == (BLUE_MUG,)
    assert after("the apple").ground("no, the other one").message == "I see no other apple."
    assert after("the blue mug").ground("no, the other one").status == "ambiguous"
    for words in ("no, the other table", "no, the other one"):
        result = after("put the apple on the table in the kitchen").ground(words)
        assert (found(result), result.destination.object_id) == ((APPLE,), SIDE_TABLE)


def test_it_is_the_last_result():
    result = after("the table in the kitchen").ground("put it next to the other one")
    assert (found(result), result.destination.object_id) == ((KITCHEN_TABLE,), SIDE_TABLE)
    result = after("the blue mug").ground("put the apple next to it")
    assert (found(result), result.destination.object_id) == ((APPLE,), BLUE_MUG)
    result = after("the blue mug").ground("pick it up and put it on the table in the kitchen")
    assert (found(result), result.steps[0].text) == ((BLUE_MUG,), "pick it up")
    assert found(after("the blue mug").ground("take the apple and wash it")) == (APPLE,)
    assert after("the blue mug").ground("don't touch it").status == "not_found"


def test_here_is_where_the_robot_is():
    result = after("the blue mug", scene=homes.home(viewpoint=[6, 2, 1.2])).ground("bring it here")
    assert (found(result), result.destination.name) == ((BLUE_MUG,), "here")
    assert result.plan.spot == pytest.approx([6, 2, 0], abs=0.05)
    assert found(after("the blue mug").ground("bring it here")) == (BLUE_MUG,)


@pytest.mark.parametrize("between", ["the banana", "the mug", "blah blah"])
def test_it_means_nothing_after_a_request_that_was_not_found(between):
    (session := after("the apple")).ground(between)
    assert not session.ground("bring it to me").understood


def test_results_and_points_are_forgotten_in_time(monkeypatch):
    (session := after("the apple")).point_at(at(BLUE_MUG))
    monkeypatch.setattr(memory, "POINT_LASTS_S", 0)
    monkeypatch.setattr(memory, "RESULT_LASTS_S", 0)
    assert not session.ground("pick this up").understood


@pytest.mark.parametrize("sentence", ["this one", "pick up that mug", "bring me this", "grab this blue mug"])
def test_a_point_says_which(sentence):
    (session := after("the apple")).point_at(at(BLUE_MUG))
    assert found(session.ground(sentence)) == (BLUE_MUG,)


@pytest.mark.parametrize(
    ("point", "sentence"), [(at(BLUE_MUG), "that apple"), (at(BLUE_MUG), "this red mug"), ([6, 2, 2], "this one")]
)
def test_a_point_that_the_words_do_not_fit_finds_nothing(point, sentence):
    (session := after("the bed")).point_at(point)
    assert session.ground(sentence).status != "found"


def test_put_this_there():
    session = api.Session(NAMED)
    session.point_at(at(APPLE))
    session.point_at([1.2, 0.3, 0.9])
    result = session.ground("put this there")
    assert (found(result), result.destination.object_id) == ((APPLE,), COUNTER)
    assert result.plan.spot == pytest.approx([1.2, 0.3, 0.9], abs=0.05)


@pytest.mark.parametrize(
    "lesson", ["This is Anna\u2019s mug.", "that one's Anna's", "call it Anna's mug", "the blue mug is Anna's"]
)
def test_a_taught_name_is_saved_and_used_like_any_other(lesson, tmp_path):
    save_scene(after("the blue mug", lesson).scene, path := tmp_path / "home.atres")
    scene = load_scene(path)
    assert [place.name for place in scene.places] == ["kitchen", "living room", "anna's den"]
    for sentence in ("bring me Anna's mug", "annas mug", "Anna's blue cup"):
        assert found(api.ground(scene, sentence)) == (BLUE_MUG,)
    assert api.ground(scene, "put the apple next to Anna's mug").destination.object_id == BLUE_MUG
    assert set(found(api.ground(scene, "bring all the mugs except Anna's mug"))) == {RED_MUG, LOUNGE_MUG}
    assert "anna's mug and the apple" in api.ground(scene, "wash Anna's mug and the apple").message
    assert found(api.ground(scene, "the mug", ["Anna's mug"])) == (BLUE_MUG,)
    assert api.ask(scene, "which room is Anna's mug in?").short == "kitchen"
    for sentence in ("Bob's mug", "Anna's red mug", "Anna's mug in the living room", "don't take Anna's mug"):
        assert api.ground(scene, sentence).status != "found"


@pytest.mark.parametrize("sentence", ["Bob's apple", "Mark's apple", "thanks for that"])
def test_an_unknown_owner_or_small_talk_finds_nothing(sentence):
    assert after("the apple").ground(sentence).status != "found"


def test_a_name_waits_for_its_object_to_be_sure_and_moves_when_given_again():
    session = after("the apple")
    assert session.ground("this is Anna's mug").lesson is None and not session.scene.names
    session.ground("this is Anna's mug", ["the blue one"])
    assert session.scene.names == {"anna's mug": (BLUE_MUG,)}
    session.teach(RED_MUG, "Anna's mug")
    assert session.scene.names == {"anna's mug": (RED_MUG,)}
    for name in ("left", "mug", "?"):
        with pytest.raises(InputError):
            session.teach(RED_MUG, name)


@pytest.mark.parametrize("lesson", ["that's a vase, not a mug", "no, it is a vase", "this is not a mug, it's a vase"])
def test_a_label_is_corrected(lesson):
    scene = after("the blue mug", lesson).scene
    assert (found(api.ground(scene, "the vase")), api.ask(scene, "how many mugs?").short) == ((BLUE_MUG,), "2")


def test_a_description_teaches_nothing():
    for sentence in ("this is a bed", "this is the table in the kitchen", "this is a blue mug. it is on the counter"):
        result = after("the apple").ground(sentence)
        assert (result.status, result.lesson) == ("found", None)


def test_a_name_outlasts_its_objects_absence():
    known = Annotations().taught(Lesson(7, "anna's mug"))
    assert not known.applied(room(thing(8, "mug", [0, 0, 0], homes.MUG))).names
    assert known.applied(room(thing(7, "mug", [3, 0, 0], homes.MUG))).names == {"anna's mug": (7,)}


def test_a_name_is_saved_while_its_object_is_absent(tmp_path):
    before = after("the blue mug", "this is Anna's mug").scene
    emptied = room(*(item for item in homes.OBJECTS if item["id"] != BLUE_MUG))
    save_scene(Annotations.of(before).applied(emptied, before), path := tmp_path / "home.atres")
    loaded = load_scene(path)
    assert api.ground(loaded, "Anna's mug").status != "found"
    assert Annotations.of(loaded).applied(BARE, loaded).names == {"anna's mug": (BLUE_MUG,)}
    assert not after("the red mug in the kitchen", "this is Anna's mug", scene=loaded).scene.absent


def test_the_terminal_takes_places_a_point_and_further_sentences(tmp_path, capsys):
    (scene := tmp_path / "home.json").write_text(json.dumps({"objects": homes.OBJECTS}))
    (places := tmp_path / "places.yaml").write_text(json.dumps({"places": PLACES}))
    command = ["ground", scene, "this is Anna's mug", "--point", "1.8,0.4,1", "--places", places, "--json"]
    command += ["--then", "put it on the table", "--reply", "the kitchen", "--out", tmp_path / "home.atres"]
    assert main(list(map(str, command))) == 0
    taught, put = map(json.loads, capsys.readouterr().out.splitlines())
    assert (taught["lesson"]["object_id"], put["destination"]["object_id"]) == (BLUE_MUG, KITCHEN_TABLE)
    assert main(["ground", str(tmp_path / "home.atres"), "take Anna's mug to Anna's den"]) == 0
    assert "put it at (10." in capsys.readouterr().out


@pytest.mark.parametrize(
    "sentence", ["put this mug next to that mug", "put this mug next to that", "put this mug there"]
)
def test_each_pointing_word_takes_its_own_point(sentence):
    session = api.Session(NAMED)
    session.point_at(at(RED_MUG))
    session.point_at(at(LOUNGE_MUG))
    result = session.ground(sentence)
    assert (found(result), result.destination.object_id) == ((RED_MUG,), LOUNGE_MUG)


def test_an_object_is_not_its_own_destination():
    assert api.ground(NAMED, "put the blue mug next to the blue mug").destination.object_id is None


def test_a_correction_may_give_another_destination():
    result = after("put the blue mug on the bed").ground("no, on the table in the living room")
    assert (found(result), result.destination.object_id) == ((BLUE_MUG,), SIDE_TABLE)


def test_a_correction_that_may_be_of_the_object_or_the_destination_is_checked():
    session = after("take the blue mug in the kitchen and put it on the bed")
    assert session.ground("no, in the living room").status == "ambiguous"


@pytest.mark.parametrize(
    "sentence",
    ["go to the bed and put it down", "go to the bed and put it there", "go to the lounge and put it on the table"],
)
def test_what_is_put_down_at_a_waypoint_is_the_last_result(sentence):
    assert found(after("the apple").ground(sentence)) == (APPLE,)


@pytest.mark.parametrize("sentence", ["go to the counter and wash it", "walk to the bed, then clean it"])
def test_a_pronoun_that_may_be_the_waypoint_or_the_last_result_is_checked(sentence):
    assert api.ground(NAMED, sentence).status == "found"
    assert after("the apple").ground(sentence).status == "ambiguous"


def test_what_is_picked_up_at_a_waypoint_is_the_waypoint():
    assert found(after("the apple").ground("go to the blue mug and pick it up")) == (BLUE_MUG,)


@pytest.mark.parametrize("scene", [NAMED, BARE, homes.scanned()])
def test_a_known_place_is_a_goal_of_its_own(scene):
    result = api.ground(scene, "please drive to the lounge")
    assert (result.status, result.selected, result.destination.name) == ("found", (), "living room")
    assert result.to_json()["plan"]["in_reach"] and len(result.plan.approach) > 1
    for x, y, _ in (pose.position for pose in result.plan.approach):
        assert 4 < x < 8 and 0 < y < 4 and not (4.7 < x < 7.3 and y < 1.25), "in the room, and clear of the couch"


@pytest.mark.parametrize(
    "sentence",
    [
        "go to the garage",
        "go to Bob's kitchen",
        "go to the other kitchen",
        "don't go to the kitchen",
        "go out of the kitchen",
        "go past the kitchen",
        "go to the kitchen if it rains",
        "go to the kitchen or the lounge",
    ],
)
def test_a_place_that_is_unknown_unsure_or_not_the_goal_is_not_found(sentence):
    result = api.ground(NAMED, sentence)
    assert (result.status != "found", result.plan) == (True, None)


def test_two_places_of_a_kind_are_named():
    places = [place | {"name": f"{side} bedroom"} for place, side in zip(PLACES, ("guest", "main"), strict=False)]
    result = api.ground(homes.home(places=places), "go to the bedroom")
    assert result.status == "ambiguous" and "the guest bedroom or the main bedroom" in result.message


def test_it_is_carried_through_a_place():
    assert found(after("the apple", "go to the kitchen").ground("put it on the counter")) == (APPLE,)


@pytest.mark.parametrize(
    ("first", "words", "name", "place"),
    [
        ("take the apple to the living room", "no, to Anna's den", "anna's den", None),
        ("take the apple to the living room", "no, the kitchen", "kitchen", None),
        ("take the apple to the living room", "No, to the bed.", "bed", BED),
        ("bring me the apple", "sorry, to the couch", "couch", homes.COUCH),
        ("put the apple on the table in the kitchen", "no, in the living room", "table", SIDE_TABLE),
        ("take the apple and put it on the bed", "no, into the fridge", "fridge", homes.FRIDGE),
    ],
)
def test_a_correction_sends_the_same_object_elsewhere(first, words, name, place):
    result = after(first).ground(words)
    assert (found(result), result.destination.name, result.destination.object_id) == ((APPLE,), name, place)
    assert result.plan.spot is not None and all(name in step.text for step in result.steps[1:])


def test_a_correction_may_send_it_to_an_inferred_room():
    result = after("take the apple to the living room", scene=BARE).ground("no, to the bedroom")
    assert found(result) == (APPLE,) and result.plan.spot[0] > 8


def test_a_correction_sends_the_robot_elsewhere():
    assert after("the apple", "go to the kitchen").ground("no, to the lounge").destination.name == "living room"
    assert found(after("go to the kitchen").ground("no, to the bed")) == (BED,)
    assert found(after("go to the bed").ground("no, to the couch")) == (homes.COUCH,)
    assert api.ground(NAMED, "no, to the lounge").status != "found"


@pytest.mark.parametrize(
    "remark",
    [
        "this is my fault",
        "that's my point",
        "that is John's idea",
        "this is my office",
        "no, that is a mistake",
        "call it quits",
        "call it a day",
        "call it even",
    ],
)
def test_a_figure_of_speech_teaches_nothing(remark):
    result = (session := after("the apple")).ground(remark)
    assert (result.status != "found", session.scene) == (True, NAMED)


@pytest.mark.parametrize(
    ("lesson", "name"),
    [("this is my lunch", "my lunch"), ("call it Fluffy", "fluffy"), ("name it my favourite", "my favourite")],
)
def test_a_name_need_not_hold_the_label(lesson, name):
    assert after("the apple", lesson).scene.names == {name: (APPLE,)}
