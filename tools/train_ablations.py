"""Train the learned dialogue, and its ablations in AmbiRefer3D's Tables 4 and 5, on the same data."""

import argparse
import logging
from pathlib import Path
from typing import Any

from atres_ros.errors import AtresError
from atres_ros.learning.train_config import load_train_config
from atres_ros.learning.training import prepare, train

VARIANTS: dict[str, dict[str, Any]] = {
    "full": {},
    "no_stop": {"loss.stop": 0},
    "no_cand": {"loss.cand": 0},
    "no_sel": {"loss.sel": 0},
    "target_random": {"network.target_choice": "random"},
    "target_mean": {"network.target_choice": "mean"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="gets a checkpoint for each variant")
    parser.add_argument("--config", type=Path, default=Path(__file__).parents[1] / "config/train/dialogue.yaml")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        config = load_train_config(args.config)
        data = prepare(config.data)
        for name, settings in VARIANTS.items():
            print(name, train(config.changed(settings), args.out / name, data=data), flush=True)
    except AtresError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
