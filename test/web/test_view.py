"""The 3D view in a real Chromium: what shows, and what a click picks."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from rooms import room, thing
from stage import Block, eye, picture
from web.browsing import Page, View

from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.picture import CANDIDATE

GREY, BLUE = (120, 120, 120), (20, 40, 230)
LOW, TALL = Block((0.6, 0), (0.3, 0.4, 0.3), GREY), Block((1.2, 0), (0.3, 1.2, 1.2), GREY)
BIN = Block((0.5, -0.42), (0.15, 0.15, 0.7), BLUE)  # before the tall box


def saved(path, things, points, colors, owners, **fields):
    """A scene whose object n has the points where `owners` is n."""
    scene = room(*things)
    objects = tuple(replace(item, indices=np.flatnonzero(owners == item.id)) for item in scene.objects)
    save_scene(replace(scene, objects=objects, cloud=Cloud(points, colors), **fields), path)
    return path


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    frame, met = picture((LOW, TALL, BIN), eye(-1, 0, [0.9, 0, 0.5]))
    things = [
        thing(n, label, block.center.tolist(), block.size)
        for n, (label, block) in enumerate([("box", LOW), ("box", TALL), ("bin", BIN)])
    ]
    cloud, path = frame.cloud(), tmp_path_factory.mktemp("view") / "stage.atres"
    saved(path, things, cloud.points, cloud.colors, met.ravel(), viewpoint=frame.pose)
    with View(path) as view, Page(browser, view.url) as page:
        yield page
        assert not page.crashes


def ask(page, sentence):
    """The ids of the candidates, in the order of their numbers."""
    page.type("Sentence", sentence)
    expect(page.button("1. ")).to_be_enabled()
    return [int(re.search(r"\d+", row[1])[0]) for row in page.table("candidate")]


def test_a_click_on_a_number_picks_its_object_and_not_the_one_behind(page):
    number = str(1 + ask(page, "the box").index(0))
    page.picture()
    x, y = dict(page.labels())[number]
    assert min(page.picture().getpixel((x + 6, y - 9))) > 200, "the label's white is there"
    page.tab.mouse.click(x, y - 9)
    expect(page.said("found")).to_be_visible()
    assert page.table("candidate")[0][1] == "box (id 0)"


def test_a_click_on_another_object_picks_nothing(page):
    ids, blue = ask(page, "the box"), page.pixels(BLUE)
    top = blue[blue[:, 1] < blue[:, 1].min() + 30].mean(0)
    assert (page.pixels(CANDIDATE)[:, 1] > top[1]).any(), "a box is behind it"
    page.tab.mouse.click(*top)
    page.button(f"{1 + ids.index(0)}. box").click()
    expect(page.said("found")).to_be_visible()
    assert (page.said("said").count(), page.table("candidate")[0][1]) == (2, "box (id 0)")


def test_the_near_wall_is_cut_away_from_the_candidates(page, tmp_path):
    def filled(low, high):
        axes = [np.arange(a, b + 1e-6, 0.03) for a, b in zip(low, high, strict=True)]
        return np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)

    parts = [filled((x, 0.15, 0), (x + 0.3, 0.45, 0.3)) for x in (1, 2.5)]
    things = [thing(n, "box", part.mean(0).tolist(), [0.3] * 3) for n, part in enumerate(parts)]
    parts += [filled((0, 0, 0), (4, 0, 1.9)), filled((0, 0, 0), (4, 3, 0))]
    points, owners = np.concatenate(parts), np.repeat(range(4), [len(part) for part in parts])
    page.upload(saved(tmp_path / "walled.atres", things, points, np.full(points.shape, 120, np.uint8), owners))
    expect(page.said("heading")).to_contain_text("walled")
    ask(page, "the box")
    shown = len(page.pixels(CANDIDATE))
    page.tab.get_by_text("View", exact=True).click()
    page.tab.get_by_label("Near walls").check()
    page.button("Chat about the room").click()
    page.button("Find an object").click()
    expect(page.button("1. ")).to_be_enabled()
    assert shown > 500 > 100 > len(page.pixels(CANDIDATE))


def test_names_do_not_pile_up(page, tmp_path):
    things = [thing(n, "coffee mug", [n % 20 * 0.1, n // 20 * 0.1, 0], [0.08] * 3) for n in range(200)]
    save_scene(room(*things), path := tmp_path / "crowded.atres")
    page.upload(path)
    expect(page.said("heading")).to_contain_text("crowded")
    page.picture()
    places = np.array([place for _, place in page.labels()])
    overlaps = (np.abs(places[:, None] - places) < [60, 14]).all(2)
    assert (len(places) > 10, overlaps.sum()) == (True, len(places))
