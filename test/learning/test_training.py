import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.learning.batch import collate
from atres_ros.learning.dialogue_data import read_dialogues
from atres_ros.learning.dialogue_network import DialogueNetwork
from atres_ros.learning.features import features
from atres_ros.learning.listener import listeners
from atres_ros.learning.policy import load_policy
from atres_ros.learning.rounds import rounds_by_room
from atres_ros.learning.train_config import TrainConfig, load_train_config
from atres_ros.learning.training import Split, train

HEAD = "version: 1\nmodel: dialogue\n"


def test_every_head_learns_what_carries_over_to_other_rooms(config, data, checkpoint, tmp_path):
    untrained = train(config.changed({"optimizer.learning_rate": 1e-12, "optimizer.epochs": 1}), tmp_path, "cpu", data)
    trained = load_policy(checkpoint, "cpu").model.validation
    assert trained["loss"] < 0.85 * untrained["loss"]
    assert trained["selector"] > untrained["selector"] + 0.15
    assert trained["mask"] > 0.75 > untrained["mask"]
    assert trained["stop"] > 0.9 > untrained["stop"]


def test_held_out_rounds_are_of_other_rooms(data):
    def objects(rounds):
        return {one.features.objects.tobytes() for one in rounds}

    assert data.held_out and not objects(data.training) & objects(data.held_out)


def test_scans_of_one_room_stay_together(generated, tmp_path):
    row, names = read_dialogues(generated)[0], ("scene0001_00", "scene0001_01", "scene0002_00")
    for name in names:
        (tmp_path / f"{name}.json").write_bytes(row.scene.read_bytes())
    rows = [row.model_copy(update={"scene": tmp_path / f"{name}.json"}) for name in names]
    assert len(rounds_by_room(rows, Config())) == 2


def test_the_seed_decides_the_weights(config, data, tmp_path):
    few, weights = Split(data.training[:40], data.held_out[:8]), []
    for seed in (1, 1, 2):
        train(config.changed({"seed": seed, "optimizer.epochs": 1}), tmp_path / "out", "cpu", few)
        weights.append((tmp_path / "out/model.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]


def test_the_network_is_not_told_whether_a_trait_holds(office_file):
    state = listeners(Config())(office_file).hear("the chair")
    blanked = [replace(trait, holds=None, ease=None) for trait in state.traits]
    np.testing.assert_equal(vars(features(state, blanked)), vars(features(state, state.traits)))


def test_a_round_scores_the_same_alone_and_in_a_batch(data):
    network, rounds = DialogueNetwork(0, 16), data.training[::37]
    alone, together = (network.encode(collate(r, {}, "highest", None, "cpu")) for r in (rounds[:1], rounds))
    scores, batched = (
        network.select(e, torch.ones(e.batch.constraints.shape[:2], dtype=bool)) for e in (alone, together)
    )
    torch.testing.assert_close(batched[:1, : scores.shape[1]], scores)
    torch.testing.assert_close(network.stop(together)[:1], network.stop(alone))


def test_the_three_choices_of_v_target(data):
    one = next(one for one in data.training if len(one.belief.plausible()) > 2)
    current, rng = one.belief.plausible(), np.random.default_rng(0)

    def anchor(choice):
        return collate([one], {}, choice, rng, "cpu").anchor[0].numpy()

    assert anchor("highest")[one.belief.log_odds.argmax()] == 1
    assert anchor("mean")[current] == pytest.approx(1 / len(current))
    assert {anchor("random").argmax() for _ in range(80)} == set(current)


def test_the_shipped_configs(shipped):
    assert load_train_config(shipped / "dialogue.yaml") == TrainConfig(version=1, model="dialogue")
    paper = load_train_config(shipped / "dialogue_paper.yaml").optimizer
    assert (paper.learning_rate, paper.weight_decay, paper.batch_size) == (3e-6, 1e-4, 32)


@pytest.mark.parametrize("own_rows", [False, True])
def test_the_command_trains_on_its_own_rooms_or_on_bare_rows(tmp_path, generated, capsys, own_rows):
    settings = f"\ufeff{HEAD}data: {{rooms: 2}}\noptimizer: {{epochs: 1}}\n"
    (tmp_path / "c.yaml").write_bytes(settings.replace("\n", "\r\n").encode())
    rows = [row.model_dump_json(include={"scene", "text", "targets"}) for row in read_dialogues(generated)[::60]]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    data = ["--data", str(tmp_path / "rows.jsonl")] * own_rows
    assert main(["train", str(tmp_path / "c.yaml"), "--out", str(tmp_path / "new/out"), *data]) == 0
    assert json.loads(capsys.readouterr().out) == load_policy(tmp_path / "new/out").model.validation


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "c.yaml: the file is empty"),
        ("a: [", "c.yaml: not a valid training config"),
        ("version: 2\nmodel: dialogue", "version"),
        ("version: 1\nmodel: piano", "'piano'"),
        (HEAD + "loss: {stopp: 0}", "loss.stopp"),
        (HEAD + "loss: {sel: 0, cand: 0, stop: 0}", "nothing would be learned"),
        (HEAD + "data: {file: gone.jsonl}", "gone.jsonl: No such file"),
        (HEAD + "data: {file: one.jsonl}", "one.jsonl: has usable rows in 1 "),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, refusal, office_file, text, named):
    (tmp_path / "c.yaml").write_text(text)
    (tmp_path / "one.jsonl").write_text(json.dumps({"scene": str(office_file), "text": "the chair", "targets": [2]}))
    assert named in refusal("train", tmp_path / "c.yaml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_that_diverges_writes_nothing(config, data, tmp_path):
    with pytest.raises(InputError, match="learning_rate"):
        train(config.changed({"optimizer.learning_rate": 1e30}), tmp_path / "out", "cpu", data)
    assert not (tmp_path / "out").exists()
