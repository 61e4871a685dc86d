"""Where to stand for an errand's object, and where to put it. Each is worked out when it is first read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from atres_ros.config import RobotConfig
from atres_ros.floorplan.approach import ApproachPose, approach_point, closest_to_object, poses_in_place
from atres_ros.floorplan.space import Space
from atres_ros.floorplan.spots import free_spot, spot_on_floor
from atres_ros.scene.places import Place


@dataclass(frozen=True, eq=False)
class Plan:
    space: Space
    robot: RobotConfig
    object_id: int | None  # None when the robot only goes to `place`
    relation: str = ""
    destination_id: int | None = None
    near: np.ndarray | None = None  # a point that the spot should be close to; with no destination, on the floor
    viewpoint: np.ndarray | None = None  # (4, 4): of the robot's camera
    place: Place | None = None

    @cached_property
    def approach(self) -> tuple[ApproachPose, ...]:
        """Poses from which the robot sees the object, best first. See `in_reach`."""
        if self.object_id is None:
            return poses_in_place(self.space, self.place, self.robot) if self.place else ()
        return closest_to_object(self.space, self.object_id, self.robot, self.viewpoint)

    @property
    def in_reach(self) -> bool:
        """False when furniture keeps the robot farther off than it reaches. The poses are then only the nearest."""
        return bool(self.approach) and (self.object_id is None or self.approach[0].distance_m <= self.robot.reach_m)

    @cached_property
    def spot(self) -> np.ndarray | None:
        """(3,) in the scene's frame: where the middle of the object's underside goes."""
        if self.object_id is None:
            return None
        if self.destination_id is not None:
            return free_spot(self.space, self.object_id, self.relation, self.destination_id, self.near, self.viewpoint)
        return None if self.near is None else spot_on_floor(self.space, self.object_id, self.near)

    @cached_property
    def spot_approach(self) -> tuple[ApproachPose, ...]:
        """Poses from which it reaches the spot."""
        if self.spot is None:
            return ()
        return approach_point(self.space, self.spot, self.robot, self.destination_id, self.viewpoint)

    @property
    def note(self) -> str:
        """What is lacking, in words. Empty when nothing is."""
        if self.object_id is None:
            return "" if self.approach else "I see no free floor there."
        label = self.space.scene.object(self.object_id).label
        lacking = [] if self.in_reach else [f"I see no free floor from which to reach the {label}."]
        if self.approach and not self.in_reach:
            lacking.append(f"I can come within {self.approach[0].distance_m:.1f} m of it.")
        if self.spot is None and (self.destination_id is not None or self.near is not None):
            lacking.append(f"I see no free spot for the {label} there.")
        elif self.spot is not None and not self.spot_approach:
            lacking.append("I see no free floor from which to reach the spot.")
        return " ".join(lacking)

    def to_json(self) -> dict[str, Any]:
        spot = None if self.spot is None else self.spot.round(4).tolist()
        return {
            "approach": [pose.to_json() for pose in self.approach],
            "in_reach": self.in_reach,
            "spot": spot,
            "spot_approach": [pose.to_json() for pose in self.spot_approach],
            "note": self.note,
        }
