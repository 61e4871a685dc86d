"""The rows of `dialogues.jsonl`: an ambiguous sentence, its target, and the questions that settle it."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from atres_ros.errors import InputError, one_line
from atres_ros.scene.files import known_version, reading, writing

VERSION = 1
Ambiguity = Literal["attribute", "spatial", "both"]


class Clarification(BaseModel):
    type: str
    slot: str
    value: str = ""
    rank: int = 1  # 2 for "second closest"
    landmark: int | None = None  # the id of the object that it is related to, or seen from
    question: str = ""
    answer: Literal["yes", "no"] = "yes"


class DialogueRow(BaseModel):
    version: Annotated[int, AfterValidator(partial(known_version, VERSION))] = VERSION
    id: str | int | None = None
    scene: Path
    text: str
    full_text: str | None = None  # before the ablation
    ambiguity: Ambiguity | None = None  # what the ablation took out
    targets: list[int] = Field(min_length=1)
    candidates: list[int] = []  # all that fit `text` in the scene graph
    clarifications: list[Clarification] = []


def read_dialogues(path: str | Path) -> list[DialogueRow]:
    """Each row's `scene` comes back absolute; in the file it may be relative to the file's folder."""
    path, rows = Path(path).expanduser(), []
    with reading(path, "file of dialogues"):
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
            if not line.strip():
                continue
            try:
                row = DialogueRow.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{path}: line {number}: {one_line(error)}") from error
            row.scene = (path.parent / row.scene.expanduser()).resolve()
            rows.append(row)
    if not rows:
        raise InputError(f"{path}: the file is empty")
    return rows


def numbered_dialogues(path: Path) -> list[tuple[int, DialogueRow]]:
    """The rows, counted from 1. One whose scene is missing is refused before any work is done."""
    rows = list(enumerate(read_dialogues(path), 1))
    for number, row in rows:
        if not row.scene.exists():
            raise InputError(f"{path}: row {number}: the scene {row.scene} does not exist")
    return rows


def write_dialogues(rows: Iterable[DialogueRow], path: Path) -> None:
    """Scenes under the file's folder are named relative to it, so that the folder can move."""
    folder = path.parent.resolve()
    with writing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for row in rows:
            scene = row.scene.relative_to(folder) if row.scene.is_relative_to(folder) else row.scene
            print(row.model_copy(update={"scene": scene}).model_dump_json(), file=file)
