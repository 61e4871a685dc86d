"""Ask a running node for small things: how many land, how long a search takes, and how long an answer from the map.

Usage: python -m benchmarks.search SCENE.atres SPOTS.json

SPOTS is a list of {"text", "points", "longest"}: a description, a point on each thing that fits it, and the most that
such a thing measures in metres. Those in benchmarks/spots are model-labelled, for the 7-Scenes kitchen (Shotton et al.)
and the HoloLens lounge of DeepVideoMVS (Duzceker et al.). Each sentence is sent twice, and the second time the map
has the answer, or the search is known to find nothing.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from tools.local_ros import NAMESPACE, running

# isort: split
import numpy as np

from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import Code, name_of
from atres_ros.readers.messages import decode_pose
from atres_ros.scene.geometry import transform

MARGIN_M = 0.04


def lands(candidate: Any, spot: dict[str, Any]) -> bool:
    pose = candidate.pose.pose
    size = np.array([candidate.size.x, candidate.size.y, candidate.size.z])
    points = transform(np.linalg.inv(decode_pose(pose.position, pose.orientation)), np.array(spot["points"]))
    holds = (np.abs(points) <= size / 2 + MARGIN_M).all(1)
    return bool(holds.any() and size.max() <= spot["longest"])


def measure(client: GroundingClient, spots: list[dict[str, Any]]) -> None:
    client.ground("the floor", max_questions=0)  # until the models have loaded
    rows = []
    for spot in spots:
        start = time.monotonic()
        result = client.ground(spot["text"], max_questions=0)
        first_s, start = time.monotonic() - start, time.monotonic()
        client.look_up(spot["text"])
        again_s = time.monotonic() - start
        is_right = result.error_code != Code.NOT_FOUND and any(lands(c, spot) for c in result.candidates[:1])
        rows.append((is_right, result.error_code == Code.NONE, first_s, again_s))
        print(f"{'ok' if is_right else 'MISS':4} {name_of(result.error_code):10} {first_s:4.1f} s  {spot['text']}")
    right, found, first, again = np.array(rows).T
    print(
        f"{right.sum():.0f} of {len(rows)} land; {found.sum():.0f} are found, {(found * (1 - right)).sum():.0f} wrongly"
    )
    print(f"first: median {np.median(first):.1f} s, longest {first.max():.1f} s")
    print(f"again: median {1000 * np.median(again):.0f} ms, longest {1000 * again.max():.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", type=Path, metavar="SCENE.atres")
    parser.add_argument("spots", type=Path, metavar="SPOTS.json")
    args = parser.parse_args()
    with running("grounding", {"scene": args.scene}, "--log-level", "warn"), GroundingClient(NAMESPACE) as connected:
        measure(connected, json.loads(args.spots.read_bytes()))
