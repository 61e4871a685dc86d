"""`atres eval`"""

import json
from argparse import Namespace
from dataclasses import asdict

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.evaluation.referring import evaluate


def run(args: Namespace, config: Config) -> int:
    if args.truth is None:
        raise InputError(f"{args.file}: give --truth, the folder of ScanNet scans or object lists that it refers to")
    report = evaluate(args.file, args.truth, args.scenes, config)
    print(json.dumps(asdict(report)) if args.json else report.table())
    return 0
