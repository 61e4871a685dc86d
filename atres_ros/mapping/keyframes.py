"""The frames that wait for the models: which are worth reading, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

from atres_ros.mapping.grid import Grid
from atres_ros.mapping.inputs import Sweep
from atres_ros.mapping.observation import Observation, resolution, visible
from atres_ros.mapping.range_image import RangeImage, project
from atres_ros.mapping.tensors import cell_keys, transformed
from atres_ros.mapping.voxels import VoxelMap
from atres_ros.scene.frame import Frame, camera_noise_m
from atres_ros.scene.keyframes import Kind

SAMPLE = 1500  # voxels that stand for what a frame sees
MIN_NOVELTY, NOVELTY_VIEWS = 0.13, 30  # of a keyframe, at so many views a room: a surface is seen about three times
SHARPER = 1.2  # the factor from which a frame takes the place of one that waits from the same pose
SEEN_AGAIN = 0.5  # the factor on a surface's novelty for each earlier keyframe that saw it as finely
CHANGED = 0.002  # the share of a picture that must differ, in solid patches, for it to be read again
CHANGED_BY_MOTION = 0.05  # more for each metre and radian between the two, since edges then match less well
COMPARED_COLUMNS = 160
PLACE_M = 0.2
CHANGE_M2 = 1.0  # the new surface that a change is worth
APPEARED_VOXELS, WITNESSES = 25, 2


@dataclass(eq=False)
class Keyframe:
    """A posed picture that the models have yet to read."""

    kind: Kind
    pose: np.ndarray  # in the grid's frame
    frame: Callable[[], Frame]  # a virtual view is drawn only when its turn comes
    serial: int
    is_required: bool = False  # read it even if other keyframes have seen the same surface
    is_urgent: bool = False  # read it next
    sharpness: float = 1.0
    slots: Tensor | None = field(default=None, init=False)  # a sample of the voxels that it sees
    resolutions: Tensor = field(init=False)  # that it sees each at
    area_m2: float = field(default=0.0, init=False)

    @classmethod
    def of_photo(cls, frame: Frame, serial: int, range_m: float) -> "Keyframe":
        frame = replace(frame, depth=np.where(frame.depth <= range_m, frame.depth, np.float32("nan")))
        return cls("photo", frame.pose, lambda: frame, serial, sharpness=sharpness(frame))

    def __post_init__(self) -> None:
        self.since = self.serial  # of the oldest frame that it stands for

    def survey(self, voxels: VoxelMap) -> None:
        slots, _, _, depth = visible(frame := self.frame(), voxels)
        stride = len(slots) // SAMPLE + 1
        self.slots, self.resolutions = slots[::stride].clone(), resolution(frame, depth[::stride], voxels.zoom)
        self.area_m2 = float(self.resolutions.sqrt().sum()) * stride * voxels.spacing_m**2

    def novelty(self, coverage: Tensor) -> float:
        """From 1 when no keyframe has seen what it sees, down to 0. `coverage` is that of its `slots`."""
        weights = self.resolutions.sqrt()
        return float(weights @ SEEN_AGAIN ** (coverage / self.resolutions) / weights.sum().clamp(min=1e-9))


class KeyframeQueue:
    def __init__(self, limit: int, views_per_room: int) -> None:
        self._limit, self._least_novelty = limit, MIN_NOVELTY ** (views_per_room / NOVELTY_VIEWS)
        self.waiting: list[Keyframe] = []

    def __len__(self) -> int:
        return len(self.waiting)

    @property
    def is_full(self) -> bool:
        return len(self._photos()) >= self._limit

    def is_sharper(self, data: Frame | Sweep, pose: np.ndarray, grid: Grid) -> bool:
        """Than the frame that waits from the same pose, if one does."""
        same = [other for other in self._photos() if grid.is_same_place(other.pose, pose)]
        return isinstance(data, Frame) and bool(same) and sharpness(data) > SHARPER * same[-1].sharpness

    def push(self, keyframe: Keyframe, grid: Grid) -> bool:
        """Returns whether the frame was worth keeping.

        It takes the place of one that waits from the same pose. A full queue drops the frame that adds least.
        """
        voxels, read = grid.voxels, (view.frame.pose for view in grid.observations if view.frame)
        if not keyframe.is_required and any(grid.is_same_place(pose, keyframe.pose) for pose in read):
            return False
        keyframe.survey(voxels)
        if not self._is_wanted(keyframe, voxels):
            return False
        for old in self._photos():
            if grid.is_same_place(old.pose, keyframe.pose) and not old.is_urgent:
                keyframe.is_required |= old.is_required
                keyframe.since = min(keyframe.since, old.since)
                self.waiting.remove(old)
        self.waiting.append(keyframe)
        if len(photos := self._photos()) > self._limit:
            self.waiting.remove(_most_redundant(photos, voxels))
        return keyframe in self.waiting

    def best(self, voxels: VoxelMap, awaited_serial: int) -> Keyframe:
        """An urgent one, else the most novel and sharpest; frames from before `awaited_serial` go first."""

        def rank(keyframe: Keyframe) -> tuple[bool, bool, float]:
            worth = 0.0 if keyframe.slots is None else _worth(keyframe, voxels.coverage[keyframe.slots])
            return keyframe.is_urgent, keyframe.since < awaited_serial, worth + CHANGE_M2 * keyframe.is_required

        return max(self.waiting, key=rank)

    def survey(self, voxels: VoxelMap) -> None:
        for keyframe in self._photos():
            keyframe.survey(voxels)

    def remove(self, read: Keyframe, voxels: VoxelMap) -> None:
        """Drop a keyframe that has been read, and those that it leaves with too little to add."""
        self.waiting = [other for other in self.waiting if other is not read and self._is_wanted(other, voxels)]

    def _is_wanted(self, keyframe: Keyframe, voxels: VoxelMap) -> bool:
        return keyframe.is_required or keyframe.novelty(voxels.coverage[keyframe.slots]) >= self._least_novelty

    def _photos(self) -> list[Keyframe]:
        """Those that hold a camera's picture in memory."""
        return [keyframe for keyframe in self.waiting if keyframe.kind == "photo"]


def _worth(keyframe: Keyframe, coverage: Tensor) -> float:
    return keyframe.novelty(coverage) ** 2 * keyframe.area_m2 * keyframe.sharpness**0.5


def _most_redundant(keyframes: list[Keyframe], voxels: VoxelMap) -> Keyframe:
    """The one that would be worth least once all the others had been read."""
    sizes = [len(keyframe.resolutions) for keyframe in keyframes]
    slots = torch.cat([keyframe.slots for keyframe in keyframes if keyframe.slots is not None])
    resolutions = torch.cat([keyframe.resolutions for keyframe in keyframes])
    # Two samples share few voxels, so they are compared by the places that they fall in.
    places, place = cell_keys(voxels.xyz[slots].nan_to_num(0), PLACE_M / voxels.zoom).unique(return_inverse=True)
    own = [
        resolutions.new_zeros(len(places)).scatter_reduce(0, at, keyframe.resolutions, "amax")
        for keyframe, at in zip(keyframes, place.split(sizes), strict=True)
    ]
    planned = torch.stack(own).sum(0)
    ranks = [
        (
            keyframe.is_urgent,
            keyframe.is_required,
            _worth(keyframe, voxels.coverage[keyframe.slots] + (planned - its)[at]),
        )
        for keyframe, its, at in zip(keyframes, own, place.split(sizes), strict=True)
    ]
    return keyframes[ranks.index(min(ranks))]


def sharpness(frame: Frame) -> float:
    """The mean second difference along rows, which motion blur lowers."""
    if frame.color is None:
        return 1.0
    return float(np.abs(np.diff(frame.color[::4, :, 1].astype(np.int16), 2)).mean()) + 1e-3


def appeared(added: Tensor, image: RangeImage, read: Sequence[Observation], voxels: VoxelMap) -> bool:
    """Whether new voxels form a solid patch where the nearest keyframes saw empty space."""
    frames = [view.frame for view in read if view.frame and view.kind == "photo"]
    if len(added) < APPEARED_VOXELS or not frames:
        return False
    apart = np.linalg.norm((np.array([frame.pose for frame in frames]) - image.pose)[:, :3, 2:], axis=1).sum(1)
    was_empty = voxels.flags(added[:0])
    for frame in (frames[n] for n in np.argsort(apart)[:WITNESSES]):
        indices, x, y, depth = project(frame.camera, transformed(np.linalg.inv(frame.pose), voxels.xyz[added]))
        nearest = -max_pool2d(-depth.new_tensor(frame.depth).nan_to_num(0)[None], 5, 1, 2)[0]
        was_empty[added[indices[nearest[y.long(), x.long()] - depth > 2 * camera_noise_m(depth)]]] = True
    return int((was_empty[added] & was_empty[voxels.neighbours[added]].all(1)).sum()) >= APPEARED_VOXELS


def differ(old: RangeImage, new: RangeImage) -> bool:
    """Of two frames from about one pose: whether either sees through a patch of the other, or in another colour."""
    motion = np.linalg.norm((old.pose - new.pose)[:3, 2:], axis=0).sum()
    for judge, image in ((new, old), (old, new)):
        stride = max(1, image.near.shape[1] // COMPARED_COLUMNS)
        pixels = torch.arange(image.near.numel(), device=image.near.device).view_as(image.near)[::stride, ::stride]
        points = image.readings.select(pixels.flatten())
        verdict = judge.judge(points._replace(xyz=transformed(image.pose, points.xyz)))
        changed = (verdict.gone | verdict.recolored).view(1, *pixels.shape).float()
        solid = avg_pool2d((avg_pool2d(changed, 3, 1, 1) > 0.99).float(), 3, 1, 1) > 0  # a morphological opening
        if solid.float().mean() > CHANGED + CHANGED_BY_MOTION * motion:
            return True
    return False
