"""Whether a camera's frames show one room, and if not, which convention for their poses and depth makes them agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.axes import OPTICAL_IN
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import transform

THUMBNAIL_WIDTH, SAMPLE_STRIDE = 80, 4  # about 300 points of one frame are looked up in another
TOLERANCE = 0.03  # of the depth; relative, so that no depth scale is favoured
MIN_SHIFT_M, MIN_TURN = 0.15, np.radians(12)  # between two frames, for a wrong convention to show
ANCHORS = 6  # frames of a recording that are each compared with two later ones
PARTNERS = ((MIN_SHIFT_M, MIN_TURN), (0.4, np.pi))  # the second must have moved, since a turn does not show the scale
# Of `Fit.share`. Five real recordings are at 0.94 to 1.
GOOD, FAIR, BAD = 0.97, 0.75, 0.4
MIN_OVERLAP = 0.05  # of the points, for a fit to say anything
MIN_GAIN = 0.1  # in `Fit.score`, for another convention to be taken
ODD_FACTORS = np.geomspace(0.05, 20, 50).tolist()  # of the depth, where a monocular SLAM system chose the poses' scale
# Depth values a metre: millimetres, centimetres, KITTI, SUN RGB-D, Matterport and the L515, TUM, Replica, the D405.
DEPTH_SCALES = (1000, 100, 256, 500, 2000, 4000, 5000, 6553.5, 8000, 10000)
POSE_SCALES = (0.001, 0.01, 100, 1000)  # between metres, centimetres and millimetres
AS_THEY_ARE = "to use them as they are, set perception.pose_axes"
Pair = tuple[Frame, Frame]


@dataclass(frozen=True)
class Convention:
    """What is to be changed in a camera's frames. The default changes nothing."""

    axes: str = "optical"  # those that the poses have
    undone: str = "optical"  # those that they were taken to have
    is_inverse: bool = False  # the poses are world to camera
    depth_factor: float = 1.0
    pose_factor: float = 1.0

    def pose(self, given: np.ndarray) -> np.ndarray:
        pose = (np.linalg.inv(given) if self.is_inverse else given) @ OPTICAL_IN[self.undone].T @ OPTICAL_IN[self.axes]
        pose[:3, 3] *= self.pose_factor
        return pose

    def applied(self, frame: Frame) -> Frame:
        return replace(frame, depth=frame.depth * np.float32(self.depth_factor), pose=self.pose(frame.pose))

    def describe(self, depth_scale: float) -> str:
        """With the settings that say so. `depth_scale` is the one that the frames were read with."""
        scale = depth_scale / self.depth_factor
        parts = (
            (self.axes != self.undone, f"the poses have {self.axes} axes (perception.pose_axes: {self.axes})"),
            (self.is_inverse, "the poses are world to camera"),
            (self.depth_factor != 1, f"the depth has {scale:g} values a metre (perception.depth_scale: {scale:g})"),
            (self.pose_factor != 1, f"the poses' lengths are multiplied by {self.pose_factor:g}"),
        )
        return " and ".join(text for holds, text in parts if holds)


class Fit(NamedTuple):
    """Shares of all the points that were looked up in another frame."""

    agreeing: float  # on the surface that it saw
    conflicting: float  # in the space that it saw through

    @property
    def share(self) -> float:
        return self.agreeing / max(self.agreeing + self.conflicting, 1e-9)

    @property
    def score(self) -> float:
        return self.agreeing - 2 * self.conflicting

    @property
    def is_good(self) -> bool:
        return self.share > GOOD and self.agreeing > 4 * MIN_OVERLAP

    def beats(self, other: "Fit") -> bool:
        return self.share > FAIR and self.score > max(other.score, 0) + MIN_GAIN


def thumbnail(frame: Frame) -> Frame:
    """All that the checks need of a frame."""
    step, camera = max(frame.camera.width // THUMBNAIL_WIDTH, 1), frame.camera
    depth = frame.depth[::step, ::step].copy()
    height, width = depth.shape
    small = Camera(width, height, camera.fx / step, camera.fy / step, camera.cx / step, camera.cy / step)
    return Frame(depth, None, small, frame.pose)


def are_apart(first: np.ndarray, second: np.ndarray, shift_m: float = MIN_SHIFT_M, turn: float = MIN_TURN) -> bool:
    cosine = (np.trace(first[:3, :3].T @ second[:3, :3]) - 1) / 2
    return bool(np.linalg.norm(first[:3, 3] - second[:3, 3]) > shift_m or cosine < np.cos(turn))


def sample_pairs(frames: Sequence[Frame], poses: Sequence[np.ndarray]) -> list[Pair]:
    """Thumbnails from all through a recording, each with the next frame that is apart, and the next that is far."""
    numbers = set()
    for start, apart in product(np.linspace(0, max(len(poses) - 2, 0), ANCHORS).astype(int).tolist(), PARTNERS):
        later = (n for n in range(start + 1, len(poses)) if are_apart(poses[start], poses[n], *apart))
        numbers.add((start, next(later, len(poses) - 1)))
    small = {n: thumbnail(frames[n]) for n in sorted({n for pair in numbers if pair[0] != pair[1] for n in pair})}
    return informative([(small[start], small[end]) for start, end in sorted(numbers) if start != end])


def fit_of(pairs: Sequence[Pair], convention: Convention) -> Fit:
    agreeing = conflicting = total = 0
    for pair in pairs:
        poses = [convention.pose(frame.pose) for frame in pair]
        for source, target in ((0, 1), (1, 0)):
            points = pair[source].camera.unproject(pair[source].depth, SAMPLE_STRIDE)
            points = points[np.isfinite(points[..., 2])] * convention.depth_factor
            local = transform(np.linalg.inv(poses[target]) @ poses[source], points)
            indices, rows, columns = pair[target].camera.project(local)
            ratio = local[indices, 2] / (pair[target].depth[rows, columns] * convention.depth_factor)
            agreeing += int((np.abs(ratio - 1) < TOLERANCE).sum())
            conflicting += int((ratio < 1 - 2 * TOLERANCE).sum())
            total += len(points)
    return Fit(agreeing / max(total, 1), conflicting / max(total, 1))


def informative(pairs: Sequence[Pair]) -> list[Pair]:
    """A picture that repeats while its pose changes says nothing about conventions."""
    return [(a, b) for a, b in pairs if not np.array_equal(a.depth, b.depth, equal_nan=True)]


def best_convention(
    pairs: Sequence[Pair], config: PerceptionConfig, depth_scale: float, may_invert: bool = False, axes: str = "optical"
) -> tuple[Convention, Fit]:
    """The frames as they are, unless another convention is clearly better. What `config` sets is not questioned.

    `depth_scale` is the one that they were read with, or zero for floats and clouds, which have no other. `axes` are
    those that the poses were taken to have.
    """
    given = fit_of(pairs, Convention())
    if not pairs or given.is_good:
        return Convention(), given
    fits = {convention: fit_of(pairs, convention) for convention in _conventions(config, depth_scale, may_invert, axes)}
    convention, fit = max(fits.items(), key=lambda item: item[1].score)
    return (convention, fit) if fit.beats(given) else (Convention(), given)


def settled_convention(
    pairs: Sequence[Pair], config: PerceptionConfig, depth_scale: float, may_invert: bool = False, axes: str = "optical"
) -> Convention:
    """`best_convention` for a whole recording, which is refused if no convention makes its frames agree."""
    convention, fit = best_convention(pairs, config, depth_scale, may_invert, axes)
    if convention.pose_factor != 1 or (config.unit in ("cm", "mm") and convention.depth_factor in (0.1, 10)):
        raise InputError(
            "the frames contradict each other, as if the poses were in another unit than the depth; set "
            f"perception.unit (--unit) to theirs; {AS_THEY_ARE}"
        )
    if not pairs or fit.is_good or config.pose_axes != "auto":
        return convention
    if not config.depth_scale:
        fits = {factor: fit_of(pairs, replace(convention, depth_factor=factor)) for factor in ODD_FACTORS}
        if fits[factor := max(fits, key=lambda factor: fits[factor].score)].beats(fit):
            raise InputError(
                f"the frames agree only if the depth is about {factor:.2g} times what it reads, so it or the poses "
                "are not to scale; if it is the depth, set perception.depth_scale to its values a metre"
            )
    if fit.share < BAD and fit.conflicting > MIN_OVERLAP:
        raise InputError(
            f"the frames contradict each other: {1 - fit.share:.0%} of what two of them see is in different places. "
            f"Check the poses, the intrinsics and perception.depth_scale; {AS_THEY_ARE}"
        )
    return convention


def _conventions(config: PerceptionConfig, depth_scale: float, may_invert: bool, taken: str) -> Iterator[Convention]:
    scales = [(1.0, 1.0), *((1.0, factor) for factor in POSE_SCALES if config.pose_axes == "auto")]
    if depth_scale and not config.depth_scale:
        scales += [(depth_scale / other, 1.0) for other in DEPTH_SCALES if other != depth_scale]
    every_axes = list(OPTICAL_IN) if config.pose_axes == "auto" else [taken]
    for axes, is_inverse, factors in product(every_axes, (False, True)[: 1 + may_invert], scales):
        yield Convention(axes, taken, is_inverse, *factors)
