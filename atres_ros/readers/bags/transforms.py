"""A recording's tree of transforms."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from atres_ros.readers.messages import decode_pose, frame_name, is_world, seconds
from atres_ros.scene.geometry import make_pose

MAX_GAP_S = 1.0  # between two different poses that are interpolated
MAX_NORM_ERROR = 0.1  # of a quaternion's squared length
SAME_POSE = 1e-4  # between two poses' entries
MIN_TRAVEL_M = 0.3  # of a frame in its parent, for it to be a robot in the world and not a joint


def between(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """The pose `share` of the way from the first to the second."""
    turn = Slerp([0, 1], Rotation.from_matrix([first[:3, :3], second[:3, :3]]))(share)
    return make_pose(turn.as_matrix(), first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))


class Sample(NamedTuple):
    stamp_s: float
    position: Any
    rotation: Any

    @property
    def pose(self) -> np.ndarray:
        return decode_pose(self.position, self.rotation)


@dataclass
class Link:
    parent: str
    static: np.ndarray | None = None
    # The first and the last sample between each two stamps of interest, by the number of the later stamp.
    ends: dict[int, tuple[Sample, Sample]] = field(default_factory=dict)


class Transforms:
    """Where each frame was at the given stamps. Only the samples around those are kept, however long the recording."""

    def __init__(self, stamps_s: Sequence[float]) -> None:
        self._stamps_s = sorted(stamps_s)
        self._links: dict[str, Link] = {}
        self.worlds = {"camera_init"}  # fixed frames with other names: that of the LOAM family, and any odometry's

    def add(self, header: Any, child: str, position: Any, rotation: Any, static: bool = False) -> None:
        """Take the child's pose in the header's frame. A frame keeps its first parent, and the tree gets no loop."""
        parent, child = frame_name(header.frame_id), frame_name(child)
        length = rotation.x**2 + rotation.y**2 + rotation.z**2 + rotation.w**2
        if not abs(length - 1) < MAX_NORM_ERROR or not np.isfinite(position.x + position.y + position.z):
            return  # as a tracker that is lost sends
        if child not in self._links and parent and child not in self.ancestry(parent):
            self._links[child] = Link(parent)
        if (link := self._links.get(child)) is None or link.parent != parent:
            return
        sample = Sample(seconds(header.stamp), position, rotation)
        if static:
            link.static = sample.pose
            return
        slot = bisect_left(self._stamps_s, sample.stamp_s)
        first, last = link.ends.get(slot, (sample, sample))
        link.ends[slot] = (
            sample if sample.stamp_s < first.stamp_s else first,
            sample if sample.stamp_s > last.stamp_s else last,
        )

    def attach(self, parent: str, root: str, pose: np.ndarray) -> None:
        """Give a tree's root a static parent."""
        self._links[root] = Link(parent, pose)

    def is_fixed(self, frame: str) -> bool:
        """By its name, or because it is a root in which another frame travels."""
        if is_world(frame) or frame in self.worlds:
            return True
        children = (
            [] if frame in self._links or "base" in frame else [c for c in self._links.values() if c.parent == frame]
        )
        tracks = ([sample.pose[:3, 3] for pair in link.ends.values() for sample in pair] for link in children)
        return any(track and np.ptp(track, axis=0).max() > MIN_TRAVEL_M for track in tracks)

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        frames = [frame]
        while frames[-1] in self._links:
            frames.append(self._links[frames[-1]].parent)
        return frames

    def moves(self, frame: str) -> bool:
        """Whether the frame ever moves in its root."""
        links = (self._links[child] for child in self.ancestry(frame)[:-1])
        tracks = ([sample.pose for pair in link.ends.values() for sample in pair] for link in links)
        return any(not _same(pose, track[0]) for track in tracks for pose in track)

    def pose(self, target: str, source: str, stamp_s: float) -> np.ndarray:
        """The source's pose in the target at one of the stamps, or a `LookupError` that says why there is none."""
        chains = self.ancestry(target), self.ancestry(source)
        if chains[0][-1] != chains[1][-1]:
            known = sorted({*self._links, *(link.parent for link in self._links.values())})
            listed = ", ".join(known[:12]) + (" and more" if known[12:] else "")
            raise LookupError(f"nothing links them; the frames are {listed}" if known else "the bag has no transforms")
        poses = [np.eye(4), np.eye(4)]  # in the nearest ancestor that the two share
        for n, chain in enumerate(chains):
            for child in chain:
                if child not in chains[1 - n]:
                    poses[n] = self._in_parent(child, stamp_s) @ poses[n]
        return np.linalg.inv(poses[0]) @ poses[1]

    def _in_parent(self, child: str, stamp_s: float) -> np.ndarray:
        link = self._links[child]
        if link.static is not None:
            return link.static
        slot = bisect_left(self._stamps_s, stamp_s)
        earlier = max((n for n in link.ends if n <= slot), default=None)
        later = min((n for n in link.ends if n > slot), default=None)
        before = None if earlier is None else link.ends[earlier][1]
        if before and before.stamp_s == stamp_s:
            return before.pose
        name = f"the pose of {child!r} in {link.parent!r}"
        if before is None or later is None:
            start_s, end_s = link.ends[min(link.ends)][0].stamp_s, link.ends[max(link.ends)][1].stamp_s
            raise LookupError(f"{name} is known only from {start_s:.3f} to {end_s:.3f}")
        after = link.ends[later][0]
        if (gap_s := after.stamp_s - before.stamp_s) > MAX_GAP_S and not _same(before.pose, after.pose):
            raise LookupError(f"{name} has a gap of {gap_s:.1f} s there")
        return between(before.pose, after.pose, (stamp_s - before.stamp_s) / gap_s)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() < SAME_POSE)
