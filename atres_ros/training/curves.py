"""A training's curves, as rows of JSON and as a picture."""

import io
import json
import math

from atres_ros.models.checkpoint import CURVES, PLOT
from atres_ros.models.libraries import library

COLUMNS = 4


def lines(rows: list[dict[str, float]]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def files(rows: list[dict[str, float]]) -> dict[str, bytes]:
    names = list(dict.fromkeys(name for row in rows for name in row if name != "step"))
    down, picture = math.ceil(len(names) / COLUMNS), io.BytesIO()
    figure = library("matplotlib.figure", "train").Figure(figsize=(3.2 * COLUMNS, 2.2 * down), layout="constrained")
    for number, name in enumerate(names, 1):
        steps, values = zip(*((row["step"], row[name]) for row in rows if name in row), strict=True)
        axes = figure.add_subplot(down, COLUMNS, number, title=name)
        axes.plot(steps, values, marker="o" if len(steps) < 30 else "", linewidth=0.8)
    figure.savefig(picture, format="png", dpi=80)
    return {CURVES: lines(rows), PLOT: picture.getvalue()}
