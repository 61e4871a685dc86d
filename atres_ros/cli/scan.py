"""`atres scan`"""

import json
import sys
from argparse import Namespace

from atres_ros import api
from atres_ros.config import Config
from atres_ros.scene.archive import save_scene
from atres_ros.scene.files import check_output
from atres_ros.scene.object_list import object_list
from atres_ros.timing import Timings


def run(args: Namespace, config: Config) -> int:
    if args.out:
        check_output(args.out, ".atres")
    scene = api.scan(args.scene, config, timings := Timings())
    if args.timings:
        print(timings.table(), file=sys.stderr)
    if args.out:
        save_scene(scene, args.out)
    if args.json or args.points:
        print(json.dumps(object_list(scene, args.points)))
        return 0
    for item in scene.listed:
        center = ", ".join(f"{value:.2f}" for value in item.center)
        print(
            f"{item.id:4}  {item.label:24} {item.confidence:.2f}  at ({center})"
            + ("" if item.part_of is None else f", part of {item.part_of}")
        )
    print(f"{len(scene.listed)} objects" + (f", saved to {args.out}" if args.out else ""))
    return 0
