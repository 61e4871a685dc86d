"""How many true objects keep their id over a second pass through a room.

Usage: python -m benchmarks.map_ids FRAMES TRUE_OBJECTS.json

The first pass takes the even frames. The second takes the odd ones in reverse, and every fourth of them is made a
keyframe, so that every object is grouped again. It runs at the true poses, and with a drift of up to 0.10 m and 3°.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from atres_ros import api
from atres_ros.mapping.identity import boxes
from atres_ros.mapping.inputs import moved
from atres_ros.mapping.mapper import Mapper
from atres_ros.perception.naming import STRUCTURE
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.scene.geometry import box_iou, make_pose
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import Scene, SceneObject

FOUND_IOU, DEMANDED_EVERY = 0.25, 4
DRIFT_M, DRIFT_RAD = 0.1, np.radians(3)


def ious(scene: Scene | None, truth: list[SceneObject]) -> dict[int, np.ndarray]:
    """Each whole's box IoU with every true object, by its id."""
    assert scene
    return {item.id: box_iou(*boxes([item], 0), *boxes(truth, 0)) for item in scene.objects if item.is_whole}


def main(folder: Path, objects: Path) -> None:
    frames, perceiver = FrameFolder(folder), api.perceiver(api.DEFAULTS)
    truth = [item for item in read_object_list(objects).objects if item.label not in STRUCTURE]
    mapper = Mapper(perceiver)
    for n in range(0, len(frames), 2):
        mapper.integrate(frames[n], defer=True)
    while mapper.queue:
        mapper.step()
    first = ious(mapper.scene, truth)
    ids = {n: max(first, key=lambda number: first[number][n]) for n in range(len(truth))}
    ids = {n: number for n, number in ids.items() if first[number][n] >= FOUND_IOU}
    print(f"first pass: {mapper.keyframes} keyframes, {len(first)} wholes, {len(ids)} of {len(truth)} true objects")
    for name, drift in (("true poses", 0), ("drifting", 1)):
        again, numbers = copy.deepcopy(mapper, {id(perceiver): perceiver}), range(1, len(frames), 2)[::-1]
        for done, n in enumerate(numbers):
            share, frame = drift * done / len(numbers), frames[n]
            turn, eye = Rotation.from_rotvec([0, 0, share * DRIFT_RAD]).as_matrix(), frame.pose[:3, 3]
            error = make_pose(turn, eye - turn @ eye + [share * DRIFT_M, 0, 0])
            again.integrate(moved(frame, error), demanded=done % DEMANDED_EVERY == 0)  # type: ignore[arg-type]
        second = ious(again.scene, truth)
        kept = sum(number in second and second[number][n] >= FOUND_IOU for n, number in ids.items())
        print(
            f"{name}: {again.keyframes - mapper.keyframes} keyframes, {again.jumps} jumps, {len(second)} wholes, "
            f"{len(first.keys() & second.keys())} with a first id; {kept} of {len(ids)} true objects keep theirs"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FRAMES")
    parser.add_argument("objects", type=Path, metavar="TRUE_OBJECTS.json")
    main(**vars(parser.parse_args()))
