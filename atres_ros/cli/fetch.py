"""`atres fetch`"""

import logging
from argparse import Namespace
from pathlib import Path

from atres_ros.config import Config
from atres_ros.models.hub import download
from atres_ros.network.settings import MODEL, NetworkModel
from atres_ros.speech.voice import DEFAULT_VOICE, download_voice

log = logging.getLogger(__name__)


def run(args: Namespace, config: Config) -> int:
    if config.checkpoint:
        _fetch_for_network(Path(config.checkpoint).expanduser(), args.folder)
    for name in (config.models.segmenter, config.models.embedder, config.models.recognizer):
        download(name, args.folder)
    download_voice(DEFAULT_VOICE, args.folder)
    print(f"Use them with `--models {args.folder}`, or with the node's `models.folder` parameter.")
    return 0


def _fetch_for_network(checkpoint: Path, folder: Path) -> None:
    from atres_ros.models.checkpoint import load_settings, read_config  # late: it needs torch

    if read_config(checkpoint)[0].model == MODEL:
        network = load_settings(checkpoint, MODEL, NetworkModel).network
        if network.embedder:
            download(network.embedder, folder)
        if Path(name := network.language_model).is_absolute():
            log.warning("the checkpoint's language model is a folder of your own: copy %s into %s", name, folder)
        else:
            download(name, folder)
