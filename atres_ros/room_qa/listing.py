"""What is in the room, and what is on, under or next to something."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from atres_ros.dialogue.traits import salience
from atres_ros.dialogue.wording import counted, joined, listed, phrase, sentence
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import kinship, plural, singular
from atres_ros.language.relation_words import spoken
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Constraint, Reading
from atres_ros.room_qa.answer import NOT_LOCAL, Answer, BeyondBoxesError
from atres_ros.room_qa.checks import SIDES, Fitting, fitting, is_placed
from atres_ros.room_qa.counting import unread, warnings
from atres_ros.room_qa.describing import NOWHERE, located, position, seen_from, whereabouts
from atres_ros.room_qa.forms import Form
from atres_ros.room_qa.inversion import inverted
from atres_ros.room_qa.room import Meant, Room

MAX_KINDS = 12
BESIDE_M = 0.6  # "what is left of it" means the nearest there, and whatever is within this of being so


def inventory(room: Room, form: Form) -> Answer:
    rows = room.things[room.can_name(room.things)]
    bulk: Counter[str] = Counter()
    for n in rows:
        bulk[room.layout.labels[n]] += room.layout.volume[n] ** 0.5
    names = sorted(room.names(rows), key=lambda name: -bulk[name])
    things = listed(names, MAX_KINDS) if names else "nothing that I can name"
    return Answer(f"I see {things}." + room.hedge, things, True, room.ids(rows))


def what(room: Room, form: Form) -> Answer:
    words = f"{form.it} {form.other}".strip()
    reading, opening = inverted(room, words, form.sort) or (_direct(room, words), "")
    mention = reading.target
    firm = [constraint for constraint in mention.constraints if not constraint.loose]
    rows = room.called(mention.noun)[0] if mention.noun else room.things
    left_out = room.meant(room.read(form.but)).rows if form.but else rows[:0]
    found = fitting(room, reading, np.setdiff1d(rows, left_out))
    if len(found.unchecked) == len(firm) and (firm or form.kind != "kind" or not mention.noun):
        raise BeyondBoxesError(f"I cannot tell what is {phrase(firm[0])}." if firm else NOT_LOCAL)
    anchors = np.array(found.anchor_rows or [n for anchor in found.anchors for n in anchor.rows], int)
    rows = _ranked(room, found.rows, anchors, any(c.slot in (*SIDES, "opposite") for c in firm))
    names = _names(room, mention.noun, rows)
    if form.kind == "kind" and len(rows) and all(kinship(mention.name, name) == "same" for name in names):
        raise BeyondBoxesError(f"I cannot tell what kind of {singular(mention.name)} that is.", room.ids(rows))
    if mention.noun and not len(rows) and not len(room.called(mention.noun)[0]):
        raise BeyondBoxesError(room.absence(mention))
    if mention.noun and form.kind == "what" and len(rows) and not len(anchors) and not found.unchecked:
        return replace(located(room, Meant(rows, singular(mention.noun), "", False)), short=names[0])  # "which chair"
    if not len(rows) and firm[0].slot == "supporting" and is_placed(room, "floor", anchors).all():
        return Answer(
            sentence(f"{opening or 'it is on'} the floor") + warnings(found), "floor", True, room.ids(anchors)
        )

    things = _things(room, form, mention.noun, rows)
    checked = [c for c in firm if c not in found.unchecked]
    if opening:
        text = sentence(f"{opening} {things}" + " that I see" * (not len(rows)))
    elif len(checked) == 1 and len(groups := _by_landmark(room, found, rows)) > 1:
        text = _per_landmark(room, form, mention.noun, checked[0], groups)
        names = _names(room, mention.noun, np.concatenate(list(groups.values())))
        found.anchors = [replace(anchor, is_ambiguous=False) for anchor in found.anchors]
    elif checked and all(c.referents or c.type == "place" for c in checked):
        text = sentence(f"{joined(map(phrase, checked))} I see {things}")
    else:
        text = sentence(f"that is true of {things}")
    skipped = [f"'{word}'" for word in unread(room, words, mention) if word not in warnings(found)]
    if unknown := [*map(phrase, found.unchecked), *skipped]:
        text += f" I cannot check for {joined(unknown)}."
    text += warnings(found) + room.hedge
    text += seen_from(room) * (reading.viewpoint is None and any(c.slot.startswith(SIDES) for c in firm))
    names = names or room.names(rows[room.may_name(rows)])
    short = (plural(names[0]) if names.count(names[0]) > 1 else names[0]) if names else "" if len(rows) else "nothing"
    return Answer(text, short, bool(short), room.ids(rows, anchors))


def _names(room: Room, noun: str | None, rows: np.ndarray) -> list[str]:
    """Of those that can be named for sure."""
    if noun and room.is_perceived:
        return [singular(noun)] * len(rows)
    return room.names(rows[room.can_name(rows) | bool(noun)])


def _by_landmark(room: Room, found: Fitting, rows: np.ndarray) -> dict[int, np.ndarray]:
    """The objects at each landmark. Outlines that overlap are one landmark, and so are the walls."""
    groups: dict[int, list[int]] = {}
    for row in rows:
        if (landmark := found.landmarks.get(row)) is None or room.layout.is_structure[landmark]:
            return {}
        same = (n for n in groups if room.is_perceived and room.layout.gap(*np.array([[landmark], [n]])).item() == 0)
        groups.setdefault(next(same, landmark), []).append(row)
    order = list(dict.fromkeys(found.anchor_rows))  # the surest landmark first
    return {landmark: np.array(groups[landmark]) for landmark in sorted(groups, key=order.index)}


def _per_landmark(room: Room, form: Form, noun: str | None, said: Constraint, groups: dict[int, np.ndarray]) -> str:
    """ "On the desk next to the window I see a mug. On the desk next to the door I see a lamp." """
    name = singular(said.referents[0].name)
    meant = Meant(np.array([*groups, *np.concatenate(list(groups.values()))]), name, "", False)
    places = {landmark: whereabouts(room, landmark, meant)[0][0] for landmark in groups}
    told = []
    for landmark, rows in groups.items():
        is_telling = list(places.values()).count(places[landmark]) == 1 and places[landmark] != NOWHERE
        which = places[landmark] if is_telling else f"at {position(room, landmark)}"
        told.append(
            sentence(f"{spoken(said.slot, RELATIONS)} the {name} {which} I see {_things(room, form, noun, rows)}")
        )
    return " ".join(told)


def _things(room: Room, form: Form, noun: str | None, rows: np.ndarray) -> str:
    names, unsure = _names(room, noun, rows), rows[~room.can_name(rows) & (not noun)]
    guesses = room.names(unsure[room.may_name(unsure)])
    parts = [listed(names)] if names else []
    parts += [f"perhaps {listed(guesses)}"] if guesses else []
    parts += [f"{counted(len(unsure) - len(guesses), 'thing')} that I cannot name"] * (len(unsure) > len(guesses))
    things = ", and ".join(parts) or (f"no {plural(noun)}" if noun else "nothing")
    things += f" besides {form.but}" * bool(form.but)
    if noun and form.kind == "what" and len(rows) == 1:  # "which chair" is not answered by "a chair"
        things += f", at {position(room, rows[0])}"
    return things


def _direct(room: Room, words: str) -> Reading:
    """ "Is on the desk", "chair is by the door", "is the red thing on the desk"."""
    words = re.sub(r"^(?:is|are) (?:there )?", "", words)
    tokens = [token for token in tag(words, room.labels, RELATIONS) if token.kind != "filler"]
    if not tokens or words.startswith(("does ", "do ", "can ")):
        raise BeyondBoxesError(NOT_LOCAL)
    kinds = [token.kind for token in tokens[:3]]
    if kinds[0] == "determiner" and ("of" in kinds or "unknown" in kinds):  # "the price of the desk"
        raise BeyondBoxesError(NOT_LOCAL)
    is_verb = kinds[0] == "unknown" and tokens[0].text.endswith(("ed", "ing"))
    is_said_of = is_verb or kinds[0] in ("relation", "to", "view", "not") or tokens[0].text == "right"
    if is_said_of:
        return room.read(f"the thing that is {words}", "thing")
    return room.read(words if kinds[0] == "determiner" else f"the {words}", "thing")


def _ranked(room: Room, rows: np.ndarray, anchors: np.ndarray, is_direction: bool) -> np.ndarray:
    """The nearest and most noticeable first."""
    gaps = room.layout.gap(rows, anchors).min(1) if len(anchors) else np.zeros(len(rows))
    order = np.argsort(-salience(room.layout, rows) * np.exp(-gaps / 0.5), kind="stable")
    return rows[order[gaps[order] <= gaps.min(initial=np.inf) + BESIDE_M] if is_direction else order]
