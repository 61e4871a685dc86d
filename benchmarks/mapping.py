"""Time mapping beside a plain baseline, on the same keyframes and the same models.

Usage: python -m benchmarks.mapping DATA SCAN [--views 30] [--grid 16] [--device cpu] [--only RUN ...]

DATA holds the folder of frames `scans/SCAN` and its true object list `rooms/SCAN.json`. Each run has a process of its
own, which gives its peak memory. Loading the models is not timed.

  baseline      SAM at 1024 px with a full grid of prompts, then one embedding for each mask; merged as ours are
  speed, balanced, quality      the presets
  frames, points                the default on a tenth of the frames or of the points, and then on all of them
"""

import argparse
import multiprocessing
import resource
import time
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from atres_ros.config import Config
from atres_ros.models.hub import locate
from atres_ros.perception.looks import crop
from atres_ros.perception.naming import STRUCTURE
from atres_ros.perception.perceiver import Perceiver
from atres_ros.perception.sightings import View
from atres_ros.perception.views import capture_frames
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.render import picture_of
from atres_ros.scene.scene import Scene

RUNS = ("baseline", "speed", "balanced", "quality", "frames", "points")


class Baseline(Perceiver):
    def __init__(self, config: Config, grid: int) -> None:
        from atres_ros.perception.segmenter import Segmenter

        super().__init__(config)
        self._segmenter = Segmenter(locate(config.models.segmenter, config.models), self._device, 1024)
        self._grid = (np.indices((grid, grid), np.float32).reshape(2, -1).T + 0.5) / grid

    def look(self, frame: Frame, thorough: bool) -> View:
        import torch

        from atres_ros.perception.segmenter import BATCH

        with torch.inference_mode():
            features, points = self._segmenter.encode(picture_of(frame)), torch.tensor(self._grid, device=self._device)
            found = [self._segmenter.prompt(features, part) for part in points.split(BATCH[self._device])]
            logits, scores = (torch.cat(parts) for parts in zip(*found, strict=True))
            masks, quality = (part.cpu().numpy() for part in self._segmenter.finish(logits, scores, frame.depth.shape))
        view = View(frame, np.packbits(masks, -1), quality)
        for start in range(0, len(masks), 16):
            if batch := [mask for mask in masks[start : start + 16] if mask.any()]:
                vectors = self._embedder.pictures([crop(frame, mask, 0) for mask in batch])
                view.embeddings.update(zip((zlib.crc32(np.packbits(m).tobytes()) for m in batch), vectors, strict=True))
        return view


def recall(scene: Scene, truth: Scene) -> str:
    """Of the true boxes, structure and books aside, at IoU 0.25 and 0.5."""

    def corners(items: Sequence) -> np.ndarray:
        return np.array([[item.center + side * item.size for item in items] for side in (-0.5, 0.5)])

    wanted = [item for item in truth.objects if item.label not in (*STRUCTURE, "book", "books")]
    best = box_iou(*corners(wanted)[:, :, None], *corners(scene.objects)).max(1)
    return f"{np.mean(best >= 0.25):.3f} / {np.mean(best >= 0.5):.3f}"


def run(args: argparse.Namespace, name: str) -> None:
    perception = {"max_views": args.views, "preset": name if name in ("speed", "quality") else "balanced"}
    config = Config.checked({"device": args.device, "perception": perception})
    perceiver = Baseline(config, args.grid) if name == "baseline" else Perceiver(config)
    perceiver.progress = False
    perceiver.load()
    perceiver._embedder.pictures([np.zeros((8, 8, 3), np.uint8)])
    frames, truth = FrameFolder(args.data / "scans" / args.scan), args.data / "rooms" / f"{args.scan}.json"
    inputs: dict = {name: frames}
    if name == "frames":
        inputs = {f"{len(part)} frames": part for part in ([frames[n] for n in range(0, len(frames), 10)], frames)}
    elif name == "points":
        cloud = capture_frames(frames, config.perception, progress=False).cloud
        order = np.random.default_rng(0).permutation(len(cloud.points))
        inputs = {f"{len(part)} points": cloud.select(part) for part in (order[::10], order)}
    for title, data in inputs.items():
        start = time.perf_counter()
        scene = perceiver.perceive(data)
        seconds, peak_gb = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        cells = [title, f"{seconds:.0f}", f"{peak_gb:.2f}", len(scene.objects), recall(scene, read_object_list(truth))]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scan")
    parser.add_argument("--views", type=int, default=Config().perception.max_views, help="keyframes")
    parser.add_argument("--grid", type=int, default=16, help="the baseline's prompts along each side")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    args = parser.parse_args()
    print("| run | seconds | peak GB | objects | box recall at 0.25 / 0.5 |\n" + "| --- " * 5 + "|", flush=True)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.map(partial(run, args), args.only, chunksize=1)


if __name__ == "__main__":
    main()
