"""From tokens to phrases: things, relations, places and attributes."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from atres_ros.language.nouns import singular, vocabulary
from atres_ros.language.tagger import Token
from atres_ros.language.triples import Constraint

ATTRIBUTES = ("color", "size", "shape", "material", "state")
NAMES = ("noun", "unknown", "nonsense", "setting")
UNITS = ("m", "cm", "meter", "meters", "metre", "metres", "feet", "ft", "inches", "steps")
OPPOSITES = {"large": "small", "tall": "short", "wide": "narrow", "dark": "light", "full": "empty", "far": "closest"}
OPPOSITES |= {b: a for a, b in OPPOSITES.items()} | {"long": "short", "near": "farthest"}
BEFORE_A_PLACE = ("on", "in", "into", "at", "towards", "toward", "near")
EMPHASISED = ("relation", "view")  # "right next to" has nothing to do with sides


@dataclass(eq=False)
class Thing:
    """A noun phrase. The parser adds to it as the sentence goes on."""

    noun: str | None = None
    pronoun: str | None = None
    determiners: set[str] = field(default_factory=set)
    constraints: list[Constraint] = field(default_factory=list)
    count: int | None = None
    rank: int = 1  # an ordinal that waits for its direction: "the second chair ... from the left"
    is_word: bool = True


@dataclass
class Phrase:
    kind: str  # "thing", "places", "attribute", or a token's kind
    value: str = ""
    text: str = ""
    thing: Thing = field(default_factory=Thing)
    constraints: list[Constraint] = field(default_factory=list)


def phrases_of(tokens: list[Token]) -> list[Phrase]:
    tokens = _in_context(_commands(_measures(tokens)))
    phrases, at = [], 0
    while at < len(tokens):
        token = tokens[at]
        if found := _place_phrase(tokens, at) or _noun_phrase(tokens, at):
            phrase, at = found
        elif token.kind in ATTRIBUTES:
            phrase, at = Phrase("attribute", constraints=[Constraint("attribute", token.kind, token.value)]), at + 1
        else:
            phrase, at = Phrase(token.kind, token.value, token.text), at + 1
        if phrase.kind not in ("determiner", "side", "number", "filler"):
            phrases.append(phrase)
    return phrases


def _measures(tokens: list[Token]) -> list[Token]:
    """A stated distance only says near or far, and "least tall" is short."""
    kept: list[Token] = []
    for token in tokens:
        said = [earlier.text for earlier in kept[-3:]]
        if token.text in UNITS and said and (said[-1].isdecimal() or kept[-1].kind == "number" or said[-1] == "one"):
            is_far = said[-3:-1] in (["more", "than"], ["at", "least"]) or said[-2:-1] == ["over"]
            del kept[-3 if said[-2:-1] in (["than"], ["least"]) else -2 if is_far else -1 :]
            kept += [Token("relation", "far", "far")] * (
                is_far or (token.text[0] == "m" and said[-1] not in ("1", "one"))
            )
        elif said[-1:] in (["least"], ["less"]) and token.value in OPPOSITES:
            kept[-1] = replace(token, value=OPPOSITES[token.value])
        elif token.kind == "unknown" and token.text.isdecimal() and 10 < int(token.text[:9]) < 100:
            kept.append(Token("number", token.text, token.text))
        else:
            kept.append(token)
    return kept


def _commands(tokens: list[Token]) -> list[Token]:
    """Bring a command's verb to the start of its sentence: "I want you to put the ...", "now repair the ..."."""
    kept: list[Token] = []
    for token, after in pairwise([*tokens, Token("stop", "", "")]):
        start = next((n + 1 for n in reversed(range(len(kept))) if kept[n].kind == "stop"), 0)
        leads = not any(t.kind in ("noun", "determiner", "be", "view", "not") or t.value == "one" for t in kept[start:])
        supposed = any(t.text in ("if", "when") for t in kept[start:])  # "if you were to walk to the door"
        if leads and not supposed and after.value in ("the", "a", "all", "any", "me"):
            is_word = token.kind == "unknown" and not token.text.endswith(("s", "ed", "ing", "ly", "st", "th"))
            if (is_word or token.text == "empty") and all(t.kind == "filler" for t in kept[start:]):
                token = replace(token, kind="verb", value="handle")
            if token.kind == "verb":
                del kept[start:]
        kept.append(token)
    return kept


def _in_context(tokens: list[Token]) -> list[Token]:
    """Settle the words whose kind depends on their neighbours, and drop fillers."""
    settled: list[Token] = []
    edge = Token("stop", "", "")
    for n, token in enumerate(tokens):
        before, after = settled[-1] if settled else edge, tokens[n + 1] if n + 1 < len(tokens) else edge
        opens = before.kind in ("stop", "comma", "and", "then", "you") or before.value == "me"
        forbids = before.kind == "not" and not any(t.kind in ("noun", "pronoun") for t in settled)
        ends = after.kind not in (*NAMES, *ATTRIBUTES, "place") and after.value != "one"
        in_name = before.kind in ("determiner", "place", *ATTRIBUTES) and before.value != "this"
        last = ends and after.kind != "filler"
        if use := _use(tokens, n):
            return [*settled, Token("noun", use[0], use[0]), *_in_context(tokens[use[1] :])]
        if token.text in ("open", "close", "shut") and opens and after.kind == "determiner":
            token = replace(token, kind="verb", value="handle")
        elif token.kind == "verb" and token.value != "select" and not (opens or forbids):
            token = replace(token, kind="unknown" if in_name and token.text not in ("set", "place") else "filler")
        elif token.kind == "verb" and in_name:
            token = replace(token, kind="unknown")
        elif token.text == "right" and not in_name and (after.kind in EMPHASISED or after.kind == "filler"):
            token = replace(token, kind="filler" if after.text not in ("when", "facing", "side") else "place")
        elif token.text == "light" and (after.kind in ("color", "material") or after.text in ("in color", "and")):
            token = Token("color", "light", token.text)
        elif token.text in ("closet", "closes", "closed") and after.kind == "to" and before.kind != "determiner":
            token = Token("relation", "closest", token.text)
        elif token.kind == "size" and after.text in ("end", "side", "edge"):  # "the short end of the desk"
            token = replace(token, kind="filler")
        elif token.text in ("others", "another") and ends and after.kind != "number":
            settled.append(token)
            token = Token("pronoun", "one", "ones" if token.text == "others" else "one")
        elif token.text in ("but", "besides") and after.kind == "determiner" and any(map(_is_sweeping, settled)):
            token = Token("not", "not", token.text)
        elif token.text in ("stand", "can") and opens:
            token = replace(token, kind="filler")
        elif token.kind in ("color", "material") and token.text in ("orange", "glass") and in_name and ends:
            token = Token("noun", token.text, token.text)
        elif token.value == "this" and token.text in ("this", "these") and ends and after.kind != "number":
            token = Token("pronoun", "this", token.text)
        elif token.text == "'s" and before.kind == "noun" and after.kind in ("place", "noun"):
            token = replace(token, kind="filler")
        elif token.kind == "setting" and after.kind not in NAMES:
            token = replace(token, kind="pronoun")
        elif token.kind == "unknown" and token.text.endswith(("ed", "ing", "ly")) and not (in_name and last):
            token = replace(token, kind="filler")
        elif token.kind == "that" and (before.kind in ("stop", "relation", "verb", "to", "of") or before.value == "me"):
            token = Token("pronoun", "it", token.text) if ends else Token("determiner", "the", token.text)
        if token.kind != "filler":
            settled.append(token)
    return settled


def _is_sweeping(token: Token) -> bool:
    return token.value in ("all", "any") or token.text in ("anything", "everything")


def _use(tokens: list[Token], at: int) -> tuple[str, int] | None:
    """ "Something to sit on": the name that it asks for, and where the phrase ends."""
    if tokens[at].value != "one" and tokens[at].text not in ("place", "where"):
        return None
    link = next((n for n in range(at + 1, min(at + 5, len(tokens))) if tokens[n].text in ("to", "for", "can")), None)
    if link is None or any(token.kind not in ("that", "you", "filler", "be") for token in tokens[at + 1 : link]):
        return None
    link += _kind(tokens, link + 1) == "you"  # "where can I sit"
    rest = " ".join(token.text for token in tokens[link + 1 : link + 5])
    for use, noun in vocabulary("nouns")["uses"].items():
        if rest.startswith((use, use.removesuffix("e") + "ing")):
            end = link + 2
            # Its object and its stranded preposition: "to throw trash in", "to drink from".
            for n in range(link + 2, min(link + 5, len(tokens))):
                stranded = n + 1 == len(tokens) or tokens[n + 1].kind not in ("determiner", "place", *NAMES)
                if tokens[n].text in ("on", "in", "into", "at", "from", "with", "of", "time", "cold") and stranded:
                    end = n + 1
            return noun, end
    return None


def _place_phrase(tokens: list[Token], at: int) -> tuple[Phrase, int] | None:
    """ "On the far left side", "second from the right", "to its left"."""
    start, rank, owner = at, 1, ""
    if tokens[at].kind == "ordinal" and _kind(tokens, at + 1) in ("from", "to", "relation"):
        rank, at = int(tokens[at].value), at + 1
    if _kind(tokens, at) in ("to", "from") or tokens[at].text in BEFORE_A_PLACE:
        at += 1
    lead = tokens[at - 1].text if at > start else ""
    while _kind(tokens, at) in ("determiner", "you"):
        owner, at = tokens[at].value, at + 1
    places: list[str] = []
    while _kind(tokens, at) in ("place", "side") and (places or tokens[at].kind == "place"):
        places += [tokens[at].value] * (tokens[at].kind == "place")
        at += 1
    modifies = _kind(tokens, at) in (*NAMES, *ATTRIBUTES, "number") or _value(tokens, at) == "one"
    if not places or modifies:
        return None
    constraints = [Constraint("place", place, rank=rank) for place in places]
    sided = lead != "to" and any(token.kind == "side" for token in tokens[start:at])
    return Phrase("places", "its" if owner == "its" else "side" if sided else "", lead, constraints=constraints), at


def _noun_phrase(tokens: list[Token], at: int) -> tuple[Phrase, int] | None:
    thing, start = Thing(), at
    while at < len(tokens):
        token = tokens[at]
        if token.kind == "determiner":
            if token.value in ("the", "a") and thing.constraints:
                return None
            thing.determiners |= {"a", "any"} if token.value == "any" else {token.value}
            thing.count = 2 if token.text in ("both", "couple of") else thing.count
        elif token.kind == "number":
            thing.count = int(token.value)
        elif token.kind == "ordinal":
            thing.rank = int(token.value)
        elif token.kind == "place":
            thing.constraints.append(Constraint("place", token.value))
        elif token.kind in ATTRIBUTES:
            thing.constraints.append(Constraint("attribute", token.kind, token.value))
        elif token.value in ("closest", "farthest") and thing.determiners and _starts_name(tokens, at + 1):
            thing.constraints.append(Constraint("relation", token.value))
        elif (
            (token.kind in ("and", "comma") and thing.constraints and _kind(tokens, at + 1) in ATTRIBUTES)
            or token.kind == "side"
            or (token.text == "one" and _kind(tokens, at + 1) in ("noun", *ATTRIBUTES))
            or (token.kind == "unknown" and _kind(tokens, at + 1) in ATTRIBUTES and at > start)
        ):
            pass
        else:
            break
        at += 1
    if _kind(tokens, at) == "pronoun":
        if at > start and tokens[at].value in ("it", "this"):
            return None
        thing.pronoun = tokens[at].value
        thing.determiners |= {"several"} if tokens[at].text in ("ones", "things") else set()
        return Phrase("thing", thing=thing), at + 1
    names, at = _names(tokens, at)
    if not names:
        counted = thing.count and _kind(tokens, at) == "of" and (start == 0 or tokens[start - 1].kind == "verb")
        if not (counted or (thing.determiners & {"the"} and (thing.constraints or thing.count or thing.rank > 1))):
            return None
        thing.pronoun = "one"  # "the larger", "of the two"
        return Phrase("thing", thing=thing), at
    thing.noun = " ".join(token.text for token in names)
    thing.is_word = any(token.kind != "nonsense" for token in names)
    is_stray = not thing.determiners and all(token.kind != "noun" for token in names)
    return Phrase("stray" if is_stray else "thing", thing=thing), at


def _names(tokens: list[Token], at: int) -> tuple[list[Token], int]:
    """The words of one name, and where they end."""
    names: list[Token] = []
    while _kind(tokens, at) in NAMES:
        names.append(last := tokens[at])
        at += 1
        if last.kind == "noun" and last.text != singular(last.text) and _kind(tokens, at) != "noun":
            break
    # An unknown word in -s after a known name is a verb: "the chair blocks the door".
    if len(names) > 1 and last.kind != "noun" and last.text.endswith("s") and _kind(tokens, at) == "determiner":
        names.pop()
    return names, at


def _starts_name(tokens: list[Token], at: int) -> bool:
    return _kind(tokens, at) in (*NAMES, *ATTRIBUTES) or _value(tokens, at) == "one"


def _kind(tokens: list[Token], at: int) -> str:
    return tokens[at].kind if at < len(tokens) else ""


def _value(tokens: list[Token], at: int) -> str:
    return tokens[at].value if at < len(tokens) else ""
