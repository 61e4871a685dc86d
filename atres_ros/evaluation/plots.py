"""The four panels of AmbiRefer3D's Figure 5."""

from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from atres_ros.errors import SetupError
from atres_ros.evaluation.dialogue_metrics import Played, dialogue_scores
from atres_ros.scene.files import writing

# Each panel's metric, title and x axis.
PANELS = (
    ("best_guess", "(a) Best guess right", "most rounds allowed"),
    ("avg_r", "(b) Rounds to success (AvgR)", "most rounds allowed"),
    ("acc", "(c) Found and right (S@K)", "round K"),
    ("candidates", "(d) Candidates left", "round"),
)


def new_figure() -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise SetupError("plots need matplotlib: pip install 'atres_ros[eval]'") from error
    return Figure(figsize=(14, 3.8), layout="constrained")


def curves(played: list[Played], max_rounds: int) -> dict[str, list[float]]:
    """Each panel's values after 0 to `max_rounds` rounds. A dialogue that has ended keeps its last state."""
    points = []
    for rounds in range(max_rounds + 1):
        cut = [Played(one.row, one.transcript.cut(rounds)) for one in played]
        points.append(dialogue_scores(cut) | {"candidates": fmean(len(p.transcript.steps[-1].candidates) for p in cut)})
    return {metric: [point.get(metric, np.nan) for point in points] for metric, _, _ in PANELS}


def save_plots(figure: Any, groups: dict[str, list[Played]], max_rounds: int, path: Path) -> None:
    """A line for each group."""
    lines = {name: curves(group, max_rounds) for name, group in groups.items()}
    for axes, (metric, title, across) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        for name, values in lines.items():
            axes.plot(values[metric], marker="o", markersize=4, label=name)
        axes.set(title=title, xlabel=across, ylim=(0, 1.02 if metric in ("best_guess", "acc") else None))
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
    figure.legend(handles=axes.lines, loc="outside lower center", ncols=len(lines), frameon=False)
    with writing(path) as scratch:
        figure.savefig(scratch, dpi=110)
