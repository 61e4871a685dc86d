"""Write dialogues for `atres eval` that start from the bare class name of each target in a set of queries.

DATA holds `queries/SET.jsonl`, with rows of {"id", "scene", "targets"}, and the object lists `rooms/SCENE.json`.
"""

import argparse
import json
from functools import cache
from pathlib import Path

from atres_ros.datasets.referring import read_queries
from atres_ros.errors import AtresError
from atres_ros.scene.files import check_output, reading, writing
from atres_ros.scene.object_list import read_object_list


def write_bare_names(data: Path, name: str, out: Path) -> int:
    source, room, lines = data / "queries" / f"{name}.jsonl", cache(read_object_list), []
    check_output(out, ".jsonl", source)
    with reading(source, "set of queries"):
        for row in read_queries(source):
            scene = (data / "rooms" / f"{row['scene']}.json").resolve()
            text = f"the {room(scene).object(row['targets'][0]).label}"
            lines.append(json.dumps({"id": row["id"], "scene": str(scene), "text": text, "targets": row["targets"]}))
    with writing(out) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines))
    return len(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("set", metavar="SET", help="such as nr3d_check")
    parser.add_argument("out", type=Path, metavar="OUT.jsonl")
    args = parser.parse_args()
    try:
        print(f"{args.out}: {write_bare_names(args.data, args.set, args.out)} dialogues")
    except AtresError as error:
        parser.exit(2, f"{error}\n")
