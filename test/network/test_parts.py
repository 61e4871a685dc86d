from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from rooms import CHAIR, room, thing
from scipy.spatial.transform import Rotation

from atres_ros.config import ModelsConfig
from atres_ros.datasets.scannet import read_scan
from atres_ros.errors import SetupError
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse
from atres_ros.models.checkpoint import own_weights
from atres_ros.network.language_model import find
from atres_ros.network.model import Network
from atres_ros.network.objects import objects_of
from atres_ros.network.query import Clause, Query, prompt, query_of
from atres_ros.network.room import room_of
from atres_ros.network.settings import NetworkConfig
from atres_ros.scene.cloud import Cloud

PYTHIA, SMOL = "EleutherAI/pythia-14m", "HuggingFaceTB/SmolLM2-135M-Instruct"


def build(name):
    config = NetworkConfig(point_m=0.1, voxel_m=0.2, widths=(8, 16), width=32, layers=1, tokens=6, language_model=name)
    return Network(config, find(name, ModelsConfig())[0], "cpu")


def scored(network, scene, *prompts):
    encoded, queries = network.encode(room_of(scene, 0.1)[0]), [Query(prompt=text) for text in prompts]
    return network.score(encoded, objects_of(Layout(scene), ""), queries, None, with_text_loss=True)


def test_a_query_has_the_triples_as_clauses_or_else_the_words_between_the_names():
    text = "facing the window, the red chair between the desks and the door"
    query = query_of(text, parse(text, (), RELATIONS), "triples")
    assert query.target == "chair"
    assert {(one.referent, one.anchor, one.attribute) for one in query.clauses} == {
        ("", "window", "red object"),
        ("desk", "door", ""),
        ("window", "", ""),
    }
    words = query_of("the red chair by a desk", None, "both")
    assert words.target == "chair"
    assert words.clauses == (
        Clause(tokens=("own words", "word the", "word red")),
        Clause(tokens=("named", "word by", "word a"), referent="desk"),
    )


def test_the_prompt_has_the_triples_the_sentence_or_both():
    text = "The RED chair  next to the desk."
    reading = parse(text, {"chair", "desk"}, RELATIONS)
    assert prompt(text, reading, "triples") == "(red chair, near, desk) chair"
    assert prompt(text, reading, "sentence") == prompt(text, None, "triples") == "the red chair next to the desk"
    assert prompt(text, reading, "both") == "the red chair next to the desk (red chair, near, desk) chair"


@pytest.mark.parametrize("name", [PYTHIA, SMOL])
def test_a_causal_model_learns_through_lora_alone_and_ignores_padding(name, office):
    network = build(name)
    output = scored(network, office, "the desk", "the chair that is by the window <|endoftext|> [SEG]")
    alone = scored(network, office, "the desk")
    torch.testing.assert_close(alone.masks[0], output.masks[0], atol=2e-3, rtol=0)
    assert not torch.allclose(*output.masks, atol=2e-3)
    assert network.unet.stem.training  # spconv on CUDA needs it to pass gradients back
    (output.masks.sum() + output.text_loss).backward()
    moved = {name for name, p in network.named_parameters() if p.grad is not None and p.grad.any()}
    assert {"unet.stem.weight", "language.projector.0.weight", "language.seg_in", "language.seg_out"} <= moved
    for names in (moved, own_weights(network)):
        pretrained = [name for name in names if name.startswith(("language.body", "language.words", "language.head"))]
        assert pretrained and all("lora_" in name for name in pretrained)


def test_llavas_language_model_loads_without_its_vision_tower(office, tmp_path):
    """LLaVA's own weights are 14 GB, so this is its architecture with random ones."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(find(PYTHIA, ModelsConfig())[0])
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = transformers.LlamaConfig(vocab_size=len(tokenizer), **small)
    config = transformers.LlavaConfig(text_config=text, vision_config=transformers.CLIPVisionConfig(**small))
    transformers.LlavaForConditionalGeneration(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    network = build(str(tmp_path))
    assert scored(network, office, "the desk").objects.shape == (1, len(office.objects))
    assert not any("vision" in name for name in network.state_dict())


def test_a_language_model_from_a_folder_is_found_in_the_models_folder(tmp_path):
    folder, checksum = find(PYTHIA, ModelsConfig())
    (tmp_path / "mine").symlink_to(folder)
    assert find("/elsewhere/mine", ModelsConfig(folder=str(tmp_path))) == (tmp_path / "mine", checksum)


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(SetupError, match="no language model"):
        build(str(tmp_path))
    transformers.ResNetModel(transformers.ResNetConfig(hidden_sizes=[8], depths=[1])).save_pretrained(tmp_path)
    with pytest.raises(SetupError, match="not a causal language model"):
        build(str(tmp_path))


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_room_is_level_and_its_masks_lead_back_to_the_cloud(seed):
    rng = np.random.default_rng(seed)
    turn, sizes = Rotation.random(random_state=seed).as_matrix(), np.array([[1, 1, 0.4], [0.5, 0.5, 2]])
    parts = [rng.random((300, 3)) * size + (3 * n, 0, 0) for n, size in enumerate(sizes)]
    points = np.concatenate([np.full((5, 3), np.nan), *parts]) @ turn.T + 1e6
    listed = room(*(thing(n, "box", [0, 0, 0], CHAIR) for n in range(2)))
    objects = tuple(replace(o, indices=5 + np.arange(300) + 300 * o.id) for o in listed.objects)
    seen, surface = room_of(replace(listed, objects=objects, cloud=Cloud(points), up=turn[:, 2]), 0.05)
    for item, mask, size in zip(objects, seen.masks.toarray() > 0, sizes, strict=True):
        assert np.array_equal(surface.cloud_indices(mask), item.indices)
        assert seen.points[mask, 2].max() == pytest.approx(size[2], abs=0.12)
    assert np.array_equal(seen.held([[0, 1], []]), [np.bincount(seen.superpoint), np.zeros(seen.superpoint.max() + 1)])


def test_the_signs_of_the_normals_do_not_matter(scans):
    network, seen = build(PYTHIA), room_of(read_scan(scans / "office").scene, 0.1)[0]
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (len(seen.points), 1))
    flipped = replace(seen, normals=seen.normals * signs)
    torch.testing.assert_close(network.encode(flipped).superpoints, network.encode(seen).superpoints)
