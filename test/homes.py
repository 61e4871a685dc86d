"""A made-up flat: a kitchen, a living room and a bedroom in a row along x, each 4 m by 4 m."""

from dataclasses import replace

import numpy as np
from rooms import BLUE, RED, room, thing

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import look_along, transform
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.render import render

MUG = [0.1, 0.1, 0.1]
COUNTER, STOVE, FRIDGE, RED_MUG, BLUE_MUG, KITCHEN_TABLE, COUCH, TV, SIDE_TABLE, LOUNGE_MUG, BED, APPLE = range(1, 13)
OBJECTS = [
    thing(COUNTER, "counter", [1.2, 0.35, 0.45], [2, 0.6, 0.9]),
    thing(STOVE, "stove", [2.6, 0.35, 0.45], [0.6, 0.6, 0.9]),
    thing(FRIDGE, "refrigerator", [3.4, 0.4, 0.9], [0.7, 0.7, 1.8]),
    thing(RED_MUG, "mug", [0.6, 0.4, 0.95], MUG, RED),
    thing(BLUE_MUG, "mug", [1.8, 0.4, 0.95], MUG, BLUE),
    thing(KITCHEN_TABLE, "table", [1.5, 3, 0.375], [1.2, 0.8, 0.75]),
    thing(COUCH, "couch", [6, 0.5, 0.4], [2, 0.9, 0.8]),
    thing(TV, "tv", [6, 3.9, 1.2], [1.1, 0.1, 0.6]),
    thing(SIDE_TABLE, "table", [7.4, 0.5, 0.25], [0.6, 0.6, 0.5]),
    thing(LOUNGE_MUG, "mug", [7.4, 0.5, 0.55], MUG, RED),
    thing(BED, "bed", [10.5, 1.1, 0.3], [1.6, 2, 0.6]),
    thing(APPLE, "apple", [1.5, 3, 0.79], [0.08, 0.08, 0.08], RED),
]
PLACES = [
    {"name": name, "polygon": [[x, 0], [x + 4, 0], [x + 4, 4], [x, 4]]}
    for name, x in (("kitchen", 0), ("living room", 4), ("Anna's den", 8))
]
# From one corner to the other, seen from above. The inner walls have doorways from y = 2.0 to 2.9.
WALLS = [(0, 0, 12, 0), (0, 4, 12, 4), (0, 0, 0, 4), (12, 0, 12, 4)]
WALLS += [(x, low, x, high) for x in (4, 8) for low, high in ((0, 2), (2.9, 4))]


def home(**more):
    return room(*OBJECTS, **more)


def surface(low, high, step=0.04):
    """Points on the faces of a box."""
    axes = [np.linspace(a, b, int((b - a) / step) + 2) for a, b in zip(low, high, strict=True)]
    faces = [[ticks[[0, -1]] if n == side else ticks for n, ticks in enumerate(axes)] for side in range(3)]
    return np.concatenate([np.stack(np.meshgrid(*face), -1).reshape(-1, 3) for face in faces])


def scanned(pose=None, extra=()):
    """The flat as a cloud with a floor and walls that are no objects, moved by a pose. `extra` are more boxes."""
    pose, scene = np.eye(4) if pose is None else pose, home()
    parts = [surface(item.center - item.size / 2, item.center + item.size / 2) for item in scene.objects]
    boxes = [((0, 0, 0), (12, 4, 0)), *(((a, b, 0), (c, d, 2.4)) for a, b, c, d in WALLS), *extra]
    parts = [transform(pose, points) for points in (*parts, *(surface(*box, step=0.06) for box in boxes))]
    ends = np.cumsum([0, *map(len, parts)])
    objects = tuple(
        replace(item, indices=np.arange(ends[n], ends[n + 1]), center=(p.min(0) + p.max(0)) / 2, size=np.ptp(p, axis=0))
        for n, (item, p) in enumerate(zip(scene.objects, parts, strict=False))
    )
    return replace(scene, objects=objects, cloud=Cloud(np.concatenate(parts)), up=pose[:3, 2])


def keyframe(scene, at, towards, height_m=1.4):
    """What a camera sees of a scanned flat from (x, y), looking at the point 0.5 m over another."""
    position = np.array([*at, height_m])
    pose = look_along(position, np.array([*towards, 0.5]) - position, scene.up)
    frame = render(scene.cloud, Camera(80, 80, 40, 40, 39.5, 39.5), pose, 0.13)
    return StoredKeyframe("photo", replace(frame, color=None), b"", np.ones((1, 1, 1)))


def seen_in_part(*views):
    """The flat as it is mapped from a few (at, towards) views: only the points and the objects that they show."""
    whole = scanned()
    keyframes = tuple(keyframe(whole, *view) for view in views)
    kept = np.unique(np.concatenate([one.frame.sees(whole.cloud.points, 0.1)[0] for one in keyframes]))
    objects = []
    for item in whole.objects:
        if len(indices := np.flatnonzero(np.isin(kept, item.indices))) > 5:
            objects.append(replace(item, indices=indices))
    return replace(whole, objects=tuple(objects), cloud=whole.cloud.select(kept), keyframes=keyframes)
