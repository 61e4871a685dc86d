"""The newest few pictures: they say whether a frame is news, and help to find the objects in it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import binary_opening

from atres_ros.mapping.sight import Sight
from atres_ros.scene.cloud import Cloud

if TYPE_CHECKING:
    from atres_ros.perception.sightings import View

MOVED_M, TURNED_RAD = 0.4, 0.35  # within these of a keyframe, a frame shows the same place
CHANGED = 0.002  # the share of a picture that must differ, in solid patches, for it to be looked at again
CHANGED_BY_MOTION = 0.05  # more for each metre and radian between the two, since edges then match less well
HELPERS = 3  # keyframes that are solved together with a new one
LEAST_SHARED = 0.1  # of the new one's readings, for a keyframe to help


@dataclass(frozen=True, eq=False)
class Keyframe:
    sight: Sight
    view: "View | None"  # None when it showed nothing within the map's limits


class Keyframes:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: list[Keyframe] = []

    def __len__(self) -> int:
        return len(self._kept)

    def is_news(self, sight: Sight) -> bool:
        """Whether it shows a new place, or a change in a known one."""
        near = [old.sight for old in self._kept if _near(old.sight, sight)]
        return not near or _changed(near[-1], sight)

    def add(self, sight: Sight, view: "View | None") -> None:
        """It takes the place of those that were taken from about the same pose."""
        self._kept = [*(old for old in self._kept if not _near(old.sight, sight)), Keyframe(sight, view)]
        del self._kept[: -self._limit]

    def helpers(self, sight: Sight) -> list["View"]:
        """The views from other poses that share the most with it, less what it shows to have gone."""
        sample = sight.grid()
        sample = Cloud(sample.points[sample.valid][::7])
        others = [(old.sight, old.view) for old in self._kept if old.view and not _near(old.sight, sight)]
        shared = np.array([old.judge(sample).seen.sum() / max(1, len(sample.points)) for old, _ in others])
        best = np.argsort(-shared)[: min(HELPERS, self._limit - 1)]
        return [_carved(others[n][1], sight) for n in best if shared[n] > LEAST_SHARED]

    def drop_showing(self, points: np.ndarray) -> None:
        """A picture of a thing that has gone would put it back."""
        sample = Cloud(points[:: len(points) // 500 + 1])
        self._kept = [old for old in self._kept if old.sight.judge(sample).seen.sum() <= 0.1 * len(sample.points)]

    def move(self, shift: np.ndarray) -> None:
        def moved(view: "View") -> "View":
            return replace(view, frame=replace(view.frame, pose=shift @ view.frame.pose))

        self._kept = [Keyframe(old.sight.moved(shift), old.view and moved(old.view)) for old in self._kept]


def _near(a: Sight, b: Sight) -> bool:
    return bool(
        np.linalg.norm(a.position - b.position) < MOVED_M and a.pose[:3, 2] @ b.pose[:3, 2] > np.cos(TURNED_RAD)
    )


def _changed(old: Sight, new: Sight) -> bool:
    """Either sees through a patch of the other, or in another colour; or half of the new one is unknown to the old."""
    motion = np.linalg.norm((old.pose - new.pose)[:3, 2:], axis=0).sum()
    for judge, grid in ((new, old.grid()), (old, new.grid())):
        verdict = judge.judge(grid)
        patches = binary_opening((verdict.gone | verdict.repainted).reshape(grid.shape or -1), np.ones((3, 3)))
        if patches.mean() > CHANGED + CHANGED_BY_MOTION * motion:
            return True
    return bool(verdict.seen.sum() < 0.5 * len(grid.valid))


def _carved(view: "View", sight: Sight) -> "View":
    gone = sight.judge(Cloud(view.frame.cloud().points)).gone.reshape(view.frame.depth.shape)
    return replace(view, frame=replace(view.frame, depth=np.where(gone, np.float32("nan"), view.frame.depth)))
