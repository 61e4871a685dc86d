"""Time a new sentence, and a round of dialogue, in usual rooms and among 500 objects.

Usage: python -m benchmarks.sentences DATA

DATA holds `rooms/ROOM.json` object lists and `queries/{nr3d,dialogue}_check.jsonl`. Processor time runs from the text
to the result, its question included. A room is loaded and asked one sentence first; no timed sentence is seen twice.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from atres_ros import api
from atres_ros.scene.scene import Scene

T = TypeVar("T")
CROWD = 500
times: dict[str, list[float]] = defaultdict(list)


def timed(name: str, work: Callable[[], T]) -> T:
    start = time.process_time()
    result = work()
    times[name].append(1000 * (time.process_time() - start))
    return result


def crowded(rooms: list[Scene]) -> Scene:
    """Real rooms side by side."""
    objects = [
        replace(item, center=item.center + 8 * np.array([n % 4, n // 4, 0]), support_id=None)
        for n, room in enumerate(rooms)
        for item in room.objects
    ]
    return Scene(tuple(replace(item, id=n) for n, item in enumerate(objects[:CROWD])))


def run(name: str, scene: Scene, rows: list[dict]) -> None:
    api.start(scene, "the wall")
    for row in rows:
        if "replies" not in row:
            timed(f"a sentence, {name}", partial(api.start, scene, row["text"]))
            continue
        dialogue = api.start(scene, row["text"])
        for reply in row["replies"]:
            if dialogue.result.question:
                timed(f"a round, {name}", partial(dialogue.reply, reply))


def main(data: Path) -> None:
    by_room = defaultdict(list)
    for name in ("nr3d", "dialogue"):
        for line in (data / "queries" / f"{name}_check.jsonl").read_text().splitlines():
            row = json.loads(line)
            by_room[row["scene"]].append(row)
    rooms = {name: api.scan(data / "rooms" / f"{name}.json") for name in by_room}
    for name, rows in by_room.items():
        run("usual room", rooms[name], rows[1::2])
    run(f"{CROWD} objects", crowded(list(rooms.values())), [row for rows in by_room.values() for row in rows[::8]])
    for name, values in times.items():
        median, slow = np.percentile(values, [50, 95])
        print(f"{name:26} median {median:6.1f} ms   95% {slow:6.1f} ms   n={len(values)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    main(parser.parse_args().data)
