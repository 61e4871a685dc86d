"""Words with which a speaker takes back or reorders what came earlier in a command."""

from atres_ros.language.clauses import BREAKS
from atres_ros.language.tagger import Token, text_of, token_at

MARKERS = ("actually", "sorry", "first", "rather", "correction")
AMENDING = ("make", "change")  # with "that" or "it"


def retractions(tokens: list[Token]) -> list[str]:
    """Those that follow a name: "bring the blue mug, actually get the white one", "..., but first wipe the desk"."""
    named = next((n for n, token in enumerate(tokens) if token.kind == "noun"), len(tokens))
    found = []
    for n in range(named + 1, len(tokens)):
        token, before, after = (token_at(tokens, n + offset) for offset in (0, -1, 1))
        opens = before.kind in BREAKS or before.text in MARKERS
        goes_on = any(later.kind in ("noun", "pronoun", "determiner", "color") for later in tokens[n + 1 :])
        is_apology = token.text == "sorry" and after.text in ("to", "for", "about")
        is_fronted = token.text == "first" and after.kind in BREAKS and _has_second_clause(tokens[named:n])
        if (token.text in MARKERS and opens and goes_on and not is_apology) or is_fronted:
            found.append(token.text)
        elif token.text in AMENDING and before.kind in ("comma", "stop", "filler") and after.text in ("that", "it"):
            found.append(text_of([token, after]))
    return found


def _has_second_clause(tokens: list[Token]) -> bool:
    return any(token.kind in BREAKS for token in tokens) and sum(token.kind == "noun" for token in tokens) > 1
