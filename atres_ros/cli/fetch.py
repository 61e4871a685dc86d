"""`atres fetch`"""

from argparse import Namespace

from atres_ros.config import Config
from atres_ros.perception.models import download


def run(args: Namespace, config: Config) -> int:
    for name in (config.models.segmenter, config.models.embedder):
        download(name, args.folder)
    print(f"Use them with `--models {args.folder}`, or with the node's `models.folder` parameter.")
    return 0
