"""Approach poses and inferred rooms on a perceived scene, against the room's true boxes.

Usage: python -m benchmarks.floorplan SCENE.atres TRUTH.json [--picture F.png]

A true object is in the map if a whole object's box has an IoU of 0.25 with its box. A pose is clear if a disc of the
robot's radius touches no true box between `STEP_M` over the floor and the robot's height. Boxes of the floor and the
ceiling do not count, nor those of walls that are askew or go round a corner, which hold much of the room.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import RobotConfig
from atres_ros.floorplan.approach import closest_to_object
from atres_ros.floorplan.rooms import inferred_rooms
from atres_ros.floorplan.space import STEP_M, Space
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.places import Place
from atres_ros.scene.scene import Scene

MIN_IOU = 0.25
STRUCTURE = ("wall", "floor", "ceiling")


def approach(space: Space, truth: Scene, robot: RobotConfig) -> np.ndarray:
    """Prints the figures, and returns the first poses' positions."""
    scene, (low, high) = space.scene, truth.level_bounds
    wholes = [n for n, item in enumerate(scene.objects) if item.is_whole]
    ious = box_iou(low[:, None], high[:, None], *(bounds[wholes] for bounds in scene.level_bounds))
    blocks = (
        Space(truth).is_solid & (high[:, 2] > space.floor_m + STEP_M) & (low[:, 2] < space.floor_m + robot.height_m)
    )
    mapped = [n for n, item in enumerate(truth.objects) if item.label not in STRUCTURE and ious[n].max() >= MIN_IOU]
    positions, times_s, blocked, reached = [], [], 0, 0
    for n in mapped:
        start_s = time.perf_counter()
        poses = closest_to_object(space, scene.objects[wholes[ious[n].argmax()]].id, robot)
        times_s.append(time.perf_counter() - start_s)
        if not poses:
            print(f"  no pose: {truth.objects[n].label} at {truth.objects[n].center.round(1)}")
            continue
        reached += poses[0].distance_m <= robot.reach_m
        positions.append(at := np.array(poses[0].position[:2]))
        gaps = np.where(blocks, np.linalg.norm(np.maximum(np.maximum(low[:, :2] - at, at - high[:, :2]), 0), axis=1), 9)
        if gaps.min() < robot.radius_m:
            blocked += 1
            other = truth.objects[gaps.argmin()]
            print(f"  blocked: {truth.objects[n].label}, {gaps.min():.2f} m from {other.label} at {at.round(2)}")
    print(f"{len(mapped)} true objects in the map; {len(positions)} have a pose; {blocked} of those touch a true box")
    print(f"{reached} are within the reach of {robot.reach_m} m")
    print(f"median {1000 * np.median(times_s):.0f} ms, longest {1000 * max(times_s):.0f} ms")
    return np.reshape(positions, (-1, 2))


def rooms(space: Space, truth: Scene) -> tuple[Place, ...]:
    start_s = time.perf_counter()
    places = inferred_rooms(space)
    print(f"{len(places)} rooms in {1000 * (time.perf_counter() - start_s):.0f} ms")
    held = defaultdict[str, list[str]](list)
    for item in truth.objects:
        inside = [f"{place.name} {n}" for n, place in enumerate(places) if place.depth(item.center[None, :2])[0] > 0]
        held[inside[0] if inside else "no room"] += [item.label] * (item.label not in (*STRUCTURE, "object"))
    for name, labels in held.items():
        print(f"  {name}: {', '.join(sorted(set(labels)))}")
    return places


def draw(path: Path, space: Space, truth: Scene, places: tuple[Place, ...], positions: np.ndarray) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((10, 13))).subplots()
    heights = space.points[:, 2] - space.floor_m
    for shown, color in ((heights < STEP_M, "0.9"), ((heights > STEP_M) & (heights < 2), "0.55")):
        axes.plot(*space.points[shown, :2].T, ",", color=color)
    for place in places:
        axes.fill(*place.polygon.T, alpha=0.25, label=place.name)
    for item in truth.objects:
        if item.label not in (*STRUCTURE, "object") and np.sort(item.size)[1] > 0.4:
            axes.annotate(item.label, tuple(item.center[:2]), size=7, ha="center")
    axes.plot(*positions.T, "k+", label="first approach poses")
    axes.set_aspect("equal")
    axes.legend()
    figure.savefig(path, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("truth", help="an object list in the same frame, with z up")
    parser.add_argument("--picture", type=Path, metavar="F.png")
    args = parser.parse_args()
    space, truth = Space(api.scan(args.scene)), api.scan(args.truth)
    positions, places = approach(space, truth, RobotConfig()), rooms(space, truth)
    if args.picture:
        draw(args.picture, space, truth, places, positions)


if __name__ == "__main__":
    main()
