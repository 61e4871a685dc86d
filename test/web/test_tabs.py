"""A tab through a reload, a dropped connection and a stopped server; and on a phone."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import expect
from web.browsing import Page, View

from atres_ros.scene.archive import save_scene


@contextmanager
def tunnel(url):
    """Yields the address of a relay to the viewer, and an event that drops its connections while it is set."""
    is_down = threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", urlsplit(url).port)) as viewer:
                ends = {self.request: viewer, viewer: self.request}
                while not is_down.is_set():
                    for end in select.select(list(ends), [], [], 0.05)[0]:
                        if not (data := end.recv(65536)):
                            return
                        ends[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", is_down
        finally:
            is_down.set()
            server.shutdown()


def test_a_tab_keeps_its_own_scene_and_dialogue(browser, office_file, room, tmp_path):
    save_scene(room, other_file := tmp_path / "other.atres")
    with View(office_file) as view, tunnel(view.url) as (url, is_down), Page(browser, url) as page:
        page.type("Sentence", "the mug")
        expect(page.said("question")).to_be_visible()
        with Page(browser, view.url) as other:
            other.upload(other_file)
            expect(other.said("heading")).to_contain_text("other.atres")
            expect(other.said("said")).to_have_count(0)

        page.tab.reload()
        expect(page.said("heading")).to_have_text("office.json: 11 objects")
        expect(page.said("said")).to_have_text(["the mug"])

        banner = page.tab.get_by_text("The server has stopped")
        expect(banner).to_be_hidden()
        is_down.set()
        expect(banner).to_be_visible()
        is_down.clear()
        expect(banner).to_be_hidden()
        expect(page.button("1. mug")).to_be_enabled()
        page.type("Reply", "the red one")
        expect(page.said("said")).to_have_text(["the mug", "the red one"])
        expect(page.said("heading")).to_have_text("office.json: 11 objects")
        expect(page.said("error")).to_be_hidden()

        assert view.interrupt()[0] == 0
        expect(banner).to_be_visible()
        with View(office_file, "--port", urlsplit(view.url).port):
            expect(page.said("error")).to_contain_text("no longer has this tab's scene and dialogue")
        assert not page.crashes


def test_on_a_phone_the_panel_is_below_the_scene_and_folds_away(browser, office_file):
    with View(office_file) as view, Page(browser, view.url, 390, 800) as page:
        page.type("Sentence", "the mug")
        expect(page.said("question")).to_be_in_viewport()
        scene, title = page.tab.locator("canvas").first.bounding_box(), page.tab.get_by_text("atres", exact=True)
        assert 300 < scene["y"] + scene["height"] <= title.bounding_box()["y"]
        title.click()
        page.tab.wait_for_function("() => document.querySelector('canvas').clientHeight > 700")
