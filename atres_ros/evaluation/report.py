"""A data set's figures, as plain data and as a table."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

Scores = dict[str, float]


@dataclass(frozen=True)
class Report:
    dataset: str
    objects: Literal["true", "perceived"]  # what the sentences were grounded among
    scans: int
    left_out: dict[str, int]  # rows, by reason
    splits: dict[str, Scores]  # each has its number of `rows` and, unless that is 0, each metric's mean

    def table(self) -> str:
        rows, metrics = self.splits["overall"]["rows"], [name for name in self.splits["overall"] if name != "rows"]
        lines = [f"{self.dataset} among {self.objects} objects; rows: {rows}, scans: {self.scans}"]
        lines += [f"rows left out, {reason}: {count}" for reason, count in self.left_out.items()]
        lines += ["", "  ".join([f"{'':16}{'rows':>6}", *metrics])]
        for split, means in self.splits.items():
            cells = [(f"{means[name]:.3f}" if name in means else "-").rjust(len(name)) for name in metrics]
            lines.append("  ".join([f"{split:16}{means['rows']:6}", *cells]))
        return "\n".join(lines)


def split_means(scored: list[tuple[tuple[str, ...], Scores]], splits: tuple[str, ...]) -> dict[str, Scores]:
    """Average (splits, scores) rows by split. A metric that some row lacks is dropped, so all cover the same rows."""
    metrics = [name for name in scored[0][1] if all(name in scores for _, scores in scored)]
    groups = {split: [scores for among, scores in scored if split in among] for split in splits}
    groups["overall"] = [scores for _, scores in scored]
    return {
        split: {"rows": len(rows)} | {name: round(fmean(row[name] for row in rows), 4) for name in metrics if rows}
        for split, rows in groups.items()
    }
