"""An audit's verdicts, their file, and the two figures of AmbiRefer3D's Appendix D.2."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

from pydantic import AfterValidator, BaseModel

from atres_ros.evaluation.report import split_means
from atres_ros.learning.dialogue_data import Ambiguity, DialogueRow, read_dialogues
from atres_ros.scene.files import check_output, known_version, read_text, reading, writing

VERSION = 1
HEADINGS = ("ambiguity", "count", "RE (%)", "DE (%)")


class Verdict(BaseModel):
    id: str | int | None = None  # the row's, for whoever reads the file
    text: str = ""
    exhaustive: bool  # RE: the candidates are exactly the objects that fit the sentence
    effective: bool  # DE: the questions tell them apart by salient features, or rightly none is asked


class _File(BaseModel):
    version: Annotated[int, AfterValidator(partial(known_version, VERSION))]
    verdicts: dict[str, Verdict]


class Audit:
    """The rows come in a fixed shuffled order, so that an audit that stops early is a random sample."""

    def __init__(self, dialogues: Path, path: Path | None = None) -> None:
        keyed = {_key(row): row for row in read_dialogues(dialogues)}
        self._keys = sorted(keyed)
        self.rows = [keyed[key] for key in self._keys]
        self.path = (path or dialogues.with_suffix(".verdicts.json")).expanduser()
        check_output(self.path, ".json", dialogues)
        self._verdicts = self._read()

    def verdict(self, n: int) -> Verdict | None:
        return self._verdicts.get(self._keys[n])

    def judge(self, n: int, exhaustive: bool, effective: bool) -> None:
        """The verdict counts only once it is on disk."""
        row = self.rows[n]
        verdict = Verdict(id=row.id, text=row.text, exhaustive=exhaustive, effective=effective)
        self._write(self._read() | {self._keys[n]: verdict})  # another process may have added some

    def remove(self, n: int) -> None:
        self._write({key: verdict for key, verdict in self._read().items() if key != self._keys[n]})

    def next_open(self, start: int = 0) -> int | None:
        """The first row with no verdict, from `start` on and then round."""
        order = [*range(start, len(self.rows)), *range(start)]
        return next((n for n in order if self.verdict(n) is None), None)

    def figures(self) -> list[tuple[str, int, str, str]]:
        """The rows under `HEADINGS`: each kind of ambiguity that has verdicts, and then all."""
        scored: list[tuple[tuple[str, ...], dict[str, float]]] = [
            ((row.ambiguity or "",), {"RE": verdict.exhaustive, "DE": verdict.effective})
            for n, row in enumerate(self.rows)
            if (verdict := self.verdict(n))
        ]
        splits = split_means(scored, get_args(Ambiguity)) if scored else {}
        return [
            (split, int(means["rows"]), f"{100 * means['RE']:.1f}", f"{100 * means['DE']:.1f}")
            for split, means in splits.items()
            if means["rows"]
        ]

    def _write(self, verdicts: dict[str, Verdict]) -> None:
        with writing(self.path) as scratch:
            scratch.write_text(_File(version=VERSION, verdicts=verdicts).model_dump_json(indent=1), encoding="utf-8")
        self._verdicts = verdicts

    def _read(self) -> dict[str, Verdict]:
        if not self.path.exists():
            return {}
        with reading(self.path, "file of verdicts"):
            return _File.model_validate_json(read_text(self.path)).verdicts


def _key(row: DialogueRow) -> str:
    """A verdict follows its row when the folder moves or the rows are renumbered, and lapses when the row changes."""
    content = row.scene.name + row.model_dump_json(exclude={"id", "scene"}, exclude_defaults=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]
