"""Hold an LLM's reading to the same account as the local reader's: it may leave no word out."""

from collections.abc import Collection
from dataclasses import replace

from atres_ros.language.accounting import mentions, unread
from atres_ros.language.context import settled
from atres_ros.language.nouns import kinship
from atres_ros.language.relation_words import Relations, spoken
from atres_ros.language.tagger import tag, words_of
from atres_ros.language.triples import Constraint, Mention, Reading

DENIALS = {"not", "no", "n't", "never", "without", "except"}
AKIN = dict.fromkeys(("at", "against", "closest", "has"), "near") | {"farthest": "far"}  # relations that read alike


def reconciled(
    reading: Reading, local: Reading | None, text: str, labels: Collection[str], relations: Relations
) -> Reading:
    """The LLM's reading, with what it left out or read otherwise as `unread`.

    A word that the local reader could not place is read if the LLM's triples hold it.
    """
    missed = unread(settled(tag(text, labels, relations), labels), reading)
    if local is None:
        verb = set(words_of(reading.verb or ""))
        return replace(reading, unread=tuple(run for run in missed if not verb.issuperset(words_of(run))))
    left = {word for run in missed for word in words_of(run)}
    held = {word for mention in mentions(reading) for word in words_of(mention.name)}
    # One word may stand for the relation to a landmark that the LLM found: "borders the door".
    runs = {run: set(words_of(run)) - {"the", "a"} for run in local.unread}
    doubted = [
        run for run, words in runs.items() if not held & words or len(left & words) > 1 or left & words & DENIALS
    ]
    doubted += _differences(local.target, reading.target, relations)
    target = replace(reading.target, room=local.target.room)
    destination = reading.destination
    if local.destination and not (destination and _is_same(local.destination.referents[0], destination.referents[0])):
        doubted.append(_worded(local.destination, relations))
    return replace(reading, target=target, unread=tuple(dict.fromkeys(doubted)), of_rooms=local.of_rooms)


def _differences(ours: Mention, theirs: Mention, relations: Relations) -> list[str]:
    """What the local reader says of a thing, and the LLM does not."""
    if not _is_same(ours, theirs) or (ours.plural, ours.count) != (theirs.plural, theirs.count):
        return [ours.name]
    found = [word for word in ours.modifiers if word not in theirs.modifiers]
    for constraint in (constraint for constraint in ours.constraints if not constraint.loose):
        twins = [other for other in theirs.constraints if _gist(other) == _gist(constraint)]
        inner = [
            [
                words
                for pair in zip(constraint.referents, twin.referents, strict=False)
                for words in _differences(*pair, relations)
            ]
            for twin in twins
        ]
        found += sorted(inner, key=len)[0] if inner else [_worded(constraint, relations)]
    return found


def _is_same(ours: Mention, theirs: Mention) -> bool:
    return ours.noun is None or kinship(ours.noun, theirs.name) == "same"


def _gist(constraint: Constraint) -> tuple[str, str, bool, int]:
    value = "" if constraint.referents else constraint.value
    return AKIN.get(constraint.slot, constraint.slot), value, constraint.negated, constraint.rank


def _worded(constraint: Constraint, relations: Relations) -> str:
    if not constraint.referents:
        return str(constraint)
    return f"{'not ' * constraint.negated}{spoken(constraint.slot, relations)} the {constraint.value}"
