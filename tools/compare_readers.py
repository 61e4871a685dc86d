"""Compare the local reader with an LLM, on the same sentences in rooms of true objects."""

import argparse
import logging
import random
import re
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.referring import read_queries
from atres_ros.errors import InputError
from atres_ros.language.reader import FALLBACK
from atres_ros.scene.scene import Scene

SETS = ("nr3d", "scanrefer", "locate3d", "sr3d")
PER_SET = 50
NOTE = re.compile("(.*)".join(map(re.escape, FALLBACK.split("{}"))))


@dataclass(frozen=True)
class Outcome:
    right: bool  # the first candidate is a target
    found: bool
    seconds: float
    refusal: str | None  # why the LLM's reading was not used


def sample(data: Path, name: str) -> list[dict[str, Any]]:
    rows = read_queries(data / "queries" / f"{name}_check.jsonl")
    return random.Random(0).sample([row for row in rows if row["targets"]], PER_SET)


def outcome(scene: Scene, row: dict[str, Any], config: Config) -> Outcome:
    start = time.perf_counter()
    result = api.ground(scene, row["text"], config=config)
    seconds, note = time.perf_counter() - start, NOTE.search(result.message)
    right = bool(result.candidates) and result.candidates[0].object.id in row["targets"]
    return Outcome(right, result.status == "found", seconds, note[1] if note else None)


def figures(outcomes: list[Outcome]) -> str:
    if not outcomes:
        return "none"
    found = [o for o in outcomes if o.found]
    return (
        f"accuracy {mean(o.right for o in outcomes):.3f}, found {len(found)} ({sum(not o.right for o in found)} wrong),"
        f" median {1000 * median(o.seconds for o in outcomes):.0f} ms"
    )


def report(title: str, pairs: list[tuple[Outcome, Outcome]]) -> None:
    print(f"{title}: {len(pairs)} sentences")
    print(f"  local  {figures([local for local, _ in pairs])}")
    print(f"  LLM    {figures([llm for _, llm in pairs])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds rooms/SCAN.json and queries/SET_check.jsonl")
    parser.add_argument("--llm", required=True, metavar="URL")
    parser.add_argument("--llm-model", required=True, metavar="NAME")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each answer (default: 60)")
    args = parser.parse_args()
    logging.getLogger("atres_ros").setLevel(logging.ERROR)
    pairs: dict[str, list[tuple[Outcome, Outcome]]] = {name: [] for name in SETS}
    try:
        language = {"llm_url": args.llm, "llm_model": args.llm_model, "llm_timeout_s": args.timeout}
        with_llm = Config.checked({"language": language})
        rows = [(name, row) for name in SETS for row in sample(args.data, name)]
        for name, row in tqdm(rows):
            scene = api.scan(args.data / "rooms" / f"{row['scene']}.json")
            pairs[name].append((outcome(scene, row, Config()), outcome(scene, row, with_llm)))
    except (InputError, OSError) as error:
        parser.error(str(error))

    everything = [pair for name in SETS for pair in pairs[name]]
    for name, some in (*pairs.items(), ("all", everything)):
        report(name, some)
    report("where the LLM's reading was used", [pair for pair in everything if not pair[1].refusal])
    refusals = Counter(re.sub(r"""(['"]).*\1""", "...", llm.refusal) for _, llm in everything if llm.refusal)
    print(f"fallbacks: {refusals.total() / len(everything):.3f}")
    for reason, count in refusals.most_common():
        print(f"  {count:3} {reason}")


if __name__ == "__main__":
    main()
