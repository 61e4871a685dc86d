"""Whether the poses that come with `not_found` lead to the things that a partial map lacks.

Usage: python -m benchmarks.unseen SCENE.atres --keyframes 4 8 16 [--picture F.png]

The partial map is what the keyframes nearest to the first one, in place and heading, show of the scene. A missing
thing is a small whole object of the full map that they do not show. It comes into view if the full cloud leaves a
clear line to it from the first pose of an area, within the range and the field of view below. The baseline has as
many poses, at random on the same floor.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import RobotConfig
from atres_ros.dialogue.unseen import unseen_areas
from atres_ros.floorplan.coverage import MAX_RANGE_M
from atres_ros.floorplan.space import STEP_M, Space
from atres_ros.floorplan.unseen import UnseenArea
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.triples import Mention
from atres_ros.scene.scene import Scene

ROBOT = RobotConfig()
SHOWN_SHARE = 0.15  # of an object's points, for it to be in the partial map
SMALL_M, MAX_HEIGHT_M = 0.5, 1.6
HALF_VIEW_RAD = np.radians(35)
DRAWS = 20


def partial(scene: Scene, count: int) -> Scene:
    assert scene.cloud
    first, shown = scene.keyframes[0].frame.pose, np.zeros(len(scene.cloud.points), bool)
    keyframes = tuple(sorted(scene.keyframes, key=lambda one: float(np.linalg.norm(one.frame.pose - first)))[:count])
    for keyframe in keyframes:
        shown[keyframe.sees(scene.cloud.points)[0]] = True
    renumbered = np.cumsum(shown) - 1
    objects = tuple(
        replace(item, indices=renumbered[item.indices[shown[item.indices]]], box=None)
        for item in scene.objects
        if item.indices is not None and shown[item.indices].mean() > SHOWN_SHARE
    )
    cloud = scene.cloud.select(np.flatnonzero(shown))
    return replace(scene, objects=objects, cloud=cloud, keyframes=keyframes, viewpoint=keyframes[-1].frame.pose)


def in_view(full: Space, positions: np.ndarray, directions: np.ndarray, aims: np.ndarray) -> int:
    """How many of (A, 3) points are in view from any of (P, 2) positions. All are in the level frame."""
    if not (len(positions) and len(aims)):
        return 0
    offsets = aims[:, :2] - positions[:, None]
    distance = np.linalg.norm(offsets, axis=-1)
    is_ahead = (offsets * directions[:, None]).sum(-1) > distance * np.cos(HALF_VIEW_RAD)
    eyes = np.c_[positions, np.full(len(positions), full.floor_m + ROBOT.height_m)]
    return int((is_ahead & (distance < MAX_RANGE_M) & full.occupancy.is_clear(eyes, aims)).any(0).sum())


def measure(full: Space, count: int) -> tuple[Space, tuple[UnseenArea, ...]]:
    grounder = Grounder(scene := partial(full.scene, count))
    grounder.prepare()
    times_ms = []
    for _ in range(2):
        start_s = time.process_time()
        areas = unseen_areas(grounder, Mention("mug"), ROBOT) or ()
        times_ms.append(1000 * (time.process_time() - start_s))
    mapped = {item.id for item in scene.objects}
    is_missing = np.array([item.is_whole and item.id not in mapped for item in full.scene.objects])
    is_missing &= (2 * full.boxes[1].max(1) < SMALL_M) & (full.tops < full.floor_m + MAX_HEIGHT_M)
    aims = np.c_[full.boxes[0][:, :2], full.tops][is_missing]
    poses = np.reshape([(a.poses[0].position, a.poses[0].direction) for a in areas if a.poses], (-1, 2, 3))
    positions, directions = (poses @ scene.turn.T)[..., :2].swapaxes(0, 1)
    grid, random = grounder.layout.space.occupancy, np.random.default_rng(0)
    floor = grid.centers(grid.drivable(ROBOT.radius_m, ROBOT.height_m))
    by_chance = [
        in_view(full, random.choice(floor, len(angles)), np.c_[np.cos(angles), np.sin(angles)], aims)
        for angles in random.uniform(0, 2 * np.pi, (DRAWS, len(poses)))
    ]
    print(
        f"{len(scene.keyframes)} keyframes: {len(areas)} areas, {len(poses)} with a pose; {len(aims)} things missing, "
        f"{in_view(full, positions, directions, aims)} come into view, {np.mean(by_chance):.1f} from random poses; "
        f"{times_ms[0]:.0f} ms, then {times_ms[1]:.0f} ms"
    )
    return grounder.layout.space, areas


def draw(path: Path, maps: list[tuple[Space, tuple[UnseenArea, ...]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6 * len(maps), 9))
    for axes, (space, areas) in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps, strict=True):
        heights, turn = space.points[:, 2] - space.floor_m, space.scene.turn
        for shown, color in ((heights < STEP_M, "0.85"), ((heights > STEP_M) & (heights < MAX_HEIGHT_M), "0.3")):
            axes.plot(*space.points[shown, :2].T, ".", markersize=1, color=color)
        for area in areas:
            color = {"region": "r", "floor": "y"}.get(area.kind, "b")
            axes.plot(*(area.points @ turn.T)[:, :2].T, f"{color}s", markersize=3, alpha=0.5)
            for pose in area.poses[:1]:
                axes.plot(*(np.array([pose.position, area.center]) @ turn.T)[:, :2].T, f"{color}o-", markevery=[0])
        axes.plot(*space.occupancy.track.T, "g^")
        axes.set(aspect="equal", title=f"{len(space.scene.keyframes)} keyframes")
    figure.savefig(path, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("--keyframes", type=int, nargs="+", default=[4, 8, 16], metavar="N")
    parser.add_argument("--picture", type=Path, metavar="F.png")
    args = parser.parse_args()
    full = Space(api.scan(args.scene))
    maps = [measure(full, count) for count in args.keyframes]
    if args.picture:
        draw(args.picture, maps)


if __name__ == "__main__":
    main()
