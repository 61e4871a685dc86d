"""The talk around a command: reasons and remarks that cannot change which object is meant."""

from collections.abc import Collection
from itertools import dropwhile

from atres_ros.language import wordnet
from atres_ros.language.clauses import SPEAKERS, WISHES, names_label, verbs
from atres_ros.language.nouns import kinship
from atres_ros.language.phrases import NAMES
from atres_ros.language.tagger import Token, token_at

CONDITIONS = ("if", "unless", "when", "until", "till", "once", "before", "after", "while", "provided", "only", "later")
RETRACTIONS = (
    "kidding",
    "banned",
    "barred",
    "forbidden",
    "prohibited",
    "sarcastic",
    "testing",
    "joking",
    "wrong",
    "mistaken",
    "lying",
    "fine",
    "good",
    "done",
)  # after "I am"


def pieces(tokens: list[Token]) -> list[list[Token]]:
    """Runs of words. A comma, a stop or a reason starts a new one."""
    runs: list[list[Token]] = [[]]
    for n, token in enumerate(tokens):
        if token.kind in ("comma", "stop", "because") or _is_purpose(tokens, n):
            runs.append([])
        runs[-1].append(token)
    return [run for run in runs if run]


def without_reasons(body: list[Token], labels: Collection[str]) -> list[Token]:
    """A command's words, less the likes of "so that I can work" and ", I am thirsty"."""
    names = [token for token in (pieces(body) or [[]])[0] if token.kind in NAMES]
    kept: list[Token] = []
    for n, run in enumerate(pieces(body)):
        words = _words(run)
        is_reason = bool(words) and (words[0].kind == "because" or _is_purpose(body, body.index(run[0])))
        is_thanks = any(token.text.startswith("thank") for token in run[:2]) and not any(w.kind == "not" for w in words)
        is_remark = (is_thanks or _is_remark(words)) and not any(names_label(word, labels) for word in words)
        is_aside = n > 0 and (is_reason or is_remark) and not _qualifies(words) and not _mentions(words, names)
        kept += [] if is_aside else run
    return kept


def without_context(preamble: list[Token], body: list[Token]) -> list[Token]:
    """The words before a command, less whole statements about other things: "I cannot get up, bring me the mug"."""
    names = [token for token in body if token.kind in NAMES]
    refers_back = not names or any(token.value in ("it", "one", "other") or token.kind == "there" for token in body)
    kept: list[Token] = []
    for run in pieces(preamble):
        words = _words(run)
        has_things = any(word.kind in NAMES and wordnet.is_thing(word.text) for word in words)
        is_related = _mentions(words, names) or (refers_back and has_things) or any(w.kind == "view" for w in words)
        points_ahead = any(word.text in ("this", "following", "next", "you") for word in words)
        is_context = _is_statement(words) and not (is_related or points_ahead or _qualifies(words))
        is_chatter = _is_chatter(words) and not any(token.text == ":" for token in preamble)
        kept += [] if is_context or is_chatter or not words else run
    return kept


def without_greeting(tokens: list[Token]) -> list[Token]:
    """A request with no verb, less the chatter before it: "Perfect, now the mug"."""
    *first, last = pieces(tokens) or [[]]
    if any(token.text == ":" for token in tokens):  # "Warning: the mug"
        return tokens
    return [token for run in (*dropwhile(lambda run: _is_chatter(_words(run)), first), last) for token in run]


def _is_chatter(words: list[Token]) -> bool:
    """ "Great job" and "I am thirsty" speak of no thing, place or time, and deny nothing."""
    for word in words:
        is_plain = word.kind in ("unknown", "you", "be", "filler", "determiner", "that") or word.text == "next"
        bases = {word.text, *wordnet.bases(word.text, "verb")}
        is_telling = word.text in (*CONDITIONS, *RETRACTIONS, "this") or not bases.isdisjoint(verbs("refraining"))
        is_named = word.kind == "unknown" and wordnet.usual_part(word.text) in ("noun", None, "adverb")
        if not is_plain or is_telling or (is_named and not wordnet.is_event(word.text) and word.text != "what"):
            return False
    return True


def _words(run: list[Token]) -> list[Token]:
    return [t for t in run if t.kind not in ("comma", "stop", "then") and t.value != "courtesy" and t.text != "robot"]


def _is_purpose(tokens: list[Token], at: int) -> bool:
    """ "To check my mail" and "for my meeting", unlike "to the desk" and "for the laptop"."""
    token, after = tokens[at], token_at(tokens, at + 1)
    if token.kind == "to" and token_at(tokens, at - 1).kind == "noun":
        return after.kind in ("verb", "unknown") and wordnet.usual_part(after.text.split()[0]) == "verb"
    name = token_at(tokens, at + 2) if after.kind == "determiner" else after
    is_event = name.kind == "unknown" and wordnet.is_event(name.text)
    return token.text == "for" and is_event


def _is_remark(words: list[Token]) -> bool:
    """ "I am thirsty", "I need it for work", "it is urgent". What else follows a command may take it back."""
    texts = [word.text for word in words if word.text not in ("really", "just", "so", "very")]
    if len(texts) < 3 or any(word.kind == "not" or word.text in RETRACTIONS for word in words):
        return texts[:3] == ["i", "ca", "n't"]
    if texts[0] in SPEAKERS and texts[1] in (*WISHES, "have", "'ve"):
        return (
            texts[2] == "to"
            or (texts[2] in ("it", "them") and texts[1] in WISHES)
            or (texts[2] in ("a", "some") and wordnet.is_event(texts[-1]))
        )
    if texts[0] in (*SPEAKERS, "you") and texts[1] in ("am", "'m", "are", "'re"):
        return not {"it", "them", "to"} & set(texts)
    if texts[0] == "my":  # "my back hurts", "my battery is low"
        is_stated = texts[-1].endswith("s") or any(word.kind == "be" for word in words)
        return is_stated and not any(word.kind in ("color", "relation", "pronoun") for word in words)
    return texts[0] == "it" and texts[2:] in (["urgent"], ["important"])


def _is_statement(words: list[Token]) -> bool:
    has_subject = bool(words) and (words[0].text in (*SPEAKERS, "it", "there") or words[0].kind == "determiner")
    return has_subject and len(words) > 2 and words[-1].kind not in ("to", "not")


def _qualifies(words: list[Token]) -> bool:
    return any(word.text in (*CONDITIONS, "but", "except", "instead") for word in words)


def _mentions(words: list[Token], names: list[Token]) -> bool:
    """Whether they speak of the command's own things, which may single one out or exclude it."""
    said = [word for word in words if word.kind in NAMES]
    return any(word.text in ("one", "ones") for word in words) or any(
        kinship(word.text, name.text) != "none" for word in said for name in names
    )
