"""Checks: "Do you mean ...?", in words that say which object is meant."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import softmax

from atres_ros.dialogue.policy import State, answerable
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.traits import CLEARLY, Candidates, Trait, relation_to, soft
from atres_ros.dialogue.wording import FROM_THE_ROBOT
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.colors import color_name
from atres_ros.grounding.viewer import SECTORS
from atres_ros.language.nouns import plural
from atres_ros.language.triples import Constraint

MAX_WORDINGS = 3  # of one check, for an operator who cannot tell
SHARED = 0.3  # words that fit this share of the other candidates do not single one out
EASY = 0.7  # the least ease of words that need no mark on a screen beside them
CLEAR_COLOR = 0.6  # the least ease of a perceived colour that is said
# Among perceived objects, the worth of words that would also fit one that the map lacks, such as a comparison.
VAGUE = 0.2
REPEATED = 0.1  # and that of a trait that an answer has already given, which shows nothing new
# The ease of a distance from a landmark, of one from the robot, and of coordinates.
DISTANCE_EASE, FROM_ROBOT_EASE, COORDINATES_EASE = 0.4, 0.2, 0.02
NEAREST_LANDMARKS = 4  # that a distance is given from
MIN_DISTANCE_M, DISTANCE_STEP_M = 0.75, 0.5
LEEWAY_M, LEEWAY = 0.5, 0.25  # a distance that is judged by eye may be off by this much, or by this share


def checks(state: State, screen: bool) -> Iterator[Question]:
    """Best first: in the words that the operator picked, in others, and on a screen by its mark alone."""
    belief, candidates, chosen = state.belief, state.candidates, state.belief.selected()
    is_perceived = state.grounder.scene.is_perceived
    answered = {option for turn in state.spent() if turn.log_likelihood is not None for option in turn.question.options}
    picked = [t for t in state.traits if t in answered and t.brief and t.holds[chosen].min() > CLEARLY]
    if picked and not (is_perceived or state.is_sole):
        yield confirmation(candidates, picked, belief, screen)
    traits = [*state.askable, *(_whereabouts(candidates, chosen[0]) if len(chosen) == 1 else ())]
    colors, others = [trait for trait in traits if trait.topic == "color"], _others(belief)

    def worth(trait: Trait) -> float:
        doubt = VAGUE if is_perceived and (trait.brief or trait.topic in ("room", "corner")) else 1
        doubt *= REPEATED if is_perceived and trait in answered else 1
        return _telling(trait, chosen, others) * doubt * answerable([trait], state)

    ranked = sorted(_true_of(traits, chosen), key=worth, reverse=True)
    for trait in ranked[: 1 if screen else MAX_WORDINGS]:
        yield confirmation(candidates, [trait, *colors], belief, screen)
    if screen or not ranked:
        yield confirmation(candidates, [] if screen else colors, belief, screen)


def confirmation(candidates: Candidates, traits: Sequence[Trait], belief: Belief, screen: bool = False) -> Question:
    """Describe the answer so far, by its colour and by the trait that best sets it apart."""
    chosen, scene, others = belief.selected(), candidates.grounder.scene, _others(belief)
    items, is_chosen = [scene.objects[n] for n in candidates.rows[chosen]], np.isin(np.arange(len(others)), chosen)
    trait = max(_true_of(traits, chosen), key=lambda t: _telling(t, chosen, others), default=None)
    colors = {item.color and color_name(item.color) for item in items}
    # A scanned colour may be dull or shaded, and "the leftmost blue chair" would count among the blue ones only.
    clear = {t.words: t for t in traits if t.topic == "color" and (t.ease > CLEAR_COLOR or not scene.is_perceived)}
    color = colors.pop() if len(colors) == 1 and colors <= set(clear) and not (trait and trait.brief) else None
    if scene.is_perceived and trait and others @ trait.holds < SHARED:
        color = None  # it is not needed, and may be wrong
    noun = candidates.noun if scene.is_perceived or len(chosen) > 1 else items[0].label
    name = " ".join(filter(None, [color, noun] if len(chosen) == 1 else [str(len(chosen)), color, plural(noun)]))
    if trait is None:
        words = f"the {name}"
    elif trait.brief:  # it has the noun in it
        words = trait.words.replace(f" {candidates.noun}", f" {name}", 1)
    else:
        words = f"the {name} {trait.words.removeprefix('the one ')}"
    holds = (np.ones(len(others)) if trait is None else trait.holds) * (clear[color].holds if color else 1)
    # Words that fit another candidate as well cannot confirm this one, and none can show a poor outline.
    if screen and (others @ holds > SHARED or scene.is_perceived or trait is None or trait.ease < EASY):
        words, holds = f"{words} that I have marked" + " as number 1" * (len(chosen) == 1), 1.0 * is_chosen
    opening = f"{trait.view}, do" if trait and trait.view else "Do"
    holds, landmark = np.where(is_chosen, 1, np.minimum(holds**2, CLEARLY)), trait.landmark if trait else None
    option = Trait(Constraint("class", "name", noun), words, holds, "confirm", landmark=landmark)
    return Question(f"{opening} you mean {words}?", "confirm", (option,), names_color=bool(color))


def _true_of(traits: Sequence[Trait], chosen: np.ndarray) -> list[Trait]:
    return [t for t in traits if t.topic not in ("color", "name") and t.holds[chosen].min() > CLEARLY]


def _others(belief: Belief) -> np.ndarray:
    """(candidates,): each one's chance of being meant, if the selected ones are not. Zeros if there is no other."""
    is_other = ~np.isin(np.arange(len(belief.rows)), belief.selected())
    return softmax(np.where(is_other, belief.log_odds, -np.inf)) if is_other.any() else np.zeros(len(is_other))


def _telling(trait: Trait, chosen: np.ndarray, others: np.ndarray) -> float:
    return float(trait.ease * (trait.holds[chosen].min() - others @ trait.holds))


def _whereabouts(candidates: Candidates, chosen: int) -> Iterator[Trait]:
    """Where one candidate is, for when nothing is next to it: from a landmark, from the robot, and by coordinates."""
    layout, rows, landmarks = candidates.grounder.layout, candidates.rows, candidates.landmarks
    gaps, eases = layout.gap(rows, landmarks), candidates.salience(landmarks)
    for n in np.argsort(gaps[chosen])[:NEAREST_LANDMARKS]:
        if gaps[chosen, n] > MIN_DISTANCE_M:
            (words, holds), label = _about(gaps[:, n], chosen), layout.labels[landmarks[n]]
            ease = DISTANCE_EASE * eases[n]
            yield Trait(relation_to("near", label), f"{words} from the {label}", holds, "distance", ease, landmarks[n])
    if layout.heading is not None:
        offsets = (layout.center[rows, :2] - layout.eye) @ [1, 1j] / (layout.heading @ [1, 1j])
        turns = {side: np.abs(np.angle(offsets / np.exp(1j * np.radians(at)))) for side, (at, _) in SECTORS.items()}
        side, (words, holds) = min(turns, key=lambda side: turns[side][chosen]), _about(np.abs(offsets), chosen)
        holds = holds * (turns[side] < np.pi / 2)
        yield Trait(Constraint("place", side), f"{words} {FROM_THE_ROBOT[side]}", holds, "distance", FROM_ROBOT_EASE)
    x, y, z = candidates.grounder.scene.objects[rows[chosen]].center
    holds = 1.0 * (np.arange(len(rows)) == chosen)
    yield Trait(Constraint("place", "point"), f"at ({x:.1f}, {y:.1f}, {z:.1f})", holds, "distance", COORDINATES_EASE)


def _about(distances_m: np.ndarray, chosen: int) -> tuple[str, np.ndarray]:
    """The chosen candidate's distance in words, and the chance that a person accepts them of each candidate."""
    said_m = max(round(distances_m[chosen] / DISTANCE_STEP_M), 1) * DISTANCE_STEP_M
    leeway_m = max(LEEWAY_M, LEEWAY * said_m)
    words = f"about {said_m:g} metre{'s' * (said_m != 1)}"
    return words, soft(4 * (1.5 - np.abs(distances_m - said_m) / leeway_m))
