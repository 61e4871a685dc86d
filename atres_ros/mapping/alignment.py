"""Check each frame's pose against the map: take out small drift, and notice a jump."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from atres_ros.mapping.jumps import DRIFT_M, DRIFT_RAD, Jump, apart, within
from atres_ros.mapping.range_image import Points, RangeImage
from atres_ros.scene.geometry import local_planes, make_pose, transform

SETTLED_FRAMES = 3  # in a row that must agree on a jump before the map follows it
STILL_M, STILL_RAD = 1e-3, 1e-3  # a pose that has changed by less is not checked again

# ICP
MATCH_DISTANCES_M = (0.4, 0.4, 0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05)  # the outlier scale of each iteration
READING_GAP_M = 0.05  # added to a match's distance, since the readings are a sample
SAMPLE, MIN_POINTS = 1500, 50  # of the map's points; three times as many readings are kept to match them with
NORMAL_NEIGHBOURS = 12
# Eigenvalues of the normal equations, which are shares of the surface that face along an eigenvector.
DEGENERATE, WELL_CONSTRAINED = 0.004, 0.03
MISFIT_SEARCH_M, MISFIT_CAP_M = 0.15, 0.04  # the cap is about a depth camera's noise at 1.5 m
GAIN_FACTOR, GAIN_MARGIN = 0.8, 0.01  # the misfit must fall to this share, less this margin, for ICP to be believed
SLACK = 0.4  # of the sensor's noise is left uncorrected, so that ICP's own errors do not add up in the map

# Limits on the shares of a `Fit`
MIN_COVER, MIN_JUMP_COVER = 0.15, 0.4  # to compare a frame with the map; to measure a jump by it
CONFLICT = 0.1  # raises no doubt about the pose
LOST_EACH_WAY, LOST_CONFLICT = 0.15, 0.6  # both gone and hidden, and in all, when the pose is wrong
MapSample = Callable[[RangeImage], Points]  # of the map's points around a frame


@dataclass(frozen=True)
class Fit:
    """How a frame compares with the map. All but `overlap` are shares of the part that the map covers."""

    overlap: float
    gone: float
    hidden: float
    conflict: float  # gone, hidden or in another colour


class PoseAlignment:
    def __init__(self) -> None:
        self.correction = np.eye(4)  # (4, 4), from the last frame's stated pose to the one that fits the map
        self.jump: Jump | None = None
        self._stated: np.ndarray | None = None
        self._aligned: np.ndarray | None = None  # the last pose that fitted
        self._leap: np.ndarray | None = None  # the open jump, as measured by the poses alone

    def place(
        self, image: RangeImage, map_sample: MapSample, discontinuity: np.ndarray | None = None
    ) -> RangeImage | None:
        """The frame where it fits the map, or None while `jump` is set.

        `discontinuity` is a shift that the pose has made since the last frame, faster than the sensor can move.
        """
        if discontinuity is not None:
            self._leap = discontinuity if self._leap is None else discontinuity @ self._leap
        still = self._stated is not None and within(self._stated, image.pose, STILL_M, STILL_RAD)
        self._stated = image.pose
        if self.jump or not still:  # a pose that has not changed has neither drifted nor jumped
            self._locate(image, map_sample)
        self._leap = self._leap if self.jump else None
        if self.jump and self.jump.shift is None:
            return None
        self._aligned = self.correction @ image.pose
        return None if self.jump else image.moved(self.correction)

    def follow(self) -> np.ndarray | None:
        """Once a measured jump has lasted, end it, and return the shift that the map's own frame must make."""
        if self.jump is None or self.jump.frames < SETTLED_FRAMES:
            return None
        shift, self.jump, self.correction = self.jump.shift, None, np.eye(4)
        self._stated, self._leap = self._aligned, None
        return shift

    def _locate(self, image: RangeImage, map_sample: MapSample) -> None:
        surface, around = _Surface(image), map_sample(image)
        icp_shift, helps, _ = surface.align(image, around.xyz)
        is_drift = within(image.pose, icp_shift @ image.pose, DRIFT_M, DRIFT_RAD)
        drift = surface.beyond_noise(image, icp_shift) if is_drift and helps else np.eye(4)
        fit = _fit(image.moved(drift), around)
        compared = fit.overlap > MIN_COVER
        if not compared or fit.conflict > CONFLICT:
            # Initial guesses: the open jump, the discontinuity undone, the last aligned pose, and ICP's large shift.
            guesses = [self.correction] if self.jump and self.jump.shift is not None else []
            guesses += [] if self._leap is None else [np.linalg.inv(self._leap)]
            guesses += [] if self._aligned is None else [self._aligned @ np.linalg.inv(image.pose)]
            for guess in guesses if is_drift else [*guesses, icp_shift]:
                if (correction := _correction_near(image, guess, surface, map_sample, fit)) is not None:
                    self._jumped(image, correction)
                    return
        # A moved object leaves points gone or hidden. A wrong pose leaves many of both.
        lost = compared and min(fit.gone, fit.hidden) > LOST_EACH_WAY and fit.conflict > LOST_CONFLICT
        leapt = self._leap is not None and not within(image.pose, self._leap @ image.pose, 3 * DRIFT_M, np.pi)
        if lost or ((self.jump or leapt) and not (compared and fit.conflict < 3 * CONFLICT)):
            self.jump = Jump(None)
        else:
            self.jump, self.correction = None, drift

    def _jumped(self, image: RangeImage, correction: np.ndarray) -> None:
        aligned, frames = correction @ image.pose, 1
        if self.jump and self.jump.shift is not None:
            frames += self.jump.frames * within(self.correction @ image.pose, aligned, DRIFT_M, DRIFT_RAD)
        self.jump, self.correction = Jump(np.linalg.inv(correction), *apart(image.pose, aligned), frames), correction


def _correction_near(
    image: RangeImage, guess: np.ndarray, surface: "_Surface", map_sample: MapSample, stated: Fit
) -> np.ndarray | None:
    """The correction near a guess, if it is more than drift and the frame fits the map far better with it."""
    around = map_sample(image.moved(guess))
    icp_shift, _, min_eigenvalue = surface.align(image.moved(guess), around.xyz)
    aligned = image.moved(icp_shift @ guess)
    fit = _fit(aligned, around)
    if within(image.pose, aligned.pose, DRIFT_M, DRIFT_RAD) or fit.overlap < MIN_JUMP_COVER:
        return None
    # Where the map does not overlap the stated pose, ICP must be well constrained: a bare wall fits in many places.
    limit = (
        min(stated.conflict / 3, 2 * CONFLICT)
        if stated.overlap > MIN_COVER
        else CONFLICT * (min_eigenvalue > WELL_CONSTRAINED)
    )
    return icp_shift @ guess if fit.conflict < limit else None


def _fit(image: RangeImage, around: Points) -> Fit:
    front, overlap = image.front(around.xyz)
    if len(front) < MIN_POINTS:
        return Fit(0, 0, 0, 0)
    visibility = image.judge(around.select(front))
    conflict = ~visibility.seen | visibility.recolored
    return Fit(overlap, *(float(flags.float().mean()) for flags in (visibility.gone, visibility.hidden, conflict)))


class _Surface:
    """A sample of a frame's readings with their normals, in the sensor's frame."""

    def __init__(self, image: RangeImage) -> None:
        valid = image.readings.xyz[image.readings.xyz[:, 0].isfinite()]
        chosen = np.random.default_rng(0).choice(len(valid), min(len(valid), 3 * SAMPLE), replace=False)
        self._points = valid[valid.new_tensor(chosen).long()].cpu().numpy().astype(float)
        self._tree = KDTree(self._points)
        if len(chosen) >= MIN_POINTS:
            self._normals = local_planes(self._points, self._tree.query(self._points, NORMAL_NEIGHBOURS)[1])[0]

    def align(self, image: RangeImage, points: Tensor) -> tuple[np.ndarray, bool, float]:
        """Point-to-plane ICP: the (4, 4) shift that brings the frame onto the map's (N, 3) points, whether it fits
        clearly better, and the least eigenvalue. Along a degenerate eigenvector the pose stays as stated.
        """
        visibility = image.judge(Points(points))
        chosen = points[(visibility.seen | visibility.gone).index_fill_(0, image.front(points)[0], True)]
        if min(len(chosen), len(self._points)) < MIN_POINTS:
            return np.eye(4), False, 0.0
        source = transform(np.linalg.inv(image.pose), chosen[:: len(chosen) // SAMPLE + 1].cpu().numpy())
        motion, min_eigenvalue = np.eye(4), 0.0
        for match_m in MATCH_DISTANCES_M:
            moved, normals, errors = self._matched(transform(motion, source), match_m)
            if len(moved) < MIN_POINTS:
                return np.eye(4), False, 0.0
            middle, radius = moved.mean(0), np.linalg.norm(moved.std(0)) + 1e-6
            jacobian = np.hstack([np.cross(moved - middle, normals) / radius, normals])
            weights = (1 + (3 * errors / match_m) ** 2) ** -2  # Geman-McClure
            weighted = jacobian.T * weights / weights.sum()
            eigenvalues, eigenvectors = np.linalg.eigh(weighted @ jacobian)
            step = eigenvectors.T @ weighted @ errors / np.maximum(eigenvalues, DEGENERATE)
            step = -eigenvectors @ (step * (eigenvalues > DEGENERATE))
            turn = Rotation.from_rotvec(step[:3] / radius).as_matrix()
            motion, min_eigenvalue = make_pose(turn, middle - turn @ middle + step[3:]) @ motion, float(eigenvalues[0])
        before, after = (self._truncated_residual(some) for some in (source, transform(motion, source)))
        return (
            image.pose @ np.linalg.inv(motion) @ np.linalg.inv(image.pose),
            after < GAIN_FACTOR * before - GAIN_MARGIN,
            min_eigenvalue,
        )

    def beyond_noise(self, image: RangeImage, shift: np.ndarray) -> np.ndarray:
        """The part of a shift that is more than the readings' noise would explain."""
        points = transform(image.pose, self._points)
        moves, middle = transform(shift, points) - points, points.mean(0)
        slack_m = SLACK * np.median(image.noise_m(np.linalg.norm(self._points, axis=1)))
        share = max(0, 1 - slack_m / max(np.linalg.norm(moves, axis=1).mean(), 1e-9))
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(shift[:3, :3]).as_rotvec()).as_matrix()
        return make_pose(turn, middle - turn @ middle + share * moves.mean(0))

    def _matched(self, points: np.ndarray, match_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points that have a reading within reach, its normal, and how far off its plane they are."""
        distances, nearest = self._tree.query(points, distance_upper_bound=match_m + READING_GAP_M)
        points, nearest = points[np.isfinite(distances)], nearest[np.isfinite(distances)]
        return points, self._normals[nearest], ((points - self._points[nearest]) * self._normals[nearest]).sum(1)

    def _truncated_residual(self, points: np.ndarray) -> float:
        """From 0 when every point lies on the surface to 1 when none is within `MISFIT_CAP_M`."""
        errors = self._matched(points, MISFIT_SEARCH_M)[2]
        return float(np.minimum(np.abs(errors) / MISFIT_CAP_M, 1).mean()) if len(errors) else 1.0
