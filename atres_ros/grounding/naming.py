"""Which objects a spoken name may mean."""

import numpy as np

from atres_ros.grounding.appearance import NameScores, by_appearance
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import KINSHIP, MISTAKEN, UNSEEN, Named, from_chances
from atres_ros.language.nouns import forms, is_labelled_as, is_name_of, kinship, singular, vocabulary
from atres_ros.language.triples import Mention
from atres_ros.scene.scene import Scene

NAMES_HELD = 256  # the size of a layout's cache of candidates by name
MIN_ODDS = 0.002  # below this an object is no candidate
ANYTHING_ODDS = 0.3  # for each object, when the sentence names no kind of thing
OUTRANKED = 0.07  # the factor on a related label's odds when another object has the exact name
RESPELT = 0.25  # the factor for a synonym or a plural of the name, when another label is the name as it was said


def named(mention: Mention, layout: Layout, names: NameScores | None, is_referent: bool = False) -> Named:
    if mention.among is not None:
        is_meant = np.isin([item.id for item in layout.scene.objects], list(set(mention.among) - set(mention.besides)))
        return from_chances(1.0 * is_meant, is_meant)
    found = _by_name(mention, layout, names, is_referent)
    if not (taken := [n for n, item in enumerate(layout.scene.objects) if item.id in mention.besides]):
        return found
    # "The other one" also excludes masks that are nested with an excluded object.
    nested = layout.scene.inside[:, taken][found.rows] | layout.scene.inside[taken].T[found.rows]
    kept = ~nested.any(1)
    none = np.log(MISTAKEN + UNSEEN * np.prod(1 - np.minimum(np.exp(found.log_odds[kept]), 1)))
    return Named(found.rows[kept], found.log_odds[kept], max(found.none, float(none)))


def _by_name(mention: Mention, layout: Layout, names: NameScores | None, is_referent: bool) -> Named:
    if mention.noun is None:
        return _anything(mention, layout)
    if names is not None and layout.scene.is_perceived and layout.labels:
        if (found := layout.by_name.get(key := (mention.noun, is_referent))) is None:
            if len(layout.by_name) >= NAMES_HELD:
                layout.by_name.clear()
            found = layout.by_name[key] = by_appearance(mention.noun, layout, names, is_referent)
        return found
    kinds = [kinship(mention.noun, label) for label in layout.labels]
    room, _, name = mention.noun.rpartition(" ")
    if room in vocabulary("nouns")["rooms"] and "same" not in kinds:  # a kitchen table may be any table
        kinds = [kinship(name, label) for label in layout.labels]
    if not {"same", "kind"} & set(kinds) and any(is_labelled_as(mention.noun, label) for label in layout.labels):
        kinds = ["same" if is_labelled_as(mention.noun, label) else "none" for label in layout.labels]
    if (said := mention.noun) in layout.labels and singular(said) in vocabulary("nouns")["unlike_their_plurals"]:
        kinds = [
            "none" if other != said and singular(other) == singular(said) else kind
            for other, kind in zip(layout.labels, kinds, strict=True)
        ]
    odds = np.array([KINSHIP[kind] * item.confidence for kind, item in zip(kinds, layout.scene.objects, strict=True)])
    if "same" in kinds:
        # An exact label beats a related one, and outright when nothing else is said.
        odds[np.array(kinds) != "same"] *= OUTRANKED if mention.constraints else 0
    if mention.constraints and mention.noun in layout.labels:
        odds[(np.array(kinds) == "same") & (np.array(layout.labels) != mention.noun)] *= RESPELT
    elif (
        not mention.constraints
        and not mention.plural
        and (is_exact := np.array([singular(label) == singular(mention.noun) for label in layout.labels], bool)).any()
    ):
        odds[~is_exact] *= OUTRANKED  # beside a mug, "the mug" is not the cup
    return from_chances(odds, odds > MIN_ODDS)


def with_taught_labels(names: NameScores, scene: Scene) -> NameScores:
    """Scores in which an object surely is what a user has said that it is."""
    if not (taught := {n: item.label for n, item in enumerate(scene.objects) if item.label_taught}):
        return names

    def scores(noun: str) -> tuple[list[str], np.ndarray]:
        labels, chances = names(noun)
        labels = [*labels, *sorted(set(taught.values()) - set(labels))]
        chances = np.pad(chances, ((0, 0), (0, len(labels) - chances.shape[1])))
        for row, label in taught.items():
            chances[row] = np.arange(len(labels)) == labels.index(label)
        return labels, chances

    return scores


def _anything(mention: Mention, layout: Layout) -> Named:
    """ "The red thing" may be any object; "the thing with drawers" is one that has such parts."""
    parts = [forms(c.value)[-1] for c in mention.constraints if c.slot == "has" and c.value and not c.negated]
    wholes = [whole for part in parts for whole in vocabulary("nouns")["parts"].get(part, ())]
    fits = np.array([any(is_name_of(w, label) for w in wholes) for label in layout.labels], bool)
    odds = 1.0 * fits if wholes else ANYTHING_ODDS * ~layout.is_structure
    return from_chances(odds, layout.scene.distinct(odds * layout.volume))
