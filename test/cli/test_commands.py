import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rooms import DESK_CHAIR, WINDOW, WINDOW_CHAIR

from atres_ros.readers.read import read
from atres_ros.scene.archive import save_scene


def atres(*args, typed=""):
    command = [Path(sys.executable).with_name("atres"), *args]
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=False)


def test_json_is_one_result_and_never_prompts(office_file):
    done = atres("ground", office_file, "the chair", "--json", typed="the black one\n")
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert (result["status"], result["rounds"], len(result["candidates"])) == ("ambiguous", 0, 3)
    assert result["question"].endswith("?")
    assert set(result["candidates"][0]) == {"id", "label", "probability", "center", "size"}


def test_it_asks_in_the_terminal(office_file):
    done = atres("ground", office_file, "the chair", typed="the black one\n")
    assert "?" in done.stderr
    assert done.stdout.startswith("found")
    assert f"(id {DESK_CHAIR})" in done.stdout


def test_explain_shows_triples_referents_and_scores(office_file):
    result = json.loads(atres("ground", office_file, "the chair by the window", "--json", "--explain").stdout)
    assert result["triples"] == [{"target": "chair", "attributes": [], "relation": "near", "referent": "window"}]
    assert result["referents"] == [WINDOW]
    assert "(chair, near, window)" in atres("ground", office_file, "the chair by the window", "--explain").stdout


def test_it_saves_the_mask_and_a_picture(example, example_file, tmp_path):
    outputs = ["--mask", tmp_path / "m.ply", "--picture", tmp_path / "p.png"]
    result = json.loads(atres("ground", example_file, "the motorcycle", "--json", *outputs).stdout)
    assert np.array_equal(read(tmp_path / "m.ply").points, example.mask(result["selected"]).points)
    red, green, _ = Image.open(tmp_path / "p.png").getpixel((420, 205))
    assert green > red > 20, "the red tank is tinted green"


@pytest.mark.parametrize("sentence", ["the chair", "the piano"])
def test_no_mask_is_left_unless_the_object_is_found(room, tmp_path, sentence):
    save_scene(room, scene := tmp_path / "office.atres")
    atres("ground", scene, "the desk", "--json", "--mask", mask := tmp_path / "m.ply")
    assert mask.exists()
    done = atres("ground", scene, sentence, "--json", "--mask", mask)
    assert (done.returncode, mask.exists(), "m.ply is removed" in done.stderr) == (3, False, True)
    assert json.loads(done.stdout)["status"] != "found"


def test_a_labels_control_characters_do_not_reach_the_terminal(tmp_path):
    labels = ["\x1b[31mred\x1b[0m mug\x07", "lamp\x1b]0;title\x9b\u202e\x08"]
    objects = [{"id": n, "label": label, "center": [n, 0, 0], "size": [0.2] * 3} for n, label in enumerate(labels)]
    (scene := tmp_path / "list.json").write_text(json.dumps({"objects": objects}))
    printed = [atres("scan", scene), atres("ground", scene, "the mug", "--explain")]
    assert "red mug (id 0)" in printed[1].stdout
    assert all((done.stdout + done.stderr).replace("\n", "").isprintable() for done in printed)


def test_scan_points_index_the_input(example, example_file):
    item = json.loads(atres("scan", example_file, "--json", "--points").stdout)["objects"][0]
    assert np.allclose(np.ptp(read("example").points[item["points"]], axis=0), item["size"], atol=1e-3)


def test_predict_answers_the_good_rows_and_exits_2_for_the_bad(office_file, tmp_path):
    rows = [
        {"id": "a", "scene": str(office_file), "text": "the chair", "replies": ["the one by the window"]},
        {"id": "b", "scene": "nowhere.ply", "text": "the chair"},
        {"id": "c", "scene": str(office_file)},
        {"id": "d", "scene": str(office_file), "text": "the piano"},
    ]
    (tmp_path / "q.jsonl").write_text("\r\n\r\n".join([*map(json.dumps, rows), "{"]), encoding="utf-8-sig")
    done = atres("predict", tmp_path / "q.jsonl")
    a, b, c, d, broken = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, a["selected"], a["rounds"], d["status"]) == (2, [WINDOW_CHAIR], 1, "not_found")
    assert "nowhere.ply" in b["error"]
    assert (c["id"], "text" in c["error"], broken["id"]) == ("c", True, None)


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["scan", "{folder}/cut.ply", "--out", "{folder}/s.atres"], "cut.ply"),
        (["scan", "example", "--out", "{folder}/no/s.atres"], "does not exist"),
        (["scan", "example", "--models", "{folder}"], "atres fetch"),
        (["ground", "{folder}/none.pcd", "the chair", "--picture", "{folder}/p.png"], "none.pcd"),
        (["ground", "example", "the chair", "--set", "perception.max_veiws=3"], "max_veiws"),
        (["ground", "example"], "sentence"),
        (["predict", "{folder}/none.jsonl"], "none.jsonl"),
    ],
)
def test_bad_input_gets_one_line_exit_2_and_no_output(tmp_path, args, named):
    (tmp_path / "cut.ply").write_text("ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\n")
    done = atres(*(arg.format(folder=tmp_path) for arg in args), "--device", "cpu")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert named in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cut.ply"]


@pytest.mark.slow
def test_fetch_fills_a_folder_that_needs_no_network(example_file, tmp_path, monkeypatch):
    assert atres("fetch", tmp_path / "models").returncode == 0
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    done = atres("ground", example_file, "the giraffe", "--json", "--models", tmp_path / "models")
    assert json.loads(done.stdout)["status"] == "not_found"
    assert atres("ground", example_file, "the giraffe", "--json").returncode == 2
