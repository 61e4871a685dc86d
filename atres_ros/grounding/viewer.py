"""Left, right, front and behind, which depend on where the speaker stands."""

from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.layout import Layout
from atres_ros.scene.geometry import unit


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
