"""Steps in a sensor's pose that are too large to be drift."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

DRIFT_M, DRIFT_RAD = 0.15, np.radians(6)  # more than these is a jump
MAX_TURN_RAD_S = 6.0  # about a turn a second, which no robot's camera exceeds


@dataclass(frozen=True, eq=False)
class Jump:
    """The pose no longer fits the map."""

    shift: np.ndarray | None  # (4, 4), from the map to where the pose now puts it; None if it was not measured
    distance_m: float = float("nan")  # of the sensor
    angle_rad: float = float("nan")
    frames: int = 1  # in a row that agree on the shift

    def __str__(self) -> str:
        if self.shift is None:
            return "the pose jumped: what the sensor sees does not fit the map"
        return f"the pose jumped by {self.distance_m:.2f} m and {np.degrees(self.angle_rad):.0f} degrees"


def discontinuity_in(path: Sequence[tuple[float, np.ndarray]], max_speed_m_s: float) -> np.ndarray | None:
    """The shift that a path of stamps and poses makes in steps that are too fast for the sensor, if it has any."""
    discontinuity = None
    for (start_s, start), (end_s, end) in pairwise(path):
        reach_m, reach_rad = max_speed_m_s * (end_s - start_s), MAX_TURN_RAD_S * (end_s - start_s)
        if not within(start, end, max(reach_m, DRIFT_M), max(reach_rad, 2 * DRIFT_RAD)):
            discontinuity = end @ np.linalg.inv(start) @ (np.eye(4) if discontinuity is None else discontinuity)
    return discontinuity


def apart(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The distance in metres and the angle in radians between two (4, 4) poses."""
    turn = Rotation.from_matrix(a[:3, :3].T @ b[:3, :3])
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(turn.magnitude())


def within(a: np.ndarray, b: np.ndarray, distance_m: float, angle_rad: float) -> bool:
    moved, turned = apart(a, b)
    return moved < distance_m and turned < angle_rad
