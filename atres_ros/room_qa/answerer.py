"""From a question to its `Answer`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from atres_ros.config import Config
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.seeking import Seeker, unsearched
from atres_ros.language.chat import ChatError
from atres_ros.language.sentence import check_length
from atres_ros.room_qa import counting, describing, listing
from atres_ros.room_qa.answer import NOT_LOCAL, Answer, BeyondBoxesError, NoAnswerError
from atres_ros.room_qa.forms import Form, form_of, halves
from atres_ros.room_qa.llm import ask_llm
from atres_ros.room_qa.places import with_places
from atres_ros.room_qa.room import Room

ANSWERERS: dict[str, Callable[[Room, Form], Answer]] = {
    "count": counting.how_many, "parts": counting.parts, "exists": counting.is_there, "whether": counting.whether,
    "has": counting.has, "color": describing.color, "height": describing.height, "size": describing.size,
    "where": describing.where, "distance": describing.distance, "side": describing.side, "use": describing.where_to,
    "inventory": listing.inventory, "what": listing.what, "kind": listing.what,
}  # fmt: skip
EXHAUSTIVE = ("count", "parts", "exists", "has", "inventory", "what", "kind")


def answer(grounder: Grounder, question: str, config: Config, seek: Seeker = unsearched) -> Answer:
    """From the scene if it can tell, and else from the LLM if one is set."""
    try:
        check_length(question)
    except NotUnderstoodError as error:
        return Answer(f"I did not understand: {error}.")
    room = Room(grounder, config.dialogue.found_probability)
    room = Room(_searched(room, question, seek), room.found_probability)
    try:
        return with_places(room, question, _answer_in)
    except BeyondBoxesError as error:
        refusal = error.answer
    except NoAnswerError as error:
        return error.answer
    except NotUnderstoodError as error:
        refusal = Answer(f"I did not understand: {error}.")
    if not config.language.llm_url:
        return refusal
    try:
        return ask_llm(room, question, config.language)
    except ChatError as error:
        return replace(refusal, text=f"{refusal.text} The LLM could not help ({error}).")


def _answer_in(room: Room, question: str) -> Answer:
    found = _from_scene(room, form := form_of(question, room.labels))
    is_shown = form.kind in ("exists", "has") and found.short == "yes" and not form.bound
    return replace(found, needs_whole_map=form.kind in EXHAUSTIVE and not is_shown)


def _searched(room: Room, question: str, seek: Seeker) -> Grounder:
    """Seek each thing that the question names. Answering it once shows which those are."""
    if not room.scene.keyframes:
        return room.grounder
    rooms = [room]

    def answer_in(part: Room, words: str) -> Answer:
        rooms.append(part)
        return _answer_in(part, words)

    with suppress(BeyondBoxesError, NoAnswerError, NotUnderstoodError):
        with_places(room, question, answer_in)
    return reduce(seek, dict.fromkeys(reading for part in rooms for reading in part.readings), room.grounder)


def _from_scene(room: Room, form: Form) -> Answer:
    if form.kind not in ANSWERERS:
        raise BeyondBoxesError(NOT_LOCAL)
    if not room.scene.objects:
        raise NoAnswerError("I see no objects at all.")
    if form.kind == "whether" or not (pair := halves(form.it, room.labels)):
        return ANSWERERS[form.kind](room, form)
    first, second = (_from_scene(room, replace(form, it=words)) for words in pair)
    first = replace(first, text=first.text.replace(room.hedge, "")) if room.hedge in second.text else first
    ids = tuple(dict.fromkeys(first.object_ids + second.object_ids))
    if form.kind == "exists":
        ranked = sorted((first.short, second.short), key=("no", "maybe", "yes").index)
        short = ranked[" or " in form.it]
        seen = " ".join(part.text.partition(". ")[2] for part in (first, second))
        return Answer(f"{short.capitalize()}. {seen}", short, True, ids)
    short = str(len(ids)) if form.kind == "count" else ", ".join(filter(None, (first.short, second.short)))
    return Answer(f"{first.text} {second.text}", short, bool(short), ids)
