"""Serve goals while a camera streams: how soon they are answered, whether any is lost, and the node's memory.

Usage: python -m benchmarks.load DATA SCAN [--minutes 20] [--goals 10000]

The scan's frames are sent back and forth as coloured clouds at 10 Hz, so the map never stops looking. Once it has its
first map, a goal starts up to twice a second, with one of the room's sentences; each question is answered "1". Then the
map is paused, so that only goals can change the memory, and they are sent back to back. Results carry their masks.
"""

import argparse
import json
import multiprocessing
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from mmap import PAGESIZE
from pathlib import Path
from typing import Any

from tools.local_ros import NAMESPACE, running

# isort: split
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import name_of
from atres_ros.nodes.sensor_messages import encode_cloud, encode_pose
from atres_ros.readers.frame_folder import FrameFolder

RATE_HZ, REPEATS = 10, 3  # the scan keeps a third of the frames that a camera at this rate would send
GOAL_PERIOD_S, LOST_S = 0.5, 60
SETS = ("nr3d", "scanrefer", "locate3d", "names")
# The repeated frames make the camera move in steps.
PARAMETERS = {"pose.fixed_frame": "map", "pose.topic": "pose", "pose.max_speed_m_s": 1000.0}


def camera(folder: Path, sent: Any) -> None:
    frames = [
        (encode_cloud(replace(frame, pose=np.eye(4)).cloud(), Header()), encode_pose(frame.pose))
        for frame in FrameFolder(folder)
    ]
    print(f"{len(frames)} clouds of {frames[0][0].width} by {frames[0][0].height}", flush=True)
    rclpy.init()
    node = rclpy.create_node("camera", namespace=NAMESPACE)
    clouds, poses = node.create_publisher(PointCloud2, "points", 2), node.create_publisher(PoseStamped, "pose", 10)
    tour = cycle(frame for frame in frames + frames[::-1] for _ in range(REPEATS))

    def send() -> None:
        (cloud, pose), stamp = next(tour), node.get_clock().now().to_msg()
        cloud.header = Header(frame_id="camera", stamp=stamp)
        poses.publish(PoseStamped(header=Header(frame_id="map", stamp=stamp), pose=pose))
        clouds.publish(cloud)
        sent.value += 1

    node.create_timer(1 / RATE_HZ, send)
    rclpy.spin(node)


def sentences(data: Path, scan: str) -> Iterator[str]:
    lines = (line for name in SETS for line in (data / f"queries/{name}_check.jsonl").read_text().splitlines())
    texts = [row["text"] for row in map(json.loads, lines) if row["scene"] == scan]
    random.Random(0).shuffle(texts)
    return cycle(texts)


def timed_goal(client: GroundingClient, sentence: str) -> tuple[float, str]:
    """Seconds until its first question or its result, and how it ended."""
    start, heard = time.monotonic(), []

    def reply(_: Any) -> str:
        heard.append(time.monotonic())
        return "1"

    signal.alarm(LOST_S)
    try:
        outcome = name_of(client.ground(sentence, reply).error_code)
    except TimeoutError:
        outcome = "LOST"
    signal.alarm(0)
    return min([*heard, time.monotonic()]) - start, outcome


def report(name: str, goals: list[tuple[float, str]], more: str) -> None:
    times_ms = 1000 * np.array([time_s for time_s, _ in goals])
    median, high, most = np.percentile(times_ms, [50, 95, 100])
    print(
        f"{name}: {len(goals)} goals, median {median:.0f} ms, 95% {high:.0f} ms, longest {most:.0f} ms,"
        f" {(times_ms <= 250).mean():.3f} within 250 ms; {more}",
        flush=True,
    )


def pause_map() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("pauser", namespace=NAMESPACE)
    (service := node.create_client(SetBool, "atres/pause_map")).wait_for_service()
    rclpy.spin_until_future_complete(node, service.call_async(SetBool.Request(data=True)))


def give_up(*_: Any) -> None:
    raise TimeoutError


def measure(client: GroundingClient, texts: Iterator[str], pid: int, sent: Any, minutes: int, count: int) -> None:
    def phase(name: str, parts: int, size: int, period_s: float) -> None:
        goals, start, before = list[tuple[float, str]](), time.monotonic(), sent.value
        for part in range(1, parts + 1):
            memory_mb: list[int] = []
            # A minute ends by the clock, since a goal that searches takes longer than its period.
            while len(memory_mb) < size and not (period_s and time.monotonic() > start + part * size * period_s):
                time.sleep(max(0, start + len(goals) * period_s - time.monotonic()))
                goals.append(timed_goal(client, next(texts)))
                memory_mb.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * PAGESIZE >> 20)
            report(
                f"  {name} {part}",
                goals[-len(memory_mb) :],
                f"memory {np.median(memory_mb):.0f} MB, at most {max(memory_mb)}",
            )
        took_s, outcomes = time.monotonic() - start, dict(Counter(outcome for _, outcome in goals))
        report("all", goals, f"{took_s:.0f} s, clouds at {(sent.value - before) / took_s:.1f} Hz, {outcomes}")

    start = time.monotonic()
    client.ground(next(texts), max_questions=0)
    print(f"the first map took {time.monotonic() - start:.0f} s", flush=True)
    signal.signal(signal.SIGALRM, give_up)
    phase("minute", minutes, round(60 / GOAL_PERIOD_S), GOAL_PERIOD_S)
    pause_map()
    phase("tenth", 10, count // 10, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scan")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--goals", type=int, default=10_000)
    args, sent = parser.parse_args(), multiprocessing.Value("q", 0)
    (source := multiprocessing.Process(target=camera, args=(args.data / "scans" / args.scan, sent))).start()
    try:
        while source.is_alive() and not sent.value:
            time.sleep(0.1)
        with running("grounding", PARAMETERS, "--log-level", "warn") as node, GroundingClient(NAMESPACE) as client:
            measure(client, sentences(args.data, args.scan), node.pid, sent, args.minutes, args.goals)
    finally:
        source.kill()


if __name__ == "__main__":
    main()
