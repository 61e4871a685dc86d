"""`atres view` in a real Chromium."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from rooms import BLUE, DESK_CHAIR, DOOR_CHAIR, OFFICE, WINDOW, WINDOW_CHAIR, thing
from scipy.spatial import KDTree
from web.browsing import PATIENCE_MS, Page, View

from atres_ros.readers.cloud_files import write_ply
from atres_ros.readers.example import read_example
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.picture import CANDIDATE, FOUND, LANDMARK
from atres_ros.web.chat import KINDS

MOTORCYCLE = (0.17, 0.02, 2.41)  # its middle, in the example


@pytest.mark.slow
def test_a_cloud_is_uploaded_and_scanned_and_a_dialogue_ends_in_its_mask(browser, tmp_path):
    """With the real models. `dialogue.confirm` brings a question whatever else they find."""
    garage = read_example()
    grid = np.arange(len(garage.points)).reshape(garage.shape)
    write_ply(tmp_path / "garage.ply", garage.select(np.intersect1d(grid[::2, ::2], garage.valid)))
    settings = ["--preset", "speed", "--set", "perception.max_objects=16", "--set", "dialogue.confirm=true"]
    with View(*settings) as view, Page(browser, view.url) as page:
        page.upload(tmp_path / "garage.ply")
        expect(page.said("progress")).to_contain_text(re.compile(r"Finding masks… \(\d+ s\)"), timeout=PATIENCE_MS)
        page.button("Cancel the scan").click()
        expect(page.said("error")).to_have_text("The scan was cancelled.")
        page.upload(tmp_path / "garage.ply")
        expect(page.button("Cancel the scan")).to_be_visible()
        page.tab.reload()
        expect(page.said("heading")).to_contain_text("garage.ply", timeout=PATIENCE_MS)
        page.type("Sentence", "the motorcycle")
        expect(page.said("said")).to_have_count(1, timeout=PATIENCE_MS)
        expect(page.said("question")).to_be_visible()
        expect(page.said("picture").get_by_alt_text("The numbered candidates")).to_be_visible()
        page.type("Reply", "number 1")
        expect(page.said("said")).to_have_count(2)
        if page.said("question").count():
            page.type("Reply", "yes")
        expect(page.said("found")).to_have_text("Found the motorcycle.")
        mask = page.download(tmp_path / "mask.ply")
        assert len(page.pixels(FOUND)) > 100
        assert not page.crashes
        assert all(url.startswith((view.url, "blob:", "data:")) for url in page.requests)
    assert len(mask.points) > 300
    assert KDTree(garage.points[garage.valid]).query(mask.points)[0].max() < 1e-6
    assert np.linalg.norm(mask.points - MOTORCYCLE, axis=1).mean() < 0.7


@pytest.fixture(scope="module")
def opened(browser):
    with View("--max-upload-mb", "1") as view, Page(browser, view.url) as page:
        yield page
        assert not page.crashes
        assert view.interrupt() == (0, "", "")


@pytest.fixture
def page(opened, room, tmp_path, request):
    """With the office just uploaded."""
    save_scene(room, path := tmp_path / f"{request.node.name}.atres")
    opened.upload(path)
    expect(opened.said("heading")).to_have_text(f"{path.name}: 11 objects in 3,300 points")
    opened.button("Find an object").click()
    return opened


def test_a_typed_reply_settles_it_and_the_mask_is_the_objects_points(page, room, tmp_path):
    page.type("Sentence", "the blue chair")
    expect(page.said("question")).to_be_visible()
    expect(page.button("Download the mask")).to_be_hidden()
    best = page.table("candidate")[:2]
    assert {row[1] for row in best} == {f"chair (id {WINDOW_CHAIR})", f"chair (id {DOOR_CHAIR})"}
    assert all(0.3 < float(row[2]) < 0.7 for row in best)
    page.type("Reply", "the one by the door")
    expect(page.said("found")).to_have_text("Found the chair.")
    mask, truth = page.download(tmp_path / "mask.ply"), room.mask([DOOR_CHAIR])
    assert np.array_equal(mask.points, truth.points)
    assert np.array_equal(mask.colors, truth.colors)


def test_the_answer_is_typed_where_the_sentence_was(page):
    page.type("Sentence", "the mug")
    expect(page.said("question")).to_be_visible()
    page.tab.keyboard.type("the red one\n")
    expect(page.said("found")).to_have_text("Found the mug.")
    expect(page.said("said")).to_have_text(["the mug", "the red one"])
    page.tab.keyboard.type("the chair\n")
    page.button("Start again").click()
    page.type("Sentence", "the desk")
    expect(page.said("said")).to_have_text(["the desk"])


@pytest.mark.parametrize("by", ["button", "typing"])
def test_after_the_last_round_it_gives_up_and_a_candidate_can_still_be_picked(page, room, tmp_path, by):
    page.type("Sentence", "the mug")
    for rounds in range(1, 8):
        expect(page.said("said")).to_have_count(rounds)
        if "I give up" in page.said("question").inner_text():
            break
        page.type("Reply", "no idea")
    expect(page.said("question")).to_contain_text("I give up")
    second = int(re.search(r"\d+", page.table("candidate")[1][1])[0])
    page.button("2. mug").click() if by == "button" else page.type("Sentence", "2")
    expect(page.said("found")).to_have_text("Found the mug.")
    assert np.array_equal(page.download(tmp_path / "mask.ply").points, room.mask([second]).points)


def test_the_chat_tells_a_desk_from_what_is_on_it(page):
    page.button("Chat about the room").click()
    page.type("Question", "what is on the desk?")
    expect(page.said("answer")).to_contain_text("mug")
    kinds = page.said("legend").locator("span").all_inner_texts()
    assert kinds[-1] == "desk" and "mug" in kinds
    assert all(len(page.pixels(KINDS[kinds.index(kind)])) > 10 for kind in ("desk", "mug"))


def test_the_scene_can_be_downloaded(page, room, tmp_path):
    with page.tab.expect_download() as download:
        page.button("Download the scene").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert np.array_equal(load_scene(path).mask([DOOR_CHAIR]).points, room.mask([DOOR_CHAIR]).points)


def test_a_question_marks_its_landmarks(page):
    page.type("Sentence", "the chair")
    expect(page.said("question")).to_contain_text("the door")
    expect(page.said("legend")).to_contain_text("landmark")
    assert len(page.pixels(LANDMARK)) > 100
    assert {"window", "desk", "door"} <= {text for text, _ in page.labels()}


def test_a_colour_that_is_asked_about_is_not_painted_over(page, room, tmp_path):
    chairs = [item for item in room.objects if item.id in (WINDOW_CHAIR, DESK_CHAIR)]
    save_scene(replace(room, objects=tuple(chairs)), path := tmp_path / "chairs.atres")
    page.upload(path)
    expect(page.said("heading")).to_contain_text("chairs.atres")
    blue = len(page.pixels(BLUE))
    page.type("Sentence", "the chair")
    expect(page.said("question")).to_contain_text("blue")
    assert len(page.pixels(BLUE)) > 0.85 * blue > 100


def test_the_reasoning_has_triples_and_referents(page):
    page.type("Sentence", "the blue chair near the window")
    expect(page.said("found")).to_be_visible()
    assert page.table("relation") == [["chair", "blue", "near", "window"]]
    page.sees(f"Referents: window (id {WINDOW})")


def test_a_candidate_is_clicked_in_the_panel(page):
    page.type("Sentence", "the mug")
    expect(page.said("question")).to_be_visible()
    second = page.table("candidate")[1][1]
    page.button("2. mug").dblclick()
    expect(page.said("found")).to_be_visible()
    assert page.table("candidate")[0][1] == second


def test_a_candidate_is_clicked_in_the_view_which_a_drag_turns(page):
    page.type("Sentence", "the chair")
    expect(page.said("question")).to_be_visible()
    orange = page.pixels(CANDIDATE)
    leftmost = orange[orange[:, 0] < orange[:, 0].min() + 40].mean(0)
    page.tab.mouse.click(*leftmost)
    expect(page.said("found")).to_be_visible()
    assert page.table("candidate")[0][1] == f"chair (id {DESK_CHAIR})"
    assert np.linalg.norm(page.pixels(FOUND).mean(0) - leftmost) < 25
    # Low in the view: the notice of an earlier download may still cover its top left corner.
    page.tab.mouse.move(100, 650)
    page.tab.mouse.down()
    page.tab.mouse.move(400, 650, steps=9)
    page.tab.mouse.up()
    assert np.linalg.norm(page.pixels(FOUND).mean(0) - leftmost) > 40


def test_an_errand_with_a_click_a_name_and_a_question_about_the_destination(page):
    page.type("Sentence", "the chair by the desk")
    expect(page.said("found")).to_be_visible()
    chair = page.pixels(FOUND).mean(0)
    page.type("Sentence", "the desk")
    expect(page.said("found")).to_have_text("Found the desk.")
    page.tab.mouse.click(*chair)
    page.type("Sentence", "this is Anna's chair")
    expect(page.said("found")).to_have_text("I will remember that this is anna's chair.")
    page.type("Sentence", "put Anna's chair next to the mug")
    expect(page.said("question")).to_contain_text("Which mug should it go next to?")
    assert page.table("candidate")[0][1] == f"chair (id {DESK_CHAIR})"
    page.button("2. mug").click()
    expect(page.said("found")).to_contain_text("I know which mug you mean.")


def test_the_chat_answers_and_marks_and_the_open_question_waits(page):
    page.type("Sentence", "the mug")
    expect(page.said("question")).to_be_visible()
    page.button("Chat about the room").click()
    page.box("Question").fill("\nhow many chairs\nare there?")  # pasted
    expect(page.said("said")).to_have_text("how many chairs are there?")
    expect(page.said("answer")).to_contain_text("3 chairs")
    assert (len(page.pixels(FOUND)) > 100, len(page.pixels(CANDIDATE))) == (True, 0)
    page.button("Find an object").click()
    page.type("Reply", "the red one")
    expect(page.said("found")).to_have_text("Found the mug.")


def test_a_bad_upload_is_named_and_the_dialogue_goes_on(page, tmp_path):
    page.type("Sentence", "the mug")
    for name, content, cause in [
        ("big.ply", bytes(1_500_000), "1.5 MB is over the limit of 1 MB"),
        ("empty.pcd", b"", "the file is empty"),
        ("room.stl", b"solid", "not a scene"),
        ("room.obj", b"mtllib room.mtl\nv 0 0 0", "its material file 'room.mtl' is missing"),
        ("room.glb", b"<html>", "not a valid mesh"),
        ("page.PLY", b"<html>", "not a valid PLY file"),
    ]:
        (tmp_path / name).write_bytes(content)
        page.upload(tmp_path / name)
        expect(page.said("error")).to_contain_text(f"{name}: {cause}")
        assert not page.tab.get_by_text("uploaded successfully").locator("visible=true").count()
    page.type("Reply", "the red one")
    expect(page.said("found")).to_have_text("Found the mug.")
    expect(page.said("error")).to_be_hidden()


def test_users_text_stays_text(page, tmp_path):
    markup = "<u>{1+1} **x** &amp;"
    objects = [*OFFICE["objects"], thing(20, f"{markup} lamp", [2, 2, 1], [0.3, 0.3, 0.3])]
    (path := tmp_path / f"{markup}.json").write_text(json.dumps({"objects": objects}))
    page.upload(path)
    expect(page.said("heading")).to_have_text(f"{markup}.json: 12 objects")
    page.type("Sentence", "the lamp")
    expect(page.said("table").filter(has_text="probability")).to_contain_text(markup)
    if page.said("question").count():
        page.button("Start again").click()
    page.type("Sentence", markup)
    expect(page.said("said")).to_have_text(markup)
    expect(page.tab.locator("u")).to_have_count(0)
