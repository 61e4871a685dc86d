"""`atres train`"""

import json
from argparse import Namespace

from atres_ros.config import Config
from atres_ros.learning.train_config import load_train_config


def run(args: Namespace, config: Config) -> int:
    settings = load_train_config(args.config).changed({"data.file": str(args.data)} if args.data else {})
    from atres_ros.learning.training import train  # late: a bad config is refused before torch loads

    print(json.dumps(train(settings, args.out, config.device)))
    return 0
