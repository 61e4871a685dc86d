"""From a question to its `Answer`."""

from collections.abc import Callable
from dataclasses import replace

from atres_ros.config import LanguageConfig
from atres_ros.dialogue.asking import counting, describing, listing
from atres_ros.dialogue.asking.answer import Answer, BeyondBoxesError, NoAnswerError
from atres_ros.dialogue.asking.forms import Form, form_of
from atres_ros.dialogue.asking.llm import ask_llm
from atres_ros.dialogue.asking.room import Room
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.chat import ChatError
from atres_ros.language.parser import check_length
from atres_ros.language.tagger import tag

ANSWERERS: dict[str, Callable[[Room, Form], Answer]] = {
    "count": counting.how_many, "parts": counting.parts, "exists": counting.is_there, "whether": counting.whether,
    "color": describing.color, "height": describing.height, "size": describing.size, "where": describing.where,
    "distance": describing.distance, "side": describing.side, "use": describing.where_to,
    "inventory": listing.inventory, "what": listing.what, "kind": listing.what,
}  # fmt: skip


def answer(grounder: Grounder, question: str, config: LanguageConfig) -> Answer:
    """From the scene if it can tell, and else from the LLM if one is set."""
    room = Room(grounder)
    try:
        check_length(question)
    except NotUnderstoodError as error:
        return Answer(f"I did not understand: {error}.")
    try:
        return _from_scene(room, form_of(question, room.labels))
    except BeyondBoxesError as error:
        refusal = error.answer
    except NoAnswerError as error:
        return error.answer
    except NotUnderstoodError as error:
        refusal = Answer(f"I did not understand: {error}.")
    if not config.llm_url:
        return refusal
    try:
        return ask_llm(room, question, config)
    except ChatError as error:
        return replace(refusal, text=f"{refusal.text} The LLM could not help ({error}).")


def _from_scene(room: Room, form: Form) -> Answer:
    if form.kind not in ANSWERERS:
        raise BeyondBoxesError(listing.NOT_LOCAL)
    if not room.scene.objects:
        raise NoAnswerError("I see no objects at all.")
    if not (pair := _pair(room, form)):
        return ANSWERERS[form.kind](room, form)
    first, second = (_from_scene(room, replace(form, it=words)) for words in pair)
    ids = tuple(dict.fromkeys(first.object_ids + second.object_ids))
    if form.kind == "exists":
        is_yes = {first.short, second.short} == {"yes"} or (" or " in form.it and "yes" in (first.short, second.short))
        short = "yes" if is_yes else "maybe" if "maybe" in (first.short, second.short) else "no"
        seen = " ".join(part.text.partition(". ")[2] for part in (first, second))
        return Answer(f"{short.capitalize()}. {seen}", short, True, ids)
    return Answer(f"{first.text} {second.text}", f"{first.short}, {second.short}", True, ids)


def _pair(room: Room, form: Form) -> tuple[str, str] | None:
    """ "Chairs and tables by the window" is two questions, each with the ending that they share."""
    tokens = tag(form.it, room.labels)
    end = next((n for n, token in enumerate(tokens) if token.kind in ("relation", "be", "to", "that")), len(tokens))
    link = next((n for n in range(1, end - 1) if tokens[n].kind == "and" and tokens[n - 1].kind == "noun"), None)
    if link is None or form.kind in ("what", "kind", "whether"):
        return None
    words = [token.text for token in tokens]
    return " ".join(words[:link] + words[end:]), " ".join(words[link + 1 :])
