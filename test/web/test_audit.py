"""The audit: its verdicts, its figures and its page."""

import json
import shutil

import pytest
from playwright.sync_api import expect
from rooms import DESK, DESK_CHAIR, DOOR_CHAIR, RED_MUG, WHITE_MUG, WINDOW_CHAIR
from web.browsing import Page, View

from atres_ros.errors import InputError
from atres_ros.web.audit_page import marks
from atres_ros.web.verdicts import Audit

CHAIRS = [WINDOW_CHAIR, DESK_CHAIR, DOOR_CHAIR]
STEPS = [{"type": "attribute", "slot": "color", "value": "black", "question": "Is it black?"}]
ROWS = [
    {"text": "the chair", "ambiguity": "both", "targets": [DESK_CHAIR], "candidates": CHAIRS, "clarifications": STEPS},
    {"text": "the blue chair", "ambiguity": "spatial", "targets": [DOOR_CHAIR], "candidates": CHAIRS[::2]},
    {"text": "the mug", "ambiguity": "spatial", "targets": [RED_MUG], "candidates": [RED_MUG, WHITE_MUG]},
]
JUDGED = {"the chair": (True, True), "the blue chair": (True, False), "the mug": (False, False)}
FIGURES = [("spatial", 2, "50.0", "0.0"), ("both", 1, "100.0", "100.0"), ("overall", 3, "66.7", "33.3")]


def write(path, rows):
    path.write_text("\n".join(json.dumps({"id": n, "scene": "office.json"} | row) for n, row in enumerate(rows)))
    return path


@pytest.fixture
def dialogues(office_file, tmp_path):
    shutil.copy(office_file, tmp_path)
    return write(tmp_path / "dialogues.jsonl", ROWS)


def test_the_page_steps_through_the_dialogues_and_reports_the_figures(browser, dialogues):
    buttons = {"the chair": "Both are right", "the blue chair": "Wrong questions", "the mug": "Both are wrong"}
    with View("--audit", dialogues) as view, Page(browser, view.url) as page:
        for n, row in enumerate(Audit(dialogues).rows, 1):
            expect(page.said("heading")).to_have_text(f"Dialogue {n} of 3.")
            expect(page.said("said")).to_have_text(row.text)
            if row.text == "the chair":
                assert page.table("question") == [["Is it black?", "yes"]]
                assert page.table("retrieved")[0] == [f"chair (id {DESK_CHAIR})", "yes", "yes", "yes"]
            expect(page.button(buttons[row.text])).to_be_visible()
            page.button(buttons[row.text]).click()
        expect(page.said("heading")).to_contain_text("All have a verdict")
        assert page.table("ambiguity") == [list(map(str, row)) for row in FIGURES]
        page.button("Back").click()
        expect(page.said("heading")).to_contain_text("Dialogue 2 of 3. Saved")
        code, output, _ = view.interrupt()
    assert (code, output.splitlines()[3].split()) == (0, ["overall", "3", "66.7", "33.3"])
    assert Audit(dialogues).figures() == FIGURES


def test_a_second_click_judges_nothing_unseen_and_a_verdict_can_be_removed(browser, dialogues):
    names = ["Back", "Skip", "Remove the verdict", "Both are right", "Both are wrong"]
    with View("--audit", dialogues) as view, Page(browser, view.url) as page:
        expect(page.button("Both are right")).to_be_enabled()
        places = [page.button(name).bounding_box() for name in names]
        page.button("Both are right").dblclick(delay=100)
        expect(page.said("heading")).to_have_text("Dialogue 2 of 3.")
        for step in ("Skip", "Skip"):
            expect(page.button("Both are right")).to_be_enabled()
            assert [page.button(name).bounding_box() for name in names] == places
            heading = page.said("heading").inner_text()
            page.button(step).click()
            expect(page.said("heading")).not_to_have_text(heading)
        expect(page.said("heading")).to_have_text("Dialogue 1 of 3. Saved: both are right.")
        assert Audit(dialogues).figures()[-1][:2] == ("overall", 1)
        page.button("Remove the verdict").click()
        expect(page.said("heading")).to_have_text("Dialogue 1 of 3.")
    assert Audit(dialogues).figures() == []


def test_a_landmark_is_shown_by_its_name_and_a_candidate_by_its_id(dialogues):
    step = {"type": "relation", "slot": "near", "value": "desk", "landmark": DESK}
    (row,) = Audit(write(dialogues, [ROWS[0] | {"clarifications": [step]}])).rows
    labels = {mark.object_id: mark.label for mark in marks(row, CHAIRS, ())}
    assert labels == {n: f"id {n}" for n in CHAIRS} | {DESK: ""}


def test_a_verdict_follows_its_row_and_lapses_when_the_row_changes(dialogues):
    audit = Audit(dialogues)
    for n, row in enumerate(audit.rows):
        audit.judge(n, False, True)
        audit.judge(n, *JUDGED[row.text])
    assert Audit(write(dialogues, ROWS[::-1])).figures() == FIGURES
    audit = Audit(write(dialogues, [*ROWS[:2], ROWS[2] | {"text": "the cup"}]))
    assert audit.rows[audit.next_open()].text == "the cup"
    assert audit.figures()[-1] == ("overall", 2, "100.0", "50.0")


def test_two_audits_of_one_file_lose_no_verdict(dialogues):
    first, second = Audit(dialogues), Audit(dialogues)
    first.judge(0, True, True)
    second.judge(1, False, True)
    assert Audit(dialogues).figures()[-1] == ("overall", 2, "50.0", "100.0")


def test_verdicts_saved_by_notepad_are_read(dialogues):
    (audit := Audit(dialogues)).judge(0, True, False)
    audit.path.write_text(audit.path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Audit(dialogues).figures() == audit.figures()


@pytest.mark.parametrize(
    ("content", "cause"), [('{"version": 2, "verdicts": {}}', "reads version 1"), ('{"objects": []}', "version")]
)
def test_another_file_is_refused_and_kept(dialogues, tmp_path, content, cause):
    (path := tmp_path / "mine.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        Audit(dialogues, path)
    assert path.read_text() == content
