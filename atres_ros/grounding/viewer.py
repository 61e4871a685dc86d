"""Left, right, front and behind, which depend on where the speaker stands."""

from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.layout import Layout, sigmoid
from atres_ros.language.triples import Constraint
from atres_ros.scene.geometry import unit

# Directions from the robot: the angle anticlockwise from its heading and the half width of the sector, in degrees.
SECTORS = {"ahead": (0, 40), "your_left": (90, 75), "astern": (180, 60), "your_right": (-90, 75)}
SECTOR_EDGE = 4.0  # degrees
# What each is taken for when the scene has no heading, or the sentence has a viewpoint of its own.
UNORIENTED = {"ahead": "front", "your_left": "left", "astern": "back", "your_right": "right"}


@dataclass(frozen=True, eq=False)
class Viewer:
    """The stated viewpoint if there is one, else the scene's, else where a person would stand."""

    layout: Layout
    stance: str | None = None
    anchors: np.ndarray | None = None  # the objects that the stated viewpoint may mean
    weights: np.ndarray | None = None  # how well each fits, up to 1
    eye: np.ndarray | None = None  # a place to stand, in place of the scene's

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
        off = np.abs((angle - sector[0] + 180) % 360 - 180)
        fit = sigmoid((sector[1] - off) / SECTOR_EDGE)
        if is_plain:
            return fit if (fit > 0.9).sum() == 1 and np.sort(fit)[-2] < 0.1 else None
        # With all of them near the middle of the view, the one that is a little to that side is meant.
        return np.maximum(fit, 0.6 * sigmoid((90 - off) / 2 - 2) * (fit.max() < 0.5) * (sector[1] > 60))

    def gaze(self, targets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(T, O, 2): the way that the speaker looks when comparing each target with each other object."""
        layout = self.layout
        if self.anchors is not None and self.weights is not None:
            distance = np.linalg.norm(layout.center[targets, None, :2] - layout.center[self.anchors, :2], axis=-1)
            stated = unit((self.weights**2 / (distance + 1) ** 2) @ layout.approach[self.anchors])
            return np.repeat(stated[:, None] * (1 if self.stance == "facing" else -1), len(others), 1)
        middle = (layout.center[targets, None, :2] + layout.center[others, :2]) / 2
        if self.eye is not None or layout.has_viewpoint:
            return unit(middle - (layout.eye if self.eye is None else self.eye))
        return unit(
            0.5 * layout.approach[targets, None] + 0.7 * layout.approach[others] + 0.5 * unit(middle - layout.eye)
        )

    def offsets(self, targets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(T, O) each: how far a target is to the right of another object, and how far beyond it."""
        gaze = self.gaze(targets, others)
        x, y = (self.layout.center[targets, None, :2] - self.layout.center[others, :2]).transpose(2, 0, 1)
        return x * gaze[..., 1] - y * gaze[..., 0], x * gaze[..., 0] + y * gaze[..., 1]
