from ros_graph import Graph

# isort: split
import json
import shutil
from itertools import product

import numpy as np
import pytest
from atres_ros.msg import Question, Reply
from rooms import DESK, DESK_CHAIR, DOOR_CHAIR, OFFICE, WINDOW, WINDOW_CHAIR, room

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config, DialogueConfig
from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scannet import read_scan
from atres_ros.dialogue.policy import State
from atres_ros.engine import Engine
from atres_ros.evaluation.referring import evaluate
from atres_ros.evaluation.transcript import play
from atres_ros.language.triples import Mention, Reading
from atres_ros.learning.train_config import load_train_config
from atres_ros.learning.training import train as train_dialogue
from atres_ros.network.joining import CONTESTED
from atres_ros.scene.archive import save_scene
from atres_ros.scene.boxes import with_boxes_drawn
from atres_ros.training.run import train
from atres_ros.training.sentences import generated

CHAIRS = [WINDOW_CHAIR, DESK_CHAIR, DOOR_CHAIR]
SAID = {"the desk": [DESK], "the window": [WINDOW], "the chair by the door": [DOOR_CHAIR], "the bed": []}
SAID |= {"the chair": CHAIRS, "the chairs": CHAIRS}


@pytest.fixture(scope="module")
def config(smoke):
    return Config(checkpoint=str(smoke), network_alone=True, device="cpu")


@pytest.fixture(scope="module")
def unseen():
    """Rooms of another seed than the training's."""
    return [with_boxes_drawn(make_room(77, number), 0.12) for number in range(4)]


@pytest.mark.slow
def test_smoke_learns_to_find_things_in_other_rooms_and_to_doubt_wrong_labels(shipped, tiny, unseen, tmp_path):
    """Chance is under a tenth."""
    assert main(["train", str(shipped / "smoke.yaml"), "--out", str(tmp_path / "smoke"), "--device", "cpu"]) == 0
    right, config = [], Config(checkpoint=str(tmp_path / "smoke"), network_alone=True, device="cpu")
    for scene in unseen:
        for label in ("door", "window", "trash can"):
            right.append(api.ground(scene, f"the {label}", config=config).candidates[0].object.label == label)
    assert np.mean(right) > 0.3
    more = {
        "optimizer.start_from": config.checkpoint,
        "optimizer.steps": 20,
        "data.corrupt": 0.3,
        "optimizer.sentences": 16,
    }
    more["optimizer.trains"] = ["pooling", "language"]
    more |= {"data.rooms": 8, "data.generate": 60}  # an AUROC over a few sentences is mostly luck
    figures = train(tiny.changed(more), tmp_path / "more", Config(device="cpu"))
    assert figures["aap_auroc"] > 0.6 and figures["aap_weight_clean"] > figures["aap_weight_corrupted"]


@pytest.fixture(scope="module")
def fitted(tiny, tmp_path_factory):
    """The office, and a network that has learned these sentences about it."""
    folder = tmp_path_factory.mktemp("fitted")
    save_scene(scene := with_boxes_drawn(room(*OFFICE["objects"]), 0.1), folder / "office.atres")
    rows = [
        {
            "scene_id": "office",
            "description": text,
            "object_ids": ids,
            "eval_type": ("zt_wo_d", "st_w_d", "mt")[min(len(ids), 2)],
        }
        for text, ids in SAID.items()
    ]
    (folder / "said.json").write_text(json.dumps(rows))
    data = {"data.rooms": 0, "data.generate": 0, "data.augment": False, "network.point_m": 0.1, "loss.aap": False}
    steps = {"optimizer.steps": 120, "optimizer.sentences": 8, "run.save_every": 200}
    train(tiny.changed(data | steps).with_data([folder, folder / "said.json"]), folder / "model", Config(device="cpu"))
    return scene, Config(checkpoint=str(folder / "model"), network_alone=True, device="cpu")


def test_it_fits_one_room_with_a_different_mask_for_each_sentence(fitted):
    scene, config = fitted
    for text, ids in SAID.items():
        mask = set(api.segment(scene, text, config))
        true = {point for n in ids for point in scene.object(n).indices}
        assert len(mask & true) >= 0.8 * len(mask | true)


def test_it_gives_no_target_one_or_several(fitted):
    scene, config = fitted
    results = {text: api.ground(scene, text, config=config) for text in [*SAID, "the 5 chairs"]}
    assert (results["the bed"].status, results["the bed"].message) == ("not_found", "I see no bed that fits.")
    assert (results["the desk"].status, results["the desk"].selected) == ("found", (DESK,))
    assert (results["the chairs"].status, sorted(results["the chairs"].selected)) == ("found", CHAIRS)
    assert results["the chair"].question and sorted(one.object.id for one in results["the chair"].candidates) == CHAIRS
    assert results["the 5 chairs"].message == "I see only 3 chairs."
    assert api.ground(room(), "the door", config=config).status == "not_found"


@pytest.mark.parametrize("text", ["do not touch the desk", "the broken desk", "the desk by the piano", "the blue desk"])
def test_its_choice_is_checked_against_the_words(fitted, text):
    scene, config = fitted
    assert api.ground(scene, text, config=config).status != "found"


def test_beside_the_default_even_a_poor_network_changes_no_answer(smoke, unseen):
    scene, joined = unseen[0], Config(checkpoint=str(smoke), device="cpu")
    for text in generated(scene, 20, np.random.default_rng(0)):
        alone, both = api.ground(scene, text), api.ground(scene, text, config=joined)
        assert both.status != "found" or both.selected == alone.selected
        assert (both.status == "not_found") == (alone.status == "not_found")


def test_on_a_perceived_scene_it_is_joined_after_the_calibration(smoke, example):
    """The calibration sharpens the odds, and so would undo the network's bound if it came later."""
    engine = Engine(Config(checkpoint=str(smoke), device="cpu"))
    engine.network.perceived_weight = 2.0
    both, default = (
        State(each.grounder(example), "the box", Reading(Mention("box"))).prior
        for each in (engine, api.engine(api.DEFAULTS))
    )
    assert not np.allclose(both.probabilities, default.probabilities, atol=1e-3)
    assert both.none_probability == pytest.approx(default.none_probability)
    assert (both.probabilities <= np.maximum(default.probabilities, CONTESTED) + 1e-5).all()


def test_replies_narrow_its_candidates(fitted):
    scene, config = fitted
    assert api.ground(scene, "the chair", ["the black one"], config=config).selected == (DESK_CHAIR,)
    assert sorted(api.ground(scene, "the chair", ["all of them"], config=config).selected) == CHAIRS


def settled(scenes, config):
    """A request that takes a question, and the dialogue in which the simulated operator settles it."""
    for scene, text in product(scenes, ("the window", "the chair", "the trash can")):
        for candidate in api.ground(scene, text, config=config).candidates:
            transcript = play(scene, text, [candidate.object.id], config, last_resorts=True)
            if transcript.rounds and transcript.is_right:
                return scene, candidate.object, transcript
    pytest.fail("no request was ambiguous")


def test_the_ros_action_serves_smoke_with_a_dialogue(config, unseen, tmp_path):
    scene, target, transcript = settled(unseen, config)
    save_scene(scene, path := tmp_path / "room.atres")
    with Graph() as ros:
        served = {"checkpoint": config.checkpoint, "network_alone": True, "device": "cpu"}
        ros.start("grounding", {"scene": str(path), "dialogue.screen": True} | served)  # as the operator had
        questions, replies = ros.listen(Question, "atres/question"), ros.publisher(Reply, "atres/reply")
        goal = ros.send(transcript.text)
        for number, (exchange,) in enumerate(transcript.rounds, 1):
            asked = ros.until(lambda number=number: next((q for q in questions if q.question_id == number), None))
            assert asked.text == exchange.question
            replies.publish(Reply(goal_id=asked.goal_id, question_id=number, text=exchange.reply))
        result = goal.result()
    assert (result.error_code, [item.id for item in result.objects]) == (0, [target.id])
    assert result.masks[0].width == len(target.indices)
    assert {reason.slot for reason in result.reasons} == {"network"}


def test_ground_predict_and_eval_serve_it(config, office_file, scans, tmp_path, capsys):
    (queries := tmp_path / "q.jsonl").write_text(json.dumps({"scene": str(office_file), "text": "the door"}))
    for command in (["ground", office_file, "the door", "--json"], ["predict", queries]):
        assert main([*map(str, command), "--explain", "--checkpoint", config.checkpoint]) == 0
        assert json.loads(capsys.readouterr().out)["reasons"][1]["slot"] == "network"
    row = {"scene_id": "office", "object_id": DESK, "object_name": "desk", "description": "the desk"}
    (rows := tmp_path / "rows.json").write_text(json.dumps([row]))
    scene = read_scan(scans / "office").scene
    mask, true = set(api.segment(scene, "the desk", config)), set(scene.object(DESK).indices)
    figures = evaluate(rows, scans, config=config).splits["overall"]
    assert figures["decoder_mask_miou"] == pytest.approx(len(mask & true) / len(mask | true), abs=1e-4)


def test_the_learned_dialogue_can_be_its_second_stage(fitted, shipped, tmp_path):
    scene, config = fitted
    small = {"data.rooms": 3, "optimizer.epochs": 1, "network.width": 8}
    train_dialogue(load_train_config(shipped / "dialogue.yaml").changed(small), tmp_path / "asks", "cpu")
    both = config.model_copy(update={"dialogue": DialogueConfig(checkpoint=str(tmp_path / "asks"))})
    dialogue = api.start(scene, "the chair", both)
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
