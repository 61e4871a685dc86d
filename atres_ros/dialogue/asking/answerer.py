"""From a question to its `Answer`."""

import re

from atres_ros.config import Config
from atres_ros.dialogue.asking.answer import Answer
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.nouns import plural, singular
from atres_ros.language.parser import parse


def answer(grounder: Grounder, question: str, config: Config) -> Answer:
    if not (match := re.search(r"how many (.+)", question.lower())):
        return Answer("I cannot answer that.")
    try:
        reading = parse(f"all {match[1]}", set(grounder.layout.labels))
    except NotUnderstoodError as error:
        return Answer(f"I did not understand: {error}.")
    belief, name = grounder.belief(reading.target, grounder.score(reading)), reading.target.name
    ids = tuple(grounder.scene.objects[n].id for n in belief.rows[belief.selected()])
    return Answer(f"I see {len(ids)} {singular(name) if len(ids) == 1 else plural(name)}.", str(len(ids)), True, ids)
