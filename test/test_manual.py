"""The manual's links lead somewhere, its commands parse, and the README lists every page."""

import re
import shlex
from pathlib import Path

import pytest

from atres_ros.cli.main import parser

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for url in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in url:
            path, _, anchor = url.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_every_atres_command_has_arguments_that_exist():
    text = "".join(page.read_text() for page in [ROOT / "README.md", *MANUAL]).replace("\\\n", "")
    commands = re.findall(r"^(?:\$ )?atres ([^\[\n]+)$", text, flags=re.MULTILINE)  # a synopsis has brackets
    assert len(commands) > 20
    for command in commands:
        parser().parse_args(shlex.split(command, comments=True))


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}
