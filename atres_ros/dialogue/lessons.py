"""Which object a sentence that teaches is about, and what is learned of it."""

import re
from dataclasses import replace

import numpy as np

from atres_ros.dialogue.memory import Recalled
from atres_ros.dialogue.references import References
from atres_ros.dialogue.result import Result
from atres_ros.dialogue.wording import one
from atres_ros.errors import InputError, NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.nouns import is_akin, is_known
from atres_ros.language.teaching import Teaching, can_be_told_apart
from atres_ros.language.triples import Reading
from atres_ros.scene.annotations import Lesson
from atres_ros.scene.labels import plain_name
from atres_ros.scene.scene import Scene


def lesson_reading(
    grounder: Grounder, teaching: Teaching, references: References, last: Recalled | None, points: list[np.ndarray]
) -> Reading | None:
    """A request for the object. None when the sentence is a description after all."""
    if teaching.subject:
        return replace(references.read(teaching.subject), verb="remember")
    noun = re.sub(r"^(?:my|our|.*'s)(?: |$)", "", teaching.name)
    noun = noun if noun and (is_known(noun) or noun in grounder.layout.labels) else ""
    if points:
        # What is at the point comes first, though it may have another label.
        here, named = references.at(points[-1]), references.at(points[-1], noun) if noun else []
        if not (ids := named if set(named) & set(here) or not here or grounder.scene.is_perceived else here) and not (
            ids := here
        ):
            raise NotUnderstoodError("the point is on no object that I know")
        return Reading(references.pinned(ids), verb="remember")
    if last and len(last.object_ids) == 1 and teaching.corrects:
        found = references.pinned(last.object_ids)
        if not noun or any(is_akin(noun.split()[-1], name) for name in (found.name, last.reading.target.name)):
            return Reading(found, verb="remember")
    if noun:
        return replace(references.read(f"the {noun}"), verb="remember")
    if teaching.name:
        raise NotUnderstoodError("there is no telling which object that is; find it or point at it first")
    return None


def with_lesson(result: Result, teaching: Teaching, scene: Scene) -> Result:
    if len(result.selected) != 1:
        return Result("not_found", "I can name only one object at a time.", rounds=result.rounds, understood=False)
    item = scene.object(result.selected[0])
    name = f"{teaching.name} {item.label}" if teaching.name.endswith("'s") else teaching.name
    try:
        lesson = checked_lesson(scene, item.id, name, teaching.label)
    except InputError as error:
        return Result("not_found", f"I did not understand: {error}.", rounds=result.rounds, understood=False)
    said = re.sub(r"^our\b|^my\b", "your", lesson.name) or one(lesson.label)
    return replace(result, message=f"I will remember that this is {said}.", lesson=lesson)


def checked_lesson(scene: Scene, object_id: int, name: str = "", label: str = "") -> Lesson:
    """Raises `InputError` for an object that the scene lacks, or for words that cannot be a name."""
    scene.object(object_id)
    if not (name or label):
        raise InputError("give a name or a label")
    try:
        name, label = (words and plain_name(words) for words in (name, label))
    except ValueError as error:
        raise InputError(f"a name or a label {error}") from error
    if name and not can_be_told_apart(name):
        raise InputError(f"'{name}' has a meaning of its own in a sentence, so it cannot be a name")
    if name and any(name == item.label for item in scene.objects):
        raise InputError(f"'{name}' is the label of a kind of object, so it cannot name one")
    return Lesson(object_id, name, label)
