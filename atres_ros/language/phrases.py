"""From tokens to phrases: things, relations, places and attributes."""

from dataclasses import dataclass, field

from atres_ros.language.nouns import singular
from atres_ros.language.tagger import Token
from atres_ros.language.triples import Constraint

ATTRIBUTES = ("color", "size", "shape", "material", "state")
NAMES = ("noun", "unknown", "nonsense", "setting")
BEFORE_A_PLACE = ("on", "in", "into", "at", "towards", "toward", "near")
WHOLE_ROOM = ("room", "area", "scene", "space", "group", "row")  # these name no room among others
ROBOT_SIDES = ("left", "right")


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
    modifiers: list[str] = field(default_factory=list)
    room: str | None = None


@dataclass
class Phrase:
    kind: str  # "thing", "places", "attribute", or a token's kind
    value: str = ""
    text: str = ""
    thing: Thing = field(default_factory=Thing)
    constraints: list[Constraint] = field(default_factory=list)
    token: Token | None = None  # of a phrase that is one word


def phrases_of(tokens: list[Token]) -> list[Phrase]:
    """`tokens` are those that `context.settled` gives."""
    tokens = [token for token in tokens if token.kind != "skipped"]
    phrases, at = [], 0
    while at < len(tokens):
        token = tokens[at]
        if found := _place_phrase(tokens, at) or _noun_phrase(tokens, at):
            phrase, at = found
        elif token.kind in ATTRIBUTES:
            phrase, at = Phrase("attribute", constraints=[Constraint("attribute", token.kind, token.value)]), at + 1
        else:
            phrase, at = Phrase(token.kind, token.value, token.text, token=token), at + 1
        if phrase.kind not in ("determiner", "side", "number", "modifier"):
            phrases.append(phrase)
    return phrases


def _place_phrase(tokens: list[Token], at: int) -> tuple[Phrase, int] | None:
    """ "On the far left side", "second from the right", "to its left"."""
    start, rank, owner = at, 1, ""
    if tokens[at].kind == "ordinal" and _kind(tokens, at + 1) in ("from", "to", "relation"):
        rank, at = int(tokens[at].value), at + 1
    if _kind(tokens, at) in ("to", "from") or tokens[at].text in BEFORE_A_PLACE:
        at += 1
    lead = tokens[at - 1].text if at > start else ""
    while _kind(tokens, at) in ("determiner", "you"):
        owner, at = "your" if tokens[at].text in ("your", "my", "our") else tokens[at].value, at + 1
    places: list[str] = []
    while _kind(tokens, at) in ("place", "side") and (places or tokens[at].kind == "place"):
        places += [tokens[at].value] * (tokens[at].kind == "place")
        at += 1
    modifies = _kind(tokens, at) in (*NAMES, *ATTRIBUTES, "number", "modifier") or _value(tokens, at) == "one"
    if not places or modifies:
        return None
    places = [f"your_{place}" if owner == "your" and place in ROBOT_SIDES else place for place in places]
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
        elif token.kind == "modifier":
            thing.modifiers.append(token.text)
        elif token.kind == "ordinal":
            thing.rank = int(token.value)
        elif token.kind == "place":
            thing.constraints.append(Constraint("place", token.value))
        elif token.kind in ATTRIBUTES:
            thing.constraints.append(Constraint("attribute", token.kind, token.value))
        elif token.value in ("closest", "farthest") and thing.determiners and _starts_name(tokens, at + 1):
            thing.constraints.append(Constraint("relation", token.value))
        elif (
            (
                token.kind in ("and", "comma")
                and (thing.constraints or thing.modifiers)
                and _kind(tokens, at + 1) in (*ATTRIBUTES, "modifier")
            )
            or token.kind == "side"
            or (token.text == "one" and _kind(tokens, at + 1) in ("noun", *ATTRIBUTES))
        ):
            pass
        else:
            break
        at += 1
    if _kind(tokens, at) == "pronoun":
        if at > start and tokens[at].value in ("it", "this"):
            return None
        thing.pronoun = tokens[at].value
        thing.room = tokens[at].text if tokens[at].text not in WHOLE_ROOM and thing.pronoun == "room" else None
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
    return names, at


def _starts_name(tokens: list[Token], at: int) -> bool:
    return _kind(tokens, at) in (*NAMES, *ATTRIBUTES, "modifier") or _value(tokens, at) == "one"


def _kind(tokens: list[Token], at: int) -> str:
    return tokens[at].kind if at < len(tokens) else ""


def _value(tokens: list[Token], at: int) -> str:
    return tokens[at].value if at < len(tokens) else ""
