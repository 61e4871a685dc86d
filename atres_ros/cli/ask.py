"""`atres ask`"""

import json
from argparse import Namespace
from pathlib import Path

from atres_ros import api
from atres_ros.config import Config
from atres_ros.scene.files import check_output


def run(args: Namespace, config: Config) -> int:
    if args.picture:
        check_output(args.picture, ".png", Path(args.scene))
    scene = api.scan(args.scene, config)
    answer = api.ask(scene, args.question, config)
    if args.picture:
        from atres_ros.scene.picture import save_picture

        save_picture(args.picture, scene, list(answer.object_ids), answer.text, numbered=not answer.answered)
    print(json.dumps(answer.to_json()) if args.json else answer.text)
    return 0
