"""Where the viewer listens, whom it serves, and what it refuses."""

import socket
import zipfile

import pytest
from playwright.sync_api import expect
from web.browsing import Page, View

from atres_ros.cli.main import main, parser
from atres_ros.errors import InputError
from atres_ros.web.server import exposure, is_own_page
from atres_ros.web.uploads import check_unpacked


def test_it_listens_on_localhost_and_warns_of_anything_else():
    assert exposure([parser().parse_args(["view"]).host]) is None
    assert "no password" in exposure(["0.0.0.0"])


@pytest.mark.parametrize(
    ("origin", "host", "listening_on", "is_served"),
    [
        ("http://127.0.0.1:8080", "127.0.0.1:8080", "127.0.0.1", True),
        ("http://localhost:9000", "localhost:9000", "127.0.0.1", True),  # through an SSH tunnel
        ("http://robot.test:8080", "robot.test:8080", "0.0.0.0", True),
        ("http://site.test", "127.0.0.1:8080", "127.0.0.1", False),
        ("http://site.test:8080", "site.test:8080", "127.0.0.1", False),
        ("", "127.0.0.1:8080", "127.0.0.1", False),
    ],
)
def test_only_its_own_page_is_served(origin, host, listening_on, is_served):
    assert is_own_page(origin, host, listening_on) == is_served


@pytest.mark.slow
def test_a_page_from_another_server_gets_no_scene(browser, office_file):
    with View(office_file) as view, View() as other, Page(browser, view.url) as page:
        expect(page.said("heading")).to_have_text("office.json: 11 objects")
        with page.tab.expect_websocket() as opened:
            page.tab.goto(f"{other.url}?websocket={view.url.replace('http', 'ws')}")
        opened.value.wait_for_event("close")
        expect(page.said("heading")).to_be_hidden()
        assert f"refused a page from '{other.url}'" in view.interrupt()[2]


def test_a_port_in_use_is_refused(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["view", "--port", str(taken.getsockname()[1])]) == 2
    assert "Address already in use" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--port", "70000"], "from 0 to 65535"),
        (["--max-upload-mb", "nan"], "must be over 0"),
        (["--verdicts", "v.json"], "only for --audit"),
        (["example", "--audit", "d.jsonl"], "takes no SCENE"),
        (["--audit", "absent.jsonl"], "No such file"),
        (["absent.ply", "--port", "0"], "No such file"),
    ],
)
def test_bad_arguments_are_named(capsys, arguments, cause):
    assert main(["view", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_a_saved_scene_is_limited_by_what_it_unpacks_to(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "room.atres", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("points.npy", bytes(3_000_000))
    check_unpacked(path, 4)
    with pytest.raises(InputError, match="unpacks to 3 MB"):
        check_unpacked(path, 2)
