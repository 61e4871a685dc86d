"""Questions that name a place, or that ask for one."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from atres_ros.dialogue.wording import joined, one, sentence
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.rooms import in_room, places_called, rooms_of, with_article
from atres_ros.language.nouns import vocabulary
from atres_ros.language.tagger import tag, words_of
from atres_ros.room_qa.answer import Answer, BeyondBoxesError
from atres_ros.room_qa.room import Room

WHICH_ROOM = re.compile(r"(?:in )?(?:what|which) (?:room|place) (?:is|are|has|holds) (?P<it>.+?)(?: in)?")
ALL_ROOMS = re.compile(
    r"(?P<count>how many )?(?:(?:what|which|list(?: the| all)?) )?(?:rooms|places)"
    r"(?: (?:are there|do you (?:know|see)))?"
)
IS_IT_IN = re.compile(r"(?:is|are) (?P<it>(?!there\b|any).+)")
Answering = Callable[[Room, str], Answer]


def with_places(room: Room, question: str, answer: Answering) -> Answer:
    """`answer` takes the whole scene, or only the objects of the place that the question names."""
    text = " ".join(word for word in words_of(question) if word not in ",.;:!?").replace(" '", "'")
    if room.layout.places and (match := ALL_ROOMS.fullmatch(text)):
        return _all_rooms(room, bool(match["count"]))
    if room.layout.places and (match := WHICH_ROOM.fullmatch(text)):
        return _room_of(room, match["it"])
    named = _named(room, text)
    if not named:
        return _with_its_room(room, text, answer(room, question))
    if len(named) > 1:
        if room.layout.places and (match := IS_IT_IN.fullmatch(text[: named[0].start()].strip())):
            return _room_of(room, match["it"])  # "is it in the kitchen or in the bedroom?"
        raise BeyondBoxesError("Ask about one room at a time.")
    name, rest = named[0]["name"], f"{text[: named[0].start()]}{text[named[0].end() :]}".strip()
    if not places_called(room.layout, name):
        return _unoutlined(room, name, answer(room, question))
    inside = in_room(room.layout, name, np.arange(len(room.scene.objects))) > 0
    if (match := IS_IT_IN.fullmatch(rest)) and named[0].end() == len(text) and _is_a_name(room, match["it"]):
        return _whether(room, match["it"], name, inside)
    if not inside.any():
        short = "0" if rest.startswith("how many") else "nothing"
        return Answer(f"I see nothing in {with_article(name)}.", short, True, needs_whole_map=True)
    found = answer(_part(room, inside), rest)
    return replace(found, text=f"In {with_article(name)}: {found.text}")


def _named(room: Room, text: str) -> list[re.Match[str]]:
    """Each "in the kitchen" that is not the start of "in the kitchen cabinet"."""
    names = {" ".join(words_of(place.name)).replace(" '", "'") for place in room.layout.places}
    names = (names | set(vocabulary("nouns")["rooms"])) - room.labels
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    found = re.finditer(rf"(?:^| )(?:in|inside|or(?: in)?) (?:the |my |our )?(?P<name>{either})\b(?!')", text)
    return [match for match in found if [t.kind for t in tag(text[match.end() :], room.labels)[:1]] != ["noun"]]


def _is_a_name(room: Room, words: str) -> bool:
    return words.startswith(("the ", "my ", "our ")) or words in room.scene.names


def _part(room: Room, inside: np.ndarray) -> Room:
    objects = tuple(item for item, is_inside in zip(room.scene.objects, inside, strict=True) if is_inside)
    names = room.grounder.names

    def scores(noun: str) -> tuple[list[str], np.ndarray]:
        assert names
        labels, chances = names(noun)
        return labels, chances[inside]

    return Room(Grounder(replace(room.scene, objects=objects), names and scores), room.found_probability)


def _unoutlined(room: Room, name: str, found: Answer) -> Answer:
    """An answer over the whole scene is wrong if the scene has other rooms."""
    rows = np.array([n for n, item in enumerate(room.scene.objects) if item.id in found.object_ids], int)
    if room.scene.places or (in_room(room.layout, name, rows) < 0).any():
        raise BeyondBoxesError(f"I cannot tell which things are in {with_article(name)}.", found.object_ids)
    return found


def _all_rooms(room: Room, counting: bool) -> Answer:
    places = room.layout.places
    names = [place.name for place in places] if places[0].inferred else list(dict.fromkeys(p.name for p in places))
    text = (
        f"The furniture shows {joined(map(one, names))}."
        if places[0].inferred
        else f"I know {joined(map(with_article, names))}."
    )
    return Answer(text, str(len(names)) if counting else ", ".join(names), True)


def _rooms_of(room: Room, rows: np.ndarray) -> list[str]:
    return list(dict.fromkeys(next(iter(rooms_of(room.layout, row)), "") for row in rows))


def _room_of(room: Room, words: str) -> Answer:
    meant = room.meant(room.read(words))
    names = _rooms_of(room, meant.rows)
    where = joined(
        (f"in {with_article(name)}" if name else "in no room that I know" for name in names),
        "or" if meant.is_ambiguous else "and",
    )
    is_one = len(meant.rows) == 1 or meant.is_ambiguous
    text = sentence(f"the {meant.name} is {where}" if is_one else f"they are {where}") + meant.warning
    return Answer(text, ", ".join(filter(None, names)), any(names), room.ids(meant.rows))


def _whether(room: Room, words: str, name: str, inside: np.ndarray) -> Answer:
    meant, found = room.meant(room.read(words)), _room_of(room, words)
    held = inside[meant.rows]
    short = "yes" if held.all() else "maybe" if held.any() and meant.is_ambiguous else "no"
    text = f"Yes, in {with_article(name)}.{meant.warning}" if held.all() else f"{short.capitalize()}. {found.text}"
    return Answer(text, short, True, found.object_ids)


def _with_its_room(room: Room, text: str, found: Answer) -> Answer:
    """To "where is it?", the room is the first thing to know."""
    if not (room.layout.places and found.answered and found.object_ids and re.match(r"where(?: is| are|'s) ", text)):
        return found
    rows = np.array([room.layout.space.rows[n] for n in found.object_ids])
    names = _rooms_of(room, rows)
    return (
        replace(found, text=f"{found.text} That is in {with_article(names[0])}.")
        if len(names) == 1 and names[0]
        else found
    )
