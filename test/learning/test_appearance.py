"""What the generator and the learned dialogue take from pictures, with the real models on the real garage frame."""

import numpy as np
from garage import PLANK, RED_BIN, covers

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.pictured import pictured_attributes
from atres_ros.learning.features import features
from atres_ros.learning.listener import listeners
from atres_ros.learning.policy import load_policy
from atres_ros.learning.training import train


def test_the_generator_takes_materials_from_pictures(example):
    wholes = [item for item in example.objects if item.is_whole]
    plank, bin_ = (next(o.embedding for o in wholes if covers(example, o.id, pixel)) for pixel in (PLANK, RED_BIN))
    words = api.perceiver(api.DEFAULTS).namer(example.embedder).phrase
    shown = dict(pictured_attributes("object", np.array([plank, bin_]), words))
    assert shown["wooden"].tolist() == [True, False]
    assert not {"leather", "glass", "upholstered"} & set(shown)


def test_embeddings_are_centred_on_the_namesakes_and_only_of_the_trained_embedder(example, example_file):
    state = listeners(Config())(example_file).hear("the cardboard box")
    embeddings = features(state, state.traits, example.embedder).embeddings
    assert embeddings.shape == (len(state.prior.rows), len(example.objects[0].embedding))
    assert np.abs(embeddings).max() > 0.01 and np.allclose(embeddings[state.namesakes].mean(0), 0, atol=1e-5)
    assert features(state, state.traits, "another/embedder").embeddings.size == 0


def test_it_trains_on_a_perceived_scene_and_records_the_embedder(config, example, example_file, tmp_path):
    data = {"data.file": "", "data.scenes": str(example_file), "data.rooms": 2, "optimizer.epochs": 1}
    train(config.changed(data), tmp_path / "model", "cpu")
    policy = load_policy(tmp_path / "model", "cpu")
    assert (policy.model.embedder, policy.model.embedding_width) == (example.embedder, 768)
    result = api.ground(example, "the cardboard box", config=Config(checkpoint=str(tmp_path / "model")))
    assert result.status == "ambiguous" and result.question
