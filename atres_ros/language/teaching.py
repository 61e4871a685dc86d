"""Sentences that name an object or correct its label: "this is Anna's mug", "that's a vase, not a mug"."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from atres_ros.language import wordnet
from atres_ros.language.nouns import is_known, vocabulary
from atres_ros.language.phrases import ATTRIBUTES, NAMES
from atres_ros.language.tagger import tag, words_of

REMEMBER = r"remember(?! (?:this|that|it)(?: one)? as)(?: that(?! is))?"
LEAD = rf"(?P<lead>(?:(?:no|nope|actually|ok|okay|please|robot|{REMEMBER}) (?:, )?)*)"
THIS = r"(?:this|that|it)(?: one| thing)?(?: here| there)?"
SUBJECT = rf"(?P<subject>{THIS}|(?:this|that|the) [^,.]+?)"
WORDS = r"\w+(?: 's)?(?: \w+){0,3}?"
OWNER = r"(?:my|our|(?!the |an? )(?:\w+ )?\w+ 's)"
NAMINGS = (
    rf"{SUBJECT} is (?:now )?(?:called|named) (?P<name>{WORDS})",
    rf"(?:call|name) {SUBJECT} (?P<name>(?:my|our|\w+ 's)(?: \w+){{0,3}})",
    rf"(?:call|name|remember) {SUBJECT} as (?P<name>{WORDS})",
    rf"(?:call|name) (?P<subject>{THIS}) (?P<name>{WORDS})",
    rf"{SUBJECT} is (?P<name>{OWNER}(?: \w+){{0,3}})",
)
# The first three only correct. The last may as well describe what is sought.
LABELLINGS = (
    rf"{SUBJECT} is an? (?P<label>{WORDS}) (?:, )?(?:and )?not an? {WORDS}",
    rf"{SUBJECT} is (?:not|n't) an? {WORDS} (?:[,.;] )?(?:but|(?:it|this|that) is) an? (?P<label>{WORDS})",
    rf"{SUBJECT} is (?:actually|really) an? (?P<label>{WORDS})",
    rf"(?P<subject>{THIS}) is an? (?P<label>{WORDS})",
)
COMMON_USES = 5  # in WordNet's tagged corpus
IN_A_NAME = (*NAMES, *ATTRIBUTES, "setting", "number", "ordinal")


@dataclass(frozen=True)
class Teaching:
    subject: str  # the words for the object; empty for "this" or "it"
    name: str = ""  # a bare owner, as in "this one is Anna's", still lacks its noun
    label: str = ""
    corrects: bool = True  # false when it only states, as "this is a vase" does


def teaching_in(text: str, labels: Collection[str]) -> Teaching | None:
    said = " ".join(words_of(text)).strip(" .!,").removesuffix(" please").strip(" ,")
    said = re.sub(r"\b(this|that|it|one) 's\b", r"\1 is", re.sub(r"\bthats\b", "that is", said))
    for pattern in (*NAMINGS, *LABELLINGS):
        if not (match := re.fullmatch(LEAD + pattern, said)):
            continue
        subject = "" if re.fullmatch(THIS, match["subject"]) else match["subject"].replace(" 's", "'s")
        words = match["name" if pattern in NAMINGS else "label"].replace(" 's", "'s")
        rest = re.sub(r"^(?:the|an?|my|our|.*'s)(?: |$)", "", words)
        if not all(token.kind in IN_A_NAME for token in tag(rest, labels)) or words in ("my", "our"):
            continue
        is_labelling = pattern in LABELLINGS or words.startswith(("a ", "an "))
        is_explicit = pattern == NAMINGS[0] or said[len(match["lead"]) :].startswith(("name ", "remember "))
        if (is_labelling or not is_explicit) and _is_figurative(
            words, rest, labels, rest == words and not is_labelling
        ):
            return None
        if is_labelling:
            corrects = pattern != LABELLINGS[-1] or bool(re.search("no|actually", match["lead"]))
            # "A red mug" describes; a colour is no part of a label.
            return Teaching(subject, label=rest, corrects=corrects) if is_label(rest, labels) else None
        return Teaching(subject, name=words.removeprefix("the "))
    return None


def _is_figurative(words: str, noun: str, labels: Collection[str], is_proper: bool) -> bool:
    """ "My fault", "a mistake" and the end of "call it quits" name no object. `noun` is `words` less any determiner."""
    if not noun or noun in labels or is_known(noun):
        return False
    if wordnet.senses(f"call it {words}"):  # an idiom
        return True
    head = noun.split()[-1]
    part = wordnet.usual_part(head)
    if is_proper:  # such a name may be any word but a common adjective or adverb: "Fluffy", unlike "even"
        return part in ("adjective", "adverb") and sum(sense.count for sense in wordnet.senses(head)) >= COMMON_USES
    if part is None or head in labels or head.isdecimal():  # a brand, or a word of the user's own
        return False
    is_around_us = (
        noun in vocabulary("nouns")["rooms"] or wordnet.is_place(head) or wordnet.is_kind_of(head, "building")
    )
    return is_around_us or not (wordnet.is_object(head) or wordnet.is_kind_of(head, "animal"))


def is_label(words: str, labels: Collection[str]) -> bool:
    tokens = tag(words, labels)
    return bool(tokens) and not (len(tokens) > 1 and tokens[0].kind in ATTRIBUTES)


def can_be_told_apart(name: str) -> bool:
    """A name such as "left" or "on" would change the meaning of other sentences."""
    return any(token.kind in (*NAMES, "setting") for token in tag(name))
