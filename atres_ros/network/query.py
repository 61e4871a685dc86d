"""A sentence as the network takes it: TR²'s triples as clauses, and the prompt for the language model."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from pydantic import BaseModel

from atres_ros.language.nouns import singular
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.network.settings import Prompt

ANY_OBJECT = "object"
VISIBLE = ("color", "material", "shape")  # attributes that a picture shows
MAX_CLAUSES = 12
MAX_COUNTED = 4  # a sentence with more constraints is weighed as one with this many


class Clause(BaseModel, frozen=True):
    """One claim about the target. Its names and its attribute go through the image-text model."""

    tokens: tuple[str, ...]  # each has a learned embedding
    referent: str = ""  # with none, the target is compared with the others of its name
    anchor: str = ""  # what the speaker faces, or the far side of "between"
    attribute: str = ""


class Query(BaseModel, frozen=True):
    prompt: str
    target: str = ANY_OBJECT
    clauses: tuple[Clause, ...] = ()

    @property
    def phrases(self) -> set[str]:
        """All that needs a vector from the image-text model."""
        return {self.target, *(text for c in self.clauses for text in (c.referent, c.anchor, c.attribute) if text)}


def query_of(sentence: str, reading: Reading | None, form: Prompt, labels: Collection[str] = ()) -> Query:
    """A sentence that was not understood has no reading, and is taken word by word."""
    text = prompt(sentence, reading, form)
    if reading is None or form == "sentence":
        target, clauses = _word_clauses(sentence, labels)
    else:
        target, clauses = singular(reading.target.name), list(_triple_clauses(reading))
        if form == "both":
            parsed = {clause.referent for clause in clauses} - {""}
            clauses += [one for one in _word_clauses(sentence, labels, target)[1] if one.referent not in parsed]
    return Query(prompt=text, target=target, clauses=tuple(clauses[:MAX_CLAUSES]))


def prompt(sentence: str, reading: Reading | None, form: Prompt) -> str:
    """The sentence, its TR² triples and then their target, or both."""
    sentence = " ".join(sentence.lower().split()).rstrip(". ")
    if reading is None or form == "sentence":
        return sentence
    triples = [
        f"({' '.join([*t.attributes, t.target])}, {(t.relation or 'none').replace('_', ' ')}, {t.referent or 'none'})"
        for t in reading.triples()
    ]
    if view := reading.viewpoint:
        triples.append(f"(viewer, {view.stance}, {view.anchor.name})")
    return " ".join([*[sentence] * (form == "both"), *triples, reading.target.name])


def _triple_clauses(reading: Reading) -> Iterator[Clause]:
    target, view = reading.target, reading.viewpoint
    count = f"one of {min(len(target.constraints), MAX_COUNTED)}"
    for constraint in target.constraints:
        first, second = [*map(_name, constraint.referents), "", ""][:2]
        word = _word(constraint)
        tokens = [word, count, *[f"loose {word}", "loose"] * constraint.loose]
        if view and not second:
            tokens.append(f"{word} {view.stance}")
        for referent in constraint.referents[:1]:
            tokens += [f"referent {_word(other)}" for other in referent.constraints if not other.referents]
            tokens += [f"{word} several"] * referent.plural
        is_visible = constraint.slot in VISIBLE and not constraint.negated
        yield Clause(
            tokens=tuple(tokens),
            referent=first,
            anchor=second or (_name(view.anchor) if view else ""),
            attribute=f"{constraint.value} {ANY_OBJECT}" if is_visible else "",
        )
    for mention in list(target.walk())[1:]:  # what a referent is near, the target is likely to be near too
        for constraint in mention.constraints:
            for referent in constraint.referents[:1]:
                yield Clause(tokens=("nested", f"nested {_word(constraint)}"), referent=_name(referent))
    if view:
        yield Clause(tokens=(f"viewer {view.stance}",), referent=_name(view.anchor))


def _word_clauses(sentence: str, labels: Collection[str], target: str = "") -> tuple[str, list[Clause]]:
    """The target, which by default is the first name. Each other name is a referent, with the words before it."""
    tokens = tag(sentence, labels)
    names = [n for n, token in enumerate(tokens) if token.kind == "noun"]
    if not target:  # a word that no dictionary has, such as a brand, may be known to the image-text model
        names = [n for n, token in enumerate(tokens[: min(names, default=None)]) if token.kind == "nonsense"][
            -1:
        ] + names
    target = target or (singular(tokens[names[0]].text) if names else ANY_OBJECT)
    own, clauses = list[str](), []
    for start, end in pairwise([-1, *names, len(tokens)]):
        words = [f"word {token.text}" for token in tokens[start + 1 : end]]
        if end == len(tokens) or (name := singular(tokens[end].text)) == target:
            own += words
        else:
            clauses.append(Clause(tokens=("named", *words), referent=name))
    return target, [Clause(tokens=("own words", *own)), *clauses]


def _name(mention: Mention) -> str:
    return singular(mention.name)


def _word(constraint: Constraint) -> str:
    value = "" if constraint.referents else constraint.value
    return f"{'not ' * constraint.negated}{constraint.type} {constraint.slot} {value} #{constraint.rank}"
