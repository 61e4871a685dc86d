"""Check the live map on real posed frames: its ids, its duplicates under drift, and its cost as it grows.

Usage: python -m benchmarks.map FRAMES TRUE_OBJECTS.json [SCALE]

The first frames are mapped. Frames between their keyframes are then looked at in reverse, once at their own poses and
once at drifting ones. A picture's masks are found once. Last, copies of the first keyframes and of the objects found in
them are laid side by side.
"""

import copy
import sys
import time
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from atres_ros.config import Config
from atres_ros.mapping.identity import boxes
from atres_ros.mapping.live import LiveMap
from atres_ros.perception.perceiver import Perceiver
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import box_iou, make_pose
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import Scene

FRAMES = 60
DRIFT_M, DRIFT_DEG = 0.10, 3.0  # reached at the last look back
COPIES, COPIED, APART_M = 10, 4, 20


class Timed(Perceiver):
    def __init__(self, scale: str) -> None:
        super().__init__(Config.checked({"perception": {"scale": scale}}))
        self.progress, self.spent_s = False, 0.0
        self._views: dict[int, Any] = {}

    def look(self, frame: Frame, thorough: bool) -> Any:
        start, key = time.process_time(), zlib.crc32(frame.depth.tobytes())
        if key not in self._views:
            self._views[key] = super().look(frame, thorough)
        self.spent_s += time.process_time() - start
        return replace(self._views[key], frame=frame)

    def build(self, capture: Any, views: list[Any], least_extent_m: float = 0) -> Scene:
        start, scene = time.process_time(), super().build(capture, views, least_extent_m)
        self.spent_s += time.process_time() - start
        return scene


class Copying(Perceiver):
    """Solves each keyframe once, and gives each copy of it the same objects in the copy's place."""

    def __init__(self, first: Timed) -> None:
        super().__init__(first.config)
        self._first = first
        self._solved: dict[int, Scene] = {}

    def look(self, frame: Frame, thorough: bool) -> Any:
        return self._first.look(frame, thorough)

    def build(self, capture: Any, views: list[Any], least_extent_m: float = 0) -> Scene:
        if (key := zlib.crc32(views[0].frame.depth.tobytes())) not in self._solved:
            self._solved[key] = self._first.build(capture, views, least_extent_m)
        scene = self._solved[key]
        assert scene.cloud and scene.viewpoint is not None
        apart = (capture.viewpoint - scene.viewpoint)[:3, 3]
        objects = tuple(replace(item, center=item.center + apart) for item in scene.objects)
        return replace(scene, objects=objects, cloud=replace(scene.cloud, points=scene.cloud.points + apart))


def overlaps(a: Scene, b: Scene) -> np.ndarray:
    low, high = boxes(a.objects, 0)
    return box_iou(low[:, None], high[:, None], *boxes(b.objects, 0))


def report(name: str, live: LiveMap, first: Scene, truth: Scene) -> None:
    """A true object's id is that of its best match in the first map. It is kept if it still matches."""
    scene = live.scene or Scene(())
    before, now, ids = overlaps(truth, first), overlaps(truth, scene), [item.id for item in scene.objects]
    found = [(n, first.objects[row.argmax()].id) for n, row in enumerate(before) if row.max() > 0.25]
    kept = sum(number in ids and now[n, ids.index(number)] > 0.25 for n, number in found)
    lasting = len(set(ids) & {item.id for item in first.objects})
    print(
        f"{name:16} objects {len(ids):3}   ids still there {lasting}/{len(first.objects)}"
        f"   true objects found {(now.max(1) > 0.25).sum()}, under their first id {kept}/{len(found)}"
        f"   duplicate pairs {np.triu(overlaps(scene, scene) > 0.5, 1).sum()}   jumps {live.jumps}",
        flush=True,
    )


def drifted(frame: Frame, share: float, up: np.ndarray) -> Frame:
    turn = Rotation.from_rotvec(share * DRIFT_DEG * up, degrees=True).as_matrix()
    slide = share * DRIFT_M * np.array([2, 2, 1]) / 3
    return replace(frame, pose=make_pose(turn @ frame.pose[:3, :3], frame.pose[:3, 3] + slide))


def grow(perceiver: Timed, frames: list[Frame]) -> None:
    live = LiveMap(Copying(perceiver), accumulate=True)
    for n in range(COPIES):
        start, perceiver.spent_s = time.process_time(), 0
        shift = make_pose(np.eye(3), np.array([n * APART_M, 0, 0]))
        for frame in frames:
            scene = live.update(replace(frame, pose=shift @ frame.pose), 1)
        assert scene.cloud
        own_s = (time.process_time() - start - perceiver.spent_s) / len(frames)
        print(
            f"copy {n + 1:2}   points {len(scene.cloud.valid):8}   objects {len(scene.objects):4}"
            f"   the map's own work {own_s:.2f} s a keyframe",
            flush=True,
        )


def main(folder: Path, truth: Scene, scale: str = "auto") -> None:
    frames, perceiver = FrameFolder(folder), Timed(scale)
    perceiver.load()
    live, keyframes, checks_s = LiveMap(perceiver, accumulate=True), [], []
    for n in range(min(FRAMES, len(frames))):
        frame, start = frames[n], time.process_time()
        if live.observe(frame, n + 1):
            keyframes.append(n)
        else:
            checks_s.append(time.process_time() - start)
    print(f"{len(keyframes)} keyframes, {perceiver.spent_s / len(keyframes):.1f} s each in perception")
    print(f"{len(checks_s)} other frames, {np.mean(checks_s):.2f} s each")
    first = live.scene or Scene(())
    report("first pass", live, first, truth)
    between = (np.add(keyframes[:-1], keyframes[1:]) // 2)[::-1].tolist()
    for name, drift in (("back, true poses", 0), ("back, drifting", 1)):
        again = copy.deepcopy(live, {id(perceiver): perceiver})
        for step, n in enumerate(between, 1):
            again.update(drifted(frames[n], drift * step / len(between), first.up), FRAMES + step)
        report(name, again, first, truth)
    grow(perceiver, [frames[n] for n in keyframes[:COPIED]])


if __name__ == "__main__":
    main(Path(sys.argv[1]), read_object_list(Path(sys.argv[2])), *sys.argv[3:])
