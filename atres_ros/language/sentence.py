"""The local reader: from a sentence to its target, and to the steps of a command in order."""

from collections.abc import Collection
from dataclasses import replace
from itertools import dropwhile, pairwise

from atres_ros.errors import NotUnderstoodError
from atres_ros.language.asides import without_context, without_greeting, without_reasons
from atres_ros.language.clauses import Clause, split
from atres_ros.language.errands import errand
from atres_ros.language.parser import read_clause
from atres_ros.language.relation_words import NO_RELATIONS, Relations
from atres_ros.language.retractions import retractions
from atres_ros.language.tagger import Token, tag, text_of
from atres_ros.language.triples import Reading

MAX_CHARACTERS = 1000


def check_length(text: str) -> None:
    if not text.strip():
        raise NotUnderstoodError("the sentence is empty")
    if len(text) > MAX_CHARACTERS:
        raise NotUnderstoodError(f"the sentence has {len(text)} characters, and the limit is {MAX_CHARACTERS}")


def parse(
    text: str, labels: Collection[str] = (), relations: Relations = NO_RELATIONS, about: str | None = None
) -> Reading:
    """Read a sentence. `about` names the target when the sentence is a reply that may leave it out."""
    check_length(text)
    tokens, is_reply = tag(text, labels, relations), about is not None
    preamble, clauses = split(tokens, labels)
    if _is_errand(clauses, tokens):
        clauses[0].front[:0] = without_context(preamble, clauses[0].body)
        clauses = [replace(clause, body=without_reasons(clause.body, labels)) for clause in clauses]
        reading = errand(clauses, labels, relations, is_reply)
        if reading.destination and any(constraint.referents for constraint in reading.target.constraints):
            reading = replace(reading, alternative=errand(clauses, labels, relations, is_reply, goal_first=True))
        reading = _doubting(reading, retractions(tokens))
    else:
        reading = read_clause(
            without_reasons(tokens if is_reply else without_greeting(tokens), labels),
            labels,
            relations,
            is_reply=is_reply,
        )
        reading = replace(reading, is_description=_is_description(tokens))
    if reading.target.noun is None and not is_reply:
        if not reading.target.constraints:
            raise NotUnderstoodError("the sentence names no object")
        if not any(token.value in ("one", "it", "this") or token.text in ("what", "whatever") for token in tokens):
            return replace(reading, unread=(text_of(tokens),))  # "I have the laptop" does not ask for its desk
    return reading


def _doubting(reading: Reading, words: list[str]) -> Reading:
    alternative = reading.alternative and _doubting(reading.alternative, words)
    return replace(reading, unread=tuple(dict.fromkeys([*reading.unread, *words])), alternative=alternative)


def _is_description(tokens: list[Token]) -> bool:
    """Two or more sentences that only state what a thing is like and where it is."""
    has_sentences = any(token.kind == "stop" and after.kind != "stop" for token, after in pairwise(tokens))
    is_personal = any(token.text in ("i", "me", "my", "mine", "yours", "?", "!") for token in tokens)
    return has_sentences and not is_personal and not any(token.kind in ("not", "without") for token in tokens)


def _is_errand(clauses: list[Clause], tokens: list[Token]) -> bool:
    """Unlike "face the window and pick the left chair", whose verbs only help to describe."""
    views = {token.text for token in tokens if token.kind == "view"}
    told = [clause for clause in clauses if clause.verb.text not in views or clause.denials]
    if any(clause.verb.value not in ("select", "go") or clause.denials for clause in told):
        return True
    if not clauses or (len(clauses) > 1 and all(clause.verb.value == "select" for clause in told)):
        return False
    # A last clause that goes or looks somewhere may only set the scene for a description that follows.
    last = clauses[-1]
    rest = list(dropwhile(lambda token: token.kind not in ("comma", "stop"), last.body))
    goes_on = any(token.kind == "noun" or token.value in ("one", "it") for token in rest)
    if last.verb.text in views:
        opening = next(token for token in tokens if token.kind not in ("filler", "comma") and token.value != "me")
        is_stated = goes_on or any(token.kind == "be" for token in last.body)
        return (last.said[0] is opening or len(clauses) > 1) and not is_stated
    if last.verb.value == "go":
        return len(told) > 1 or not (goes_on and any(token.kind == "be" for token in rest))
    return len(told) > 1 or (len(clauses) == 1 and not any(token.kind == "stop" for token in last.body[:-1]))
