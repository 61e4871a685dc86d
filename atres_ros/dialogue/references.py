"""Words whose meaning is outside the sentence: taught names, users' places, "it", "the other one" and "this box".

Each is swapped for a made-up word before the sentence is read, and the reading then gets the objects that it means.
"""

import re
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from atres_ros.config import LanguageConfig
from atres_ros.dialogue.memory import Recalled
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.pointing import pointed
from atres_ros.grounding.relations import RELATIONS
from atres_ros.grounding.rooms import in_room, places_called
from atres_ros.language.clauses import Clause, split, verbs
from atres_ros.language.nouns import is_name_of, known_nouns, may_name, singular, vocabulary
from atres_ros.language.phrases import NAMES
from atres_ros.language.reader import read_sentence
from atres_ros.language.rooms import room_at
from atres_ros.language.sentence import parse
from atres_ros.language.stand_ins import StandIns, Swap, Words
from atres_ros.language.tagger import Token, tag, words_of
from atres_ros.language.triples import Constraint, Mention, Reading

INTO_A_PLACE = ("in", "into", "inside", "to", "from", "of", "at", "on")
AFTER_A_RELATIVE = ("is", "are", "was", "were", "'s", "has", "have", "you", "i", "we")  # "the mug that is ..."
OUTSIDE = ("not", "n't", "outside")
KINDS = ("office chair", "office chairs")  # names that start with a room's, and say nothing of where
THINGS = ("one", "thing", "object", "item")
PUTTING = ("put", "carry")  # the roles of verbs that may say where to
NAME_WORDS = 3  # how far after "Anna's" or "other" its noun may come


class References:
    """For one sentence."""

    def __init__(
        self, grounder: Grounder, last: Recalled | None = None, points: list[np.ndarray] | None = None
    ) -> None:
        self._grounder, self._scene, self._last, self._points = grounder, grounder.scene, last, list(points or ())
        self._labels = set(grounder.layout.labels)
        self._stand_ins = StandIns()
        self._words: Words = []
        self._doubted: list[str] = []  # pronouns that may mean the last result
        self.point: np.ndarray | None = None  # where "here" or "there" is

    def read(self, text: str, language: LanguageConfig | None = None, about: str | None = None) -> Reading:
        """With no `language` the local reader is used, as it is for any sentence that has a reference."""
        if about and self._is_a_place(words_of(text)):
            text = f"in {text}"
        self._words = words = words_of(text)
        swapped = self._swapped(words) if self._has_context or set(words) & set(OUTSIDE) else []
        if self._stand_ins:
            reading = self._stand_ins.read(swapped, self._labels, RELATIONS, about)
        elif language:
            reading = read_sentence(text, self._labels, RELATIONS, language)
        else:
            reading = parse(text, self._labels, RELATIONS, about)
        unread = (*reading.unread, *self._doubted)
        reading = replace(reading, target=self._with_room(reading.target, about), unread=unread)
        if goal := reading.destination:
            reading = replace(reading, destination=replace(goal, referents=tuple(map(self._with_room, goal.referents))))
        return reading if about else self._with_destination(reading, words)

    def _with_room(self, said: Mention, about: str | None = None) -> Mention:
        """ "The bedroom lamp" is in the bedroom, though an office chair need not be in the office."""
        room, _, name = (said.noun or "").rpartition(" ")
        is_kind = said.noun in self._labels or (said.noun in known_nouns() and not about and not self._scene.places)
        if said.room or is_kind or room not in vocabulary("nouns")["rooms"] or said.noun in KINDS:
            return said
        layout = self._grounder.layout
        if not places_called(layout, room):
            return said
        # With only inferred rooms, the one table of a flat is its "kitchen table" wherever it stands.
        rows = np.flatnonzero([is_name_of(name, label) for label in layout.labels])
        is_there = (in_room(layout, room, rows) > 0).any()
        return replace(said, noun=name, room=room) if is_there or self._scene.places else said

    def pinned(self, object_ids: tuple[int, ...] | list[int], said: Mention | None = None) -> Mention:
        """A mention of one of these objects."""
        known = [item for item in self._scene.objects if item.id in object_ids]
        said = said or Mention(None)
        return replace(said, noun=said.noun or (known[0].label if known else "object"), among=tuple(object_ids))

    def at(self, point: np.ndarray, noun: str | None = None) -> list[int]:
        """The ids of the objects at a point: of those that the noun may mean, or of all whole things."""
        if noun:
            named = self._grounder.score(Reading(Mention(noun))).named
            kin = [n for n, label in enumerate(self._grounder.layout.labels) if may_name(noun, label)]
            rows = np.union1d(named.rows[named.log_odds > named.none], kin).astype(int)
        else:
            rows = np.flatnonzero(~self._grounder.layout.is_structure & [o.is_whole for o in self._scene.objects])
        return pointed(self._scene, point, rows)

    @property
    def _has_context(self) -> bool:
        return bool(self._last or self._points or self._scene.places or self._scene.names)

    @cached_property
    def _clauses(self) -> tuple[list[Token], list[Clause]]:
        """The sentence as it was said: the words before its first command, and its commands."""
        return split(tag(" ".join(self._words), self._labels, RELATIONS), self._labels)

    def _is_a_place(self, words: Words) -> bool:
        """ "The kitchen", as a whole reply."""
        words = [word for word in words if word not in (".", ",", "!", "please")]
        names = {place.name for place in self._scene.places} | set(vocabulary("nouns")["rooms"])
        return any(_match(words, int(words[:1] == ["the"]), name) == len(words) > 0 for name in names - self._labels)

    def _swapped(self, words: Words) -> Words:
        new: Words = []
        at = 0
        while at < len(words):
            finders = (self._name, self._outside, self._place, self._pointed, self._other, self._it)
            swap = next(filter(None, (find(words, at, new) for find in finders)), ([words[at]], 1))
            new, at = new + swap[0], at + swap[1]
        return new

    def _name(self, words: Words, at: int, _: Words) -> Swap | None:
        start = at + (words[at] == "the")
        for name in sorted(self._scene.names, key=len, reverse=True):
            if end := _match(words, start, name):
                ids = self._scene.names[name]
                return self._stand_ins.noun(words[at:end], partial(self.pinned, ids))
        for name, ids in self._scene.names.items():  # "Anna's red cup"
            owner, noun = (re.findall(r"^(my|our|.+'s) (.+)", name) or [("", "")])[0]
            end = _match(words, start, owner) if owner else 0
            if end and any(may_name(word, noun) for word in self._name_after(words, end)):
                return self._stand_ins.determiner(words[at:end], partial(self.pinned, ids))
        return None

    def _place(self, words: Words, at: int, before: Words) -> Swap | None:
        """The parser knows the usual kinds of room already."""
        if not before or before[-1] not in INTO_A_PLACE:
            return None
        for name in sorted({place.name for place in self._scene.places}, key=len, reverse=True):
            end = _match(words, at + (words[at] == "the"), name)
            if end and name not in self._labels and not (end < len(words) and self._kind(words[end]) == "noun"):
                if name in vocabulary("nouns")["rooms"]:
                    return None
                before[-1] = "in" if before[-1] in ("at", "on") else before[-1]
                return self._stand_ins.room([name], partial(replace, room=name)), end - at
        return None

    def _outside(self, words: Words, at: int, _: Words) -> Swap | None:
        """ "Not in the kitchen" rules out all that is in it."""
        is_denied = words[at] in OUTSIDE and words[at + 1 : at + 2] == ["of" if words[at] == "outside" else "in"]
        if not (is_denied or words[at] == "outside"):
            return None
        start, layout = at + 1 + is_denied, self._grounder.layout
        start += words[start : start + 1] == ["the"]
        for name in sorted(
            {place.name for place in self._scene.places} | set(vocabulary("nouns")["rooms"]), key=len, reverse=True
        ):
            end = _match(words, start, name)
            if end and not self._name_after(words, end) and places_called(layout, name):
                rows = np.flatnonzero(in_room(layout, name, np.arange(len(layout.labels))) >= 0)
                ids = tuple(self._scene.objects[n].id for n in rows)
                return ["in", *self._stand_ins.room(words[at:end], partial(_without, ids))], end - at
        return None

    def _pointed(self, words: Words, at: int, before: Words) -> Swap | None:
        if not (self._points and self._is_demonstrative(words, at, before)):
            return None
        if self._name_after(words, at + 1):
            is_first = len(self._points) > 1 and self._points_again(words, at)
            points = [self._points.pop(0)] if is_first else list(self._points)
            return self._stand_ins.determiner(words[at : at + 1], partial(self._at_a_point, points))
        # Each "this" takes its own point, in order. One too many means an earlier click was a slip.
        later = any(
            word in ("this", "that", "here", "there")
            for word in words[at + 2 - (words[at + 1 : at + 2] != ["one"]) :]
            if len(self._points) > 1
        )
        ids = self.at(self._points.pop(0 if later else -1))
        if not ids:
            raise NotUnderstoodError("the point is on no object that I know")
        length = 1 + (words[at + 1 : at + 2] in [[word] for word in THINGS])
        length += words[at + length : at + length + 1] in (["here"], ["there"]) and length == 2 and not later
        self._points = self._points if later else []
        return self._stand_ins.noun(words[at : at + length], lambda said: self.pinned(ids, said))

    def _points_again(self, words: Words, at: int) -> bool:
        """Whether a later word needs a point of its own: "put this mug next to that mug", "put this mug there"."""
        is_moved = is_moving(" ".join(words[:at]))
        return any(
            self._is_demonstrative(words, n, words[:n]) or (is_moved and words[n] in ("here", "there"))
            for n in range(at + 1, len(words))
        )

    def _at_a_point(self, points: list[np.ndarray], said: Mention) -> Mention:
        for point in reversed(points):
            if ids := self.at(point, said.noun):
                return self.pinned(ids, said)
        self._stand_ins.unread.append(f"this {said.name}")
        return said

    def _other(self, words: Words, at: int, before: Words) -> Swap | None:
        length = 2 if words[at : at + 2] in (["the", "other"], ["a", "different"]) else int(words[at] == "another")
        if not (length and (last := self._last)):
            return None
        ids, noun = last.object_ids, singular(last.reading.target.name)
        if not (nouns := self._name_after(words, at + length)):
            if any(self._kind(word) == "noun" for word in before if word not in self._stand_ins.nouns):
                return None  # "the chair next to the other one"
            length += words[at + length : at + length + 1] == ["one"]
            return self._stand_ins.noun(words[at : at + length], lambda said: replace(said, noun=noun, besides=ids))
        known = {item.id: item.label for item in self._scene.objects} | dict.fromkeys(ids, noun)
        same = tuple(
            n for n in (*ids, last.destination_id) if n in known and any(may_name(word, known[n]) for word in nouns)
        )
        if not same or set(nouns) & set(before):
            return None
        return self._stand_ins.determiner(words[at : at + length], lambda said: replace(said, besides=same))

    def _it(self, words: Words, at: int, before: Words) -> Swap | None:
        """Only before the sentence has named anything, and not in a statement such as "it is by the door"."""
        word, last = words[at], self._last
        is_pronoun = (
            word in ("it", "them") and before and words[at + 1 : at + 2] not in (["is"], ["'s"], ["would"], ["'d"])
        )
        is_pronoun = is_pronoun or (self._is_demonstrative(words, at, before) and not self._name_after(words, at + 1))
        if not (is_pronoun and last):
            return None
        has_named = "the" in before or any(self._kind(said) == "noun" for said in before)
        if has_named and not self._is_brought(words, at):
            self._doubted += [word] * self._may_be_brought(word)
            return None
        is_told = not before or any(
            token.kind in ("verb", "unknown") for token in tag(" ".join(before))
        )  # not "thanks for that"
        if not is_told or before[-1:] in (["is"], ["'s"]) or (word == "it" and len(last.object_ids) > 1):
            return None
        length = 1 + (word != "it" and words[at + 1 : at + 2] in [[thing] for thing in THINGS])
        return self._stand_ins.noun(words[at : at + length], lambda said: self._recalled(last, said))

    def _is_brought(self, words: Words, at: int) -> bool:
        """In "go to the counter and put it down" or "go to the kitchen and put it ...", "it" is not the waypoint."""
        preamble, clauses = self._clauses
        if preamble or [clause.verb.value for clause in clauses] != ["go", "put"]:
            return False
        going, putting = clauses
        if [token.text for token in putting.body[:1]] != [words[at]] or words.count(words[at]) > 1:
            return False
        room = room_at(going.body, 0, self._labels)
        if room and not any(token.kind in NAMES for token in going.body[room[1] :]):
            return True
        rest = " ".join(word for word in words[at + 1 :] if word.isalpha() and word != "please")
        return rest == "down" or (rest in ("there", "down there") and not self._points)

    def _may_be_brought(self, pronoun: str) -> bool:
        """In "go to the sink and wash it", "it" may be the waypoint or the last result."""
        _, clauses = self._clauses
        if len(clauses) < 2 or clauses[0].verb.value != "go":
            return False
        then = clauses[1]
        needs_a_place = then.verb.value == "put" or then.verb.text in verbs("preparations").values()
        return needs_a_place and [token.text for token in then.body[:1]] == [pronoun]

    def _recalled(self, last: Recalled, said: Mention) -> Mention:
        said = replace(said, noun=last.reading.target.noun, plural=len(last.object_ids) > 1)
        return self.pinned(last.object_ids, said)

    def _is_demonstrative(self, words: Words, at: int, before: Words) -> bool:
        is_relative = (
            words[at] == "that" and bool(before) and (before[-1] in THINGS or self._kind(before[-1]) == "noun")
        )
        is_subject = any(word in AFTER_A_RELATIVE for word in words[at + 1 : at + 2])
        return words[at] in ("this", "that") and not is_relative and not is_subject

    def _name_after(self, words: Words, at: int) -> Words:
        """The words of a name that starts here, after any that say how it looks."""
        found = []
        for word in words[at : at + NAME_WORDS]:
            if (kind := self._kind(word)) in ("noun", "unknown") and not word.endswith("ly"):
                found.append(word)
            elif kind not in ("color", "material", "size", "shape", "state", "setting"):
                break
        return found

    def _kind(self, word: str) -> str:
        return (
            "noun"
            if word in self._stand_ins.nouns
            else next((token.kind for token in tag(word, self._labels, RELATIONS)), "")
        )

    def _with_destination(self, reading: Reading, words: Words) -> Reading:
        """ "Next to it" is the last result. "There" is a point, and so is "here", or else it is where the robot is."""
        goal, last = reading.destination, self._last
        if goal and goal.referents[0] == Mention(None) and last and {"it", "that"} & set(words[2:]):
            goal = replace(goal, referents=(self._recalled(last, Mention(None)),))
            return replace(reading, destination=replace(goal, value=goal.referents[0].name))
        word = next((word for word in reversed(words) if word.isalpha() and word not in ("please", "now")), "")
        if goal or word not in ("here", "there") or not is_moving(reading.verb):
            return reading
        if word == "there" and (reading.steps or words[-2:] == ["over", "there"]) and not self._points:
            return reading
        viewpoint, used = self._scene.viewpoint, reading.target.among or ()
        free = [point for point in self._points if not set(self.at(point)) & set(used)]
        if free:
            self.point = free[-1]
        elif word == "here" and viewpoint is not None:
            self.point = viewpoint[:3, 3]
        else:
            return reading
        layout, below = self._grounder.layout, self.at(self.point) if free else []
        is_floor = (self._scene.turn @ self.point)[2] < layout.space.floor_m + 0.15
        if below and not is_floor:
            place = self.pinned(below)
            is_surface = layout.size[layout.space.rows[below[0]], :2].min() > 0.25
            return replace(
                reading, destination=Constraint("relation", "on" if is_surface else "near", place.name, (place,))
            )
        return replace(reading, destination=Constraint("relation", "near", word, (Mention(None, room=word),)))


def is_moving(words: str | None) -> bool:
    """Whether they hold a verb that may say where to."""
    return any(token.value in PUTTING for token in tag(words or ""))


def _without(object_ids: tuple[int, ...], said: Mention) -> Mention:
    return replace(said, room=None, besides=(*said.besides, *object_ids))


def _match(words: Words, at: int, name: str) -> int:
    """Where a name that starts here ends, or 0. Speech and haste drop apostrophes and spaces, so they do not count."""
    wanted, said = re.sub(r"\W", "", "".join(words_of(name))), ""
    for end in range(at, len(words)):
        said += words[end].lstrip("'")
        if said == wanted:
            return 0 if words[end + 1 : end + 2] == ["'s"] else end + 1
        if not wanted.startswith(said):
            break
    return 0
