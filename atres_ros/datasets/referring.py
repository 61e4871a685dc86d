"""ScanRefer, Nr3D, Sr3D, Multi3DRefer and ScanQA files, as sentences with their targets or answers, and splits."""

import csv
import io
import json
from ast import literal_eval
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from atres_ros.errors import InputError, one_line
from atres_ros.scene.files import reading

# ReferIt3D's own settings.
VIEW_WORDS = {"front", "behind", "back", "right", "left", "facing", "leftmost", "rightmost", "looking", "across"}
MAX_TOKENS = 24
MAX_EASY_OBJECTS = 2
# ScanQA's questions, by how they start. The first that fits is taken.
QUESTION_SPLITS: dict[str, str | tuple[str, ...]] = {
    "how_many": "how many",
    "color": ("what color", "what is the color"),
    "where": "where",
    "what_is": "what is",
    "other": "",
}

EvalType = Literal["zt_w_d", "zt_wo_d", "st_w_d", "st_wo_d", "mt"]
Text = Annotated[str, Field(min_length=1)]
Records = dict[str, Any]  # a file's rows, by their place in it


@dataclass(frozen=True)
class Query:
    place: str  # such as "line 7"
    scan: str
    text: str
    targets: tuple[int, ...]
    splits: tuple[str, ...]
    answers: tuple[str, ...] = ()  # of a question


@dataclass(frozen=True)
class Dataset:
    name: str
    splits: tuple[str, ...]
    queries: list[Query]
    left_out: Counter[str] = field(default_factory=Counter)  # rows that the benchmark does not score, by reason


class _Row(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)


class _ScanReferRow(_Row):
    scene_id: Text
    object_id: int
    object_name: Text
    description: Text


class _MultiRow(_Row):
    scene_id: Text
    object_ids: list[int]
    eval_type: EvalType
    description: Text

    @model_validator(mode="after")
    def _consistent(self) -> "_MultiRow":
        count = len(set(self.object_ids))
        if not self.eval_type.startswith(("zt", "st", "mt")[min(count, 2)]):
            raise ValueError(f"eval_type {self.eval_type} does not fit {count} object_ids")
        return self


class _ScanQARow(_Row):
    scene_id: Text
    question: Text
    answers: list[str] = Field(min_length=1)


class _ReferItRow(_Row):
    scan_id: Text
    target_id: int
    utterance: Text
    stimulus_id: str
    tokens: list[str]
    mentions_target_class: bool

    @field_validator("tokens", mode="before")
    @classmethod
    def _list(cls, tokens: str) -> Any:
        try:
            return literal_eval(tokens)
        except (SyntaxError, ValueError):
            raise ValueError("must be a list such as ['the', 'chair']") from None

    @field_validator("stimulus_id")
    @classmethod
    def _counted(cls, stimulus: str) -> str:
        if len(parts := stimulus.split("-")) < 4 or not parts[2].isdecimal():
            raise ValueError("must start with SCAN-CLASS-COUNT-TARGET")
        return stimulus

    @property
    def splits(self) -> tuple[str, str]:
        easy = int(self.stimulus_id.split("-")[2]) <= MAX_EASY_OBJECTS
        view = "view_independent" if VIEW_WORDS.isdisjoint(self.tokens) else "view_dependent"
        return "easy" if easy else "hard", view


Row = TypeVar("Row", bound=_Row)


def read_dataset(path: Path, classes: Callable[[list[str]], list[str]]) -> Dataset:
    """Tell the data set from its fields. `classes` gives the class of each of ScanRefer's object names."""
    read_records = {".json": _json_records, ".csv": _csv_records}.get(path.suffix.lower())
    if read_records is None:
        raise InputError(
            f"{path}: not a data set; give ScanRefer's, Multi3DRefer's or ScanQA's .json, or Nr3D's or Sr3D's .csv"
        )
    with reading(path, "data set"):
        if not (records := read_records(path)):
            raise ValueError("it has no rows")
        fields = list(next(iter(records.values())))
        if "question" in fields:
            return _scanqa(_checked(records, _ScanQARow))
        if "stimulus_id" in fields:
            return _referit("Sr3D" if "reference_type" in fields else "Nr3D", _checked(records, _ReferItRow))
        if "object_ids" in fields:
            return _multi3drefer(_checked(records, _MultiRow))
        if "object_id" in fields:
            return _scanrefer(_checked(records, _ScanReferRow), classes)
        raise ValueError(
            "it needs the field object_id (ScanRefer), object_ids (Multi3DRefer) or question (ScanQA), or a "
            f"first line with stimulus_id (Nr3D, Sr3D); it has {fields!r:.100}"
        )


def read_queries(path: Path) -> list[dict[str, Any]]:
    """A file with a JSON object on each line."""
    rows = []
    with reading(path, "set of queries"):
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
            try:
                rows += [json.loads(line)] if line.strip() else []
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number}: {error.msg}") from error
    return rows


def _json_records(path: Path) -> Records:
    rows = json.loads(path.read_text(encoding="utf-8-sig"))
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("it must be a list of objects")
    return {f"row {number}": row for number, row in enumerate(rows, 1)}


def _csv_records(path: Path) -> Records:
    text = path.read_text(encoding="utf-8-sig")
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # spreadsheets save each of these
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = {f"line {reader.line_num}": [cell.strip() for cell in row] for row in reader if "".join(row).strip()}
    header = [name.lower() for name in lines.pop(next(iter(lines)))] if lines else []
    if lines and len(lines[last := next(reversed(lines))]) < len(header) and not text.endswith("\n"):
        raise ValueError(f"{last}: the file is cut off in the middle of a row")
    return {place: dict(zip(header, row, strict=False)) for place, row in lines.items()}


def _checked(records: Records, model: type[Row]) -> dict[str, Row]:
    rows = {}
    for place, record in records.items():
        try:
            rows[place] = model.model_validate(record)
        except ValidationError as error:
            raise ValueError(f"{place}: {one_line(error)}") from error
    return rows


def _scanrefer(rows: dict[str, _ScanReferRow], classes: Callable[[list[str]], list[str]]) -> Dataset:
    """As in the benchmark's code, a target is unique among the objects that the file describes, not the scan's."""
    names = {(row.scene_id, row.object_id): row.object_name.replace("_", " ") for row in rows.values()}
    kinds = dict(zip(names, classes(list(names.values())), strict=True))
    counts = Counter((scan, kind) for (scan, _), kind in kinds.items())
    queries = []
    for place, row in rows.items():
        split = "unique" if counts[row.scene_id, kinds[row.scene_id, row.object_id]] == 1 else "multiple"
        queries.append(Query(place, row.scene_id, row.description, (row.object_id,), (split,)))
    return Dataset("ScanRefer", ("unique", "multiple"), queries)


def _multi3drefer(rows: dict[str, _MultiRow]) -> Dataset:
    queries = [
        Query(place, row.scene_id, row.description, tuple(dict.fromkeys(row.object_ids)), (row.eval_type,))
        for place, row in rows.items()
    ]
    return Dataset("Multi3DRefer", get_args(EvalType), queries)


def _scanqa(rows: dict[str, _ScanQARow]) -> Dataset:
    queries = []
    for place, row in rows.items():
        split = next(name for name, start in QUESTION_SPLITS.items() if row.question.lower().startswith(start))
        queries.append(Query(place, row.scene_id, row.question, (), (split,), tuple(row.answers)))
    return Dataset("ScanQA", tuple(QUESTION_SPLITS), queries)


def _referit(name: str, rows: dict[str, _ReferItRow]) -> Dataset:
    dataset = Dataset(name, ("easy", "hard", "view_dependent", "view_independent"), [])
    for place, row in rows.items():
        if not row.mentions_target_class:
            dataset.left_out["target's class not mentioned"] += 1
        elif len(row.tokens) > MAX_TOKENS:
            dataset.left_out[f"over {MAX_TOKENS} tokens"] += 1
        else:
            dataset.queries.append(Query(place, row.scan_id, row.utterance, (row.target_id,), row.splits))
    return dataset
