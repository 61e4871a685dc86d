"""The network that works in SigLIP's space: its relations, its pretrained encoder, and 3D-LLaVA's."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.rooms import make_room
from atres_ros.errors import InputError
from atres_ros.network import plain_sparse
from atres_ros.network.llava_encoder import LlavaEncoder
from atres_ros.network.room import room_of
from atres_ros.scene.archive import save_scene
from atres_ros.scene.object_list import object_list
from atres_ros.training.run import train
from atres_ros.training.sentences import generated

CPU = Config(device="cpu")
IN_SPACE = {"network.embedder": CPU.models.embedder, "data.rooms": 0, "optimizer.steps": 0}


def alone(folder):
    return CPU.changed({"checkpoint": str(folder), "network_alone": True, "dialogue.max_rounds": 0})


def best(scene, text, config):
    return [candidate.object.id for candidate in api.ground(scene, text, config=config).candidates[:1]]


def changed_parts(before, after):
    before, after = (load_file(folder / "model.safetensors") for folder in (before, after))
    return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}


@pytest.fixture(scope="module")
def from_lists(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    for number in range(8):
        (folder / f"room_{number}.json").write_text(json.dumps(object_list(make_room(0, number))))
    data = {"data.lists": str(folder), "data.generate_in_lists": 60, "data.held_out": 0, "run.save_every": 1000}
    steps = {"relations.steps": 120, "relations.batch_size": 1, "relations.learning_rate": 0.02, "loss.aap_every": 40}
    train(tiny.changed(IN_SPACE | data | steps), out := tmp_path_factory.mktemp("trained") / "model", CPU)
    return alone(out)


def test_relations_learned_on_lists_hold_in_other_rooms_and_for_a_class_never_seen(from_lists):
    scene = make_room(77, 0)
    said = generated(scene, 200, np.random.default_rng(0))
    rivals = {
        text: len(said.get(f"the {scene.object(ids[0]).label}", ())) for text, ids in said.items() if len(ids) == 1
    }
    texts = [text for text, count in rivals.items() if count > 1][:30]
    right = np.mean([best(scene, text, from_lists) == list(said[text]) for text in texts])
    assert right > 0.7 > 0.5 >= np.mean([1 / rivals[text] for text in texts])

    *others, last = scene.objects
    renamed = replace(scene, objects=(*others, replace(last, label="accordion")))
    assert best(renamed, "the accordion", from_lists) == [last.id]


def test_a_sentence_that_the_reader_refuses_reaches_it_and_is_never_acted_on_unasked(from_lists, office):
    joined, text = CPU.changed({"checkpoint": from_lists.checkpoint}), "the schreibtisch"  # German for a desk
    assert not api.ground(office, text).understood
    assert api.start(office, text, joined).state.scored.learned
    assert api.ground(office, text, config=joined).status != "found"
    for text in ("do not touch the desk", "the desk and the window", "cancel", "hello"):
        assert api.ground(office, text, config=joined) == api.ground(office, text)


@pytest.mark.slow
def test_the_encoder_learns_the_lifted_features_then_stays_frozen_and_the_decoder_draws(tiny, example, tmp_path):
    (site := tmp_path / "site").mkdir()
    save_scene(example, site / "garage.atres")
    settings = tiny.changed(
        IN_SPACE
        | {
            "pretraining.steps": 1,
            "network.point_m": 0.04,
            "network.voxel_m": 0.08,
            "data.cache": str(tmp_path / "cache"),
        }
    )
    settings = settings.with_data([site]).changed({"run.save_every": 1000})
    barely, learned = (
        train(settings.changed({"pretraining.steps": steps}), tmp_path / str(steps), CPU)["feature_cosine_centred"]
        for steps in (1, 60)
    )
    assert learned > barely + 0.3
    whole = {"pretraining.steps": 60, "relations.steps": 300, "relations.rooms": 30, "optimizer.steps": 5}
    whole |= {"data.generate_in_lists": 8, "optimizer.trains": ["unet", "pooling", "language", "decoder"]}
    train(settings.changed(whole), tmp_path / "whole", CPU)
    assert changed_parts(tmp_path / "60", tmp_path / "whole") == {
        "relations",
        "pooling",
        "language",
        "decoder",
        "outline",
        "gates",
    }

    config = alone(tmp_path / "whole")
    network, room = api.configured_network(config), room_of(example, 0.04, CPU.models.embedder)[0]
    is_seen, features = room.features.any(1), network.encode(room).features.detach().numpy()
    assert is_seen.mean() > 0.5
    np.testing.assert_array_equal(features[is_seen], room.features[is_seen])
    mask = set(api.segment(example, "the motorcycle", config))
    wanted = set(example.object(*best(example, "the motorcycle", CPU)).indices)
    assert len(mask & wanted) > 0.4 * len(mask | wanted)
    assert len(api.segment(replace(example, keyframes=()), "the motorcycle", config))


def test_pretraining_without_keyframes_is_refused(tiny, tmp_path):
    with pytest.raises(InputError, match="pretraining needs scans with"):
        train(tiny.changed(IN_SPACE | {"data.rooms": 1, "pretraining.steps": 5}), tmp_path / "out", CPU)


@pytest.mark.slow
def test_3d_llavas_encoder_stays_as_it_was_loaded_and_is_served(tiny, office, tmp_path):
    torch.save(weights := LlavaEncoder(plain_sparse).state_dict(), path := tmp_path / "encoder.pth")
    given = {"network.encoder": "3d-llava", "optimizer.encoder_weights": str(path), "optimizer.steps": 3}
    train(tiny.changed(given), tmp_path / "out", CPU)
    path.unlink()
    torch.testing.assert_close(api.configured_network(alone(tmp_path / "out")).unet.state_dict(), weights)
    assert api.start(office, "the desk", alone(tmp_path / "out")).state.scored.learned
