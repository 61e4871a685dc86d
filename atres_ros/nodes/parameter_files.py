"""Refuses a parameter file whose settings ROS would drop, because their section's name matches no node."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rclpy.node import Node

from atres_ros.config import flatten
from atres_ros.errors import InputError
from atres_ros.nodes.settings import DEFAULTS
from atres_ros.scene.files import read_text, reading

OTHER_NODES = ("atres_speech_interface", "atres_text_interface", "atres_player")
COMMON_NAMES = {"autostart", "device", "checkpoint", "scene", "map_file", "config_version"}  # other packages' too


def check_sections(node: Node, argv: Sequence[str]) -> None:
    """A file for a whole robot, or for several robots, may hold the sections of other nodes."""
    name, files = node.get_fully_qualified_name(), [path for flag, path in pairwise(argv) if flag == "--params-file"]
    sections = [(path, *section) for path in files for section in _read(Path(path))]
    settings = set(flatten(DEFAULTS.model_dump())) | {"speech"}
    groups = {setting.partition(".")[0] for setting in settings}
    for path, section, given in sections:
        if _matches(section, name) or section.endswith(OTHER_NODES):
            continue
        own = [values for file, other, values in sections if file == path and _matches(other, name)]
        is_configured = any(setting.partition(".")[0] in groups for values in own for setting in values)
        if is_configured and _is_another_instance(section, path, sections, name):
            continue
        is_named_for_it = "atres" in section.rpartition("/")[2] and not is_configured
        if dropped := sorted(given & settings if is_named_for_it else given & settings - COMMON_NAMES):
            raise InputError(
                f"{path}: the section {section} does not match the node {name}, so {dropped[0]} would be ignored; "
                f"name it /**/{node.get_name()}"
            )


def _is_another_instance(section: str, path: str, sections: Sequence[tuple[str, str, set[str]]], name: str) -> bool:
    """Whether the file names this node in full, as a file for several grounding nodes does."""
    return "*" not in section and any(file == path and other == name for file, other, _ in sections)


def _read(path: Path) -> list[tuple[str, set[str]]]:
    with reading(path, "parameter file"):
        return list(_sections(yaml.load(read_text(path), yaml.BaseLoader), ""))


def _sections(tree: Any, prefix: str) -> Iterator[tuple[str, set[str]]]:
    """Each section's full name, and the parameters in it. A namespace may be a level of its own."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(value, f"{prefix}/{key.strip('/')}".rstrip("/"))
        elif isinstance(value, dict):
            yield prefix, set(flatten(value))


def _matches(section: str, name: str) -> bool:
    """As rcl does: `*` stands for one level of a name, and `**` for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    pattern = "".join(wildcards.get(level, f"/{re.escape(level)}") for level in section.split("/")[1:])
    return re.fullmatch(pattern, name) is not None
