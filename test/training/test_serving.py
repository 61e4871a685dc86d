from ros_graph import Graph

# isort: split
import json
import shutil

import numpy as np
import pytest
from atres_ros.msg import Question, Reply
from rooms import DESK, DOOR, OFFICE, WINDOW, room

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config, DialogueConfig
from atres_ros.evaluation.operator import Operator
from atres_ros.evaluation.referring import evaluate
from atres_ros.evaluation.scannet import read_scan
from atres_ros.learning.rooms import make_room
from atres_ros.learning.train_config import load_train_config
from atres_ros.learning.training import train as train_dialogue
from atres_ros.network.room import with_boxes_drawn
from atres_ros.scene.archive import save_scene
from atres_ros.training.run import train


@pytest.fixture(scope="module")
def config(smoke):
    return Config(checkpoint=str(smoke), device="cpu")


@pytest.fixture(scope="module")
def unseen():
    """Rooms of another seed than the training's."""
    return [with_boxes_drawn(make_room(77, number), 0.12) for number in range(4)]


def test_smoke_learns_to_find_things_in_other_rooms(config, unseen):
    """Chance is under a tenth."""
    right = []
    for scene in unseen:
        for label in ("door", "window", "trash can"):
            right.append(api.ground(scene, f"the {label}", config=config).candidates[0].object.label == label)
    assert np.mean(right) >= 0.5


def test_it_fits_one_room_with_a_different_mask_for_each_sentence(tiny, tmp_path):
    save_scene(scene := with_boxes_drawn(room(*OFFICE["objects"]), 0.1), tmp_path / "office.atres")
    data = {"data.rooms": 0, "data.generate": 20, "data.augment": False, "network.point_m": 0.1, "loss.aap": False}
    steps = {"optimizer.steps": 120, "optimizer.sentences": 8, "run.save_every": 200}
    figures = train(tiny.changed(data | steps).with_data([tmp_path]), tmp_path / "model", Config(device="cpu"))
    assert figures["mask_miou"] > 0.7
    config = Config(checkpoint=str(tmp_path / "model"), device="cpu")
    for text, number in (("the desk", DESK), ("the door", DOOR), ("the window", WINDOW)):
        mask, true = set(api.segment(scene, text, config)), set(scene.object(number).indices)
        assert len(mask & true) / len(mask | true) > 0.7


def test_it_gives_no_target_one_or_several(config, unseen):
    results = [api.ground(s, text, config=config) for s in unseen for text in ("the door", "the chairs", "the bed")]
    assert {min(len(result.selected), 2) for result in results} == {0, 1, 2}
    for result in results:
        assert {reason.slot for reason in result.reasons} == {"network"}
        assert all(reason.score >= 0.1 for reason in result.reasons) or result.status == "not_found"
    assert api.ground(room(), "the door", config=config).status == "not_found"


def ambiguous(scenes, config):
    return next(scene for scene in scenes if api.ground(scene, "the window", config=config).question)


def test_all_of_them_keeps_the_candidates(config, unseen):
    dialogue = api.start(ambiguous(unseen, config), "the window", config)
    rows = dialogue.state.prior.rows
    dialogue.reply("no")
    dialogue.reply("all of them")
    assert np.array_equal(dialogue.state.prior.rows, rows)


def test_the_ros_action_serves_it_with_a_dialogue(config, unseen, tmp_path):
    scene = ambiguous(unseen, config)
    save_scene(scene, tmp_path / "room.atres")
    expected = api.start(scene, "the window", config)
    target = expected.result.candidates[1].object
    operator = Operator(scene, target.id, 0, "0")
    with Graph() as ros:
        ros.start(
            "grounding", {"scene": str(tmp_path / "room.atres"), "checkpoint": config.checkpoint, "device": "cpu"}
        )
        questions, replies = ros.listen(Question, "atres/question"), ros.publisher(Reply, "atres/reply")
        goal = ros.send("the window")
        while expected.question:
            number = expected.result.rounds + 1
            asked = ros.until(lambda number=number: next((q for q in questions if q.question_id == number), None))
            assert asked.text == expected.question.text
            text = operator.reply(asked.text, [one.object.id for one in expected.result.candidates])
            replies.publish(Reply(goal_id=asked.goal_id, question_id=number, text=text))
            expected.reply(text)
        result = goal.result()
    assert (result.error_code, [item.id for item in result.objects]) == (0, [target.id])
    assert result.masks[0].width == len(target.indices)
    assert {reason.slot for reason in result.reasons} == {"network"}


def test_ground_predict_and_eval_serve_it(config, office_file, scans, tmp_path, capsys):
    (queries := tmp_path / "q.jsonl").write_text(json.dumps({"scene": str(office_file), "text": "the door"}))
    for command in (["ground", office_file, "the door", "--json"], ["predict", queries]):
        assert main([*map(str, command), "--explain", "--checkpoint", config.checkpoint]) == 0
        assert json.loads(capsys.readouterr().out)["reasons"][0]["slot"] == "network"
    row = {"scene_id": "office", "object_id": DESK, "object_name": "desk", "description": "the desk"}
    (rows := tmp_path / "rows.json").write_text(json.dumps([row]))
    scene = read_scan(scans / "office").scene
    mask, true = set(api.segment(scene, "the desk", config)), set(scene.object(DESK).indices)
    figures = evaluate(rows, scans, config=config).splits["overall"]
    assert figures["decoder_mask_miou"] == pytest.approx(len(mask & true) / len(mask | true), abs=1e-4)


def test_the_learned_dialogue_can_be_its_second_stage(config, unseen, shipped, tmp_path):
    small = {"data.rooms": 3, "optimizer.epochs": 1, "network.width": 8}
    train_dialogue(load_train_config(shipped / "dialogue.yaml").changed(small), tmp_path / "asks", "cpu")
    both = config.model_copy(update={"dialogue": DialogueConfig(checkpoint=str(tmp_path / "asks"))})
    dialogue = api.start(ambiguous(unseen, config), "the window", both)
    assert dialogue.state.scored.learned
    assert dialogue.question.options[0] == api.configured_policy(both).ranked(dialogue.state)[0]


def cut(folder, _):
    (path := folder / "model.safetensors").write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (cut, "damaged"),
        (lambda _, values: values.update(version=2), "format version 2"),
        (lambda _, values: values["network"].update(lora_rank=4), "does not fit"),
        (lambda _, values: values["network"].update(tokens=0), "network.tokens"),
        (lambda _, values: values.update(language_model_sha256="0"), "trained on other weights"),
        (lambda _, values: values["network"].update(language_model="/no/such"), "no language model"),
    ],
)
def test_a_damaged_or_mismatched_checkpoint_exits_2(smoke, office_file, refusal, tmp_path, spoil, cause):
    folder = shutil.copytree(smoke, tmp_path / "copy")
    spoil(folder, values := json.loads((folder / "config.json").read_text()))
    (folder / "config.json").write_text(json.dumps(values))
    assert cause in refusal("ground", office_file, "the desk", "--checkpoint", folder, "--device", "cpu")
