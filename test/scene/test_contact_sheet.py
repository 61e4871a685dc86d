"""The picture that goes with a question."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rooms import BLUE, DESK_CHAIR, DOOR, RED, RED_MUG, WINDOW_CHAIR

from atres_ros.scene.contact_sheet import TILE_PX, question_picture
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import look_along
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.picture import CANDIDATE, LANDMARK
from atres_ros.scene.render import render

GREEN = (0, 160, 0)


def count(pixels, color):
    return int((np.abs(np.asarray(pixels, int) - color).max(-1) < 12).sum())


def tiles(picture):
    pixels = np.asarray(picture)
    corners = [(y, x) for y in range(0, picture.height, TILE_PX) for x in range(0, picture.width, TILE_PX)]
    return [pixels[y : y + TILE_PX, x : x + TILE_PX] for y, x in corners]


def test_with_no_keyframes_each_candidate_is_drawn_from_the_cloud_in_its_own_colour(room):
    chair, mug, door = tiles(question_picture(replace(room, source="camera"), [WINDOW_CHAIR, RED_MUG], [DOOR], ""))
    assert count(chair, BLUE) > 1000 > count(mug, BLUE) and count(mug, RED) > 500
    assert [count(tile, CANDIDATE) > 300 for tile in (chair, mug, door)] == [True, True, False]
    assert count(door, LANDMARK) > 300


def test_a_candidate_is_cut_from_a_keyframe_that_shows_it(room):
    """The photograph is green all over, unlike the cloud."""
    pose = look_along(np.array([3.0, 2.9, 0.6]), np.array([0.0, 1, 0]), room.up)
    frame = render(room.cloud, Camera(160, 120, 120, 120, 79.5, 59.5), pose, 0)
    Image.new("RGB", (640, 480), GREEN).save(jpeg := io.BytesIO(), "JPEG")
    keyframe = StoredKeyframe("photo", replace(frame, color=None), jpeg.getvalue(), np.ones((1, 1, 1), np.float16))
    scene = replace(room, source="camera", keyframes=(keyframe,))
    seen, unseen = tiles(question_picture(scene, [WINDOW_CHAIR, DESK_CHAIR], [], ""))
    assert count(seen, GREEN) > 0.8 * TILE_PX**2 and not count(unseen, GREEN)


@pytest.mark.parametrize("scene", ["office", "room"])
def test_a_list_gets_one_view_with_its_colours_and_the_landmark(scene, request):
    picture = question_picture(request.getfixturevalue(scene), [WINDOW_CHAIR, DESK_CHAIR], [DOOR], "Is it blue? " * 99)
    assert min(count(picture, color) for color in (BLUE, CANDIDATE, LANDMARK)) > 200
