"""Whether an object bears out every word of the name that it was called by."""

import numpy as np

from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.rooms import in_room
from atres_ros.language.nouns import (
    forms,
    is_known,
    is_labelled_as,
    is_name_of,
    kinship,
    known_nouns,
    singular,
    vocabulary,
)
from atres_ros.language.triples import Mention

PARTS_OF_A_WHOLE = ("door", "doorframe", "wall")
OWNER_M = 0.1  # a "closet door" is a door this near a closet


def name_doubts(grounder: Grounder, mention: Mention, row: int, is_target: bool) -> list[Doubt]:
    """The words of a name that the object's label does not bear out: "oven" in "the oven door"."""
    if mention.noun is None or mention.among is not None:
        return []
    noun, label = singular(mention.noun), grounder.layout.labels[row]
    if grounder.layout.scene.is_perceived:
        return [] if not is_target or _resembles(grounder, noun, row) else [Doubt("unchecked", noun)]
    kind = kinship(noun, label)
    if kind in ("same", "kind") or is_name_of(mention.noun, label):
        return []
    # A landmark may go by a related name that no object has: "the desk", where there is only a table.
    is_related = kind in ("general", "sibling") or {forms(noun)[-1], forms(label)[-1]} == {"desk", "table"}
    is_taken = any(is_name_of(noun, other) for other in grounder.layout.labels)
    # It may also be listed only as one of its parts: "the closet", where the list has only its door.
    is_part = not is_target and label.startswith(f"{noun} ") and forms(label)[-1] in PARTS_OF_A_WHOLE
    if not is_taken and (is_part or is_labelled_as(noun, label)):
        return []
    if not is_target and is_related and noun in known_nouns() and not is_taken:
        return []
    if is_taken:
        return [Doubt("misnamed", noun, is_detail=is_related and not is_target)]
    words = noun.split()
    head = next((n for n in range(1, len(words)) if is_name_of(" ".join(words[n:]), label)), None)
    if head is None:
        return [Doubt("misnamed", noun, is_detail=kind in ("general", "sibling") or not is_target)]
    return [] if _belongs(grounder.layout, " ".join(words[:head]), row) else [Doubt("unchecked", noun, is_detail=True)]


def _resembles(grounder: Grounder, noun: str, row: int) -> bool:
    """A longer name must suit a perceived object better than the other names that end as it does."""
    if " " not in noun or noun in known_nouns() or not is_known(noun) or grounder.names is None:
        return True
    labels, chances = grounder.names(noun)
    kinds = np.array([kinship(noun, label) for label in labels])
    is_likeliest = chances[row, kinds == "same"].sum() >= chances[row, np.isin(kinds, ("general", "sibling"))].sum()
    # Those chances favour any name that was said, so alone they would let one keyboard pass for every brand.
    is_shown = is_likeliest and grounder.pictures.suits_better(noun, forms(noun)[-1], row)
    return is_shown or _belongs(grounder.layout, noun.rpartition(" ")[0], row)


def _belongs(layout: Layout, owner: str, row: int) -> bool:
    """To a room or to a thing beside it: "kitchen table", "closet door", "computer monitor"."""
    if owner in vocabulary("nouns")["rooms"]:
        return bool(in_room(layout, owner, np.array([row]))[0] >= 0)
    owners = np.flatnonzero([is_name_of(owner, label) for label in layout.labels])
    return bool(layout.gap(np.array([row]), owners).min(initial=np.inf) < OWNER_M)
