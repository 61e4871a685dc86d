"""`atres view`"""

import signal
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import InputError, SetupError, one_line

if TYPE_CHECKING:
    from atres_ros.web.jobs import Jobs
    from atres_ros.web.server import Server


def run(args: Namespace, config: Config) -> int:
    if args.audit and args.scene:
        raise InputError(f"{args.scene}: --audit takes no SCENE; each dialogue names its own")
    if args.verdicts and not args.audit:
        raise InputError("--verdicts is only for --audit")
    if not args.max_upload_mb > 0:
        raise InputError(f"--max-upload-mb must be over 0 (got {args.max_upload_mb:g})")
    try:
        import_module("viser")
    except ImportError as error:
        raise SetupError(f"the viewer needs viser ({one_line(error)}): pip install 'atres_ros[viewer]'") from error
    if args.audit:
        _audit(args)
    else:
        _view(args, config.with_screen())
    return 0


def _view(args: Namespace, config: Config) -> None:
    from atres_ros.web.server import check_address
    from atres_ros.web.sessions import Loaded
    from atres_ros.web.viewer import Viewer

    check_address(args.host, args.port)  # before the scan
    loaded = None if args.scene is None else Loaded(Path(args.scene).name, api.scan(args.scene, config))
    with tempfile.TemporaryDirectory(prefix="atres-uploads-") as folder:
        example = loaded if args.scene == "example" else None
        _serve(args, Viewer(config, Path(folder), args.max_upload_mb, loaded, example).serve)


def _audit(args: Namespace) -> None:
    from atres_ros.web.audit_page import AuditPage
    from atres_ros.web.tab import Tab
    from atres_ros.web.verdicts import HEADINGS, Audit

    audit = Audit(args.audit, args.verdicts)
    _serve(args, lambda server, jobs: server.on_tab(lambda client: AuditPage(Tab(client, jobs), audit)))
    if figures := audit.figures():
        print("\n".join("{:10}{:>6}{:>8}{:>8}".format(*row) for row in [HEADINGS, *figures]))
        print(f"the verdicts are in {audit.path}")


def _serve(args: Namespace, add_pages: Callable[["Server", "Jobs"], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    from atres_ros.web.jobs import Jobs
    from atres_ros.web.server import serving

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with serving(args.host, args.port) as server, suppress(KeyboardInterrupt):
        jobs = Jobs(server.gui)
        add_pages(server, jobs)
        print(f"open {server.url} in a browser; Ctrl-C ends", flush=True)
        jobs.run()
