"""How many, is there, and is it so."""

import re
from collections.abc import Callable
from dataclasses import replace
from operator import eq, ge, gt, le, lt

import numpy as np

from atres_ros.dialogue.wording import counted, described, is_group, joined, listed, named, one, phrase, sentence
from atres_ros.grounding.layout import STRUCTURE
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import forms, is_known, kinship, plural, singular, vocabulary
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Mention
from atres_ros.perception.naming import is_everyday
from atres_ros.room_qa.answer import Answer, BeyondBoxesError
from atres_ros.room_qa.checks import Fitting, fitting
from atres_ros.room_qa.forms import Form
from atres_ros.room_qa.room import Room

BOUNDS = {"": ge, "at least": ge, "at most": le, "more than": gt, "fewer than": lt}  # any other means exactly
UNITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
NUMBERS = [*UNITS, *TEENS, *(f"{ten} {unit}".removesuffix(" zero") for ten in TENS for unit in UNITS)]


def how_many(room: Room, form: Form) -> Answer:
    text, sure, _ = _census(room, form.it)
    return Answer(text, str(len(sure)), True, room.ids(sure))


def parts(room: Room, form: Form) -> Answer:
    """ "How many drawers does the desk have?" Only those that are objects of their own can be counted."""
    if not (answer := _belonging(how_many, room, form)):
        raise BeyondBoxesError(f"I cannot count the {form.it} of {form.other}: I see none as objects of their own.")
    return answer


def has(room: Room, form: Form) -> Answer:
    """ "Does the desk have a lamp?" Never no: what it has may be a part of it, and no object."""
    if not (answer := _belonging(is_there, room, form)):
        raise BeyondBoxesError(f"I cannot tell whether {form.other} has that: I see none there as an object.")
    return answer


def is_there(room: Room, form: Form) -> Answer:
    number, words = _numbered(room, f"{form.it} {form.other}")
    text, sure, doubtful = _census(room, words)
    compare = BOUNDS.get(form.bound, eq) if number or form.bound else eq
    holds = [compare(len(sure) + more, number) for more in range(len(doubtful) + 1)]
    short = "yes" if all(holds) else "maybe" if any(holds) else "no"
    return Answer(f"{short.capitalize()}. {text}", short, True, room.ids(sure, doubtful))


def whether(room: Room, form: Form) -> Answer:
    """ "Is the red mug on the desk?" What is said last is asked, and the rest picks out the thing."""
    reading, last = room.read(form.it), tag(form.it, room.labels, RELATIONS)[-1]
    firm = [constraint for constraint in reading.target.constraints if not constraint.loose]
    claim = next((c for c in firm if c.type == "attribute" and c.value == last.value), None)
    claim = claim or next((c for c in reversed(firm) if c.type != "attribute" and c.referents), None)
    claim = claim or next((c for c in firm if c.type == "place" and c.slot == last.value), None)
    if claim is None or claim.slot == "size" or unread(room, form.it, reading.target) or " or " in form.it:
        raise BeyondBoxesError("I cannot tell that from names, boxes and colours.")
    subject = replace(reading.target, constraints=tuple(c for c in firm if c != claim))
    meant = room.meant(replace(reading, target=subject))
    # "Closest" compares with all of its kind.
    rows = np.union1d(meant.rows, room.called(subject.noun)[0]).astype(int)
    found = fitting(room, replace(reading, target=Mention(None, (claim,))), rows)
    if found.unchecked:
        raise BeyondBoxesError(f"I cannot tell whether the {meant.name} is {phrase(claim)}.", room.ids(meant.rows))
    so, total = np.intersect1d(found.rows, meant.rows), len(meant.rows)
    if 0 < len(so) < total:
        text = f"I see {counted(total, meant.name)}, and {len(so)} of them {_be(len(so))} {phrase(claim)}."
        return Answer(text + meant.doubt, "some", True, room.ids(so))
    short, said = ("yes", claim) if len(so) else ("no", replace(claim, negated=not claim.negated))
    name = counted(total, meant.name) if total > 1 else meant.name
    text = sentence(f"{short}, the {name} {_be(total)} {phrase(said)}")
    return Answer(text + meant.doubt + warnings(found), short, True, room.ids(meant.rows, np.array(found.anchor_rows)))


def unread(room: Room, words: str, mention: Mention) -> list[str]:
    """The words that the reader passed over, such as "broken" in "chairs that are broken"."""
    names, mentions = set(), [mention]
    for some in mentions:
        names |= set(some.name.split())
        mentions += [referent for constraint in some.constraints for referent in constraint.referents]
    words = re.sub(r"^(?:something|somewhere) to \w+", "", words)  # a use stands for a name
    skipped = [
        t.text for t in tag(words, room.labels, RELATIONS) if t.kind in ("unknown", "nonsense", "noun", "setting")
    ]
    return [word for word in skipped if not names.issuperset(word.split())]


def warnings(found: Fitting) -> str:
    return "".join(dict.fromkeys(anchor.warning for anchor in found.anchors))


def _numbered(room: Room, words: str) -> tuple[int, str]:
    """The number that is asked about, and the words without it. The reader knows only small ones."""
    first, _, rest = words.partition(" ")
    if first.isdecimal():
        return int(first), rest
    for number, said in reversed(list(enumerate(NUMBERS))):
        if words.startswith(f"{said} ") and not 0 < number <= 12:
            return number, words.removeprefix(f"{said} ")
    return room.read(words, "thing").target.count or 1, words


def _belonging(ask: Callable[[Room, Form], Answer], room: Room, form: Form) -> Answer | None:
    """A desk has the monitors on it, and the chairs at it."""
    answers = (ask(room, Form(form.kind, f"{form.it} {relation} {form.other}")) for relation in ("on", "at"))
    return max((answer for answer in answers if answer.object_ids), key=lambda a: len(a.object_ids), default=None)


def _census(room: Room, words: str) -> tuple[str, np.ndarray, np.ndarray]:
    """What to say, the objects that surely fit, and those that may."""
    reading = room.read(f"all {words}", "thing" if "thing" in words else None)
    mention = reading.target
    reading = replace(reading, target=replace(mention, plural=True))
    name, skipped = mention.noun or "thing", unread(room, words, mention)
    _check_name(room, singular(name))
    sure, doubtful = room.called(mention.noun)
    certain, possible = room.grounded(reading) if mention.noun else (sure[:0], sure[:0])
    if room.is_perceived and len(forms(singular(name))) > 1 and not is_everyday(singular(name)):
        # Any can looks much like a tuna can, so one counts only if `ground` finds it or a user has said so.
        is_sure = np.isin(sure, certain) | np.array([room.scene.objects[n].label_taught for n in sure], bool)
        sure, doubtful = sure[is_sure], np.r_[sure[~is_sure], doubtful]
    is_new = ~room.is_outline_of(np.r_[certain, possible], np.r_[sure, doubtful])
    doubtful = np.r_[doubtful, np.r_[certain, possible][is_new]]
    if not len(sure) + len(doubtful):
        return _none(room, mention, skipped), sure, doubtful
    if skipped:
        unknown = joined(f"'{word}'" for word in skipped)
        raise BeyondBoxesError(f"I see {counted(len(sure), name)}, but cannot check for {unknown}.", room.ids(sure))
    found = fitting(room, reading, np.r_[sure, doubtful])
    kept, maybe = found.rows[np.isin(found.rows, sure)], found.rows[np.isin(found.rows, doubtful)]
    if not len(kept):  # it never denies or doubts what `ground` finds
        kept, maybe = certain, maybe[~room.is_outline_of(maybe, certain)]
        maybe = maybe if len(maybe) else possible
    checked = replace(mention, constraints=tuple(c for c in mention.constraints if c not in found.unchecked))
    text = f"I see {len(kept) or 'no'} {described(checked, named(len(kept), name))}"
    if found.unchecked and len(found.rows):
        raise BeyondBoxesError(f"{text}, but cannot check for {joined(map(phrase, found.unchecked))}.", room.ids(kept))
    if not room.is_perceived and any(kinship(name, label) != "same" for label in room.names(kept)):
        text += f": {listed(room.names(kept))}"
    if len(maybe):
        text += (
            f", and perhaps {len(maybe)} more"
            if len(kept)
            else f" for sure, but {counted(len(maybe), 'object')} may fit"
        )
    text += "." + warnings(found) + room.hedge
    if not room.is_perceived and any(map(is_group, room.names(kept))):
        text += " A group counts as one."
    return text, kept, maybe


def _check_name(room: Room, name: str) -> None:
    """Refuse "broken chair" where a list knows only chairs."""
    if not (room.is_perceived or len(room.akin(name, "same", "kind"))) and len(rows := room.akin(name, "general")):
        raise BeyondBoxesError(
            f"I see {listed(room.names(rows))}, but cannot tell which is {one(name)}.", room.ids(rows)
        )


def _none(room: Room, mention: Mention, skipped: list[str]) -> str:
    """That there are none. Parts, walls and the "days in a week" are not absent just because they are not listed."""
    said, name = mention.name, singular(mention.noun or "thing")
    is_odd = skipped or any(not is_known(other.name) for c in mention.constraints for other in c.referents)
    if name in (*vocabulary("nouns")["parts"], *STRUCTURE) or (is_odd and not is_known(name)):
        raise BeyondBoxesError(f"I cannot tell: I see no {plural(name)} as objects of their own.")
    text = f"I see no {named(0, name)}{room.instead(name)}." if is_known(name) else f"I see nothing called '{said}'."
    return text + room.hedge


def _be(number: int) -> str:
    return "is" if number == 1 else "are"
