import json
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llm_server import scripted_server
from rooms import BLACK, BLUE, CHAIR, DESK_CHAIR, DOOR_CHAIR, WINDOW_CHAIR, thing

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scene_graph import repeated_classes
from atres_ros.errors import InputError
from atres_ros.grounding.grounder import Grounder
from atres_ros.learning.dialogue_data import read_dialogues
from atres_ros.learning.generator import generate
from atres_ros.learning.rewording import PATIENCE
from atres_ros.scene.archive import save_scene

seeds = st.integers(0, 2**32)


@given(seeds)
def test_a_room_is_furnished_and_nothing_intersects_or_floats(seed):
    scene = make_room(seed, 0)
    labels, (low, high) = [item.label for item in scene.objects], scene.level_bounds
    assert (labels.count("wall"), labels.count("door")) == (4, 1)
    assert "window" in labels
    assert len({item.id for item in scene.objects}) == len(labels)
    common = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    assert ((common > 1e-4).all(-1) == np.eye(len(labels))).all()
    assert ((common > -1e-4).all(-1).sum(1) > 1).all()


@settings(max_examples=5)
@given(seeds)
def test_every_row_is_ambiguous_and_its_clarifications_settle_it(tmp_path_factory, seed):
    rows = generate(tmp_path_factory.mktemp("room"), rooms=1, seed=seed)
    scene = api.scan(rows[0].scene)
    for row in rows:
        (target,) = row.targets
        assert target in row.candidates and len(row.candidates) > 1
        assert set(row.text.split()) < set(row.full_text.split())
        assert (row.text == f"the {scene.object(target).label}") or row.ambiguity != "both"
        dialogue = api.start(scene, row.text)
        left = {candidate.object.id for candidate in dialogue.result.candidates}
        assert target in left and len(left) > 1
        state = dialogue.state
        traits, ids = {state.yes_no(t).text: t for t in state.traits}, [scene.objects[n].id for n in state.prior.rows]
        assert 1 <= len({step.question for step in row.clarifications}) == len(row.clarifications) <= 6
        for step in row.clarifications:
            holds = traits[step.question].holds
            left &= {n for n, fit in zip(ids, holds if step.answer == "yes" else 1 - holds, strict=True) if fit >= 0.4}
        assert left == {target}
        is_spatial = [step.type not in ("class", "attribute") for step in row.clarifications]
        assert is_spatial == sorted(is_spatial)


def test_the_scene_graph_holds_what_is_plainly_so(office):
    classes = {of.noun: of for of in repeated_classes(Grounder(office))}
    assert classes.keys() == {"chair", "mug", "table"}
    facts = {fact.words: fact.members for fact in (*classes["chair"].attributes, *classes["chair"].relations)}
    assert facts["blue"] == {WINDOW_CHAIR, DOOR_CHAIR}
    assert facts["black"] == facts["next to the desk"] == {DESK_CHAIR}
    assert facts["closest to the window"] == {WINDOW_CHAIR}
    assert not {"large", "small", "on the desk"} & facts.keys()
    assert {"on the desk", "on a table"} <= {fact.words for fact in classes["mug"].relations}


def test_each_kind_of_ambiguity_lacks_what_it_says(tmp_path):
    chairs = [(1, 0, 0, BLUE), (2, 1.9, 0, BLACK), (3, 6, 0, BLUE), (4, 6, 3, BLACK)]
    objects = [thing(n, "chair", [x, y, 0.45], CHAIR, color) for n, x, y, color in chairs]
    objects += [thing(5, "table", [0.95, 0, 0.4], [1.2, 1.2, 0.8], BLACK), thing(6, "door", [7, -2, 1], [0.1, 1, 2])]
    (tmp_path / "room.json").write_text(json.dumps({"objects": objects}))
    rows = [row for row in generate(tmp_path / "out", [tmp_path / "room.json"]) if row.targets == [1]]
    assert {row.full_text for row in rows} == {"the blue chair next to the table"}
    assert {row.ambiguity: (row.text, row.candidates) for row in rows} == {
        "attribute": ("the chair next to the table", [1, 2]),
        "spatial": ("the blue chair", [1, 3]),
        "both": ("the chair", [1, 2, 3, 4]),
    }


def test_the_command_is_seeded_prints_its_statistics_and_the_folder_can_move(tmp_path, capsys):
    for name, seed in (("a", "4"), ("b", "3"), ("c", "3")):
        capsys.readouterr()
        assert main(["generate", "--rooms", "2", "--seed", seed, "--out", str(tmp_path / name)]) == 0
    a, b, c = ((tmp_path / name / "dialogues.jsonl").read_text() for name in "abc")
    assert a != b == c
    rows = read_dialogues(shutil.move(tmp_path / "c", tmp_path / "moved") / "dialogues.jsonl")
    assert all(row.scene.is_file() for row in rows)
    printed = dict(line.rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert (printed["Scenes"], printed["Initial ambiguous queries"]) == ("2", str(len(rows)))
    assert int(printed["Spatial relationship"]) == Counter(row.ambiguity for row in rows)["spatial"]


def test_a_folder_of_object_lists_and_saved_scenes(tmp_path, office_file, office):
    shutil.copy(office_file, tmp_path)
    save_scene(office, tmp_path / "saved.atres")
    assert {row.scene.name for row in generate(tmp_path / "out", [tmp_path])} == {"office.json", "saved.atres"}


def test_bad_input_is_refused_by_name(tmp_path, refusal, office_file):
    out = ["--out", tmp_path / "out"]
    assert "holds no object list" in refusal("generate", tmp_path, *out)
    for name, content in (("cut.json", '{"objects": ['), ("bare.json", '{"objects": []}'), ("cloud.ply", "ply")):
        (tmp_path / name).write_text(content)
        assert name in refusal("generate", tmp_path / name, *out)
    assert "missing: No such file" in refusal("generate", tmp_path / "missing", *out)
    assert "--rooms" in refusal("generate", "--rooms", 0, *out)
    assert "--seed" in refusal("generate", "--seed=-1", *out)
    assert "--llm" in refusal("generate", "--reword", *out)
    assert "cannot make the folder" in refusal("generate", "--out", office_file)
    assert not (tmp_path / "out/dialogues.jsonl").exists()


@pytest.mark.parametrize(
    ("script", "prefix"),
    [
        (lambda asked: asked.say(f"Please find {asked.body['messages'][-1]['content']}"), "Please find "),
        (lambda asked: asked.say("the black chair next to the desk"), ""),
        (lambda asked: asked.say("xqzt"), ""),
        (lambda asked: asked.complain(503, "busy"), None),
    ],
)
def test_a_rewording_is_kept_only_if_it_grounds_alike(tmp_path, office_file, script, prefix):
    plain = generate(tmp_path / "plain", [office_file])
    with scripted_server() as server:
        server.script = script
        assert main(["generate", str(office_file), "--out", str(tmp_path), "--reword", "--llm", server.url]) == 0
    rows = read_dialogues(tmp_path / "dialogues.jsonl")
    assert [row.text for row in rows] == [(prefix or "") + row.text for row in plain]
    assert [row.clarifications for row in rows] == [row.clarifications for row in plain]
    assert (len(server.requests) == PATIENCE) == (prefix is None)


def test_rows_need_only_a_scene_a_text_and_targets(tmp_path):
    path, row = tmp_path / "rows.jsonl", {"scene": "a/b.json", "text": "the chair", "targets": [3], "mine": 1}
    path.write_bytes(f"\ufeff{json.dumps(row)}\r\n\r\n".encode())
    (read,) = read_dialogues(path)
    assert (read.scene, read.targets, read.clarifications) == (tmp_path / "a/b.json", [3], [])
    for change, cause in (({"targets": []}, "targets"), ({"version": 2}, "version")):
        path.write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}")
        with pytest.raises(InputError, match=f"rows.jsonl: line 2: {cause}"):
            read_dialogues(path)


def test_generating_and_reading_do_not_load_torch():
    code = "import sys, atres_ros.api, atres_ros.cli.generate; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
