"""Made-up rooms and pictures for the tests."""

import json

import numpy as np

from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.object_list import parse_object_list

BLUE, BLACK, RED, BROWN, WHITE = [30, 60, 190], [20, 20, 20], [200, 25, 25], [120, 80, 45], [235, 235, 235]
CHAIR = [0.5, 0.5, 0.9]


def thing(number, label, center, size, color=None):
    return {"id": number, "label": label, "center": center, "size": size, "color": color}


def room(*objects, **more):
    return parse_object_list(json.dumps({"objects": objects, **more}))


# 6 m by 5 m. The window is in the north wall and the door in the east one.
WINDOW_CHAIR, DESK_CHAIR, DOOR_CHAIR, DESK, WINDOW, DOOR, TABLE, COFFEE_TABLE, RED_MUG, WHITE_MUG, BIN = range(1, 12)
OFFICE = {
    "objects": [
        thing(WINDOW_CHAIR, "chair", [3.0, 4.4, 0.45], CHAIR, BLUE),
        thing(DESK_CHAIR, "chair", [1.1, 2.0, 0.45], CHAIR, BLACK),
        thing(DOOR_CHAIR, "chair", [5.4, 1.9, 0.45], CHAIR, BLUE),
        thing(DESK, "desk", [0.4, 2.0, 0.375], [0.8, 1.6, 0.75], BROWN),
        thing(WINDOW, "window", [3.0, 5.0, 1.5], [1.6, 0.1, 1.2], WHITE),
        thing(DOOR, "door", [6.0, 1.0, 1.0], [0.1, 0.9, 2.0], BROWN),
        thing(TABLE, "table", [3.0, 0.5, 0.375], [1.2, 0.8, 0.75], WHITE),
        thing(COFFEE_TABLE, "coffee table", [3.2, 2.5, 0.2], [0.9, 0.5, 0.4], BROWN),
        thing(RED_MUG, "mug", [3.1, 0.5, 0.8], [0.1, 0.1, 0.1], RED),
        thing(WHITE_MUG, "mug", [0.4, 2.3, 0.8], [0.1, 0.1, 0.1], WHITE),
        thing(BIN, "trash can", [0.2, 4.8, 0.2], [0.3, 0.3, 0.4], BLACK),
    ]
}


def bumpy_frame(seed=0, pose=None):
    """A small picture of a rolling surface about 2 m away, with a hole in it."""
    rows, columns = np.indices((48, 64))
    depth = (2 + 0.2 * np.sin(columns / 9) + 0.1 * np.cos(rows / 7)).round(3).astype(np.float32)
    depth[5:9, 5:9] = np.nan
    color = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), np.uint8)
    return Frame(depth, color, Camera(64, 48, 60, 60, 31.5, 23.5), np.eye(4) if pose is None else pose)
