"""An object's colour, size and place."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from atres_ros.dialogue.traits import salience
from atres_ros.dialogue.wording import counted, is_group, joined, one, sentence
from atres_ros.grounding.colors import color_name, is_plain
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import vocabulary
from atres_ros.language.relation_words import spoken
from atres_ros.room_qa.answer import Answer, BeyondBoxesError, NoAnswerError
from atres_ros.room_qa.checks import SIDES, is_placed, related
from atres_ros.room_qa.forms import Form
from atres_ros.room_qa.inversion import inverted
from atres_ros.room_qa.room import Meant, Room

MAX_TOLD = 4  # different answers, when several objects fit
# How much each way of saying where helps, beside a landmark's own worth.
EASES, PLACE_EASE = {"on": 10.0, "under": 1.3, "above": 1.3, "near": 1.0}, 0.5
PLACES = {"corner": "in a corner", "wall": "against a wall", "middle": "in the middle of the room"}
NOWHERE = "near nothing that I can name"
SORT_FIRST = re.compile(r"(?!the |an? |my )\w+(?: \w+)? (?:is|are) (?:the|an?|my) ")  # "table is the mug on"


def color(room: Room, form: Form) -> Answer:
    turned = inverted(room, form.it, "") if SORT_FIRST.match(form.it) else None
    meant = room.meant(turned[0]) if turned else _subject(room, form.it)
    colors = {n: rgb for n in meant.rows if (rgb := room.scene.objects[n].color)}
    if not colors:
        raise NoAnswerError(f"I have no colour for the {meant.name}.", room.ids(meant.rows))
    hedge = "" if all(map(is_plain, colors.values())) else " The light can change how a dull colour looks."
    return _each(room, meant, lambda n: color_name(colors[n]) if n in colors else "of unknown colour", hedge)


def height(room: Room, form: Form) -> Answer:
    return _each(room, _subject(room, form.it), lambda n: f"{room.layout.size[n, 2]:.2f} m tall", _partly(room))


def size(room: Room, form: Form) -> Answer:
    def told(row: int) -> str:
        *footprint, tall = room.layout.size[row]
        return f"{max(footprint):.2f} m by {min(footprint):.2f} m and {tall:.2f} m tall"

    return _each(room, _subject(room, form.it), told, _partly(room))


def distance(room: Room, form: Form) -> Answer:
    meant, other = _subject(room, form.it), _single(room, form.other)
    gaps = dict(zip(meant.rows, room.layout.gap(meant.rows, other.rows)[:, 0], strict=True))
    return _each(
        room, meant, lambda n: f"{gaps[n]:.1f} m", other.doubt, lambda n: f" from the {other.name}", other.rows
    )


def side(room: Room, form: Form) -> Answer:
    meant, other = _subject(room, form.it), _single(room, form.other)

    def told(row: int) -> str:
        slot = next((s for s in SIDES if related(room, s, np.array([row]), other.rows).any()), None)
        return spoken(slot, RELATIONS) if slot else "at no one side of"

    answer = _each(room, meant, told, other.doubt + seen_from(room), lambda n: f" the {other.name}", other.rows)
    return Answer(answer.text, answer.short.replace("to the ", "").replace(" of", ""), True, answer.object_ids)


def where(room: Room, form: Form) -> Answer:
    return located(room, _subject(room, form.it))


def located(room: Room, meant: Meant) -> Answer:
    places = {n: whereabouts(room, n, meant) for n in meant.rows}
    alone = len(meant.rows) == 1
    marks = np.array([m for found in places.values() for _, m in found[: 1 + alone] if m is not None], int)

    def more(row: int) -> str:
        return "".join(f", {words}" for words, _ in places[row][1:2]) + f", at {position(room, row)}" if alone else ""

    return _each(room, meant, lambda n: places[n][0][0], "", more, marks)


def where_to(room: Room, form: Form) -> Answer:
    """ "Where can I sit?", for the uses that the reader knows."""
    if not form.it.startswith(tuple(vocabulary("nouns")["uses"])):
        raise BeyondBoxesError("I cannot tell that from names, boxes and colours.")
    return where(room, Form("where", room.read(f"something to {form.it}").target.name))


def position(room: Room, row: int) -> str:
    return "({:.2f}, {:.2f}, {:.2f})".format(*room.scene.objects[row].center)


def seen_from(room: Room) -> str:
    return f" Sides are as seen from {'the camera' if room.layout.has_viewpoint else 'the open floor'}."


def _subject(room: Room, words: str) -> Meant:
    reading = room.read(words if words.startswith(("the ", "a ", "an ", "my ")) else f"the {words}")
    return room.meant(reading)


def _single(room: Room, words: str) -> Meant:
    if len((meant := _subject(room, words)).rows) > 1:
        raise NoAnswerError(f"I see {counted(len(meant.rows), meant.name)}. Say which you mean.", room.ids(meant.rows))
    return meant


def _each(
    room: Room,
    meant: Meant,
    told: Callable[[int], str],
    note: str,
    more: Callable[[int], str] = lambda row: "",
    marks: np.ndarray | None = None,
) -> Answer:
    """Say what is `told` of the object, or of each when several fit. `more` follows it, but not in `short`."""
    shorts = Counter(told(n) for n in meant.rows)
    groups, total = Counter(told(n) + more(n) for n in meant.rows).most_common(), len(meant.rows)
    if total == 1:
        text = sentence(f"the {meant.name} {'are' if is_group(meant.name) else 'is'} {groups[0][0]}")
    elif len(groups) == 1:
        text = f"I see {counted(total, meant.name)}, and {'both' if total == 2 else 'all'} are {groups[0][0]}."
    else:
        parts = [f"{n} {'is' if n == 1 else 'are'} {words}" for words, n in groups[:MAX_TOLD]]
        rest = sum(n for _, n in groups[MAX_TOLD:])
        text = f"I see {counted(total, meant.name)}: {joined(parts + [f'{rest} otherwise'] * (rest > 0))}."
    short = joined([words for words, _ in shorts.most_common(MAX_TOLD)], "or" if meant.is_ambiguous else "and")
    return Answer(text + meant.doubt + note, short, True, room.ids(meant.rows, *([] if marks is None else [marks])))


def whereabouts(room: Room, row: int, meant: Meant) -> list[tuple[str, int | None]]:
    """Ways to say where an object is, the most helpful first, each with its landmark's row."""
    layout, this = room.layout, np.array([row])
    others = np.array([n for n in room.things[room.can_name(room.things)] if n not in meant.rows], int)
    others = np.setdiff1d(others, room.akin(layout.labels[row], "same"))
    counts = Counter(room.names(others))
    unique = np.array([counts[label] == 1 for label in room.names(others)], bool)
    gaps = layout.gap(this, others)[0]
    worth = salience(layout, others) * np.where(unique, 1, 0.6) * np.exp(-gaps)
    is_larger = layout.size[others].max(1) > 0.7 * layout.size[row].max()
    fits = {slot: related(room, slot, this, others)[0] for slot in EASES}
    fits["under"] &= ~related(room, "supporting", this, others)[0]
    ways: list[tuple[float, str, int | None]] = []
    for n, label in enumerate(room.names(others)):
        name = f"the {label}" if unique[n] else one(label)
        # A small thing is a poor landmark for a large one.
        if slot := next((slot for slot in EASES if fits[slot][n] and (is_larger[n] or slot in ("on", "near"))), None):
            score = EASES[slot] * worth[n] * (1 if is_larger[n] else 0.4)
            ways.append((score, f"{spoken(slot, RELATIONS)} {name}", int(others[n])))
        elif not any(fit.any() for fit in fits.values()) and n == np.argmax(worth * (gaps > 0.1)) and gaps[n] > 0.1:
            ways.append((0, f"{gaps[n]:.1f} m from {name}", int(others[n])))
    if layout.is_wall.sum() > 2:  # a part of a room has edges, but they are no walls
        ways += [(PLACE_EASE, words, None) for place, words in PLACES.items() if is_placed(room, place, this)[0]][:1]
    ways.sort(key=lambda way: -way[0])
    firsts: dict[str, int | None] = {}
    for _, words, mark in ways:
        firsts.setdefault(words, mark)
    return list(firsts.items()) or [(NOWHERE, None)]


def _partly(room: Room) -> str:
    return " That is only what I have seen of it." * room.is_perceived
