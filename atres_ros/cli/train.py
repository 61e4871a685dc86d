"""`atres train`"""

import json
from argparse import Namespace

from atres_ros.config import Config
from atres_ros.learning.train_config import load_train_config
from atres_ros.training.config import is_for_network, load_config


def run(args: Namespace, config: Config) -> int:
    # The trainers are imported late, so that a bad config is refused before torch loads.
    if is_for_network(args.config):
        network = load_config(args.config).with_data(args.data)
        from atres_ros.training.run import train as train_network

        figures = train_network(network, args.out, config)
    else:
        dialogue = load_train_config(args.config).with_data(args.data)
        from atres_ros.learning.training import prepare, train
        from atres_ros.models.checkpoint import check_destination

        check_destination(args.out.expanduser())
        figures = train(dialogue, args.out, config.device, prepare(dialogue.data, config))
    if figures:  # under a launcher, only the first process has them
        print(json.dumps(figures))
    return 0
