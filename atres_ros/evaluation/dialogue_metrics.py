"""AmbiRefer3D's metrics (its section 5.3), and what the dialogues asked of the operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import get_args

from atres_ros.evaluation.report import Scores
from atres_ros.evaluation.transcript import Transcript
from atres_ros.learning.dialogue_data import Ambiguity, DialogueRow

# Each metric's key in JSON, and its heading in a table.
HEADINGS = {
    "ts": "TS",
    "precision": "prec",
    "recall": "recall",
    "f1": "F1",
    "acc": "Acc",
    "wrong": "wrong",
    "s@1": "S@1",
    "s@3": "S@3",
    "s@6": "S@6",
    "avg_r": "AvgR",
    "best_guess": "guess",
    "rounds": "rounds",
    "questions": "asked",
    "numbered": "numbered",
    "dont_know": "unsure",
}


@dataclass(frozen=True)
class Played:
    row: DialogueRow
    transcript: Transcript


def dialogue_scores(played: Sequence[Played]) -> Scores:
    """Each metric is a mean, and is left out when there is nothing to take it over."""
    transcripts = [one.transcript for one in played]
    sets = [(set(p.transcript.steps[0].candidates), set(p.row.candidates)) for p in played if p.row.candidates]
    values: dict[str, Sequence[float]] = {
        "ts": [t.targets[0] in t.steps[0].candidates for t in transcripts],
        "precision": [len(ours & true) / max(len(ours), 1) for ours, true in sets],
        "recall": [len(ours & true) / len(true) for ours, true in sets],
        "f1": [2 * len(ours & true) / (len(ours) + len(true)) for ours, true in sets],
        "acc": [t.is_right for t in transcripts],
        "wrong": [t.steps[-1].status == "found" and not t.is_right for t in transcripts],
        **{f"s@{k}": [t.cut(k).is_right for t in transcripts] for k in (1, 3, 6)},
        "avg_r": [len(t.rounds) for t in transcripts if t.is_right],
        "best_guess": [t.is_guessed for t in transcripts],
        "rounds": [len(t.rounds) for t in transcripts],
        "questions": [len(t.exchanges) for t in transcripts],
        "numbered": [any(exchange.is_numbered for exchange in t.exchanges) for t in transcripts],
        "dont_know": [exchange.is_unsure for t in transcripts for exchange in t.exchanges],
    }
    return {"rows": len(played)} | {name: round(fmean(some), 4) for name, some in values.items() if some}


def by_ambiguity(played: list[Played]) -> dict[str, list[Played]]:
    kinds = {kind: [one for one in played if one.row.ambiguity == kind] for kind in get_args(Ambiguity)}
    return {kind: group for kind, group in kinds.items() if group} | {"overall": played}


def dialogue_table(groups: dict[str, list[Played]]) -> str:
    """A line for each group."""
    scored = {name: dialogue_scores(group) for name, group in groups.items()}
    widths = {key: max(len(heading), 5) for key, heading in HEADINGS.items() if any(key in s for s in scored.values())}
    margin = max(map(len, scored))
    lines = [[" " * margin, f"{'rows':>5}", *(HEADINGS[key].rjust(width) for key, width in widths.items())]]
    for name, scores in scored.items():
        cells = [(f"{scores[key]:.3f}" if key in scores else "-").rjust(width) for key, width in widths.items()]
        lines.append([name.ljust(margin), f"{scores['rows']:5}", *cells])
    return "\n".join(map("  ".join, lines))
