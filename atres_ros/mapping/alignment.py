"""Check each frame's pose against the map: take out small drift, and notice a jump."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from atres_ros.mapping.jumps import DRIFT_M, DRIFT_RAD, Jump, apart, within
from atres_ros.mapping.range_image import Points, RangeImage
from atres_ros.perception.surfels import local_planes
from atres_ros.scene.geometry import make_pose, transform

SETTLED = 3  # frames in a row that must agree on a jump before the map follows it
REACHES_M = (0.4, 0.4, 0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05)  # of a point to its match, step by step
SAMPLE = 1500
SLACK = 0.4  # of the sensor's noise is left uncorrected, or the map would wander off with ICP's own errors
LEAST_POINTS = 50
LOOSE, FIRM = 0.004, 0.03  # the share of the surface that must face a way to be moved along it; to be trusted alone
LEAST_COVER = 0.15  # of a frame by the map, for the two to be compared
CONFLICT = 0.1  # the share of a frame that may differ from the map with no doubt about its pose
Known = Callable[[RangeImage], Points]  # a sample of the map around a frame


@dataclass(frozen=True)
class Fit:
    """How a frame compares with the map. All but `cover` are shares of the part that the map covers."""

    cover: float
    gone: float
    hidden: float
    conflict: float  # gone, hidden or in another colour


class PoseAlignment:
    def __init__(self) -> None:
        self.correction = np.eye(4)  # from the last frame's stated pose to the one that fits the map
        self.jump: Jump | None = None
        self._stated: np.ndarray | None = None
        self._placed: np.ndarray | None = None  # the last pose that fitted
        self._leap: np.ndarray | None = None  # what the poses alone say that the open jump is

    def place(self, image: RangeImage, known: Known, leap: np.ndarray | None = None) -> RangeImage | None:
        """The frame where it fits the map, or None while `jump` is set.

        `leap` is a shift that the pose has made since the last frame, faster than the sensor can move.
        """
        if leap is not None:
            self._leap = leap if self._leap is None else leap @ self._leap
        still = self._stated is not None and within(self._stated, image.pose, 1e-3, 1e-3)
        self._stated = image.pose
        if self.jump or not still:  # a pose that has not changed has neither drifted nor jumped
            self._locate(image, known)
        self._leap = self._leap if self.jump else None
        if self.jump and self.jump.shift is None:
            return None
        self._placed = self.correction @ image.pose
        return None if self.jump else image.moved(self.correction)

    def follow(self) -> np.ndarray | None:
        """Once a measured jump has lasted, end it, and return the shift that the map's own frame must make."""
        if self.jump is None or self.jump.frames < SETTLED:
            return None
        shift, self.jump, self.correction = self.jump.shift, None, np.eye(4)
        self._stated, self._leap = self._placed, None
        return shift

    def _locate(self, image: RangeImage, known: Known) -> None:
        surface, around = _Surface(image), known(image)
        slide, helps, _ = surface.align(image, around.xyz)
        is_drift = within(image.pose, slide @ image.pose, DRIFT_M, DRIFT_RAD)
        drift = surface.beyond_noise(image, slide) if is_drift and helps else np.eye(4)
        fit = _fit(image.moved(drift), around)
        compared = fit.cover > LEAST_COVER
        if not compared or fit.conflict > CONFLICT:
            # Perhaps the jump goes on, or is the leap, or the sensor has hardly moved, or it is a little too far off.
            guesses = [self.correction] if self.jump and self.jump.shift is not None else []
            guesses += [] if self._leap is None else [np.linalg.inv(self._leap)]
            guesses += [] if self._placed is None else [self._placed @ np.linalg.inv(image.pose)]
            for guess in guesses if is_drift else [*guesses, slide]:
                if (correction := _explained(image, guess, surface, known, fit)) is not None:
                    self._jumped(image, correction)
                    return
        # Things that come or go contradict the map one way. A wrong pose does so both ways, nearly everywhere.
        lost = compared and min(fit.gone, fit.hidden) > 0.15 and fit.conflict > 0.6
        leapt = self._leap is not None and not within(image.pose, self._leap @ image.pose, 3 * DRIFT_M, np.pi)
        if lost or ((self.jump or leapt) and not (compared and fit.conflict < 3 * CONFLICT)):
            self.jump = Jump(None)
        else:
            self.jump, self.correction = None, drift

    def _jumped(self, image: RangeImage, correction: np.ndarray) -> None:
        placed, frames = correction @ image.pose, 1
        if self.jump and self.jump.shift is not None:
            frames += self.jump.frames * within(self.correction @ image.pose, placed, DRIFT_M, DRIFT_RAD)
        self.jump, self.correction = Jump(np.linalg.inv(correction), *apart(image.pose, placed), frames), correction


def _explained(
    image: RangeImage, guess: np.ndarray, surface: "_Surface", known: Known, stated: Fit
) -> np.ndarray | None:
    """The correction near a guess, if it is more than drift and the frame fits the map far better with it."""
    around = known(image.moved(guess))
    slide, _, firmness = surface.align(image.moved(guess), around.xyz)
    placed = image.moved(slide @ guess)
    fit = _fit(placed, around)
    if within(image.pose, placed.pose, DRIFT_M, DRIFT_RAD) or fit.cover < 0.4:
        return None
    # With nothing against the stated pose, only a shapely view counts: one stretch of wall is like the next.
    limit = min(stated.conflict / 3, 2 * CONFLICT) if stated.cover > LEAST_COVER else CONFLICT * (firmness > FIRM)
    return slide @ guess if fit.conflict < limit else None


def _fit(image: RangeImage, around: Points) -> Fit:
    front, cover = image.front(around.xyz)
    if len(front) < LEAST_POINTS:
        return Fit(0, 0, 0, 0)
    verdict = image.judge(around.select(front))
    conflict = ~verdict.seen | verdict.recolored
    return Fit(cover, *(float(flags.float().mean()) for flags in (verdict.gone, verdict.hidden, conflict)))


class _Surface:
    """A sample of a frame's readings with their normals, in the sensor's frame."""

    def __init__(self, image: RangeImage) -> None:
        valid = image.readings.xyz[image.readings.xyz[:, 0].isfinite()]
        chosen = np.random.default_rng(0).choice(len(valid), min(len(valid), 3 * SAMPLE), replace=False)
        self._points = valid[valid.new_tensor(chosen).long()].cpu().numpy().astype(float)
        self._tree = KDTree(self._points)
        if len(chosen) >= LEAST_POINTS:
            self._normals = local_planes(self._points, self._tree.query(self._points, 12)[1])[0]

    def align(self, image: RangeImage, points: Tensor) -> tuple[np.ndarray, bool, float]:
        """Point-to-plane ICP: the shift that brings the frame onto the map's points, whether it fits clearly better,
        and how firmly the shapes hold it. Along a way that they leave free, the pose stays as stated.
        """
        verdict = image.judge(Points(points))
        chosen = points[(verdict.seen | verdict.gone).index_fill_(0, image.front(points)[0], True)]
        if min(len(chosen), len(self._points)) < LEAST_POINTS:
            return np.eye(4), False, 0.0
        source = transform(np.linalg.inv(image.pose), chosen[:: len(chosen) // SAMPLE + 1].cpu().numpy())
        motion, firmness = np.eye(4), 0.0
        for reach_m in REACHES_M:
            moved, normals, errors = self._matched(transform(motion, source), reach_m)
            if len(moved) < LEAST_POINTS:
                return np.eye(4), False, 0.0
            middle, radius = moved.mean(0), np.linalg.norm(moved.std(0)) + 1e-6
            jacobian = np.hstack([np.cross(moved - middle, normals) / radius, normals])
            weights = (1 + (3 * errors / reach_m) ** 2) ** -2
            weighted = jacobian.T * weights / weights.sum()
            eigenvalues, eigenvectors = np.linalg.eigh(weighted @ jacobian)
            step = eigenvectors.T @ weighted @ errors / np.maximum(eigenvalues, LOOSE)
            step = -eigenvectors @ (step * (eigenvalues > LOOSE))
            turn = Rotation.from_rotvec(step[:3] / radius).as_matrix()
            motion, firmness = make_pose(turn, middle - turn @ middle + step[3:]) @ motion, float(eigenvalues[0])
        before, after = (self._misfit(some) for some in (source, transform(motion, source)))
        return image.pose @ np.linalg.inv(motion) @ np.linalg.inv(image.pose), after < 0.8 * before - 0.01, firmness

    def beyond_noise(self, image: RangeImage, shift: np.ndarray) -> np.ndarray:
        """The part of a shift that is more than the readings' noise would explain."""
        points = transform(image.pose, self._points)
        moves, middle = transform(shift, points) - points, points.mean(0)
        slack_m = SLACK * np.median(image.noise_m(np.linalg.norm(self._points, axis=1)))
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
