"""Split a sentence into the clauses that command, and set aside the talk around them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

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
ALSO_NOUNS = ("hand", "water", "place", "set")
FRONTED = ("relation", "from", "view")  # these open a description that may come before the verb
TO = Token("to", "to", "to")
USING = ("use", "utilize", "utilise", "employ")
OBJECT_WORDS = 4  # how far after a verb the name of its object may come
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


def verbs(name: str) -> Any:
    """A list or a table of grammar.yaml's `verbs`."""
    return vocabulary("grammar")["verbs"][name]


def split(tokens: list[Token], labels: Collection[str]) -> tuple[list[Token], list[Clause]]:
    """The words before the first command, and the commands."""
    preamble: list[Token] = []
    clauses: list[Clause] = []
    tokens, at = _uninflected(tokens), 0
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


def _uninflected(tokens: list[Token]) -> list[Token]:
    """A courtesy may inflect its verb: "would you mind bringing", "I would love it if you brought".

    "In order to cut" and "use it for cutting" become "to cut".
    """
    kept: list[Token] = []
    for n, token in enumerate(tokens):
        is_use = token_at(tokens, n - 1).text == "for" and any(earlier.text in USING for earlier in kept)
        if is_use and token.text.endswith("ing") and (bases := wordnet.bases(token.text, "verb")):
            kept[-1], token = TO, Token("verb", _listed(bases[0]), bases[0])
        token = TO if token.text in ("in order to", "so as to") else token
        is_wished = [t.text for t in kept[-2:]] == ["if", "you"] and token_at(kept, len(kept) - 3).value == "courtesy"
        is_asked = token.text.endswith("ing") and token_at(tokens, n - 1).text.endswith(("mind", "how about"))
        if (is_wished or is_asked) and token.kind == "unknown" and (bases := wordnet.bases(token.text, "verb")):
            del kept[len(kept) - (2 if is_wished else 1) :]
            token = Token("verb", _listed(bases[0]), bases[0])
        kept.append(token)
    return kept


def is_lead(token: Token) -> bool:
    """A word that may come before a command's verb and changes nothing: "now I want you to"."""
    is_plain = token.kind in ("filler", "to", "not", "be", *BREAKS) or token.value == "me" or is_manner(token)
    return is_plain or token.text in (*MODALS, *WISHES, *SPEAKERS, "first", "next", "have", "that")


def _lead_start(
    before: list[Token], rest: list[Token], length: int, clauses: list[Clause], labels: Collection[str]
) -> int | None:
    """Where in `before` the clause of the verb that starts `rest` begins; None if that verb commands nothing.

    The verb takes `length` tokens.
    """
    start = next((n for n in reversed(range(len(before))) if before[n].kind in BREAKS), None if clauses else 0)
    lead, verb, last = before[start or 0 :], rest[0], token_at(before, len(before) - 1)
    is_on_a_thing = any(names_label(token, labels) for token in rest[length : length + OBJECT_WORDS])
    if last.text in SPEAKERS and verb.value != "select" and token_at(before, len(before) - 2).text not in MODALS:
        return None  # "I put the mug there"
    if start is not None and all(map(is_lead, lead)):
        describes = any(token.kind in ("be", "that") for token in lead) and last.kind != "to"
        is_aside = not is_on_a_thing and any(token.kind in BREAKS for token in rest[:-1])
        return None if describes or (verb.value != "select" and _is_own_act(lead, is_aside)) else start
    has_object = _starts_object(token_at(rest, length))
    is_wish = verb.value == "select" and not (
        verb.text in ("find", "locate") and clauses and clauses[-1].verb.value == "go"
    )
    is_infinitive = last.kind == "to" and bool(clauses)
    if (is_wish and not (is_infinitive and _is_means(clauses[-1]))) or any(t.kind == "because" for t in lead):
        return None
    if is_infinitive:
        return len(before) - 1 if _is_purpose_a_step(clauses[-1], verb, rest[length:], labels) else None
    return _run_on_start(before, start, verb, clauses) if has_object else None


def _is_means(clause: Clause) -> bool:
    """Going and using are done only for the sake of what follows."""
    return clause.verb.value == "go" or clause.verb.text in USING


def _is_purpose_a_step(clause: Clause, verb: Token, after: list[Token], labels: Collection[str]) -> bool:
    """Whether the robot is to do what follows "to": "take the knife to cut bread", unlike "... to check my mail"."""
    first = token_at(after, 0)
    if verb.value == "put" and first.kind == "relation":  # "chill an egg to put in the bowl"
        return True
    is_verb = verb.kind in ("verb", "portion") or clause.verb.text in USING or wordnet.usual_part(verb.text) == "verb"
    if (
        not (first.kind in (*NAMES, *ATTRIBUTES, "number") and is_verb)
        and first.kind not in ("determiner", "pronoun")
        and first.text != "that"
    ):
        return False  # "the stairs to level 2"
    words = list(takewhile(lambda token: token.kind not in BREAKS, after[:OBJECT_WORDS]))
    if _is_means(clause) or any(names_label(token, labels) for token in words):
        return True
    is_for_speaker = any(token.value == "me" or token.text in ("my", "our") for token in (*clause.body, *words))
    is_physical = first.value == "it" or any(token.kind in NAMES and wordnet.is_object(token.text) for token in words)
    return is_physical and not is_for_speaker


def _is_own_act(lead: list[Token], is_aside: bool) -> bool:
    """ "I will get the mug" and "I need to send a letter, so ..." tell what the speaker does."""
    words = {token.text for token in lead}
    if words.isdisjoint(SPEAKERS) or "you" in words:
        return False
    return words.isdisjoint((*WISHES, "can", "could")) or (is_aside and lead[-1].kind == "to")


def _run_on_start(before: list[Token], start: int | None, verb: Token, clauses: list[Clause]) -> int | None:
    """The same, for a verb with an object that follows other words with no break."""
    lead, last = before[start or 0 :], token_at(before, len(before) - 1)
    follows_going = bool(clauses) and clauses[-1].verb.value == "go" and last.kind != "determiner"
    is_likely = follows_going and (
        (verb.kind in ("state", "unknown") and last.kind in ("noun", "pronoun", "place"))
        or wordnet.usual_part(verb.text) == "verb"
    )
    if not (verb.kind == "verb" or is_likely) or verb.text in ALSO_NOUNS or last.kind in ("that", "be", "not"):
        return None
    if last.text in MODALS or last.kind == "filler":  # "I forbid you to touch the mug": the lead is then unread
        is_supposed = verb.value == "go" and any(token.text in ("if", "when", "as") for token in lead)
        if start is not None and not any(token.kind == "noun" for token in lead):
            return None if is_supposed else start
        if last.text in MODALS:
            return None
    if clauses and start is not None and token_at(lead, 1).kind in FRONTED:
        return start  # "and from the desk take the mug"
    return len(before) if clauses or token_at(lead, 0).kind in FRONTED else None


def names_label(token: Token, labels: Collection[str]) -> bool:
    return token.kind in NAMES and any(kinship(token.text, label) not in ("none", "unnamed") for label in labels)


def _starts_object(token: Token) -> bool:
    return token.kind in ("determiner", "pronoun", "number") or token.text == "that"


def _verb_at(tokens: list[Token], at: int) -> tuple[Token, int] | None:
    """The verb that may start here, with its particle, and where its object starts."""
    token, after = token_at(tokens, at), token_at(tokens, at + 1)
    word = token.text.partition(" ")[0]
    if token.text in WISHES and (after.kind == "to" or after.text == "you"):
        return None
    is_owner = after.text == "'s" and word != "let"  # "Mark's mug"
    is_use = token_at(tokens, at - 1).kind == "to" and any(earlier.text in USING for earlier in tokens[:at])
    is_use &= token.kind not in NO_VERBS and wordnet.is_verb(word) and after.kind in NAMES  # "use it to water plants"
    if is_owner or not (is_use or _may_command(token, word, after)):
        return None
    role = token.value if token.kind == "verb" else "select" if word in ("search", "seek") else "handle"
    role = "put" if token.text in verbs("placing") and _starts_object(after) else role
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
    is_going |= (
        after.kind == "to" and any(t.kind == "setting" for t in tokens[at + 2 : at + 5]) and at == 0
    )  # "trek to the attic"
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
    if after.text in ("you", "i", "we", "what", "how"):  # "hope you are well"
        return False
    if token.kind == "view":
        return not word.endswith("ing") and word != "back" and token.value != "seen"
    if token.kind == "filler":
        return token.text in FILLER_VERBS
    if token.kind in ("relation", "place"):
        is_going = (
            word in ("head", "back")
            and (after.text in (*verbs("ways"), "off") or after.value == "far")
            and after.kind != "of"
        )
        return is_going or (token.text in ("close", "lower") and _starts_object(after))
    if token.kind == "portion" and word in verbs("preparations").values() and after.kind == "noun":
        return True  # "slice bread"
    is_mostly_verb = token.kind == "unknown" and wordnet.usual_part(word) == "verb" and not word.endswith(("ed", "ing"))
    is_mostly_verb &= not (
        wordnet.is_thing(word) and after.kind in ("relation", "stop", "that") and after.value != "far"
    )  # "drink on the desk"
    takes_particle = after.text in ("off", "up", "down", "out", "away") or word in verbs("going")
    is_mostly_verb |= token.kind == "unknown" and word in verbs("preparations").values()
    is_mostly_verb |= (
        token.kind == "unknown" and after.kind == "to" and wordnet.is_motion(word) and not wordnet.is_thing(word)
    )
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
