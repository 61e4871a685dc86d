"""What a keyframe costs: beside release 0.1.0, and in a map ten times as large.

Usage: python -m benchmarks.mapping FRAMES [--first N] [--release CHECKOUT]

Times are seconds of CPU, on one thread, with the models already loaded. A keyframe's cost is all the work of a pass
over the frames as the node does it, publishing included, divided by the keyframes. CHECKOUT holds release 0.1.0.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from std_msgs.msg import Header

from atres_ros import api
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.settings import MapConfig
from atres_ros.nodes.outputs.map import map_messages
from atres_ros.perception.perceiver import Features, Perceiver
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import make_pose
from atres_ros.timing import Timings

FRAMES_PER_KEYFRAME = 4  # that arrive while one is read, from a camera that is checked twice a second
COPIES, APART_M = 10, 30.0
RELEASE_KEYFRAMES = 6  # its first three cost more than the rest, and are left out of its mean
RELEASE = f"""
import sys, time, pathlib
from atres_ros import api
from atres_ros.perception.live import LiveMap
from atres_ros.scene.frame_folder import FrameFolder
perceiver = api.perceiver(api.DEFAULTS)
perceiver.progress = False
perceiver.load()
live, costs = LiveMap(perceiver, True), []
for n, frame in enumerate(FrameFolder(pathlib.Path(sys.argv[1]))):
    start = time.process_time()
    if live.observe(frame, n + 1):
        api.prepare(live.scene)
        costs.append(time.process_time() - start)
    if len(costs) == {RELEASE_KEYFRAMES}:
        break
print(costs[0], sum(costs[3:]) / len(costs[3:]))
"""


class Replaying(Perceiver):
    """Runs the models once on each picture, so that the copies of a room cost only the map's own work."""

    def __init__(self) -> None:
        super().__init__(api.DEFAULTS)
        self.features: dict[bytes, Features] = {}
        self.spent_s = 0.0

    def read(self, frame: Frame, embedder: str, timings: Timings) -> Features:
        if (key := frame.depth[::16, ::16].tobytes()) not in self.features:
            start = time.process_time()
            self.features[key] = super().read(frame, embedder, timings)
            self.spent_s += time.process_time() - start
        return self.features[key]


def drive(mapper: Mapper, frames: Sequence[Frame]) -> float:
    """Returns the CPU time until the first scene was published."""
    start, first_s, shown, n = time.process_time(), 0.0, mapper.scene, 0
    while n < len(frames) or mapper.queue:
        for frame in frames[n : (n := n + (FRAMES_PER_KEYFRAME if mapper.scene else 1))]:
            mapper.integrate(frame, defer=True)
        if mapper.queue:
            mapper.step()
        if mapper.scene and mapper.scene is not shown:
            api.prepare(shown := mapper.scene)
            map_messages(shown, Header())
            first_s = first_s or time.process_time() - start
    return first_s


def start_release(checkout: Path, frames: Path) -> subprocess.Popen[bytes]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", RELEASE, str(frames.resolve())]
    return subprocess.Popen(command, env=environment, cwd=checkout, stdout=subprocess.PIPE, start_new_session=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("frames", type=Path)
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    parser.add_argument("--first", type=int, default=100, metavar="N", help="use this many of the frames")
    args, perceiver = parser.parse_args(), Replaying()
    torch.set_num_threads(1)
    folder, release = FrameFolder(args.frames), args.release and start_release(args.release, args.frames)
    frames = [folder[n] for n in range(min(len(folder), args.first))]
    perceiver.load()
    api.perceiver(api.DEFAULTS).namer(api.DEFAULTS.models.embedder).vector("object")
    mapper, own_s, first_s = Mapper(perceiver, MapConfig(max_points=50_000_000)), [], []
    for copy in range(COPIES):
        shift = make_pose(np.eye(3), np.array([copy * APART_M, 0, 0]))
        start, before, models_s = time.process_time(), mapper.keyframes, perceiver.spent_s
        first_s.append(drive(mapper, [replace(frame, pose=shift @ frame.pose) for frame in frames]))
        own_s.append((time.process_time() - start - (perceiver.spent_s - models_s)) / (mapper.keyframes - before))
        assert mapper.scene and mapper.grid
        size = f"{mapper.keyframes} keyframes, {len(mapper.grid.voxels):,} voxels, {len(mapper.scene.listed)} objects"
        print(f"{size}: the map's own work is {own_s[-1]:.2f} s a keyframe", flush=True)
    models_s = perceiver.spent_s / len(perceiver.features)
    cost_s, memory_gb = models_s + own_s[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(mapper.timings.table())
    print(f"first map {first_s[0]:.1f} s; a keyframe {cost_s:.2f} s, {models_s:.2f} s of it in the models")
    print(f"in {COPIES} rooms a keyframe costs {(models_s + own_s[-1]) / cost_s:.2f} times that; {memory_gb:.1f} GB")
    if release:
        old_first_s, old_s = map(float, release.communicate()[0].split())
        print(f"0.1.0: first map {old_first_s:.1f} s, {old_first_s / first_s[0]:.1f} times as long")
        print(f"0.1.0: a keyframe {old_s:.1f} s, {old_s / cost_s:.1f} times as much")


if __name__ == "__main__":
    main()
