"""Sentences for a scene that has none, with no target, one or several."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from atres_ros.datasets.rooms import SIZES
from atres_ros.datasets.scene_graph import ObjectClass, object_classes
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.nouns import kinship
from atres_ros.learning.ablation import Description, true_of
from atres_ros.scene.scene import Scene

ABSENT = 0.05  # the share that name what is not there


def generated(scene: Scene, most: int, rng: np.random.Generator) -> dict[str, tuple[int, ...]]:
    """Up to `most`, each with the ids of all that it fits. The objects take turns, so each gets its share."""
    turns = [list(_about(of, n, rng)) for of in object_classes(Grounder(scene)) for n in of.targets]
    ranked = [one for turn in zip_longest(*(turns[n] for n in rng.permutation(len(turns)))) for one in turn if one]
    present = list({one.text: tuple(sorted(one.matches)) for one in ranked}.items())
    labels = {item.label for item in scene.objects}
    absent = [noun for noun in SIZES if all(kinship(noun, label) == "none" for label in labels)]
    nouns = rng.permutation(absent)[: int(ABSENT * min(most, len(present)))]
    return dict(present[: most - len(nouns)]) | {f"the {noun}": () for noun in nouns}


def _about(of: ObjectClass, target: int, rng: np.random.Generator) -> Iterator[Description]:
    """Its bare name, then what else is true of it. What fits it alone tends to come first."""
    bare, *others = true_of(of, target)
    yield bare
    yield from sorted(others, key=lambda one: rng.random() + 0.5 * (len(one.matches) > 1))
