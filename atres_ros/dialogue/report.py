"""From a dialogue's state to its `Result`."""

from collections.abc import Sequence

from atres_ros.config import DialogueConfig
from atres_ros.dialogue.caution import worded
from atres_ros.dialogue.policy import State
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.result import Candidate, Result
from atres_ros.dialogue.steps import destination, steps
from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.reasons import reasons, why_none
from atres_ros.language.nouns import plural, singular

EXPLAINED = 3  # the candidates that reasons are given for, beside the selected ones
DEFAULTS = DialogueConfig()


def report(
    state: State,
    status: str,
    question: Question | None,
    rounds: int,
    preface: str,
    config: DialogueConfig = DEFAULTS,
    doubts: Sequence[Doubt] = (),
) -> Result:
    belief, reading, objects = state.belief, state.reading, state.grounder.scene.objects
    shown, chances = belief.plausible(), belief.chances
    selected = [] if status == "not_found" else belief.selected().tolist()
    explained = dict.fromkeys([*selected, *shown[:EXPLAINED]])
    ids = tuple(objects[belief.rows[n]].id for n in selected)
    return Result(
        status,
        f"{preface}{_message(state, status)}{worded(list(doubts))}{_the_rest(state)} {reading.note}".strip(),
        ids,
        tuple(Candidate(objects[belief.rows[n]], float(chances[n])) for n in shown),
        question.text if question else None,
        rounds,
        triples=tuple(reading.triples()),
        viewpoint=f"{view.stance} the {view.anchor.name}" if (view := reading.viewpoint) else None,
        reasons=tuple(r for n in explained for r in reasons(state.grounder, reading.target, state.scored, n)),
        landmarks=tuple(objects[n].id for n in question.landmarks) if question else (),
        asks_color=question is not None and question.asks_color,
        verb=reading.verb,
        destination=destination(state.grounder, reading, config.found_probability),
        steps=steps(state, status, ids, config.found_probability),
    )


def _message(state: State, status: str) -> str:
    target, belief = state.reading.target, state.belief
    if status == "not_found":
        if state.turns:
            return f"I see no {singular(target.name)} that fits your answers."
        return why_none(state.grounder, target, state.scored)
    count = len(belief.selected() if status == "found" else belief.plausible())
    if status == "ambiguous":
        text = f"{count} objects could be the {target.name}." if count > 1 else f"I may have found the {target.name}."
        text = f"I am not sure which {plural(target.name)} you mean." if target.plural else text
    elif count > 1:
        text = f"Found {count} {plural(target.name)}."
    else:
        item = state.grounder.scene.objects[belief.rows[belief.selected()[0]]]
        text = f"Found the {(item.embedding is not None and target.noun) or item.label}."
    return text


def _the_rest(state: State) -> str:
    """A caller that reads only the target and the message still learns of the other steps."""
    reading = state.reading
    text = f" The steps are: {'; '.join(step.text for step in reading.steps)}." if reading.steps else ""
    return text + "".join(f" Noted: {clause}." for clause in reading.forbidden)
