import pytest
from hypothesis import given
from hypothesis import strategies as st

from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import kinship, plural, singular, vocabulary
from atres_ros.language.sentence import parse


def read(text):
    return parse(text, relations=RELATIONS)


def triples(text):
    return [(t.target, *t.attributes, t.relation, t.referent) for t in read(text).triples()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the lamp", [("lamp", None, None)]),
        ("a tall round wooden stool", [("stool", "tall", "round", "wood", None, None)]),
        ("THE GREY CHIAR BY THE WINDWO", [("chair", "gray", "near", "window")]),
        ("the open door", [("door", "open", None, None)]),
        ("the mug on the desk that is under the window", [("mug", "on", "desk"), ("desk", "under", "window")]),
        ("the box beside the red bin", [("box", "near", "bin"), ("bin", "red", None, None)]),
        ("the chair near the door and behind the desk", [("chair", "near", "door"), ("chair", "behind", "desk")]),
        ("the box between the bed and the door", [("box", "between", "bed and door")]),
        ("the second picture from the left", [("picture", "#2 left", None, None)]),
        ("the chair second closest to the door", [("chair", "#2 closest", "door")]),
        ("the plant in the corner", [("plant", "corner", None, None)]),
        ("the table in the middle of the room", [("table", "middle", None, None)]),
        ("the lamp on your left", [("lamp", "your_left", None, None)]),
        ("the lamp on the left side of the room", [("lamp", "left", None, None)]),
        ("There is a stool. It is blue. A piano is behind it.", [("stool", "blue", "front", "piano")]),
        ("the chair that is not next to the desk", [("chair", "not near", "desk")]),
        ("the chair nearest to the bedroom door", [("chair", "closest", "bedroom door")]),
        ("the monitor between two others", [("monitor", "between", "monitor")]),
        ("the stool at the short end of the desk", [("stool", "end_of", "desk")]),
        ("the third chair from right to left", [("chair", "#3 right", None, None)]),
        ("the mug that is not red or blue", [("mug", "not red", "not blue", None, None)]),
        ("all the chairs but the black one", [("chairs", "not black", None, None)]),
        ("the least tall lamp", [("lamp", "short", None, None)]),
        ("the plant farthest from the corner", [("plant", "not corner", None, None)]),
        ("the bag more than 2 meters from the door", [("bag", "far", "door")]),
        ("the desk without a monitor", [("desk", "not has", "monitor")]),
        ("the desk with a lamp on it", [("desk", "supporting", "lamp")]),
    ],
)
def test_triples(text, expected):
    assert triples(text) == expected


def test_a_viewpoint_is_no_constraint():
    reading = read("Facing the window, the chair on the right")
    assert (reading.viewpoint.stance, reading.viewpoint.anchor.noun) == ("facing", "window")
    assert [str(constraint) for constraint in reading.target.constraints] == ["right"]


@pytest.mark.parametrize(
    ("text", "verb", "destination", "described_by"),
    [
        ("put the red mug on the desk", "put", "desk", ["red"]),
        ("put the mug on the table in the sink", "put", "sink", ["on table"]),
        ("bring the mug on the table to the sofa", "bring", "sofa", ["on table"]),
        ("I want you to slide the mug under the shelf", "slide", "shelf", []),
        ("put the mug in the corner", "put", "corner", []),
        ("go to the desk, then bring me the red mug", "bring", None, ["red", "near desk"]),
        ("please pick up the mug on the desk", "pick up", None, ["on desk"]),
    ],
)
def test_a_commands_destination_does_not_describe_the_target(text, verb, destination, described_by):
    reading = read(text)
    assert (reading.target.noun, reading.verb) == ("mug", verb)
    assert (reading.destination and reading.destination.value) == destination
    assert [str(constraint) for constraint in reading.target.constraints] == described_by


@pytest.mark.parametrize(
    ("text", "is_plural", "count"),
    [
        ("the chair", False, None),
        ("all the chairs", True, None),
        ("the two chairs", True, 2),
        ("a pair of shoes", False, None),
    ],
)
def test_plurals(text, is_plural, count):
    assert (read(text).target.plural, read(text).target.count) == (is_plural, count)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("chair " * 200, "limit"),
        ("?!", "no object"),
        ("do not touch the mug", "not to do"),
        ("the mug and the lamp", "one at a time"),
        ("qzxv wkpf", "qzxv"),
    ],
)
def test_what_cannot_be_read_says_why(text, cause):
    with pytest.raises(NotUnderstoodError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("noun", "label", "expected"),
    [
        ("sofa", "couch", "same"),
        ("table", "coffee table", "kind"),
        ("office chair", "chair", "general"),
        ("bed", "sink", "none"),
    ],
)
def test_kinship(noun, label, expected):
    assert kinship(noun, label) == expected


@pytest.mark.parametrize("name", ["box", "shelf", "trash can", "bench", "person", "battery"])
def test_a_plural_reads_back(name):
    assert plural(name) != name == singular(plural(name))


GRAMMAR = [
    phrase
    for name, section in vocabulary("grammar").items()
    if name not in ("filler", "courtesy", "verbs")
    for phrases in section.values()
    for phrase in phrases[:2]
]


@given(
    st.lists(
        st.sampled_from(GRAMMAR) | st.sampled_from(["chair", "desks", "the lamp"]) | st.text(max_size=4), max_size=25
    )
)
def test_any_words_give_triples_or_a_refusal_whatever_their_case(words):
    text = " ".join(words)
    try:
        reading = read(text)
    except NotUnderstoodError as error:
        assert str(error)
    else:
        assert reading.triples()[0].target == reading.target.name
        assert not text.isascii() or read(text.upper()) == reading


@pytest.mark.parametrize(
    ("sentence", "noun"),
    [("the Cheez-It box", "cheezit box"), ("the pringles can", "pringles can"), ("bring the Pringles", "pringles")],
)
def test_a_brand_is_neither_split_nor_respelt(sentence, noun):
    reading = parse(sentence)
    assert (reading.target.noun, reading.unread) == (noun, ())
