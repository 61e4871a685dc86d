"""Left, right, front and behind, which depend on where the speaker stands."""

from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.curves import Step, blend, degrees_apart
from atres_ros.grounding.layout import Layout
from atres_ros.language.triples import Constraint
from atres_ros.scene.geometry import unit

# Directions from the robot: the angle anticlockwise from its heading and the half width of the sector, in degrees.
SECTORS = {"ahead": (0, 40), "your_left": (90, 75), "astern": (180, 60), "your_right": (-90, 75)}
SECTOR_EDGE = 4.0  # degrees
SURELY_IN, SURELY_OUT = 0.9, 0.1  # a plain "left" is the robot's when one object fits above this and the rest below
# When no object fits a side's sector by `IN_SECTOR`, one that is only a little to that side gets up to this fit.
IN_SECTOR, SLIGHT_FIT, SLIGHTLY_ASIDE = 0.5, 0.6, Step(86, 2)  # the step is in degrees from the sector's middle
# With no viewpoint, the view direction blends facing the target, facing the other, and looking from the room's centre.
GAZE_WEIGHTS = (0.5, 0.7, 0.5)
# What each is taken for when the scene has no heading, or the sentence has a viewpoint of its own.
UNORIENTED = {"ahead": "front", "your_left": "left", "astern": "back", "your_right": "right"}


@dataclass(frozen=True, eq=False)
class Viewer:
    """The stated viewpoint if there is one, else the scene's, else where a person would stand."""

    layout: Layout
    stance: str | None = None
    anchors: np.ndarray | None = None  # the objects that the stated viewpoint may mean
    weights: np.ndarray | None = None  # how well each fits, up to 1
    eye: np.ndarray | None = None  # (2,) metres in the layout's frame: overrides the scene's viewpoint

    @property
    def position(self) -> np.ndarray:
        if self.stance == "from" and self.anchors is not None and self.weights is not None:
            return self.layout.center[self.anchors[self.weights.argmax()], :2]
        return self.layout.eye if self.eye is None else self.eye

    def bearing(self, constraint: Constraint, rows: np.ndarray, is_alone: bool) -> np.ndarray | None:
        """How well each object lies in a direction from the robot, from 0 to 1; None for any other constraint.

        A plain "left" is one when it `is_alone` in its description and some of the objects are plainly on that side.
        """
        heading, slot = self.layout.heading, constraint.slot
        is_plain = slot in ("left", "right") and constraint.type == "place" and is_alone and len(rows) > 1
        sector = SECTORS.get(f"your_{slot}" if is_plain else slot)
        if sector is None or heading is None or self.stance or self.eye is not None or constraint.rank > 1:
            return None
        toward = self.layout.center[rows, :2] - self.layout.eye
        angle = np.degrees(np.arctan2(toward[:, 1], toward[:, 0]) - np.arctan2(heading[1], heading[0]))
        off = degrees_apart(angle, sector[0])
        fit = Step(sector[1], SECTOR_EDGE).below(off)
        if is_plain:
            return fit if (fit > SURELY_IN).sum() == 1 and np.sort(fit)[-2] < SURELY_OUT else None
        if slot in ("your_left", "your_right") and fit.max() < IN_SECTOR:
            return np.maximum(fit, SLIGHT_FIT * SLIGHTLY_ASIDE.below(off))
        return fit

    def gaze(self, targets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(T, O, 2): the speaker's unit view direction when comparing each target with each other object."""
        layout = self.layout
        if self.anchors is not None and self.weights is not None:
            distance = np.linalg.norm(layout.center[targets, None, :2] - layout.center[self.anchors, :2], axis=-1)
            stated = unit((self.weights**2 / (distance + 1) ** 2) @ layout.approach[self.anchors])
            return np.repeat(stated[:, None] * (1 if self.stance == "facing" else -1), len(others), 1)
        middle = (layout.center[targets, None, :2] + layout.center[others, :2]) / 2
        if self.eye is not None or layout.has_viewpoint:
            return unit(middle - (layout.eye if self.eye is None else self.eye))
        directions = layout.approach[targets, None], layout.approach[others], unit(middle - layout.eye)
        return unit(blend(GAZE_WEIGHTS, *directions))

    def offsets(self, targets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(T, O) each, in metres: how far a target is to the right of another object, and how far beyond it."""
        gaze = self.gaze(targets, others)
        x, y = (self.layout.center[targets, None, :2] - self.layout.center[others, :2]).transpose(2, 0, 1)
        return x * gaze[..., 1] - y * gaze[..., 0], x * gaze[..., 0] + y * gaze[..., 1]
