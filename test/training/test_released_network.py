"""Release 0.1.0 trained `model` with `config.yaml`, and gave the logits in `the_door.json` for a made-up room."""

import json
from pathlib import Path

import numpy as np
import pytest

from atres_ros import api
from atres_ros.config import Config
from atres_ros.grounding.layout import Layout
from atres_ros.network.objects import objects_of
from atres_ros.network.query import Query
from atres_ros.network.room import room_of
from atres_ros.training.config import load_config
from atres_ros.training.run import train

RELEASED = Path(__file__).with_name("release_0_1_0")
ROOM = Path(__file__).parents[1] / "learning/release_0_1_0/data/rooms/room_0_0000.json"
CONFIG = Config(checkpoint=str(RELEASED / "model"), device="cpu")


def test_its_checkpoint_gives_the_logits_that_it_gave():
    scene, network = api.scan(ROOM), api.configured_network(CONFIG)
    encoded, query = network.encode(room_of(scene, network.config.point_m)[0]), Query(prompt="(door, none, none) door")
    scores = network.score(encoded, objects_of(Layout(scene), ""), [query], None)
    then = json.loads((RELEASED / "the_door.json").read_text())
    np.testing.assert_allclose(scores.objects[0].detach(), then["objects"], atol=2e-3)
    assert scores.masks.mean().item() == pytest.approx(then["mask_mean"], abs=2e-3)


def test_its_checkpoint_serves_beside_the_default_and_alone(office):
    result = api.ground(office, "the desk", config=CONFIG)
    assert (result.status, result.selected) == ("found", api.ground(office, "the desk").selected)
    assert "network" in {reason.slot for reason in result.reasons}
    assert api.start(office, "the desk", CONFIG.changed({"network_alone": True})).state.scored.learned


def test_its_config_trains_on_from_its_checkpoint(tmp_path):
    more = {"optimizer.start_from": CONFIG.checkpoint, "optimizer.steps": 1}
    assert "mask_miou" in train(load_config(RELEASED / "config.yaml").changed(more), tmp_path, Config(device="cpu"))
