"""Labels and names as users write them, made plain."""

import re
import unicodedata

ANSI_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]"  # such as a colour code
MAX_NAME_CHARACTERS = 100


def plain_label(label: str) -> str:
    """Lower case, with single spaces, and without the control characters that a terminal would obey."""
    letters = unicodedata.normalize("NFKC", re.sub(ANSI_SEQUENCE, "", label)).lower()
    shown = "".join(c if c.isprintable() else "" if unicodedata.category(c) == "Cf" else " " for c in letters)
    if not (plain := " ".join(shown.replace("_", " ").split()).strip(" .")):
        raise ValueError("must not be blank")
    return plain


def plain_name(name: str) -> str:
    """Of a place or of one object. It must have a word that an operator can say."""
    plain = plain_label(name.replace("\u2019", "'")).removeprefix("the ")
    if len(plain) > MAX_NAME_CHARACTERS or not any(letter.isalnum() for letter in plain):
        raise ValueError(f"must have a word, and at most {MAX_NAME_CHARACTERS} characters")
    return plain
