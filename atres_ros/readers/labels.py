"""The names of a detector's numbered classes, as its training tools and its users write them down."""

import csv
import re
from itertools import pairwise
from pathlib import Path

from atres_ros.scene.files import read_text, read_yaml, reading

MAX_CLASSES = 100_000
# "2: mug", "2 mug", "2,mug", "2. mug" or "2=mug"; and "mug,2" or "mug: 2".
NUMBER_FIRST = re.compile(r"(?P<number>\d+)(?:\.0)?(?:\s*[:,;=)]\s*|\.?\s+)(?P<name>\S.*)")
NUMBER_LAST = re.compile(r"(?P<name>.*\S)\s*[:,;=\t]\s*(?P<number>\d+)")
COMMENT = re.compile(r"(^|\s)(#|//|```).*")
HEADER = re.compile(r"((id|index|number|class|classes|label|labels|name|names|category)[\W_]*)+", re.IGNORECASE)


def read_labels(path: Path) -> list[str]:
    """Class n's name is at n, and empty if it has none."""
    with reading(path, "list of labels"):
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            return _of_document(read_yaml(path))
        lines = [line.strip() for line in read_text(path).splitlines()]
        if path.suffix.lower() in (".csv", ".tsv"):
            lines = _two_columns(lines)
        rows = [COMMENT.sub("", line).strip(" \t,;") for line in lines if not COMMENT.match(line)]
        filled = [n for n, row in enumerate(rows) if row]
        if filled and HEADER.fullmatch(rows[filled[0]]):
            filled = filled[1:]
        for pattern in (NUMBER_FIRST, NUMBER_LAST):
            matches = [pattern.fullmatch(rows[n]) for n in filled]
            if matches and all(matches):
                return _by_number([(int(match["number"]), match["name"]) for match in matches if match])
            if 2 * sum(map(bool, matches)) > len(matches):
                raise ValueError(f"most of its lines have a number, and {rows[filled[matches.index(None)]]!r} has none")
        return _by_line(rows, filled, has_comments=len(rows) < len(lines))


def _two_columns(lines: list[str]) -> list[str]:
    """A table's rows, unquoted. Of more than two columns, those that its header calls the number and the name."""
    delimiter = max(",;\t", key="".join(lines).count)
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    header = next((row for row in rows if any(row) and not COMMENT.match(row[0])), [])
    named = [n for n, cell in enumerate(header) if HEADER.fullmatch(cell)]
    if len(header) > 2 and len(named) != 2:
        raise ValueError("it has over two columns; call the two that matter `id` and `name` in its first row")
    return [",".join(cell for n, cell in enumerate(row) if len(header) < 3 or n in named) for row in rows]


def _by_line(rows: list[str], filled: list[int], has_comments: bool) -> list[str]:
    """A blank line between names is a class with none, unless every name has one after it."""
    if not filled:
        raise ValueError("it names no class")
    if all(rows[n].isdecimal() for n in filled):
        raise ValueError("it has numbers, and no names")
    gaps = {later - earlier for earlier, later in pairwise(filled)}
    if len(gaps) == 1 and len(filled) > 2 and gaps != {1}:
        return [_unquoted(rows[n]) for n in filled]
    if max(gaps, default=1) > 1 if has_comments else not rows[0]:
        raise ValueError("a blank line in it may or may not be a class; number the lines, as in '2: mug'")
    return [_unquoted(row) for row in rows[filled[0] : filled[-1] + 1]]


def _of_document(document: object) -> list[str]:
    """Ultralytics' `names`, a Hugging Face config's `id2label`, or just such a list or mapping."""
    if isinstance(document, dict):
        document = document.get("names") or document.get("id2label") or document
    if isinstance(document, list):
        document = dict(enumerate(document))
    if not isinstance(document, dict) or not all(isinstance(name, str) for name in document.values()):
        raise ValueError("it must hold a list of names, or a mapping of numbers to names, perhaps under `names`")
    return _by_number([(int(number), name) for number, name in document.items()])


def _by_number(pairs: list[tuple[int, str]]) -> list[str]:
    names = dict(pairs)
    if len(names) < len(pairs):
        raise ValueError("it gives a number twice")
    if not names or not 0 <= min(names) <= max(names) < MAX_CLASSES:
        raise ValueError(f"its numbers must be from 0 to {MAX_CLASSES - 1}")
    return [_unquoted(names.get(n, "")) for n in range(max(names) + 1)]


def _unquoted(name: str) -> str:
    return name.removeprefix("- ").strip(" \"'")
