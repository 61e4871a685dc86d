"""Words of a command that give its outcome, route or instrument. They must not pick the object that is already so."""

from itertools import takewhile

from atres_ros.language import wordnet
from atres_ros.language.clauses import BREAKS, verbs
from atres_ros.language.nouns import singular
from atres_ros.language.phrases import ATTRIBUTES, NAMES
from atres_ros.language.tagger import Token, text_of, token_at

ROUTES = ("past", "around", "along", "across", "through")
TOOLS = ("implement", "cutlery", "piece of cloth", "fabric", "absorbent", "cleansing agent")  # WordNet's kinds
AIMS = ("towards", "toward", "away from", "facing")


def without_outcome(verb: Token, body: list[Token]) -> tuple[list[Token], str]:
    """The words that describe the object, and any of the others that leave the command in doubt."""
    word = verb.text.split()[0] if verb.text else ""
    if verb.value in ("select", "go", "refrain"):
        return body, ""
    for start in range(1, len(body)):
        outcome = _route(verb, body, start)
        if word not in verbs("taking"):
            outcome = outcome or _instrument(verb, body, start)
            outcome = outcome or _complement(word, body, start) or _resultative(word, body, start)
        if outcome:
            end, is_plain = outcome
            return [*body[:start], *body[end:]], "" if is_plain else text_of(body[start:end])
    return body, ""


def _phrase(body: list[Token], start: int) -> list[Token]:
    """The words after a preposition, to the end of their clause."""
    return list(takewhile(lambda token: token.kind not in BREAKS, body[start + 1 :]))


def _route(verb: Token, body: list[Token], start: int) -> tuple[int, bool] | None:
    """ "Carry the box past the desk": where the phrase ends, and whether it leaves no doubt."""
    is_moved = verb.value == "put" or verb.text in ("carry", "bring", "take")
    if not (is_moved and body[start].text in ROUTES and token_at(body, start + 1).kind == "determiner"):
        return None
    return start + 1 + len(list(takewhile(lambda token: token.kind != "to", _phrase(body, start)))), False


def _instrument(verb: Token, body: list[Token], start: int) -> tuple[int, bool] | None:
    """The same for "cut the apple with the knife", unlike "wipe the desk with the knife on it"."""
    if verb.value != "handle" or body[start].text != "with":
        return None
    phrase = _phrase(body, start)
    words = [token for token in phrase if token.kind != "filler"]
    if not words or words[-1].kind not in NAMES:
        return None
    is_name = all(token.kind in (*NAMES, *ATTRIBUTES, "determiner") for token in words)
    is_tool = any(wordnet.is_kind_of(singular(words[-1].text), kind) for kind in TOOLS)
    return (start + 1 + len(phrase), True) if is_name and is_tool else None


def _complement(verb: str, body: list[Token], start: int) -> tuple[int, bool] | None:
    """The same for "fill the mug with water" and "aim the lamp at the door"."""
    link = body[start].text
    is_aim = link in AIMS or (link in ("at", "to") and verb != "turn")
    is_content = link == "with" and verb in verbs("filling")
    is_source = link == "from" and verb in verbs("filling")
    if not (
        is_content or is_source or (link == "with" and verb in verbs("pairing")) or (is_aim and verb in verbs("aiming"))
    ):
        return None
    words = _phrase(body, start)
    # A substance is no object to find. Any other thing is a second object, which a result has no place for.
    is_substance = is_content and all(t.kind in (*NAMES, "verb", "filler") or t.text == "some" for t in words)
    is_of_a_landmark = link == "with" and any(token.kind == "relation" for token in body[:start])
    return None if is_of_a_landmark and not is_substance else (start + 1 + len(words), is_substance)


def _resultative(verb: str, body: list[Token], start: int) -> tuple[int, bool] | None:
    """The same for adjectives that follow a name: "paint the chair black", "wipe it dry"."""
    name, results = body[start - 1], verbs("results")
    words = list(takewhile(lambda t: t.kind in ATTRIBUTES or t.text in (*results, "light"), body[start:]))
    is_name = name.kind in ("noun", "pronoun") or (name.kind == "unknown" and wordnet.is_thing(name.text))
    if not (is_name and words) or words[-1].text in ("light", "glass") or name.value == "me":
        return None
    after = token_at(body, start + len(words))
    if after.kind in NAMES or after.value == "one" or wordnet.senses(f"{name.text} {words[0].text}", "noun"):
        return None  # they are part of a name: "the desk round lamp", "the blood orange"
    return start + len(words), verb in verbs("changing") or text_of(words) in results
