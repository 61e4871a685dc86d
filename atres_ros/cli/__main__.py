"""`python -m atres_ros.cli`, for launchers that take a module."""

from atres_ros.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
