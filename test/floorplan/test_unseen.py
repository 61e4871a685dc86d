"""What `not_found` says of the places that have not been seen."""

from dataclasses import replace

import homes
import numpy as np
import pytest
from homes import COUNTER, FRIDGE, KITCHEN_TABLE
from scipy.spatial.transform import Rotation

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, transform

# From the middle of the kitchen, the camera has seen the south side, and only the east end of the table.
SOUTH = [((2.6, 2), (x, 0)) for x in (0.5, 2.5, 4)]
VIEWS = [*SOUTH, ((2.6, 1.6), (3.6, 4))]
PART = homes.seen_in_part(*VIEWS)


def areas(scene, sentence):
    result = api.ground(scene, sentence)
    assert result.status == "not_found"
    return result.unseen


def test_a_list_cannot_tell_and_a_found_object_needs_no_search():
    assert (api.ground(homes.home(), "the pen").to_json()["unseen"], api.ground(PART, "the stove").unseen) == (
        None,
        None,
    )


def test_a_whole_scan_leaves_nothing_to_see():
    result = api.ground(homes.scanned(), "the pen")
    assert result.unseen == () and "I have seen all" in result.message


def test_the_unseen_half_of_a_room_is_listed_with_poses_that_face_it():
    result = api.ground(PART, "the pen")
    regions = [area for area in result.unseen if area.kind == "region"]
    assert "I have not seen all of" in result.message and any(area.center[1] > 2 > area.center[0] for area in regions)
    for area in regions:
        for pose in area.poses:
            offset = np.subtract(area.center, pose.position)
            assert offset @ pose.direction == pytest.approx(np.linalg.norm(offset[:2]), abs=0.01)
            assert pose.clearance_m >= 0.35
    assert COUNTER not in [area.object_id for area in result.unseen]


def test_going_to_look_finds_the_object_and_in_the_end_leaves_nothing():
    views, scene = list(SOUTH), replace(homes.seen_in_part(*SOUTH), places=homes.home(places=homes.PLACES).places)
    assert api.ground(scene, "the apple in the kitchen").status == "not_found"
    while left := areas(scene, "the pen in the kitchen"):
        assert len(views) < 20
        views.append((left[0].poses[0].position[:2], left[0].center[:2]))
        scene = replace(homes.seen_in_part(*views), places=scene.places)
    assert api.ground(scene, "the apple in the kitchen").status == "found"


def test_a_top_that_was_seen_only_from_afar_is_unseen_but_holds_no_piano():
    scene = homes.scanned()
    scene = replace(scene, keyframes=tuple(homes.keyframe(scene, *view) for view in SOUTH))
    [table] = [area for area in areas(scene, "the pen on the table") if area.object_id == KITCHEN_TABLE]
    assert (table.kind, table.name, bool(table.poses)) == ("surface", "the top of the table", True)
    assert table.center[2] == pytest.approx(0.75, abs=0.06) and table.area_m2 == pytest.approx(0.96, abs=0.2)
    assert "surface" not in [area.kind for area in areas(scene, "the piano")]


def test_a_landmark_or_a_room_narrows_the_search():
    assert areas(PART, "the pen on the stove") == ()
    assert [(area.kind, area.object_id) for area in areas(PART, "the milk in the fridge")] == [("inside", FRIDGE)]
    assert len(areas(PART, "the pen on the piano")) == len(areas(PART, "the pen"))
    named = replace(PART, places=homes.home(places=homes.PLACES).places)
    assert all(area.points[:, 0].max() < 4 for area in areas(named, "the pen in the kitchen"))
    [den, *_] = areas(named, "the pen in Anna's den")
    assert (den.kind, den.name, den.center[0] > 8, den.poses[0].position[0] < 8) == ("place", "anna's den", True, True)


def test_the_areas_turn_with_the_scene():
    pose = make_pose(Rotation.from_euler("x", -90, degrees=True).as_matrix(), np.array([3.0, -2, 1]))
    turned = replace(
        PART,
        cloud=Cloud(transform(pose, PART.cloud.points)),
        up=pose[:3, 2],
        keyframes=tuple(keyframe.moved(pose) for keyframe in PART.keyframes),
    )
    first, back = areas(PART, "the pen")[0], np.linalg.inv(pose)
    centers = transform(back, np.array([area.center for area in areas(turned, "the pen")]))
    assert np.linalg.norm(centers - first.center, axis=1).min() < 0.5
    for area in areas(turned, "the pen"):
        assert all(abs(transform(back, np.array(one.position))[2]) < 0.05 for one in area.poses)


def test_the_terminal_lists_them(tmp_path, capsys):
    save_scene(replace(PART, keyframes=()), path := tmp_path / "part.atres")
    assert main(["ground", str(path), "the pen"]) == 0
    assert "  unseen: the " in (printed := capsys.readouterr().out) and "; look from (" in printed


@pytest.mark.parametrize("points", [np.full((2, 3), np.nan), np.zeros((1, 3)), homes.surface((0, 0, 0), (3, 0, 2))])
def test_a_scan_with_no_floor_to_stand_on_does_not_claim_to_be_whole(points):
    assert areas(replace(PART, objects=(), keyframes=(), cloud=Cloud(points)), "the pen") is None
