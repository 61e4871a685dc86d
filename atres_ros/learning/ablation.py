"""A description that fits one object, and the ambiguous ones left when a part of it is taken out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from atres_ros.datasets.scene_graph import Fact, ObjectClass
from atres_ros.learning.dialogue_data import Ambiguity


@dataclass(frozen=True)
class Description:
    of: ObjectClass
    attribute: Fact | None
    relation: Fact | None

    @property
    def text(self) -> str:
        before, after = (fact.words if fact else "" for fact in (self.attribute, self.relation))
        return " ".join(filter(None, ["the", before, self.of.noun, after]))

    @property
    def matches(self) -> frozenset[int]:
        return self.of.members.intersection(*(fact.members for fact in (self.attribute, self.relation) if fact))

    def ablations(self) -> Iterator[tuple[Ambiguity, "Description"]]:
        """Those that fit several objects, each with what it lacks."""
        if self.attribute and len((rest := replace(self, attribute=None)).matches) > 1:
            yield "attribute", rest
        if self.relation and len((rest := replace(self, relation=None)).matches) > 1:
            yield "spatial", rest
        if self.attribute and self.relation:
            yield "both", Description(self.of, None, None)


def true_of(of: ObjectClass, target: int) -> list[Description]:
    """Every description that fits the target, the bare name first."""
    true = [[None, *(fact for fact in facts if target in fact.members)] for facts in (of.attributes, of.relations)]
    return [Description(of, attribute, relation) for attribute, relation in product(*true)]


def describe(of: ObjectClass, target: int, rng: np.random.Generator) -> Description | None:
    """One that fits the target alone, from among those with the most ambiguous ablations."""
    unique = [one for one in true_of(of, target) if one.matches == {target}]
    shuffled = [unique[n] for n in rng.permutation(len(unique))]
    return max(shuffled, key=lambda description: len(list(description.ablations())), default=None)
