"""The live map's settings."""

from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from atres_ros.config import Group
from atres_ros.scene.limits import MAX_KEYFRAMES

Bound = Annotated[float, Field(allow_inf_nan=True)]


class MapConfig(Group):
    min_x: Bound = -np.inf
    max_x: Bound = np.inf
    min_y: Bound = -np.inf
    max_y: Bound = np.inf
    min_z: Bound = -np.inf
    max_z: Bound = np.inf
    max_points: int = Field(default=2_000_000, ge=10_000)
    max_backlog: int = Field(default=64, ge=1, le=1000)
    max_keyframes: int = Field(default=500, ge=10, le=MAX_KEYFRAMES)
    keep_detections_s: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _has_room(self) -> "MapConfig":
        for axis, low, high in zip("xyz", *self.workspace, strict=True):
            if not low < high:
                raise ValueError(f"min_{axis} ({low:g}) must be less than max_{axis} ({high:g})")
        return self

    @property
    def workspace(self) -> np.ndarray:
        return np.array([[self.min_x, self.min_y, self.min_z], [self.max_x, self.max_y, self.max_z]])

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which points lie in the workspace. One with no reading does not."""
        low, high = self.workspace
        return ((points >= low) & (points <= high)).all(-1)
