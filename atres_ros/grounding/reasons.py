"""Why an object was chosen, or why none was."""

import math
from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.belief import NONE_SURE
from atres_ros.grounding.colors import color_name
from atres_ros.grounding.grounder import Grounder, Scored
from atres_ros.grounding.rooms import with_article
from atres_ros.language.nouns import is_known, plural, singular
from atres_ros.language.triples import Mention, Reading

DECIMALS = 3  # of the scores that are reported
LIKELY = 0.3  # of the best odds by name: the objects whose colours a refusal lists


@dataclass(frozen=True)
class Reason:
    """How one constraint bears on one object."""

    object_id: int
    type: str
    slot: str
    value: str
    text: str
    score: float | None  # how well it holds, from 0 to 1; None when the scene cannot tell
    log_odds: float  # what it added to the object's log odds
    referent_ids: tuple[int, ...] = ()


def reasons(grounder: Grounder, mention: Mention, scored: Scored, candidate: int) -> list[Reason]:
    objects, weights = grounder.scene.objects, grounder.weights
    own_id, by_name = objects[scored.rows[candidate]].id, float(scored.named.log_odds[candidate])
    slot, text = ("network", "the network's score") if scored.learned else ("name", mention.name)
    score = round(math.exp(by_name), DECIMALS)
    found = [Reason(own_id, "class", slot, mention.name, text, score, round(by_name, DECIMALS))]
    if scored.network is not None:
        chance, added = scored.network[candidate].round(DECIMALS).tolist()
        found.append(Reason(own_id, "class", "network", mention.name, "the network's score", chance, added))
    for evidence in scored.evidence:
        constraint, holds = evidence.constraint, float(evidence.holds(weights)[candidate])
        rows = evidence.referent_rows(candidate, weights)
        log_odds = evidence.log_odds(weights)[candidate] + scored.penalty(constraint)[candidate]
        found.append(
            Reason(
                own_id,
                constraint.type,
                constraint.slot,
                constraint.value,
                str(constraint) + " (perhaps said of a referent)" * constraint.loose,
                None if np.isnan(holds) else round(holds, DECIMALS),
                round(float(log_odds), DECIMALS),
                tuple(objects[row].id for row in rows),
            )
        )
    return found


def why_none(grounder: Grounder, mention: Mention, scored: Scored) -> str:
    name = singular(mention.name)
    name = f"other {name}" if mention.besides else name
    odds = np.exp(scored.named.log_odds)
    if mention.among is not None and not (len(odds) or mention.besides):
        return f"The {name} is no longer there."
    if mention.room and scored.elsewhere is not None and scored.elsewhere.all():
        return f"I see no {name} in {with_article(mention.room)}."
    if scored.learned and grounder.belief(mention, scored).none_probability > NONE_SURE:
        return f"I see no {name} that fits."
    if 0 < len(odds) < (mention.count or 0):
        return f"I see only {len(odds)} {plural(name) if len(odds) > 1 else name}."
    if odds.sum() < np.exp(scored.named.none) or not scored.evidence:
        return f"I see no {name}." if is_known(name) or mention.besides else f"I see nothing called '{mention.name}'."
    likely = odds >= LIKELY * odds.max()
    for constraint, wrong in scored.contradicted.items():
        if wrong[likely].all():
            colors = {color_name(color) for n in scored.rows[likely] if (color := grounder.scene.objects[n].color)}
            subject = f"the {plural(name)} are" if likely.sum() > 1 else f"the {name} is"
            return f"I see no {constraint.value} {name}: {subject} {' or '.join(sorted(colors))}."
    if failures := scored.failures():
        return f"I see no {name} that fits '{failures[0]}'."
    best = int(scored.log_odds.argmax())
    worst = min(scored.evidence, key=lambda evidence: evidence.log_odds(grounder.weights)[best])
    return f"I see no {name} that fits '{worst.constraint}'."


def caveats(grounder: Grounder, reading: Reading, scored: Scored) -> str:
    """Names the referents and the viewpoint that the scene does not hold, and what it shows to be untrue."""
    names = [e.constraint.value for e in scored.evidence if e.key == "unseen:referent" and not e.constraint.loose]
    if reading.viewpoint and grounder.viewer(reading).stance is None:
        names.append(reading.viewpoint.anchor.name)
    text = f" I see no {' or '.join(dict.fromkeys(names))} to check it against." if names else ""
    return text + "".join(f" '{constraint}' does not seem to fit." for constraint in scored.failures()[:1])
