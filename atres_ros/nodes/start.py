"""What each of `scripts/` runs. It needs only the standard library, so that it can say what else is missing."""

import os
import signal
import sys
from importlib import import_module


def start(name: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))  # until there is a node to destroy
    try:
        node = import_module(f"atres_ros.nodes.{name}")
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        fix = "activate the venv that atres_ros is installed in, then launch again; `atres doctor` checks the rest"
        print(f"atres: this node runs on {sys.executable}, which cannot import it ({cause}); {fix}", file=sys.stderr)
        sys.exit(2)
    node.main()
