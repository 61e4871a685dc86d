"""Split a sentence into the clauses that command, and set aside the talk around them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from atres_ros.language import wordnet
from atres_ros.language.context import is_manner
from atres_ros.language.nouns import kinship, vocabulary
from atres_ros.language.phrases import ATTRIBUTES, NAMES
from atres_ros.language.tagger import Token, token_at

BREAKS = ("stop", "comma", "and", "then")
WISHES = ("want", "need", "'d like", "would like", "'d love", "would love")
SPEAKERS = ("i", "we")
MODALS = ("can", "could", "would", "will", "should", "must", "may", "shall", "'ll", "to", "you")
# Function words that WordNet also lists as verbs.
NO_VERBS = ("be", "not", "determiner", "pronoun", "number", "ordinal", "color", "size", "shape", "material", "side")
FILLER_VERBS = ("go", "turn", "sit", "look", "see", "position", "color", "colour")


@dataclass(eq=False)
class Clause:
    verb: Token  # its value says what it does: select, go, handle, carry, put or refrain
    body: list[Token] = field(default_factory=list)  # the words after the verb
    lead: list[Token] = field(default_factory=list)  # the words before it, from the break that opens the clause
    front: list[Token] = field(default_factory=list)  # a description that came first: "on the desk, take the mug"
    said: list[Token] = field(default_factory=list)  # the verb and its body, as they were worded

    @property
    def denials(self) -> int:
        return sum(token.kind == "not" for token in self.lead)


def verbs(name: str) -> Collection[str]:
    return vocabulary("grammar")["verbs"][name]


def split(tokens: list[Token], labels: Collection[str]) -> tuple[list[Token], list[Clause]]:
    """The words before the first command, and the commands."""
    preamble: list[Token] = []
    clauses: list[Clause] = []
    at = 0
    while at < len(tokens):
        so_far = clauses[-1].body if clauses else preamble
        found = _verb_at(tokens, at)
        start = _lead_start(so_far, tokens[at:], found[1] - at, clauses, labels) if found else None
        if found is None or start is None:
            so_far.append(tokens[at])
            at += 1
            continue
        taken, so_far[start:] = so_far[start:], []
        fronted = len(taken) > 2 and any(token.kind in NAMES and wordnet.is_thing(token.text) for token in taken)
        clauses.append(
            Clause(found[0], [], taken[:1] if fronted else taken, taken[1:] * fronted, tokens[at : found[1]])
        )
        at = found[1]
    for clause in clauses:
        clause.said += clause.body
    return preamble, clauses


def is_lead(token: Token) -> bool:
    """A word that may come before a command's verb and changes nothing: "now I want you to"."""
    is_plain = token.kind in ("filler", "to", "not", "be", *BREAKS) or token.value == "me" or is_manner(token)
    return is_plain or token.text in (*MODALS, *WISHES, *SPEAKERS, "first", "next", "have", "that")


def _lead_start(
    before: list[Token], rest: list[Token], length: int, clauses: list[Clause], labels: Collection[str]
) -> int | None:
    """Where in `before` the clause of the verb that starts `rest` begins; None if that verb commands nothing."""
    start = next((n for n in reversed(range(len(before))) if before[n].kind in BREAKS), 0 if not clauses else None)
    lead, verb, last = before[start or 0 :], rest[0], token_at(before, len(before) - 1)
    has_object = _starts_object(token_at(rest, length))
    if last.text in SPEAKERS and verb.value != "select" and token_at(before, len(before) - 2).text not in MODALS:
        return None  # "I put the mug there"
    if start is not None and all(map(is_lead, lead)):
        tells = any(t.text in SPEAKERS for t in lead) and not any(
            t.text in (*WISHES, "you", "can", "could") for t in lead
        )
        is_own_plan = last.kind == "to" and any(t.text in SPEAKERS for t in lead) and all(t.text != "you" for t in lead)
        tells |= (
            is_own_plan
            and not any(names_label(token, labels) for token in rest[length : length + 4])
            and any(t.kind in BREAKS for t in rest[:-1])
        )
        describes = any(t.kind in ("be", "that") for t in lead) and last.kind != "to"
        return None if describes or (tells and verb.value != "select") else start
    if last.kind == "to" and clauses and verb.value == "put" and token_at(rest, length).kind == "relation":
        return len(before) - 1  # "chill a potato to put in the microwave"
    if not has_object or verb.value == "select" or any(token.kind == "because" for token in lead):
        return None
    if last.kind == "to" and clauses:  # "go to the desk to get the mug"
        acts = any(names_label(token, labels) for token in rest[length : length + 4])
        return len(before) - 1 if acts else None
    follows_going = bool(clauses) and clauses[-1].verb.value == "go" and last.kind != "determiner"
    is_surely_verb = verb.kind == "verb" or (
        follows_going and (verb.kind == "state" or wordnet.usual_part(verb.text) == "verb")
    )
    if not is_surely_verb or verb.text in ("hand", "water", "place", "set") or last.kind in ("that", "be", "not"):
        return None
    if last.text in MODALS or last.kind == "filler":  # "I forbid you to touch": the lead is reported as unread
        is_supposed = any(token.text in ("if", "when", "as") for token in lead) and verb.value == "go"
        if start is not None and not any(token.kind == "noun" for token in lead):
            return None if is_supposed else start
        if last.text in MODALS:
            return None
    # No break was typed: "go to the desk take the mug", "and from the desk take the mug".
    is_fronted = (
        start is not None and len(lead) > 1 and lead[0].kind in BREAKS and lead[1].kind in ("relation", "from", "view")
    )
    if is_fronted and clauses:
        return start
    return len(before) if clauses or (lead and lead[0].kind in ("relation", "from", "view")) else None


def names_label(token: Token, labels: Collection[str]) -> bool:
    return token.kind in NAMES and any(kinship(token.text, label) not in ("none", "unnamed") for label in labels)


def _starts_object(token: Token) -> bool:
    return token.kind in ("determiner", "pronoun", "number") or token.text == "that"


def _verb_at(tokens: list[Token], at: int) -> tuple[Token, int] | None:
    """The verb that may start here, with its particle, and where its object starts."""
    token, after = tokens[at], token_at(tokens, at + 1)
    word = token.text.split()[0]
    if token.text in WISHES and (after.kind == "to" or after.text == "you"):
        return None
    if word.endswith("ing") and token_at(tokens, at - 1).text.endswith("mind") and wordnet.bases(word, "verb"):
        word = wordnet.bases(word, "verb")[0]  # "would you mind bringing"
        token = Token("verb", _listed(word), token.text.replace(token.text.split()[0], word))
    if not _may_command(token, word, after):
        return None
    role = token.value if token.kind == "verb" else "select" if word in ("search", "seek") else "handle"
    if token.text in verbs("refraining") or f"{token.text} {after.text}" in verbs("refraining") or after.value == "far":
        return Token("verb", "refrain", token.text), at + 1
    if word in ("go", "come") and (after.kind == "verb" or (after.kind == "and" and _verb_at(tokens, at + 2))):
        return Token("verb", "go", token.text), at + 1  # "go get the mug"
    way = next((t for t in tokens[at + 1 :] if t.text not in ("off", "over", "forward", "up", "down", "on")), after)
    is_going = word in verbs("going") or (
        wordnet.is_motion(word)
        and way.text in ("to", "through", "towards")
        and at == next(n for n, t in enumerate(tokens) if not is_lead(t) or n == at)
    )
    if role == "go" or (is_going and _goes(token, after)) or token.value == "entering":
        return _going(tokens, at)
    end = at + 1
    is_particle = after.text in verbs("particles") or (
        token.kind != "verb" and after.kind in ("relation", "to", "from")
    )
    is_particle &= not (role == "put" and after.kind == "relation")  # "place in the sink"
    if (is_particle or after.text == "for") and token.kind != "view" and after.value not in ("closest", "farthest"):
        end += 1 + (token_at(tokens, end + 1).text in ("on", "in", "at", "of") and word in ("sit", "lie", "dispose"))
    end += word == "dispose" and after.kind == "of"
    return Token("verb", role, " ".join([token.text, *(t.text for t in tokens[at + 1 : end])])), end


def _listed(word: str) -> str:
    return next((role for role, words in vocabulary("grammar")["verb"].items() if word in words), "handle")


def _may_command(token: Token, word: str, after: Token) -> bool:
    """Any verb of WordNet's may. One that is more often another part of speech needs its object next."""
    if token.kind == "verb":
        return after.kind != "of" and not (token.text in ("water", "hand") and after.kind in NAMES)
    if token.kind in NO_VERBS or token.value == "courtesy" or not wordnet.is_verb(word) or word in (*MODALS, "have"):
        return False
    if token.kind == "view":
        return not word.endswith("ing") and word != "back" and token.value != "seen"
    if token.kind == "filler":
        return token.text in FILLER_VERBS
    if token.kind in ("relation", "place"):
        is_going = (
            word in ("head", "back") and (after.text in verbs("ways") or after.value == "far") and after.kind != "of"
        )
        return is_going or (token.text in ("close", "lower") and _starts_object(after))
    is_mostly_verb = token.kind == "unknown" and wordnet.usual_part(word) == "verb" and not word.endswith(("ed", "ing"))
    is_mostly_verb &= not (
        wordnet.is_thing(word) and after.kind in ("relation", "stop", "that") and after.value != "far"
    )  # "drink on the desk"
    takes_particle = after.text in ("off", "up", "down", "out", "away") or word in verbs("going")
    is_mostly_verb |= token.kind == "unknown" and word in dict(verbs("preparations")).values()  # type: ignore[arg-type]
    return is_mostly_verb or _starts_object(after) or (takes_particle and token.kind != "noun")


def _goes(verb: Token, after: Token) -> bool:
    """ "Move to the door" goes, where "move the chair", "get down the box" and "turn over the cup" do not."""
    if verb.text in ("enter", "visit", "go", "come", "proceed", "continue", "head", "travel", "walk", "navigate"):
        return True
    if verb.text in ("get", "turn", "roll", "return") and after.text in ("down", "out", "over", "up", "back", "on"):
        return False
    return (not _starts_object(after) and after.kind not in (*NAMES, *ATTRIBUTES)) or after.text in verbs("ways")


def _going(tokens: list[Token], at: int) -> tuple[Token, int]:
    """A verb of going takes in every word of direction up to its goal."""
    end = at + 1
    while (token := token_at(tokens, end)).text in verbs("ways") or token.kind == "filler" or is_manner(token):
        end += 1
    words = [token.text for token in tokens[at:end] if token.value != "courtesy"]
    return replace(tokens[at], kind="verb", value="go", text=" ".join(words)), end
