"""The real models on the real garage frame."""

import numpy as np
import pytest
import torch
from garage import HEADLIGHT, HIGH_BOX, LOW_BOX, REAR_WHEEL, RED_BIN, SWITCH, TANK, covers

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import InputError, SetupError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import level


def test_the_motorcycle_is_found_whole(example):
    result = api.ground(example, "the motorcycle")
    assert result.status == "found"
    assert covers(example, result.selected[0], TANK)
    assert covers(example, result.selected[0], REAR_WHEEL)
    assert not covers(example, result.selected[0], RED_BIN)


def test_the_cardboard_box_is_ambiguous_until_it_is_described(example):
    result = api.ground(example, "the cardboard box")
    assert (result.status, bool(result.question)) == ("ambiguous", True)
    for pixel in (LOW_BOX, HIGH_BOX):
        assert any(covers(example, candidate.object.id, pixel) for candidate in result.candidates)
    assert covers(example, api.ground(example, "the cardboard box", ["next to the red bin"]).selected[0], LOW_BOX)
    result = api.ground(example, "the cardboard box", ["next to the red bin", "the lowest one"])
    assert result.status == "found"
    assert covers(example, result.selected[0], LOW_BOX)


@pytest.mark.parametrize("name", ["piano", "giraffe", "traffic cone"])
def test_an_absent_thing_is_not_found(example, name):
    assert api.ground(example, f"the {name}").status == "not_found"


def test_a_word_outside_every_list_can_be_asked_for(example):
    assert covers(example, api.ground(example, "the headlight").candidates[0].object.id, HEADLIGHT)


@pytest.mark.parametrize(("name", "pixel"), [("light switch", SWITCH), ("yellow bottle", (72, 409))])
def test_a_small_thing_is_an_object(example, name, pixel):
    found = api.ground(example, f"the {name}").candidates[0].object
    assert covers(example, found.id, pixel)
    assert found.size.max() < 0.3


def test_up_is_the_floors_normal(example):
    floor = example.cloud.points.reshape(*example.cloud.shape, 3)[455:495, 20:300].reshape(-1, 3)
    assert np.nanstd(floor @ example.up) < 0.01
    assert example.up[1] < -0.9


def test_a_fused_cloud_is_seen_through_rendered_views(example):
    cloud = example.cloud.select(example.cloud.valid[::2])
    points = cloud.points @ level(example.up).T
    config = Config.checked({"perception": {"max_views": 4, "max_objects": 8, "preset": "speed"}})
    scene = api.scan(Cloud(points - points.mean(0), cloud.colors), config)
    assert scene.source == "rendered"
    truth = np.isin(example.cloud.valid[::2], example.object(api.ground(example, "the motorcycle").selected[0]).indices)
    assert max(truth[o.indices].sum() / (truth.sum() + (~truth[o.indices]).sum()) for o in scene.objects) > 0.5


def test_a_cloud_in_millimetres_is_refused(example):
    with pytest.raises(InputError, match="--unit"):
        api.scan(Cloud(example.cloud.points * 1000))


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_cuda_is_refused_where_there_is_none():
    with pytest.raises(SetupError, match="sees no CUDA device"):
        api.scan("example", Config(device="cuda"))


def test_a_synonym_gets_the_same_answer(example):
    one, other = (api.ground(example, f"the {name}").candidates for name in ("motorcycle", "motorbike"))
    assert [(c.object.id, c.probability) for c in one] == [(c.object.id, c.probability) for c in other]
