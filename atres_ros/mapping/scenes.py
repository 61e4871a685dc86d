"""From the grid to a `Scene` in the fixed frame: which way is up, the objects' boxes, and their names."""

import logging
from dataclasses import replace

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.mapping.grid import Grid
from atres_ros.mapping.grouping import regroup
from atres_ros.perception.naming import Namer
from atres_ros.perception.up import up_from_cameras
from atres_ros.scene.geometry import AXES
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.scene import Scene, Source

log = logging.getLogger(__name__)
NO_COLOR = "the input has no colour: objects are found and named by their shape alone, which is much weaker"
UP_SAMPLE = 150_000
BY_TRUST: tuple[Source, ...] = ("boxes", "shaded", "rendered", "camera")


class SceneBuilder:
    def __init__(self, config: PerceptionConfig, namer: Namer, loaded: Scene | None) -> None:
        self._config, self._namer = config, namer
        self._source: Source = loaded.source if loaded else "boxes"
        self.up = loaded.up if loaded else AXES.get(config.up)  # in the fixed frame; None until it is known
        self._up_due = 1 if self.up is None else np.inf  # the keyframes at which it is next estimated
        self.viewpoint = loaded.viewpoint if loaded else None
        self._placed: dict[StoredKeyframe, StoredKeyframe] = {}  # from the grid's frame to the fixed one
        self._placed_at: np.ndarray | None = None

    def note(self, source: Source) -> None:
        """Of the data that is being added. The scene's source is the best that it has had."""
        if source == "shaded" and self._source == "boxes":
            log.warning(NO_COLOR)
        self._source = max(source, self._source, key=BY_TRUST.index)

    def fix_up(self, up: np.ndarray) -> None:
        self.up, self._up_due = up, np.inf

    def estimate_up(self, grid: Grid) -> None:
        """Again each time that the keyframes have doubled: a few pictures of a wall say little."""
        if len(frames := [view.frame for view in grid.observations if view.frame]) >= self._up_due:
            points = grid.voxels.xyz[grid.voxels.sample(UP_SAMPLE)].cpu().numpy().astype(float)
            self.up, self._up_due = grid.pose[:3, :3] @ up_from_cameras(points, frames), 2 * len(frames)
            grid.tracks.invalidate()

    def regrouped(self, grid: Grid, max_keyframes: int) -> Scene:
        """Group again the objects that new keyframes have seen."""
        self.estimate_up(grid)
        regroup(grid, base := self._base(grid), self._namer, self._config.max_objects)
        grid.remove_dynamic_objects()
        grid.limit_keyframes(max_keyframes)
        return self._with_objects(grid, base)

    def current(self, grid: Grid) -> Scene:
        return self._with_objects(grid, self._base(grid))

    def renamed(self, grid: Grid) -> Scene:
        scene = self._namer.labelled(self.current(grid))
        for item in scene.objects:
            grid.tracks.by_id[item.id].item = item
        return scene

    def _base(self, grid: Grid) -> Scene:
        assert self.up is not None
        return Scene((), grid.voxels.cloud(grid.pose), self.up, self.viewpoint, self._namer.embedder, self._source)

    def _with_objects(self, grid: Grid, base: Scene) -> Scene:
        assert base.cloud
        for track in grid.tracks.by_id.values():
            if track.is_stale:
                track.measure(base.cloud, base.up, grid.pose)
        grid.has_changed = False
        return replace(base, objects=grid.tracks.objects(), keyframes=self._keyframes(grid))

    def _keyframes(self, grid: Grid) -> tuple[StoredKeyframe, ...]:
        """In the fixed frame. Each stays the same object while the grid does not move, so that caches hold."""
        placed = self._placed if self._placed_at is grid.pose else {}
        self._placed = {keyframe: placed.get(keyframe) or keyframe.moved(grid.pose) for keyframe in grid.keyframes}
        self._placed_at = grid.pose
        return tuple(self._placed.values())
