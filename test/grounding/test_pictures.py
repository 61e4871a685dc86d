"""What an object's pixels and embedding show, with the real models on the real garage frame."""

from dataclasses import replace

import numpy as np
import pytest
from garage import LOW_BOX, PLANK, RED_BIN, TANK, covers

from atres_ros import api
from atres_ros.grounding.pictures import REFUTED, SHOWN, UNCLEAR, Pictures
from atres_ros.language.triples import Constraint
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene, SceneObject


def judged(scene, pixel, slot, word, noun):
    row = next(n for n, item in enumerate(scene.objects) if item.is_whole and covers(scene, item.id, pixel))
    pictures = api.engine(api.DEFAULTS).grounder(scene).pictures
    return pictures.judge(Constraint("attribute", slot, word), noun, np.array([row]), np.ones(1)).shown[0]


@pytest.mark.parametrize(
    ("pixel", "slot", "word", "noun", "shown"),
    [
        (LOW_BOX, "color", "brown", "box", SHOWN),
        (LOW_BOX, "color", "blue", "box", REFUTED),
        (TANK, "color", "red", "motorcycle", SHOWN),
        (PLANK, "material", "wood", "plank", SHOWN),
        (PLANK, "material", "glass", "plank", REFUTED),
        (RED_BIN, "material", "plastic", "bin", SHOWN),
        (TANK, "visual", "stolen", "motorcycle", UNCLEAR),
    ],
)
def test_a_picture_bears_out_what_is_true_and_no_more(example, pixel, slot, word, noun, shown):
    assert judged(example, pixel, slot, word, noun) == shown


def test_a_pattern_that_is_not_there_is_asked_about(example):
    assert api.ground(example, "the red motorcycle").status == "found"
    for word in ("striped", "stolen"):
        result = api.ground(example, f"the {word} motorcycle")
        assert result.status != "found" and word in result.message


def test_one_object_does_not_pass_for_several_brands(example):
    statuses = [api.ground(example, f"the {brand} motorcycle").status for brand in ("Honda", "Yamaha", "Suzuki")]
    assert statuses.count("found") <= 1 and "not_found" not in statuses


def test_a_thing_of_two_colours_has_both_and_not_their_mean():
    colors = np.repeat(np.array([[200, 20, 20], [20, 160, 20]], np.uint8), 50, 0)
    item = SceneObject(0, "box", np.zeros(3), np.ones(3), (110, 90, 20), indices=np.arange(100))
    scene = replace(Scene((item,), Cloud(np.zeros((100, 3)), colors)), source="camera")
    claims = (Constraint("attribute", "color", word) for word in ("red", "green", "brown", "blue"))
    shown = [Pictures(scene).judge(claim, "box", np.array([0]), np.ones(1)).shown[0] for claim in claims]
    assert shown == [SHOWN, SHOWN, REFUTED, REFUTED]


def test_a_question_is_no_surer_of_a_brand_than_a_request_is(example):
    for name in ("Honda motorcycle", "Suzuki motorcycle", "pizza box"):
        is_found = api.ground(example, f"the {name}").status == "found"
        assert (api.ask(example, f"is there a {name}?").short == "yes") == is_found
