"""Places, inferred rooms, approach poses and free spots."""

from dataclasses import replace

import homes
import numpy as np
import pytest
from homes import APPLE, BED, COUCH, FRIDGE, KITCHEN_TABLE, LOUNGE_MUG, RED_MUG, SIDE_TABLE
from hypothesis import given
from hypothesis import strategies as st
from rooms import room, thing
from scipy.spatial.transform import Rotation
from skimage.measure import points_in_poly

from atres_ros.config import RobotConfig
from atres_ros.errors import InputError
from atres_ros.floorplan.approach import approach_object
from atres_ros.floorplan.plan import Plan
from atres_ros.floorplan.rooms import inferred_rooms
from atres_ros.floorplan.space import Space
from atres_ros.floorplan.spots import free_spot
from atres_ros.scene.geometry import make_pose, transform
from atres_ros.scene.places import Place, at_height, from_above, read_places

ROBOT, SEEDS = RobotConfig(), st.integers(0, 10**6)
POSES = {
    "z up": np.eye(4),
    "askew, y up": make_pose(Rotation.from_euler("zx", [25, -90], degrees=True).as_matrix(), np.array([40.0, -3, 7])),
}


@pytest.fixture(scope="module", params=POSES)
def scan(request):
    """It has a pillar in front of the red mug, which is no object."""
    return Space(homes.scanned(POSES[request.param], [((0.4, 0.9, 0), (0.8, 1.1, 1))])), POSES[request.param]


def gap(point, item):
    return np.linalg.norm(np.maximum(np.abs(np.subtract(point, item.center)) - item.size / 2, 0)[:2])


@given(SEEDS)
def test_a_polygon_holds_the_points_that_another_library_says(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 9))
    polygon, points = random.uniform(1, 3, (9, 1)) * np.c_[np.cos(angles), np.sin(angles)], random.normal(0, 2, (50, 2))
    assert np.array_equal(Place("", polygon).depth(points) > 0, points_in_poly(points, polygon))


@given(SEEDS)
def test_a_point_seen_from_above_goes_back_to_its_place(seed):
    up, point = np.random.default_rng(seed).normal(size=(2, 3))
    up /= np.linalg.norm(up)
    assert at_height(from_above(point[None], up), up, point @ up)[0] == pytest.approx(point)


def test_a_file_of_places_is_read_as_users_write_it(tmp_path):
    text = "\ufeffplaces:\r\n- name: The Living_Room\r\n  polygon: [[0, 0], [2, 0], [2, 1e0], [0, 1], [0, 0]]\r\n"
    (path := tmp_path / "places.yaml").write_text(text + "- {name: 101, polygon: [[0, 0], [0, 1], [1, 0]]}")
    assert [(place.name, place.area) for place in read_places(path)] == [("living room", 2), ("101", 0.5)]


@pytest.mark.parametrize(
    ("polygon", "cause"),
    [
        ("[[0, 0], [1, 1]]", "at least 3"),
        ("[[0, 0], [1, 1], [2, 2]]", "no area"),
        ("[[0, 0], [2, 1], [2, 0], [0, 3]]", "crosses itself"),
        ("[[0, 0], [1, .nan], [2, 0]]", "polygon"),
    ],
)
def test_a_bad_polygon_is_refused_with_its_cause(tmp_path, polygon, cause):
    (path := tmp_path / "places.yaml").write_text(f"places: [{{name: lab, polygon: {polygon}}}]")
    with pytest.raises(InputError, match=f"places.yaml.*{cause}"):
        read_places(path)


def test_walls_part_the_inferred_rooms(scan):
    space, pose = scan
    rooms = {place.name: place for place in inferred_rooms(space)}
    assert set(rooms) == {"kitchen", "living room", "bedroom"}
    # Each of these is nearer to the next room's furniture than to its own.
    for name, point in (("living room", [4.3, 0.3, 1]), ("bedroom", [8.3, 0.5, 1]), ("kitchen", [3.7, 3.8, 1])):
        flat = from_above(transform(pose, np.array([point])), space.scene.up)
        assert [other for other, place in rooms.items() if place.depth(flat)[0] > 0] == [name]


def test_a_desk_and_a_couch_beside_a_bed_make_no_rooms_of_their_own():
    size = [1.5, 0.8, 0.7]
    labels = ("bed", "nightstand", "desk", "monitor", "couch")
    scene = room(*(thing(n, label, [n % 2 * 1.6, n // 2, 0.35], size) for n, label in enumerate(labels)))
    assert [place.name for place in inferred_rooms(Space(scene))] == ["bedroom"]


@given(SEEDS)
def test_every_pose_is_clear_of_all_boxes_in_reach_and_faces_the_object(seed):
    random = np.random.default_rng(seed)
    sizes = random.uniform(0.2, 1.3, (8, 3))
    scene = room(*(thing(n, "box", [*random.uniform(0, 5, 2), s[2] / 2], s.tolist()) for n, s in enumerate(sizes)))
    for pose in approach_object(Space(scene), 0, ROBOT):
        assert min(gap(pose.position, item) for item in scene.objects) >= ROBOT.radius_m
        assert gap(pose.position, scene.objects[0]) == pytest.approx(pose.distance_m, abs=0.002)
        assert pose.distance_m <= ROBOT.reach_m and pose.position[2] == 0
        ahead = pose.position + np.outer(np.arange(0, 3, 0.01), pose.direction)
        assert min(gap(point, scene.objects[0]) for point in ahead) < 0.02


def test_poses_in_a_scan_keep_off_what_is_no_object_and_to_this_side_of_the_wall(scan):
    space, pose = scan
    for item in homes.home().objects:
        poses = approach_object(space, item.id, ROBOT)
        assert poses, item.label
        for x, y, z in transform(np.linalg.inv(pose), np.array([one.position for one in poses])):
            assert 0.3 <= y <= 3.7 and abs(z) < 0.03
            assert np.hypot(max(abs(x - 0.6) - 0.2, 0), max(abs(y - 1) - 0.1, 0)) >= 0.3
            assert x // 4 == item.center[0] // 4 or y > 1.5


def test_a_thing_behind_a_screen_or_out_of_reach_has_no_pose():
    mug = thing(0, "mug", [0, 0, 0.05], [0.1, 0.1, 0.1])
    screens = [thing(n, "screen", [x, y, 1], [abs(y) * 3 + 0.05, abs(x) * 3 + 0.05, 2])
               for n, (x, y) in enumerate([(0.3, 0), (-0.3, 0), (0, 0.3), (0, -0.3)], 1)]  # fmt: skip
    assert approach_object(Space(room(mug, *screens)), 0, ROBOT) == ()
    assert all(pose.position[1] < 0 for pose in approach_object(Space(room(mug, *screens[:3])), 0, ROBOT))
    stage = room(thing(0, "mug", [0, 0, 0.55], [0.1, 0.1, 0.1]), thing(1, "stage", [0, 0, 0.25], [3, 3, 0.5]))
    assert approach_object(Space(stage), 0, ROBOT) == ()
    plan = Plan(Space(stage), ROBOT, 0)
    assert (plan.in_reach, plan.approach[0].distance_m) == (False, pytest.approx(2, abs=0.2))
    assert plan.note.startswith("I see no free floor from which to reach the mug. I can come within")


@given(SEEDS)
def test_a_spot_is_on_the_table_and_clear_of_what_stands_there(seed):
    random = np.random.default_rng(seed)
    clutter = [thing(n, "book", [*random.uniform(-0.4, 0.4, 2), 0.76], [0.25, 0.2, 0.02]) for n in range(2, 8)]
    scene = room(
        thing(0, "mug", [3, 0, 0.05], [0.1, 0.1, 0.1]), thing(1, "table", [0, 0, 0.375], [1.4, 1, 0.75]), *clutter
    )
    spot = free_spot(Space(scene), 0, "on", 1)
    assert spot[2] == pytest.approx(0.75) and (np.abs(spot[:2]) < [0.63, 0.43]).all()
    assert min(gap(spot, item) for item in scene.objects[2:]) > 0.07


def test_spots_in_a_scan(scan):
    space, pose = scan
    listed = homes.home()

    def spot(*errand):
        found = free_spot(space, *errand)
        return None if found is None else transform(np.linalg.inv(pose), found)

    on, beside = spot(RED_MUG, "on", KITCHEN_TABLE), spot(RED_MUG, "near", LOUNGE_MUG)
    assert on[2] == pytest.approx(0.75, abs=0.03) and gap(on, listed.object(KITCHEN_TABLE)) == 0
    assert gap(on, listed.object(APPLE)) > 0.07
    assert beside[2] == pytest.approx(0.5, abs=0.03) and gap(beside, listed.object(SIDE_TABLE)) == 0
    assert 0.07 < gap(beside, listed.object(LOUNGE_MUG)) < 0.3
    floor = spot(RED_MUG, "near", BED)
    assert abs(floor[2]) < 0.03 and 0.07 < gap(floor, listed.object(BED)) < 0.6
    assert gap(spot(APPLE, "in", FRIDGE), listed.object(FRIDGE)) == 0
    assert spot(COUCH, "on", SIDE_TABLE) is None and spot(COUCH, "in", RED_MUG) is None


def test_a_pose_that_the_robot_can_drive_to_comes_first():
    """The table is in reach from both sides of a low fence, which has no gap."""
    fence = [((0, 1.9, 0), (4, 1.95, 0.5))]
    scene = homes.scanned(extra=fence)
    for y in (1.4, 3.6):
        space = Space(replace(scene, keyframes=(homes.keyframe(scene, (3, y), (1, y)),)))
        assert (approach_object(space, KITCHEN_TABLE, ROBOT)[0].position[1] > 1.9) == (y > 1.9)
