"""Map the example on this computer's device, compare it with the stored result of a CPU, and print each stage's time.

Usage: python -m benchmarks.device [--device cuda] [--store]

It exits with 1 when too few of the stored objects are found again. `--store` writes the stored result.
"""

import argparse
import json
import sys
from pathlib import Path

from atres_ros import api
from atres_ros.config import Config
from atres_ros.mapping.identity import boxes
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.object_list import read_object_list
from atres_ros.timing import Timings

STORED = Path(__file__).with_name("example_on_cpu.json")
SURE, SAME_IOU = 0.4, 0.5  # the objectness of the objects that are stored; the box IoU at which one is found again
MIN_AGREEMENT = 0.8  # half precision changes which of two like masks is kept
KEYFRAME_STAGES = ("comparing", "alignment", "fusion", "queueing", "masks", "patch features", "lifting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--store", action="store_true")
    args = parser.parse_args()
    config = Config(device=args.device)
    api.scan("example", config.changed({"perception.preset": "speed"}))  # loads the models, and warms the device up
    scene = api.scan("example", config, timings := Timings())
    print(timings.table())
    keyframe_s = sum(total_s / calls for name, (calls, total_s) in timings.stages.items() if name in KEYFRAME_STAGES)
    print(f"{api.perceiver(config).device}: {1 / keyframe_s:.1f} keyframes a second, before grouping")
    if args.store:
        rows = [json.dumps(item.summary()) for item in scene.objects if item.is_whole and item.objectness > SURE]
        STORED.write_text('{"objects": [\n' + ",\n".join(rows) + "\n]}\n")
    stored = read_object_list(STORED).objects
    low, high = boxes(stored, 0)
    iou = box_iou(low[:, None], high[:, None], *boxes(scene.objects, 0))
    found = iou.max(1) > SAME_IOU
    named = found & [item.label == scene.objects[n].label for item, n in zip(stored, iou.argmax(1), strict=True)]
    print(f"of {len(stored)} stored objects, {found.sum()} are found again, {named.sum()} under the same name")
    sys.exit(int(found.mean() < MIN_AGREEMENT))


if __name__ == "__main__":
    main()
