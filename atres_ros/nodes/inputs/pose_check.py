"""Puts a live camera's frames in the axes of the frame that they name, and checks that they agree with each other."""

from collections import deque
from dataclasses import replace

from std_msgs.msg import Header

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.readers.agreement import Convention, Pair, are_apart, best_convention, fit_of, informative, thumbnail
from atres_ros.readers.axes import axes_named, axes_of, may_be_body
from atres_ros.scene.frame import Frame

PAIRS_KEPT = 6
MIN_PAIRS = 2  # pairs that must each fit another convention better; one jump of the pose spoils one pair


class PoseCheck:
    """Its methods wait for poses, so call them outside callbacks."""

    def __init__(self, config: PerceptionConfig, poses: Poses | None) -> None:
        self._config, self._poses = config, poses
        self._axes: dict[str, str | None] = {}  # by frame id; decided once, so that the map is consistent
        self._pairs: deque[Pair] = deque(maxlen=PAIRS_KEPT)
        self._last: Frame | None = None
        self.fault = ""

    def axes(self, header: Header) -> str | None:
        if (name := header.frame_id) not in self._axes:
            pose = self._poses.upright(header) if self._poses and may_be_body(name) else None
            self._axes[name] = axes_of(name, pose, self._config.pose_axes)
        return self._axes[name]

    def check(self, header: Header, frame: Frame, depth_scale: float) -> None:
        """Raise while the last frames agree only if read another way: earlier ones are in the map as they were."""
        if self._poses is None or not self._poses.fixed_frame:
            return
        small = thumbnail(replace(frame, pose=self._poses.of_sensor(header) @ frame.pose))
        if self._last is None or are_apart(self._last.pose, small.pose):
            if self._last:
                self._pairs.extend(informative([(self._last, small)]))
                self.fault = self._wrong_convention(depth_scale, axes_named(frame.pose))
            self._last = small
        if self.fault:
            raise InputError(self.fault)

    def _wrong_convention(self, depth_scale: float, axes: str) -> str:
        pairs = list(self._pairs)
        convention, _ = best_convention(pairs, self._config, depth_scale, axes=axes)
        if convention == Convention() or convention.pose_factor != 1:
            return ""
        if sum(fit_of([pair], convention).beats(fit_of([pair], Convention())) for pair in pairs) < MIN_PAIRS:
            return ""
        cause = convention.describe(depth_scale)
        return f"its frames contradict each other, and agree if {cause}; set that, and start the map again"
