"""Names of things: their plain forms, and how closely a spoken name fits an object's label."""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

import yaml

from atres_ros.language import wordnet

Kinship = Literal["same", "kind", "general", "sibling", "alike", "word", "unnamed", "none"]
UNNAMED = {"object", "unknown"}  # labels that say nothing


@cache
def vocabulary(name: str, package: str = "atres_ros.language") -> dict[str, Any]:
    return yaml.safe_load(files(package).joinpath(f"{name}.yaml").read_text(encoding="utf-8"))


def singular(phrase: str) -> str:
    *first, word = phrase.split()
    if word in vocabulary("nouns")["irregular"]:
        word = vocabulary("nouns")["irregular"][word]
    elif word.endswith(("ches", "shes", "xes", "sses")):
        word = word[:-2]
    elif word.endswith("ies") and len(word) > 5:
        word = word[:-3] + "y"
    elif word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return " ".join([*first, word])


def plural(phrase: str) -> str:
    *first, word = singular(phrase).split()
    irregular = {one: many for many, one in vocabulary("nouns")["irregular"].items()}
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return " ".join([*first, word[:-1] + "ies"])
    return " ".join([*first, irregular.get(word, word + ("es" if word.endswith(("ch", "sh", "x", "s")) else "s"))])


@cache
def known_nouns() -> dict[str, str]:
    """Every listed name, in the singular, with its usual name."""
    nouns = vocabulary("nouns")
    lists = [nouns["others"], nouns["kinds"], nouns["parts"], *nouns["kinds"].values(), *nouns["alike"]]
    known = {singular(name): singular(name) for names in lists for name in names}
    for name, others in nouns["synonyms"].items():
        known |= {singular(other): singular(name) for other in (name, *others)}
    return known


def is_known(name: str) -> bool:
    return forms(name)[-1] in known_nouns()


@lru_cache(4096)
def forms(name: str) -> tuple[str, ...]:
    """A name's usual form, then those of its ever shorter endings: "red desk chair", "office chair", "chair"."""
    words = singular(name.replace("-", " ").strip() or name).split()
    endings = [" ".join(words[n:]) for n in range(len(words))]
    if endings[0] in known_nouns() and (usual := known_nouns()[endings[0]]) != endings[0]:
        return forms(usual)
    # A synonym's last word can mislead: a "dust bin" is a bin, but a "cup board" is no board.
    longest = next((n for n, ending in enumerate(endings) if known_nouns().get(ending, ending) != ending), None)
    if longest is None or (longest and endings[0] in known_nouns()):
        return tuple(endings)
    return (*endings[:longest], *forms(endings[longest]))


@lru_cache(65536)
def kinship(noun: str, label: str) -> Kinship:
    """How a label stands to a spoken name: the same, a kind of it, more general than it, and so on."""
    said, known = forms(noun), forms(label)
    nouns = vocabulary("nouns")
    if said[0] == known[0]:
        return "same"
    if said[0] in known or any(forms(kind)[0] in known for kind in nouns["kinds"].get(said[0], ())):
        return "kind"
    if known[0] in said or any(forms(kind)[0] in said for kind in nouns["kinds"].get(known[0], ())):
        return "general"
    if set(said) & set(known) or _groups(said, _families) & _groups(known, _families):
        return "sibling"
    if _groups(said, _alike) & _groups(known, _alike):
        return "alike"
    if _is_lexical_kind(said[0], label):
        return "kind"
    if {singular(word) for word in f"{noun} {said[0]}".split()} & {singular(word) for word in label.split()} - {"of"}:
        return "word"
    return "unnamed" if label in UNNAMED else "none"


def is_name_of(noun: str, label: str) -> bool:
    """An office chair is a chair."""
    return kinship(noun, label) in ("same", "kind")


def may_name(noun: str, label: str) -> bool:
    """A chair may also be an office chair."""
    return kinship(noun, label) in ("same", "kind", "general")


def is_labelled_as(noun: str, label: str) -> bool:
    """A detector's `cup` may be a glass, though its `mug` is not."""
    return label in vocabulary("nouns")["labelled_as"].get(forms(noun)[0], ())


def is_akin(one: str, other: str) -> bool:
    """Whether any object might have both names."""
    return {kinship(one, other), kinship(other, one)} != {"none"}


def _is_lexical_kind(general: str, label: str) -> bool:
    """By WordNet, for names that nouns.yaml does not set apart: an apple is a fruit, and a rag is a cloth."""
    if general in known_nouns() and general not in vocabulary("nouns")["kinds"] and is_known(label):
        return False
    name = next((form for form in (singular(label), *forms(label)) if wordnet.senses(form, "noun")), None)
    return name is not None and label not in UNNAMED and wordnet.is_kind_of(name, general)


@lru_cache(8192)
def _groups(names: tuple[str, ...], groups: Callable[[], list[frozenset[str]]]) -> frozenset[int]:
    """Which of the groups hold any of these names."""
    return frozenset(n for n, group in enumerate(groups()) if not group.isdisjoint(names))


@cache
def _alike() -> list[frozenset[str]]:
    return [frozenset(forms(name)[0] for name in group) for group in vocabulary("nouns")["alike"]]


@cache
def _families() -> list[frozenset[str]]:
    """A general name with a single sort of kind, such as chair and armchair."""
    kinds = vocabulary("nouns")["kinds"]
    return [frozenset([name, *kinds[name]]) for name in ("chair", "shelf", "table")]
