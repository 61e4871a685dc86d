"""`atres generate`"""

from argparse import Namespace

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.learning.generator import generate
from atres_ros.learning.rewording import Reworder
from atres_ros.learning.summary import statistics

ROOMS = 100  # when neither scenes nor a number of rooms is given


def run(args: Namespace, config: Config) -> int:
    rooms = args.rooms if args.rooms is not None else 0 if args.scenes else ROOMS
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more (got {args.seed})")
    if rooms < (least := 0 if args.scenes else 1):
        raise InputError(f"--rooms must be {least} or more (got {rooms})")
    rows = generate(args.out, args.scenes, rooms, args.seed, Reworder(config.language) if args.reword else None, config)
    for name, value in statistics(rows).items():
        print(f"{name:<36}{value:>9{'.2f' if isinstance(value, float) else 'd'}}")
    return 0
