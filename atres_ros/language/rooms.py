"""Rooms in a command: which one is named, and which words only describe it."""

from collections.abc import Collection
from itertools import takewhile

from atres_ros.language import wordnet
from atres_ros.language.nouns import kinship
from atres_ros.language.phrases import ATTRIBUTES, NAMES
from atres_ros.language.tagger import Token, tag, text_of, token_at

STOREYS = ("level", "floor", "storey", "story", "upstairs", "downstairs")
IN_A_NAME = ("determiner", "ordinal", "number", "filler", "place", *ATTRIBUTES, *NAMES)
AFTER_A_NAME = ("relation", "that", "of", "to", "from", "comma", "stop")
OWNERS = ("'s", "his", "her", "their")
ELSEWHERE = ("other", "another", "next", "upstairs", "downstairs")
WAYS_IN = ("entrance", "entry", "entryway", "exit")


def room_at(tokens: list[Token], at: int, labels: Collection[str]) -> tuple[str, int] | None:
    """The room that the noun phrase at `at` names, and where the phrase ends."""
    end = at
    while _is_in_name(tokens, end, at):
        end += 1
    nouns = [n for n in range(at, end) if tokens[n].kind in NAMES or tokens[n].value == "room"]
    named = [
        n
        for n in nouns
        if tokens[n].text not in STOREYS and not tokens[n].text.isdecimal() and tokens[n].text != "number"
    ]
    if not (named or nouns):
        return None
    head, before = tokens[last := (named or nouns)[-1]], token_at(tokens, last - 1)
    if head.kind == "setting" or (head.text == "area" and before.kind == "setting"):
        return (before if head.text == "area" else head).text, end
    if head.value == "room":
        return text_of(tokens[last - (last > at and before.kind in NAMES) : last + 1]), end
    is_place = head.text in (*STOREYS, *WAYS_IN) or head.text.endswith("room") or wordnet.is_place(head.text)
    is_listed = any(kinship(head.text, label) in ("same", "kind") for label in labels)
    return (head.text, end) if is_place and not is_listed else None


def singles_out_a_room(words: str) -> bool:
    """Whether words about a room say which of several it is: "Bob's office", "the other kitchen", "room 12"."""
    name = list(takewhile(lambda token: token.kind not in AFTER_A_NAME or token.text in ELSEWHERE, tag(words)))
    for n, token in enumerate(name):
        is_of_storey = not {token_at(name, n - 1).text, token_at(name, n + 1).text}.isdisjoint(STOREYS)
        is_numbered = (token.kind in ("ordinal", "number") or token.text.isdecimal()) and not is_of_storey
        is_elsewhere = token.text in ELSEWHERE and token_at(name, n + 1).kind != "determiner"
        if is_numbered or is_elsewhere or token.text in OWNERS:
            return True
    return False


def _is_in_name(tokens: list[Token], n: int, start: int) -> bool:
    token = token_at(tokens, n)
    if token.kind in ("determiner", "filler"):
        return n == start or token.kind == "filler" or tokens[n - 1].kind == "determiner"
    joins = token.text == "and" and token_at(tokens, n - 1).kind == token_at(tokens, n + 1).kind == "color"
    return token.kind in IN_A_NAME or token.value == "room" or token.text in ("'s", "1") or joins


def without_rooms(body: list[Token], labels: Collection[str], is_sent: bool) -> tuple[list[Token], list[str]]:
    """A clause with each room cut down to its name. Also gives the words that were cut, which nothing can check.

    They are what is said of a room ("the blue bathroom on level 2 with the two sinks"), and a comparison with one
    ("closest to the kitchen"). Where a room is named, or the robot `is_sent` to one, a storey is that room's.
    """
    kept: list[Token] = []
    cut: list[str] = []
    is_in_a_room = is_sent or any(token.kind == "setting" for token in body)
    at = 0
    while at < len(body):
        token = body[at]
        start = at + 1 + (token_at(body, at + 1).kind in ("to", "from"))
        found = room_at(body, start, labels) if token.kind in ("relation", "from", "of") else None
        if (
            found
            and is_in_a_room
            and not any(t.kind == "setting" for t in body[start : found[1]])
            and _is_storey(body[start : found[1]])
        ):
            cut.append(text_of(body[at : found[1]]))
            at = found[1]
            continue
        if found is None or found[0] in ("room", "area", "space", "row", "group", *STOREYS):
            kept.append(token)
            at += 1
            continue
        room, end = found
        if token.value in ("closest", "farthest", "near") and token_at(body, end).kind != "of":
            cut.append(text_of(body[at:end]))
        elif token.value in ("in", "from", "on", "of") and room not in WAYS_IN:
            name_end, end = end, _description_end(body, end, labels)
            is_plain = end == name_end and text_of(body[start:end]).removeprefix("the ") == room
            cut += [] if is_plain else [text_of(body[start:end])]
            kept += [
                token if token.kind == "from" else Token("relation", "in", token.text),
                Token("pronoun", "room", room),
            ]
        else:
            kept += body[at:end]
        at = end
    return kept, cut


def _is_storey(words: list[Token]) -> bool:
    """ "Level 2" and "the first floor", unlike "the floor"."""
    said = {token.text for token in words}
    is_counted = any(token.kind == "ordinal" or token.text in ("main", "top", "ground", "this") for token in words[:-1])
    return "level" in said or (is_counted and not said.isdisjoint(STOREYS))


def _description_end(body: list[Token], at: int, labels: Collection[str]) -> int:
    """Where the words about a room end. They start with "with", a storey, or another room."""
    token, after = token_at(body, at), token_at(body, at + 1)
    is_placed = token.kind in ("relation", "from") and room_at(body, at + 1 + (after.kind == "from"), labels)
    if not (token.value == "has" or (token.kind == "that" and after.value == "has") or is_placed):
        return at
    ends = (
        n
        for n in range(at, len(body))
        if body[n].kind in ("stop", "comma", "not") or body[n].text in ("if", "unless", "but")
    )
    return next(ends, len(body))
