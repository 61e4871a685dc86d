"""`atres fetch`"""

from argparse import Namespace
from pathlib import Path

from atres_ros import api
from atres_ros.config import Config
from atres_ros.perception.models import download
from atres_ros.speech.voice import DEFAULT_VOICE, download_voice


def run(args: Namespace, config: Config) -> int:
    for name in (config.models.segmenter, config.models.embedder, config.models.recognizer):
        download(name, args.folder)
    if (network := api.configured_network(config)) and not Path(name := network.config.language_model).is_absolute():
        download(name, args.folder)
    download_voice(DEFAULT_VOICE, args.folder)
    print(f"Use them with `--models {args.folder}`, or with the node's `models.folder` parameter.")
    return 0
