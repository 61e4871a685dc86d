"""How often a sentence about a thing that is not there is `found` all the same.

Usage: python -m benchmarks.absent DATA [--show]

DATA holds `rooms/ROOM.json` object lists and `queries/SET_tune.jsonl`. Each sentence has its target's colour, its first
relation or that relation's landmark changed, so that no object of the target's kind fits. The simulated operator's
geometry judges that, which shares no code with the grounder. `--show` prints those that were found.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean

from atres_ros import api
from atres_ros.datasets.referring import read_queries
from atres_ros.evaluation.operator_colors import COLORS
from atres_ros.evaluation.operator_room import Room

SETS = ("nr3d", "scanrefer", "locate3d", "sr3d")
RELATIONS = {
    "on top of": Room.is_on, "on": Room.is_on, "under": Room.is_under, "below": Room.is_under, "above": Room.is_above,
    "next to": Room.is_next_to, "beside": Room.is_next_to,
}  # fmt: skip
STRUCTURE = {"wall", "floor", "ceiling", "object"}
ELSEWHERE = ("piano", "bathtub", "refrigerator", "bicycle", "bed", "printer", "fireplace", "whiteboard")


def changed(text: str, room: Room, target: int, random: Random) -> Iterator[tuple[str, str]]:
    """Each kind of change that the sentence allows, and the new sentence."""
    head = room.names[target].split()[-1]
    kin, others = room.called(head), sorted(set(room.labels) - STRUCTURE, key=lambda label: (-len(label), label))
    if not (named := re.search(rf"\b{re.escape(head)}", text)):
        return
    if color := re.search(rf"\b({'|'.join(COLORS)}) (?=(\w+ )?{re.escape(head)})", text[: named.end()]):
        untrue = [name for name in COLORS if all(room.has_color(n, name) is False for n in kin)]
        for name in random.sample(untrue, min(len(untrue), 1)):
            yield "colour", re.sub(rf"\b{color[1]}\b", name, text)
    # Only a relation that follows the target's name with no other thing between is surely said of the target.
    link = r"\w*( \.)?( it| this| that| which)?( is)?( \w+(ed|ing))? "
    pattern = rf"{link}(?P<relation>{'|'.join(RELATIONS)}) (the|a) (?P<landmark>{'|'.join(map(re.escape, others))})\b"
    if not (said := re.compile(pattern).match(text, named.end())):
        return

    def fits_none(relation: str, landmark: str) -> bool:
        landmarks = room.called(landmark.split()[-1])
        return all(RELATIONS[relation](room, n, other) is False for n in kin for other in landmarks if other != n)

    choices = {
        "relation": [name for name in RELATIONS if fits_none(name, said["landmark"])],
        "landmark": [name for name in others if head not in name and fits_none(said["relation"], name)],
        "absent landmark": [name for name in ELSEWHERE if not room.called(name)],
    }
    for kind, names in choices.items():
        start, end = said.span(kind.split()[-1])
        for name in random.sample(names, min(len(names), 1)):
            yield kind, text[:start] + name + text[end:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    scan, random = cache(lambda name: api.scan(args.data / "rooms" / f"{name}.json")), Random(0)
    config, found = api.DEFAULTS.changed({"dialogue.max_rounds": 0}), defaultdict(list)
    for name in SETS:
        for row in sorted(read_queries(args.data / "queries" / f"{name}_tune.jsonl"), key=lambda row: row["scene"]):
            scene = scan(row["scene"])
            target = scene.objects.index(scene.object(row["targets"][0]))
            for kind, text in changed(row["text"].lower(), Room(scene), target, random):
                is_found = api.ground(scene, text, config=config).status == "found"
                for group in (kind, name, "all"):
                    found[group].append(is_found)
                if is_found and args.show:
                    print(f"{row['scene']} {kind}: {text}")
    for group in ("colour", "relation", "landmark", "absent landmark", *SETS, "all"):
        print(f"{group:16} found {fmean(found[group]):.3f} of {len(found[group])}")


if __name__ == "__main__":
    main()
