"""Objects and relations, put into words."""

from collections import Counter
from collections.abc import Iterable

from atres_ros.grounding.colors import NAMES
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import plural, singular
from atres_ros.language.relation_words import spoken
from atres_ros.language.triples import Constraint, Mention

MAX_LISTED = 6
FROM_THE_ROBOT = {"ahead": "ahead of me", "astern": "behind me", "your_left": "on my left", "your_right": "on my right"}
UNCOUNTED = ("furniture", "equipment", "luggage", "fruit")


def joined(parts: Iterable[str], word: str = "and") -> str:
    *first, last = parts
    return f"{', '.join(first)} {word} {last}" if first else last


def named(number: int, name: str) -> str:
    if name in UNCOUNTED:
        return f"piece{'s' * (number != 1)} of {name}"
    return singular(name) if number == 1 else plural(name)


def counted(number: int, name: str) -> str:
    return f"{number or 'no'} {named(number, name)}"


def is_group(label: str) -> bool:
    """Such as "books": one object that is several things."""
    return singular(label) != label


def one(label: str) -> str:
    return label if is_group(label) else f"{'an' if label[0] in 'aeiou' else 'a'} {label}"


def listed(labels: Iterable[str], most: int = MAX_LISTED) -> str:
    """ "2 chairs, a desk and 3 other things", in the order given."""
    counts = list(Counter(labels).items())
    parts = [one(label) if n == 1 or is_group(label) else counted(n, label) for label, n in counts[:most]]
    rest = sum(n for _, n in counts[most:])
    return joined(parts + [counted(rest, "other thing")] * (rest > 0))


def phrase(constraint: Constraint) -> str:
    """The words that follow "it is"."""
    if constraint.referents:
        others = joined(f"the {described(referent, referent.name)}" for referent in constraint.referents)
        words = f"{spoken(constraint.slot, RELATIONS)} {others}"
    elif constraint.type == "relation":
        words = f"{spoken(constraint.slot, RELATIONS)} you"
    elif constraint.slot in FROM_THE_ROBOT:
        words = FROM_THE_ROBOT[constraint.slot]
    elif constraint.type == "place" and constraint.slot != "alone":
        words = f"{'in' if constraint.slot in ('corner', 'middle') else 'at'} the {constraint.slot}"
    else:
        words = constraint.value or constraint.slot
    return f"not {words}" if constraint.negated else words


def described(mention: Mention, name: str) -> str:
    """ "Blue chairs next to the window": what was understood, said back around `name`."""
    firm = [constraint for constraint in mention.constraints if not constraint.loose]
    before = [c for c in firm if c.type == "attribute" and not c.negated]
    link = " or " if all(c.slot == "color" and c.value in NAMES for c in before) else " "
    return " ".join([link.join(map(phrase, before)), name, *(phrase(c) for c in firm if c not in before)]).strip()


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
