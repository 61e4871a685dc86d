"""Settle the words whose kind depends on their neighbours.

Only fillers are dropped. A word that the parser has no use for becomes `skipped`, and is reported as unread.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from atres_ros.language import wordnet
from atres_ros.language.nouns import forms, is_known, is_name_of, singular, vocabulary
from atres_ros.language.phrases import ATTRIBUTES, NAMES
from atres_ros.language.tagger import EDGE, IT, Token, token_at

UNITS = ("m", "cm", "meter", "meters", "metre", "metres", "feet", "ft", "inches", "steps")
OPPOSITES = {"large": "small", "tall": "short", "wide": "narrow", "dark": "light", "full": "empty", "far": "closest"}
OPPOSITES |= {b: a for a, b in OPPOSITES.items()} | {"long": "short", "near": "farthest"}
COMPASS = [f"{way}{ern}" for way in ("north", "south", "east", "west") for ern in ("", "ern")]
COMPASS += [f"{way}{side}" for way in ("north", "south") for side in COMPASS[4:]]
SWEEPING = ("all", "any", "every", "anything", "everything", "anywhere", "everywhere", "whichever", "whatever")
DESCRIBING = (*ATTRIBUTES, "relation", "place")
EMPHASISED = ("relation", "view")  # "right next to" has nothing to do with sides
PUTTING = ("put", "placed", "set", "hung", "kept", "pushed", "tucked", "mounted", "installed")
WAYS = ("door", "doorway", "doorframe", "entrance", "gate", "stair", "stairs", "window")  # these lead to a place
SUPPORTING = ("on", "in", "under", "above")
NOT_NOW = ("was", "were", "will", "'ll", "shall", "should", "must", "would", "could", "may")
BEFORE_A_NAME = ("determiner", "place", "number", "ordinal", "modifier", *ATTRIBUTES)
# Adverbs in -ly say how to act, except these, which deny or speak of another time.
TELLING_ADVERBS = {"hardly", "scarcely", "rarely", "barely", "previously", "formerly", "recently", "originally"}
TELLING_ADVERBS |= {"hypothetically", "theoretically"}
TELLING_ADVERBS |= {"usually", "normally", "eventually", "supposedly", "mistakenly", "wrongly", "accidentally"}


def settled(tokens: list[Token], labels: Collection[str] = ()) -> list[Token]:
    return _modifiers(_in_context(_portions(_measures(_supports(_speaker(tokens))), labels)), labels)


def is_manner(token: Token) -> bool:
    """ "Carefully", "quickly"."""
    is_adverb = token.kind == "unknown" and token.text.endswith("ly") and wordnet.usual_part(token.text) == "adverb"
    return is_adverb and token.text not in TELLING_ADVERBS


def _speaker(tokens: list[Token]) -> list[Token]:
    """Where the speaker is does not say where the object is. "To me on the sofa" becomes "to the sofa"."""
    for n, token in enumerate(tokens):
        if token.kind != "relation" or token.value not in ("on", "at", "in", "near"):
            continue
        subject = [word.text for word in tokens[:n] if word.kind not in ("filler", "be")][-2:]
        is_stated = any(word.kind == "be" or word.text in ("am", "'m") for word in tokens[max(n - 2, 0) : n])
        if token_at(tokens, n - 2).kind == "to" and token_at(tokens, n - 1).value == "me":
            return [*tokens[: n - 1], *tokens[n + 1 :]]
        if is_stated and subject[-1:] in (["i"], ["we"]) and subject[0] not in ("if", "when", "as"):
            place = list(takewhile(lambda word: word.kind not in ("comma", "stop", "and", "verb"), tokens[n:]))
            return [*tokens[:n], *(replace(word, kind="skipped") for word in place), *tokens[n + len(place) :]]
    return tokens


def _supports(tokens: list[Token]) -> list[Token]:
    """ "The table that the mug is on" and "on which the mug stands" become "the table with the mug on it"."""
    for n, token in enumerate(tokens):
        is_fronted = token.value in SUPPORTING and token_at(tokens, n + 1).text == "which"
        start = n + is_fronted + (is_fronted or token.kind == "that")
        if token_at(tokens, n - 1).kind not in ("noun", "pronoun") or token_at(tokens, start).kind != "determiner":
            continue
        thing = list(takewhile(lambda word: word.kind in (*BEFORE_A_NAME, "noun"), tokens[start:]))
        rest = list(takewhile(lambda word: word.kind not in ("stop", "comma", "and"), tokens[start + len(thing) :]))
        said = [word.text.split()[-1] for word in rest if word.kind not in ("be", "filler")]
        has_verb = any(word.kind in ("be", "filler", "view") for word in rest)
        is_now = not any(word.text.partition(" ")[0] in (*NOT_NOW, "go", "goes") for word in rest)
        if thing[-1].kind == "noun" and has_verb and is_now and len(said) == (not is_fronted):
            slot = token.value if is_fronted else said[0]
            if slot in SUPPORTING:
                held = [Token("relation", "has", "with"), *thing, Token("relation", slot, slot), IT]
                return [*tokens[:n], *held, *tokens[start + len(thing) + len(rest) :]]
    return tokens


def _measures(tokens: list[Token]) -> list[Token]:
    """A stated distance only says near or far, so its number is unread. And "least tall" is short."""
    kept: list[Token] = []
    for token in tokens:
        said = [earlier.text for earlier in kept[-3:]]
        if token.text in UNITS and said and (said[-1].isdecimal() or kept[-1].kind == "number" or said[-1] == "one"):
            is_far = said[-3:-1] in (["more", "than"], ["at", "least"]) or said[-2:-1] == ["over"]
            del kept[-3 if said[-2:-1] in (["than"], ["least"]) else -2 if is_far else -1 :]
            kept.append(Token("skipped", "", f"{said[-1]} {token.text}"))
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


def _portions(tokens: list[Token], labels: Collection[str]) -> list[Token]:
    """ "A slice of bread" and "an apple slice" are bread and an apple. "A bar of soap" may be a `soap bar`."""
    kept: list[Token] = []
    at = 0
    while at < len(tokens):
        token, link, name = (token_at(tokens, at + n) for n in range(3))
        joins = link.kind == "of" and name.kind in NAMES
        compound = f"{singular(name.text)} {token.text}" if joins else ""
        if joins and any(is_name_of(compound, label) for label in labels):
            kept, at = [*kept, Token("noun", compound, compound)], at + 3
        elif link.kind == "of" and (token.kind == "portion" or (joins and token.text in ("bar", "roll", "head"))):
            kept, at = [*kept, Token("determiner", "group", f"{token.text} of")], at + 2
        elif (
            token.kind == "noun"
            and link.text in vocabulary("nouns")["surfaces"]
            and _is_landmark(kept, token, link, labels)
        ):
            kept, at = [*kept, token], at + 2  # "on the toilet tank" is on the toilet
        elif token.kind == "noun" and link.text in ("door", "doors") and _has_its_own_door(token.text, labels):
            kept, at = [*kept, token], at + 2
        elif (
            (token.kind == "portion" or token.text == "head") and kept and link.kind != "of" and kept[-1].kind in NAMES
        ):
            at += 1
        else:
            kept, at = [*kept, replace(token, kind="unknown") if token.kind == "portion" else token], at + 1
    return kept


def _has_its_own_door(name: str, labels: Collection[str]) -> bool:
    is_listed = any(is_name_of(f"{name} door", label) for label in labels)
    is_there = any(is_name_of(name, label) for label in labels)
    return is_there and not is_listed and forms(name)[-1] in vocabulary("nouns")["with_a_door"]


def _is_landmark(before: list[Token], name: Token, part: Token, labels: Collection[str]) -> bool:
    is_listed = any(is_name_of(f"{name.text} {part.text}", label) for label in labels)
    return not is_listed and any(token.kind in ("relation", "from", "to", "of") for token in before[-3:])


def _in_context(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    is_described = any(token.kind == "be" or token.value in ("closest", "farthest") for token in tokens)
    for n, token in enumerate(tokens):
        before, after = kept[-1] if kept else EDGE, token_at(tokens, n + 1)
        opens = before.kind in ("stop", "comma", "and", "then", "you") or before.value == "me"
        ends = after.kind not in (*NAMES, *ATTRIBUTES, "place") and after.value != "one"
        in_name = before.kind in ("determiner", "place", *ATTRIBUTES) and before.value != "this"
        if use := _use(tokens, n):
            return [*kept, Token("noun", use[0], use[0]), *_in_context(tokens[use[1] :])]
        if _is_of_another_time(tokens, n) or (_is_bare_errand(kept, token, after) and not is_described):
            token = replace(token, kind="skipped")
        elif token.kind == "verb" and token.value != "select":  # `clauses` has taken those that command
            is_participle = token.text in ("set", "place", "put", "hang", "lay") and not opens
            token = replace(token, kind="filler" if is_participle else "unknown" if in_name or not ends else "skipped")
        elif token.kind == "verb" and in_name:
            token = replace(token, kind="unknown")
        elif token.text == "right" and not in_name and before.text != "your" and _is_emphasised(after):
            token = replace(token, kind="filler")
        elif token.text == "left" and _is_leaving(before, after):
            token = replace(token, kind="filler" if after.kind == "relation" else "skipped")
        elif token.text == "light" and (after.kind in ("color", "material") or after.text in ("in color", "and")):
            token = token if after.text == "and" and in_name else Token("color", "light", token.text)
        elif token.text in ("closet", "closes", "closed") and after.kind == "to" and before.kind != "determiner":
            token = Token("relation", "closest", token.text)
        elif token.kind == "size" and after.text in ("end", "side", "edge"):  # "the short end of the desk"
            token = replace(token, kind="filler")
        elif _is_unreadable(tokens, n):
            token = replace(token, kind="skipped")
        elif token.text in ("his", "her", "their") or (token.text == "more" and before.text == "one"):
            kept.append(replace(token, kind="determiner", value="the"))
            token = replace(token, kind="modifier")
        elif token.text == "overhead" and after.kind in NAMES:
            token = Token("place", "top", token.text)
        elif token.text == "open" and after.text in ("doorway", "entrance"):  # it has no other state
            token = replace(token, kind="filler")
        elif token.text in ("others", "another") and ends and after.kind != "number":
            kept.append(token)
            token = Token("pronoun", "one", "ones" if token.text == "others" else "one")
        elif token.text in ("but", "besides") and _is_exception(kept, after):
            is_unclear = before.kind == "comma" and after.kind != "determiner"  # "any mug, but red"
            token = Token("skipped" if is_unclear else "not", "not", token.text)
        elif token.text in ("stand", "can") and opens:
            token = replace(token, kind="filler")
        elif (
            token.kind in ("color", "material")
            and token.text in ("orange", "glass")
            and (in_name or before.kind == "unknown")
            and ends
        ):
            token = Token("noun", token.text, token.text)
        elif token.value == "this" and token.text in ("this", "these") and ends and after.kind != "number":
            token = Token("pronoun", "this", token.text)
        elif token.text == "'s" and before.kind == "noun" and after.kind in ("place", "noun"):
            token = replace(token, kind="filler")
        elif token.text == "'s" and before.kind in ("unknown", "nonsense") and not ends:  # "Anna's mug"
            token = Token("modifier", "", f"{kept.pop().text}'s")
        elif token.kind == "setting" and (after.kind not in NAMES or not wordnet.is_thing(after.text)):
            token = replace(token, kind="pronoun")
        elif token.text in ("room", "area") and before.kind in NAMES:  # "the meeting room"
            token = Token("pronoun", "room", f"{kept.pop().text} {token.text}")
        elif is_manner(token) or (_is_positional(token, after) and not in_name):
            token = replace(token, kind="filler")
        elif token.kind == "that" and (before.kind in ("stop", "relation", "verb", "to", "of") or before.value == "me"):
            token = Token("pronoun", "it", token.text) if ends else Token("determiner", "the", token.text)
        elif token.text in COMPASS and after.kind in ("of", "from"):  # a scene has no north, so it only says near
            kept.append(replace(token, kind="skipped"))
            token = Token("relation", "near", "")
        elif token.text in COMPASS:
            token = replace(token, kind="modifier" if after.kind in NAMES else "skipped")
        elif token.kind == "because":
            token = replace(token, kind="skipped")
        if token.kind != "filler":
            kept.append(token)
    return kept


def _is_unreadable(tokens: list[Token], at: int) -> bool:
    """A likeness ("like the mug", "the same mug as"), a share ("half of"), "is off", "too big", or a question."""
    token, before, after = (token_at(tokens, at + n) for n in (0, -1, 1))
    is_share = token.text in ("half", "most", "some", "few", "several", "many") and after.kind == "of"
    is_question = at == 0 and token.text in ("is", "are", "was", "were") and after.kind in ("determiner", "pronoun")
    is_likeness = token.text == "like" and after.kind == "determiner"
    is_likeness |= token.text == "same" and any(later.text == "as" for later in tokens[at : at + 4])
    is_off = token.text == "off" and after.kind in ("determiner", "of")
    is_off &= before.kind == "be" or before.text == "just"
    is_excess = token.text == "too" and after.kind in DESCRIBING and before.kind != "not"  # "too big" rejects it
    return (
        is_likeness or is_off or is_excess or is_question or (is_share and before.kind in ("verb", "pronoun", "stop"))
    )


def _is_leaving(before: Token, after: Token) -> bool:
    """Whether "left" between these is the verb: "the mug that I left", "the mug left on the desk"."""
    has_subject = before.text in ("i", "we", "you", "he", "she", "they", "have", "has", "had", "'ve", "been")
    is_put = before.kind in (*NAMES, "pronoun", "be") and after.value in (*SUPPORTING, "at", "near")
    return (has_subject and after.kind not in (*NAMES, "side", "of", "you")) or (is_put and after.kind == "relation")


def _is_of_another_time(tokens: list[Token], at: int) -> bool:
    """ "The mug that was on the desk", "it goes on the desk" and "should be put there" do not say where it is now."""
    token, before, after = (token_at(tokens, at + n) for n in (0, -1, 1))
    is_due = token.text in ("go", "goes") and after.value in ("on", "in", "under") and before.kind != "you"
    is_due |= token.kind == "be" and after.kind == "to" and token_at(tokens, at + 2).text in ("be", "go")
    is_due |= token.text in PUTTING and before.text in ("be", "should be")
    return is_due or (before.kind == "that" and token.text.partition(" ")[0] in NOT_NOW)


def _is_bare_errand(before: list[Token], token: Token, after: Token) -> bool:
    """ "Mug to the desk" says where it is to go. "The door to the hall" does not."""
    is_name = bool(before) and before[-1].kind == "noun" and all(t.kind in BEFORE_A_NAME for t in before[:-1])
    is_link = is_name and token.text == "to" and (after.text == "the" or after.kind == "noun")
    return is_link and forms(before[-1].text)[-1] not in WAYS


def _is_emphasised(token: Token) -> bool:
    is_adverbial = token.kind in (*EMPHASISED, "there") or token.value in ("ahead", "astern")
    return (is_adverbial and token.text != "facing") or (token.kind == "filler" and token.value != "courtesy")


def _is_positional(token: Token, after: Token) -> bool:
    """A participle that only leads to where a thing is: "arranged around", "standing by"."""
    is_participle = token.kind == "unknown" and token.text.endswith(("ed", "ing"))
    return is_participle and after.kind == "relation" and after.text not in ("by", "with", "away from")


def _modifiers(tokens: list[Token], labels: Collection[str]) -> list[Token]:
    """Sort unknown words into names, modifiers of a name ("broken"), and the rest."""
    own_words = {word for label in labels for word in label.split()}
    kept = list(tokens)
    for n in reversed(range(len(tokens))):
        token, before, after = tokens[n], token_at(tokens, n - 1), token_at(kept, n + 1)
        if token.kind != "unknown" or singular(token.text) in own_words:
            continue
        part = wordnet.usual_part(token.text)
        is_noun = part in ("noun", None) or (wordnet.is_thing(token.text) and not token.text.endswith(("ed", "ing")))
        follows_name = before.kind in ("noun", "pronoun") or (before.kind in NAMES and wordnet.is_thing(before.text))
        if after.kind in NAMES and wordnet.senses(f"{token.text} {singular(after.text)}", "noun"):
            continue  # "watering can"
        if (
            after.kind in (*ATTRIBUTES, "modifier") or after.value in ("one", "group") or _lists_modifiers(kept, n)
        ) and not follows_name:
            kept[n] = replace(token, kind="modifier")
        elif after.kind in NAMES and not follows_name:
            kept[n] = token if is_noun and part != "adjective" else replace(token, kind="modifier")
        elif (
            follows_name and not (wordnet.is_thing(token.text) and is_noun and not _is_verb(token, before, after))
        ) or (not is_noun and before.kind not in BEFORE_A_NAME):
            kept[n] = replace(token, kind="skipped")
    return kept


def _lists_modifiers(tokens: list[Token], at: int) -> bool:
    """ "A chilled and sliced apple"."""
    link, after = token_at(tokens, at + 1), token_at(tokens, at + 2)
    return (
        link.kind in ("and", "comma")
        and after.kind in (*ATTRIBUTES, "modifier")
        and token_at(tokens, at - 1).kind == "determiner"
        and not wordnet.is_thing(tokens[at].text)
    )


def _is_verb(token: Token, before: Token, after: Token) -> bool:
    """ "The chair blocks the door", "the laptop stays here"."""
    is_inflected = token.text.endswith("s") and is_known(before.text) and bool(wordnet.bases(token.text, "verb"))
    return before.kind == "pronoun" or (
        is_inflected and (after.kind == "determiner" or wordnet.usual_part(token.text) == "verb")
    )


def _is_exception(before: list[Token], after: Token) -> bool:
    """Whether "but" means "except": "all the mugs but the red one", "any colour but red". Unlike "small but red"."""
    since = [token.kind for token in takewhile(lambda token: token.text not in SWEEPING, reversed(before))]
    if len(since) == len(before) and not any(token.value in ("all", "any") for token in before):
        return False
    return after.kind == "determiner" or (after.kind in DESCRIBING and set(since).isdisjoint(DESCRIBING))


def _use(tokens: list[Token], at: int) -> tuple[str, int] | None:
    """ "Something to sit on": the name that it asks for, and where the phrase ends."""
    if tokens[at].value != "one" and tokens[at].text not in ("place", "where"):
        return None
    link = next((n for n in range(at + 1, min(at + 5, len(tokens))) if tokens[n].text in ("to", "for", "can")), None)
    if link is None or any(token.kind not in ("that", "you", "filler", "be") for token in tokens[at + 1 : link]):
        return None
    link += token_at(tokens, link + 1).kind == "you"  # "where can I sit"
    rest = " ".join(token.text for token in tokens[link + 1 : link + 5])
    for use, noun in vocabulary("nouns")["uses"].items():
        if rest.startswith((use, use.removesuffix("e") + "ing")):
            end = link + 2
            # Its object and its stranded preposition: "to throw trash in", "to drink from".
            for n in range(link + 2, min(link + 5, len(tokens))):
                stranded = token_at(tokens, n + 1).kind not in ("determiner", "place", *NAMES)
                if tokens[n].text in ("on", "in", "into", "at", "from", "with", "of", "time", "cold") and stranded:
                    end = n + 1
            return noun, end
    return None
