"""Grouping, on a drawn room of blocks. The masks are the true ones, some of them cut in two or left out."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from truth import Truth, features

from atres_ros.mapping.scan import scan
from atres_ros.perception.surfels import Surfels
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import look_along, make_pose, transform

UP, CAMERA = np.array([0.0, 0, 1]), Camera(240, 180, 180, 180, 119.5, 89.5)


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
BLOCKS |= {"drawer": [((0.4, 0.6, 0.5), (1.1, 0.63, 0.7))]}
THINGS = [name for name in BLOCKS if name != "drawer"]


@cache
def room(seed):
    """A cloud, each point's block, and six frames, each with the block at each of its pixels."""
    random, points, owners = np.random.default_rng(seed), [], []
    for number, blocks in enumerate(BLOCKS.values()):
        for low, high in blocks:
            axes = [np.linspace(a, b, int((b - a) / 0.02) + 1 + (b > a)) for a, b in zip(low, high, strict=True)]
            grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
            points.append(grid[((grid == low) | (grid == high)).any(1)])
            owners += [number] * len(points[-1])
    owners, paints = np.array(owners), random.integers(40, 220, (len(BLOCKS), 3))
    paints[-4:-1] = paints[-2]
    cloud = Cloud(np.vstack(points) + random.normal(0, 0.002, (len(owners), 3)), paints[owners].astype(np.uint8))
    surfels, tree, views = Surfels(cloud), KDTree(cloud.points), []
    for n, x in enumerate(np.linspace(-0.3, 3.3, 6)):
        eye = np.array([x, 3.6, 1.9]) + random.normal(0, 0.1, 3)
        frame = replace(surfels.draw(CAMERA, look_along(eye, [1.5, 0.8, 0.7] - eye, UP)), stamp_s=n + 1)
        shown = owners[tree.query(np.nan_to_num(frame.cloud().points))[1]].reshape(frame.depth.shape)
        views.append((frame, np.where(np.isfinite(frame.depth), shown, -1)))
    return cloud, owners, views


class Flawed(Truth):
    def __init__(self, seed, masks=True, **perception):
        super().__init__(scale="room", max_views=120, **perception)
        self.seed, self.has_masks = seed, masks

    def read(self, frame, embedder, timings):
        shown, random = room(self.seed)[2][int(frame.stamp_s) - 1][1], np.random.default_rng(int(frame.stamp_s))
        blocks = [shown == n for n in range(len(BLOCKS))]
        masks = [
            mask for mask in [*blocks[:3], blocks[3] | blocks[-1], *blocks[4:]] if mask.any() and random.random() > 0.1
        ]
        masks += [mask & (np.indices(mask.shape)[0] > np.nonzero(mask)[0].mean()) for mask in masks[2::2]]
        found = features(frame, [name.rstrip(" 012") for name in BLOCKS], blocks)
        masks = torch.tensor(np.array(masks))[: len(masks) * self.has_masks]
        return found._replace(masks=masks, quality=torch.full((len(masks),), 0.85))


@cache
def mapped(seed, masks=True, **perception):
    return scan([frame for frame, _ in room(seed)[2]], Flawed(seed, masks, **perception))


def match(scene, seed, name, wholes=True, pose=None):
    """The object that is most like a true one, and their IoU over the map's points."""
    cloud, owners, _ = room(seed)
    points = np.nan_to_num(scene.cloud.points if pose is None else transform(np.linalg.inv(pose), scene.cloud.points))
    numbers = [list(BLOCKS).index(block) for block in [name, *["drawer"] * (name == "cabinet")]]
    truth = np.isin(owners[KDTree(cloud.points).query(points)[1]], numbers) & np.isfinite(scene.cloud.points[:, 0])
    objects = [item for item in scene.objects if item.is_whole == wholes]
    ious = [truth[item.indices].sum() / (truth.sum() + (~truth[item.indices]).sum()) for item in objects]
    return objects[np.argmax(ious)], max(ious)


@pytest.mark.parametrize("seed", range(2))
def test_each_thing_is_listed_once_under_its_name(seed):
    scene = mapped(seed)
    for name in THINGS:
        item, iou = match(scene, seed, name)
        assert (item.label, iou > 0.55) == (name.rstrip(" 012"), True)
    wholes = [item for item in scene.objects if item.is_whole]
    assert len(wholes) <= 2 * len(THINGS)
    assert np.bincount(np.concatenate([item.indices for item in wholes])).max() == 1, "no two share a point"


def test_a_part_names_its_whole_and_a_thing_on_top_is_no_part():
    scene = mapped(0)
    cabinet, box = (match(scene, 0, name)[0] for name in ("cabinet", "box"))
    drawer, iou = match(scene, 0, "drawer", wholes=False)
    assert (drawer.part_of, iou > 0.5) == (cabinet.id, True)
    assert (box.part_of, box.support_id) == (None, cabinet.id)


def test_the_objects_do_not_depend_on_the_frame():
    move = make_pose(Rotation.random(random_state=1).as_matrix(), np.array([4e5, -1e6, 30]))
    scene = scan([replace(frame, pose=move @ frame.pose) for frame, _ in room(0)[2]], Flawed(0, up="auto"))
    assert scene.up @ move[:3, 2] > 0.99
    assert min(match(scene, 0, name, pose=move)[1] for name in THINGS) > 0.5


def test_a_small_limit_keeps_sure_and_large_things():
    wholes = [item for item in mapped(0, max_objects=8).objects if item.is_whole]
    assert len(wholes) == 4  # a small place gets half the limit
    assert min(item.objectness for item in wholes) > 0.5


def test_views_with_no_masks_leave_the_geometry():
    assert match(mapped(0, masks=False), 0, "floor")[1] > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_scattered_points_raise_nothing_and_give_no_wall(seed):
    truth = Truth(max_views=4)
    truth.blocks = ()
    scene = scan(Cloud(np.random.default_rng(seed).uniform(-1.5, 1.5, (100 * 4**seed, 3))), truth)
    assert not any(item.label == "wall" and item.confidence > 0.99 for item in scene.objects)
