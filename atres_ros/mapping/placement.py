"""Check each look's pose against the map: take out small drift, and notice a jump."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from atres_ros.mapping.sight import Sight
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, transform

DRIFT_M, DRIFT_RAD = 0.15, np.radians(6)  # more than these is a jump
MAX_TURN_RAD_S = 6.0
SETTLED = 3  # looks in a row that must agree on a jump before the map follows it
REACHES_M = (0.4, 0.4, 0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05)  # of a point to its match, step by step
SAMPLE = 1500
SLACK = 0.4  # of the sensor's noise is left uncorrected, or the map would wander off with ICP's own errors
LEAST_POINTS = 50
LOOSE, FIRM = 0.004, 0.03  # the share of the surface that must face a way to be moved along it; to be trusted alone
LEAST_COVER = 0.15  # of a look by the map, for the two to be compared
CONFLICT = 0.1  # the share of a look that may differ from the map with no doubt about its pose
Known = Callable[[Sight], Cloud]  # a sample of the map around a look


@dataclass(frozen=True, eq=False)
class Jump:
    """The pose no longer fits the map."""

    shift: np.ndarray | None  # from the map to where the pose now puts it; None when that could not be measured
    distance_m: float = float("nan")  # of the sensor
    angle_rad: float = float("nan")
    looks: int = 1  # in a row that agree on the shift

    def __str__(self) -> str:
        if self.shift is None:
            return "the pose jumped: what the sensor sees does not fit the map"
        return f"the pose jumped by {self.distance_m:.2f} m and {np.degrees(self.angle_rad):.0f} degrees"


@dataclass(frozen=True)
class Fit:
    """How a look compares with the map. All but `cover` are shares of the part that the map covers."""

    cover: float
    gone: float
    hidden: float
    conflict: float  # gone, hidden or in another colour


class Placer:
    def __init__(self) -> None:
        self.correction = np.eye(4)  # from the last look's stated pose to the one that fits the map
        self.jump: Jump | None = None
        self._stated: np.ndarray | None = None
        self._placed: np.ndarray | None = None  # the last pose that fitted
        self._leap: np.ndarray | None = None  # what the poses alone say that the open jump is

    def place(self, sight: Sight, known: Known, leap: np.ndarray | None = None) -> Sight | None:
        """The look where it fits the map, or None while `jump` is set.

        `leap` is a shift that the pose has made since the last look, faster than the sensor can move.
        """
        if leap is not None:
            self._leap = leap if self._leap is None else leap @ self._leap
        still = self._stated is not None and _within(self._stated, sight.pose, 1e-3, 1e-3)
        self._stated = sight.pose
        if self.jump or not still:  # a pose that has not changed has neither drifted nor jumped
            self._locate(sight, known)
        self._leap = self._leap if self.jump else None
        if self.jump and self.jump.shift is None:
            return None
        self._placed = self.correction @ sight.pose
        return None if self.jump else sight.moved(self.correction)

    def follow(self) -> np.ndarray | None:
        """Once a measured jump has lasted, end it, and return the shift that the map must now make."""
        if self.jump is None or self.jump.looks < SETTLED:
            return None
        shift, self.jump, self.correction = self.jump.shift, None, np.eye(4)
        self._placed, self._leap = self._stated, None
        return shift

    def _locate(self, sight: Sight, known: Known) -> None:
        surface, around = _Surface(sight), known(sight)
        slide, helps, _ = surface.align(sight, around.points)
        is_drift = _within(sight.pose, slide @ sight.pose, DRIFT_M, DRIFT_RAD)
        drift = surface.beyond_noise(sight, slide) if is_drift and helps else np.eye(4)
        fit = _fit(sight.moved(drift), around)
        compared = fit.cover > LEAST_COVER
        if not compared or fit.conflict > CONFLICT:
            # Perhaps the jump goes on, or is the leap, or the sensor has hardly moved, or it is a little too far off.
            guesses = [self.correction] if self.jump and self.jump.shift is not None else []
            guesses += [] if self._leap is None else [np.linalg.inv(self._leap)]
            guesses += [] if self._placed is None else [self._placed @ np.linalg.inv(sight.pose)]
            for guess in guesses if is_drift else [*guesses, slide]:
                if (correction := _explained(sight, guess, surface, known, fit)) is not None:
                    self._jumped(sight, correction)
                    return
        # Things that come or go contradict the map one way. A wrong pose does so both ways, nearly everywhere.
        lost = compared and min(fit.gone, fit.hidden) > 0.15 and fit.conflict > 0.6
        leapt = self._leap is not None and not _within(sight.pose, self._leap @ sight.pose, 3 * DRIFT_M, np.pi)
        if lost or ((self.jump or leapt) and not (compared and fit.conflict < 3 * CONFLICT)):
            self.jump = Jump(None)
        else:
            self.jump, self.correction = None, drift

    def _jumped(self, sight: Sight, correction: np.ndarray) -> None:
        placed, looks = correction @ sight.pose, 1
        if self.jump and self.jump.shift is not None:
            looks += self.jump.looks * _within(self.correction @ sight.pose, placed, DRIFT_M, DRIFT_RAD)
        self.jump, self.correction = Jump(np.linalg.inv(correction), *_apart(sight.pose, placed), looks), correction


def leap_in(path: Sequence[tuple[float, np.ndarray]], max_speed_m_s: float) -> np.ndarray | None:
    """The shift that a path of stamps and poses makes in steps that are too fast for the sensor, if it has any."""
    leap = None
    for (start_s, start), (end_s, end) in pairwise(path):
        reach_m, reach_rad = max_speed_m_s * (end_s - start_s), MAX_TURN_RAD_S * (end_s - start_s)
        if not _within(start, end, max(reach_m, DRIFT_M), max(reach_rad, 2 * DRIFT_RAD)):
            leap = end @ np.linalg.inv(start) @ (np.eye(4) if leap is None else leap)
    return leap


def _explained(sight: Sight, guess: np.ndarray, surface: "_Surface", known: Known, stated: Fit) -> np.ndarray | None:
    """The correction near a guess, if it is more than drift and the look fits the map far better with it."""
    around = known(sight.moved(guess))
    slide, _, firmness = surface.align(sight.moved(guess), around.points)
    placed = sight.moved(slide @ guess)
    fit = _fit(placed, around)
    if _within(sight.pose, placed.pose, DRIFT_M, DRIFT_RAD) or fit.cover < 0.4:
        return None
    # With nothing against the stated pose, only a shapely view counts: one stretch of wall is like the next.
    limit = min(stated.conflict / 3, 2 * CONFLICT) if stated.cover > LEAST_COVER else CONFLICT * (firmness > FIRM)
    return slide @ guess if fit.conflict < limit else None


def _fit(sight: Sight, around: Cloud) -> Fit:
    front, cover = sight.front(around.points)
    if len(front) < LEAST_POINTS:
        return Fit(0, 0, 0, 0)
    verdict = sight.judge(around.select(front))
    return Fit(cover, verdict.gone.mean(), verdict.hidden.mean(), (~verdict.seen | verdict.repainted).mean())


class _Surface:
    """A sample of a look's readings with their normals, in the sensor's frame."""

    def __init__(self, sight: Sight) -> None:
        valid = sight.readings.valid
        chosen = np.random.default_rng(0).choice(valid, min(len(valid), 3 * SAMPLE), replace=False)
        self._points = sight.readings.points[chosen].astype(float)
        self._tree = KDTree(self._points)
        if len(chosen) >= LEAST_POINTS:
            patches = self._points[self._tree.query(self._points, 16)[1]]
            patches -= patches.mean(1, keepdims=True)
            self._normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]

    def align(self, sight: Sight, points: np.ndarray) -> tuple[np.ndarray, bool, float]:
        """Point-to-plane ICP: the shift that brings the look onto the map's points, whether it fits clearly better,
        and how firmly the shapes hold it. Along a way that they leave free, the pose stays as stated.
        """
        verdict = sight.judge(Cloud(points))
        chosen = np.union1d(np.flatnonzero(verdict.seen | verdict.gone), sight.front(points)[0])
        if min(len(chosen), len(self._points)) < LEAST_POINTS:
            return np.eye(4), False, 0.0
        source = transform(np.linalg.inv(sight.pose), points[chosen[:: len(chosen) // SAMPLE + 1]])
        motion, firmness = np.eye(4), 0.0
        for reach_m in REACHES_M:
            moved, normals, errors = self._matched(transform(motion, source), reach_m)
            if len(moved) < LEAST_POINTS:
                return np.eye(4), False, 0.0
            middle, radius = moved.mean(0), np.linalg.norm(moved.std(0)) + 1e-6
            slopes = np.hstack([np.cross(moved - middle, normals) / radius, normals])
            weights = (1 + (3 * errors / reach_m) ** 2) ** -2
            weighted = slopes.T * weights / weights.sum()
            holds, ways = np.linalg.eigh(weighted @ slopes)
            step = -ways @ np.where(holds > LOOSE, ways.T @ weighted @ errors / np.maximum(holds, LOOSE), 0)
            turn = Rotation.from_rotvec(step[:3] / radius).as_matrix()
            motion, firmness = make_pose(turn, middle - turn @ middle + step[3:]) @ motion, float(holds[0])
        before, after = (self._misfit(points) for points in (source, transform(motion, source)))
        return sight.pose @ np.linalg.inv(motion) @ np.linalg.inv(sight.pose), after < 0.8 * before - 0.01, firmness

    def beyond_noise(self, sight: Sight, shift: np.ndarray) -> np.ndarray:
        """The part of a shift that is more than the readings' noise would explain."""
        points = transform(sight.pose, self._points)
        moves, middle = transform(shift, points) - points, points.mean(0)
        slack_m = SLACK * np.median(sight.noise_m(np.linalg.norm(self._points, axis=1)))
        share = max(0, 1 - slack_m / max(np.linalg.norm(moves, axis=1).mean(), 1e-9))
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(shift[:3, :3]).as_rotvec()).as_matrix()
        return make_pose(turn, middle - turn @ middle + share * moves.mean(0))

    def _matched(self, points: np.ndarray, reach_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points that have a reading within reach, its normal, and how far off its plane they are."""
        distances, nearest = self._tree.query(points, distance_upper_bound=reach_m + 0.05)
        points, nearest = points[np.isfinite(distances)], nearest[np.isfinite(distances)]
        return points, self._normals[nearest], ((points - self._points[nearest]) * self._normals[nearest]).sum(1)

    def _misfit(self, points: np.ndarray) -> float:
        """From 0 when every point lies on the surface to 1 when none is within 4 cm."""
        errors = self._matched(points, 0.15)[2]
        return float(np.minimum(np.abs(errors) / 0.04, 1).mean()) if len(errors) else 1.0


def _apart(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    turn = Rotation.from_matrix(a[:3, :3].T @ b[:3, :3])
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(turn.magnitude())


def _within(a: np.ndarray, b: np.ndarray, distance_m: float, angle_rad: float) -> bool:
    moved, turned = _apart(a, b)
    return moved < distance_m and turned < angle_rad
