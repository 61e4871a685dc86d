"""Sentences for a scene that has none, with no target, one or several."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from scipy.special import softmax

from atres_ros.config import LanguageConfig
from atres_ros.datasets.rooms import SIZES
from atres_ros.datasets.scene_graph import ObjectClass, object_classes
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import kinship
from atres_ros.language.reader import reading_of
from atres_ros.learning.ablation import Description, true_of
from atres_ros.scene.scene import Scene

ABSENT = 0.05  # the share that name what is not there
# What people say that a scene graph has no fact for. Each phrase takes one or two other things' names.
PHRASES = (
    "near the {}", "by the {}", "at the {}", "against the {}", "closest to the {}", "farthest from the {}",
    "far from the {}", "on the {}", "in the {}", "above the {}", "under the {}", "with the {} on it",
    "to the left of the {}", "to the right of the {}", "in front of the {}", "behind the {}", "across from the {}",
    "facing the {}", "between the {} and the {}", "on the left", "on the right", "in the middle", "in the corner",
    "against the wall", "on top", "at the bottom", "on the left when facing the {}", "on the right when facing the {}",
)  # fmt: skip
TRIES = 3  # for each sentence that is wanted
NEARBY_M = 1.5  # the scale on which a nearer thing is likelier to be spoken of
STRUCTURE_LOG_ODDS = -2.0  # walls and the floor are near everything, and seldom spoken of
SURE = 0.75  # the default grounder's probability, from which its choice is taken as the target


def generated(scene: Scene, most: int, rng: np.random.Generator) -> dict[str, tuple[int, ...]]:
    """Up to `most`, each with the ids of all that it fits. The objects take turns, so each gets its share."""
    turns = [list(_about(of, n, rng)) for of in object_classes(Grounder(scene)) for n in of.targets]
    ranked = [one for turn in zip_longest(*(turns[n] for n in rng.permutation(len(turns)))) for one in turn if one]
    present = list({one.text: tuple(sorted(one.matches)) for one in ranked}.items())
    labels = {item.label for item in scene.objects}
    absent = [noun for noun in SIZES if all(kinship(noun, label) == "none" for label in labels)]
    nouns = rng.permutation(absent)[: int(ABSENT * min(most, len(present)))]
    return dict(present[: most - len(nouns)]) | {f"the {noun}": () for noun in nouns}


def composed(scene: Scene, most: int, rng: np.random.Generator) -> dict[str, tuple[int, ...]]:
    """Up to `most` in people's other phrases, each with the one object that the default grounder's geometry picks."""
    grounder, said = Grounder(scene), dict[str, tuple[int, ...]]()
    layout, labels = grounder.layout, np.array(grounder.layout.labels)
    has_rivals = ((labels[:, None] == labels).sum(1) > 1) & ~layout.is_structure
    if not has_rivals.any() or len(set(labels)) < 2:
        return said
    for row in rng.choice(np.flatnonzero(has_rivals), TRIES * most):
        others = np.flatnonzero(labels != labels[row])
        chances = softmax(
            -layout.gap(np.array([row]), others)[0] / NEARBY_M + STRUCTURE_LOG_ODDS * layout.is_structure[others]
        )
        phrase = PHRASES[rng.integers(len(PHRASES))].format(*labels[rng.choice(others, 2, p=chances)])
        text = f"the {labels[row]} {phrase}"
        if len(said) < most and (reading := reading_of(text, set(layout.labels), RELATIONS, LanguageConfig())):
            belief = grounder.belief(reading.target, grounder.score(reading))
            if belief.probabilities.max(initial=0) > SURE and belief.membership is None:
                said[text] = (scene.objects[belief.rows[belief.probabilities.argmax()]].id,)
    return said


def _about(of: ObjectClass, target: int, rng: np.random.Generator) -> Iterator[Description]:
    """Its bare name, then what else is true of it. What fits it alone tends to come first."""
    bare, *others = true_of(of, target)
    yield bare
    yield from sorted(others, key=lambda one: rng.random() + 0.5 * (len(one.matches) > 1))
