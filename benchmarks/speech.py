"""Measure the speech interface with synthesised voices in noise.

Usage: python -m benchmarks.speech accuracy DATA CACHE [--queries nr3d_check] [--count 100]
       python -m benchmarks.speech latency CACHE

`accuracy` compares the answers to spoken and typed sentences. DATA holds `rooms/ROOM.json` and `queries/NAME.jsonl`.
`latency` times short replies through the two real nodes, in under a minute. It needs the built package sourced, and an
idle computer.
CACHE keeps the audio, and the transcripts: delete its `heard` folder after a change to the recogniser.
"""

import argparse
import hashlib
import json
import os
import random
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from atres_ros import api
from atres_ros.config import Config, ModelsConfig
from atres_ros.errors import InputError
from atres_ros.speech.audio import RATE, resampled
from atres_ros.speech.recognizer import Heard, Recognizer
from atres_ros.speech.recording import read_speech, transcribe
from atres_ros.speech.turns import AGAIN
from atres_ros.speech.voice import Voice

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
NOISES = {"fan": 10, "babble": 15}  # dB below the speech
REPLIES = ("Yes.", "No.", "The red one.", "The door.", "Number two.", "The one on the left.", "I don't know.")
CHUNK_S = 0.05
voice, recognizer = cache(Voice), cache(Recognizer)


def cached(folder: Path, suffix: str, *key: object) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:16] + suffix)


def spoken(text: str, name: str, folder: Path) -> np.ndarray:
    text = re.sub(r" (?=[.,']|n't)", "", text)  # ScanRefer's sentences are tokenised
    if not (path := cached(folder / "audio", ".wav", text, name)).exists():
        samples = np.concatenate(list(voice(name).sentences(text)))
        soundfile.write(path, 0.5 * resampled(samples, voice(name).rate), RATE)
    return soundfile.read(path, dtype="float32")[0]


def fan(length: int, rng: np.random.Generator) -> np.ndarray:
    """Pink noise."""
    slope = np.sqrt(np.maximum(np.fft.rfftfreq(length, 1 / RATE), 50))
    return np.fft.irfft(np.fft.rfft(rng.normal(size=length)) / slope, length)


def babble(length: int, rng: np.random.Generator, talk: list[np.ndarray]) -> np.ndarray:
    """Eight voices at once."""
    voices = [talk[n] for n in rng.choice(len(talk), 8)]
    return np.sum([np.resize(np.roll(samples, rng.integers(len(samples))), length) for samples in voices], 0)


def noisy(speech: np.ndarray, make_noise: Callable[[int], np.ndarray], below_db: float, after_s: int = 1) -> np.ndarray:
    """With a second of noise alone before the speech, and `after_s` after it."""
    padded = np.pad(speech, (RATE, after_s * RATE))
    noise = make_noise(len(padded))
    return padded + noise * speech.std() / noise.std() * 10 ** (-below_db / 20)


def heard_in(samples: np.ndarray, names: list[str], config: Config, folder: Path) -> Heard:
    """As `atres ground --audio` hears it."""
    digest = hashlib.sha256(samples.tobytes()).hexdigest()
    if not (path := cached(folder / "heard", ".json", digest, names, config.models.recognizer)).exists():
        soundfile.write(recording := path.with_suffix(".wav"), samples, RATE)
        try:
            heard = transcribe(read_speech(recording), recognizer(config), names)
        except InputError:  # no speech
            heard = Heard("", 0)
        path.write_text(json.dumps(asdict(heard)))
    return Heard(**json.loads(path.read_text()))


def accuracy(args: argparse.Namespace) -> None:
    lines = (args.data / "queries" / f"{args.queries}.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in random.Random(0).sample(lines, args.count)]
    talk = [spoken(row["text"], VOICES[n % len(VOICES)], args.cache) for n, row in enumerate(rows)]
    config, shares = Config(models=ModelsConfig(recognizer=args.recognizer)), defaultdict(list)
    for n, row in enumerate(rows):
        rng, (noise, below_db) = np.random.default_rng(n), list(NOISES.items())[n % len(NOISES)]
        makers = {"fan": partial(fan, rng=rng), "babble": partial(babble, rng=rng, talk=talk[:n] + talk[n + 1 :])}
        scene = api.scan(args.data / "rooms" / f"{row['scene']}.json")
        names = [item.label for item in scene.objects]
        heard = heard_in(noisy(talk[n], makers[noise], below_db), names, config, args.cache)
        typed, said = api.ground(scene, row["text"]), api.ground(scene, heard.text)
        same = heard.is_sure and (typed.status, typed.selected) == (said.status, said.selected)
        for group in ("", f", {noise}", f", {VOICES[n % len(VOICES)]}"):
            shares[f"same answer{group}"].append(same)
        shares["asked again"].append(not heard.is_sure)
        shares["another object found"].append(
            heard.is_sure and said.status == "found" and said.selected != typed.selected
        )
        if args.errors and not same:
            print(f"{n}: {row['text']!r} was heard as {heard.text!r} ({heard.confidence:.2f})", flush=True)
    for name, values in sorted(shares.items()):
        print(f"{name:40} {sum(values):3} of {len(values)}")


def latency(args: argparse.Namespace) -> None:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    import rclpy
    from ament_index_python.packages import get_package_prefix

    clips = [spoken(text, VOICES[n % len(VOICES)], args.cache) for n, text in enumerate(REPLIES)]
    chairs = [
        {"id": n, "label": "chair", "center": [2 * n, 0, 0.45], "size": [0.5, 0.5, 0.9], "color": color}
        for n, color in enumerate(([200, 25, 25], [30, 60, 190], [20, 20, 20]))
    ]
    door = {"id": 3, "label": "door", "center": [5, 0, 1], "size": [0.1, 0.9, 2]}
    (room := args.cache / "room.json").write_text(json.dumps({"objects": [*chairs, door]}))
    settings = {
        "grounding": [f"scene:={room}"],
        "speech_interface": ["speech.input:=audio", "speech.output:=topic", f"models.recognizer:={args.recognizer}"],
    }
    namespace, folder = f"/benchmark_{os.getpid()}", Path(get_package_prefix("atres_ros"), "lib/atres_ros")
    common = ["--ros-args", "--log-level", "warn", "-r", f"__ns:={namespace}"]
    nodes = [
        subprocess.Popen([folder / name, *common, *(word for value in values for word in ("-p", value))])
        for name, values in settings.items()
    ]
    try:
        rclpy.init()
        times = reply_times(rclpy.create_node("operator", namespace=namespace), clips, [node.pid for node in nodes])
    finally:
        for process in nodes:
            process.terminate()
            process.wait()
    print(f"acted on {len(times)} of {len(clips)} replies; it asked again about any others")
    names = ("from a reply's end to the robot's next words", "CPU time of both nodes for a reply")
    for name, values in zip(names, np.transpose(times), strict=True):
        print(f"{name}: median {np.median(values):.2f} s, longest {max(values):.2f} s")


def cpu_s(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")


def reply_times(node: Any, clips: list[np.ndarray], pids: list[int]) -> list[tuple[float, float]]:
    """Stream each clip in real time, as the reply to a new request's first question. Gives wall and CPU times."""
    import rclpy
    from std_msgs.msg import Bool, Int16MultiArray, String

    said: list[tuple[float, str]] = []
    node.create_subscription(String, "atres/say", lambda text: said.append((time.monotonic(), text.data)), 10)
    audio = node.create_publisher(Int16MultiArray, "audio", 100)
    queries, speaking = (
        node.create_publisher(String, "atres/query", 1),
        node.create_publisher(Bool, "atres/speaking", 2),
    )

    def wait(seconds: float, done: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.005)

    wait(300, lambda: said and audio.get_subscription_count())
    times, chunk = [], round(CHUNK_S * RATE)
    for n, clip in enumerate(clips):
        said.clear()
        queries.publish(String(data="the chair"))
        wait(60, lambda: said and said[-1][1].endswith("?"))
        for is_on in (True, False):  # as a synthesiser does, which is quick here
            speaking.publish(Bool(data=is_on))
            wait(0.1)
        said.clear()
        samples = noisy(clip, partial(fan, rng=np.random.default_rng(n)), NOISES["fan"], after_s=30)
        start_s, start_cpu_s = time.monotonic(), cpu_s(pids)
        for end in range(chunk, len(samples), chunk):
            wait(start_s + end / RATE - time.monotonic(), lambda: said)
            if said:
                break
            audio.publish(Int16MultiArray(data=(samples[end - chunk : end] * 32767).astype(int).tolist()))
        if not said:
            raise SystemExit(f"reply {n} got no response")
        if not said[0][1].startswith(AGAIN):
            end_s = start_s + 1 + np.flatnonzero(np.abs(clip) > 0.02)[-1] / RATE
            times.append((said[0][0] - end_s, cpu_s(pids) - start_cpu_s))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    for mode in (accuracy, latency):
        options = modes.add_parser(mode.__name__)
        options.set_defaults(run=mode)
        if mode is accuracy:
            options.add_argument("data", type=Path)
            options.add_argument("--queries", default="nr3d_check")
            options.add_argument("--count", type=int, default=100)
            options.add_argument("--errors", action="store_true", help="list the sentences whose answers differ")
        options.add_argument("cache", type=Path)
        options.add_argument("--recognizer", default=ModelsConfig().recognizer)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
