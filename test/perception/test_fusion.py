"""Merging, on drawn rooms of blocks. The masks are the true ones, some of them cut in two or left out."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from atres_ros.perception.fusion import fuse
from atres_ros.perception.sightings import Sightings, View
from atres_ros.perception.superpoints import superpoints
from atres_ros.perception.surface import Surface
from atres_ros.perception.surfels import Surfels
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import look_along, make_pose, transform

UP, CAMERA = np.array([0.0, 0, 1]), Camera(160, 120, 120, 120, 79.5, 59.5)


def chair(x):
    legs = [((x + dx, y, 0), (x + dx + 0.04, y + 0.04, 0.42)) for dx in (0, 0.41) for y in (1.6, 2.01)]
    return [((x, 1.6, 0.42), (x + 0.45, 2.05, 0.47)), ((x, 1.6, 0.47), (x + 0.45, 1.64, 0.9)), *legs]


BLOCKS = {
    "floor": [((0, 0, 0), (3, 2.6, 0))],
    "wall": [
        ((0, 0, 0), (1.7, 0, 2.2)),
        ((1.7, 0, 0), (2.3, 0, 1.3)),
        ((1.7, 0, 1.8), (2.3, 0, 2.2)),
        ((2.3, 0, 0), (3, 0, 2.2)),
    ],
    "picture": [((1.7, 0.02, 1.3), (2.3, 0.02, 1.8))],
    "cabinet": [((0.3, 0.1, 0), (1.2, 0.6, 0.8))],
    "box": [((0.6, 0.25, 0.8), (0.8, 0.45, 0.98))],
    **{f"chair {n}": chair(0.7 + 0.52 * n) for n in range(3)},
}


@cache
def room(seed):
    """A cloud, each point's object, and six views."""
    random, points, owners = np.random.default_rng(seed), [], []
    for number, blocks in enumerate(BLOCKS.values()):
        for low, high in blocks:
            axes = [np.linspace(a, b, int((b - a) / 0.025) + 1 + (b > a)) for a, b in zip(low, high, strict=True)]
            grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
            points.append(grid[((grid == low) | (grid == high)).any(1)])
            owners += [number] * len(points[-1])
    owners, paints = np.array(owners), random.integers(40, 220, (len(BLOCKS), 3))
    paints[-3:] = paints[-1]
    cloud = Cloud(np.vstack(points) + random.normal(0, 0.002, (len(owners), 3)), paints[owners].astype(np.uint8))
    surfels, tree, views = Surfels(cloud), KDTree(cloud.points), []
    for x in np.linspace(-0.3, 3.3, 6):
        eye = np.array([x, 3.6, 1.9]) + random.normal(0, 0.1, 3)
        frame = surfels.draw(CAMERA, look_along(eye, [1.5, 0.8, 0.7] - eye, UP))
        shown = owners[tree.query(np.nan_to_num(frame.cloud().points))[1]].reshape(frame.depth.shape)
        masks = [(shown == n) & np.isfinite(frame.depth) for n in range(len(BLOCKS)) if random.random() > 0.1]
        halves = [m & (np.indices(m.shape)[0] > np.nonzero(m)[0].mean()) for m in masks[2::2] if m.any()]
        views.append(View(frame, np.packbits(masks + halves, -1), np.full(len(masks + halves), 0.85)))
    return cloud, owners, views


def solved(cloud, up, views, limit=100):
    surface = Surface(cloud, up, "room")
    return [
        (found, surface.cloud_indices(found.member)) for found in fuse(Sightings(views, surface), surface, limit, False)
    ]


def match(found, owners, name):
    """The instance that is most like a true object, and their IoU."""
    truth = owners == list(BLOCKS).index(name)
    ious = [truth[indices].sum() / (truth.sum() + (~truth[indices]).sum()) for _, indices in found]
    return found[np.argmax(ious)][0], max(ious)


@pytest.mark.parametrize("seed", range(2))
def test_each_thing_is_one_object_and_the_structure_is_named(seed):
    cloud, owners, views = room(seed)
    found = solved(cloud, UP, views)
    for name in BLOCKS:
        instance, iou = match(found, owners, name)
        assert iou > 0.55, name
        assert instance.structure == (name if name in ("floor", "wall") else "")
    assert len(found) <= 4 * len(BLOCKS)


def test_a_row_of_chairs_is_less_likely_an_object_than_each_chair():
    cloud, owners, views = room(0)
    found = solved(cloud, UP, views)
    rows = [i.objectness for i, indices in found if (np.bincount(owners[indices], minlength=8)[5:] > 300).sum() > 1]
    assert max(rows, default=0) < min(match(found, owners, f"chair {n}")[0].objectness for n in range(3))


def test_the_objects_do_not_depend_on_the_frame():
    cloud, owners, views = room(0)
    move = make_pose(Rotation.random(random_state=1).as_matrix(), np.array([4e5, -1e6, 30]))
    moved = [
        View(Frame(v.frame.depth, v.frame.color, CAMERA, move @ v.frame.pose), v.packed_masks, v.quality) for v in views
    ]
    found = solved(Cloud(transform(move, cloud.points), cloud.colors), move[:3, 2], moved)
    assert min(match(found, owners, name)[1] for name in BLOCKS) > 0.5


@pytest.mark.parametrize("limit", [1, 4])
def test_a_small_limit_keeps_sure_and_large_things(limit):
    cloud, owners, views = room(0)
    found = solved(cloud, UP, views, limit)
    assert len(found) == limit
    things = [(instance, mask) for instance, mask in found if not instance.structure]
    assert min(instance.objectness for instance, _ in things) > 0.5
    assert list(BLOCKS).index("cabinet") in [np.bincount(owners[mask]).argmax() for _, mask in things]


def test_views_with_no_masks_leave_the_geometry():
    cloud, owners, views = room(0)
    found = solved(cloud, UP, [View(v.frame, v.packed_masks[:0], v.quality[:0]) for v in views])
    assert match(found, owners, "floor")[1] > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_scattered_points_raise_nothing_and_give_no_wall(seed):
    cloud = Cloud(np.random.default_rng(seed).uniform(0, 3, (100 * 4**seed, 3)))
    frame = Surfels(cloud).draw(CAMERA, look_along(np.array([1.5, -3, 1.5]), np.array([0.0, 1, 0]), UP))
    view = View(frame, np.packbits(np.isfinite(frame.depth)[None], -1), np.ones(1))
    assert not any(instance.structure == "wall" for instance, _ in solved(cloud, UP, [view]))


def test_superpoints_keep_to_one_object():
    cloud, owners, views = room(1)
    surface = Surface(cloud, UP, "room")
    patches = superpoints(surface, Sightings(views, surface))[surface.voxel_of]
    counts = np.zeros((patches.max() + 1, len(BLOCKS)))
    np.add.at(counts, (patches, owners), 1)
    assert counts.max(1).sum() > 0.95 * len(owners)
    assert len(counts) < len(owners) / 10
