"""Made-up furnished rooms, as object lists. z is up, and no two boxes intersect."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from atres_ros.scene.scene import Scene, SceneObject

T = TypeVar("T")
WALL_M, HEIGHT_M = 0.1, 2.6
TRIES = 12
COLORS = {
    "black": (28, 27, 28), "gray": (120, 120, 122), "white": (228, 226, 220), "brown": (112, 74, 44),
    "tan": (190, 160, 116), "red": (178, 36, 34), "orange": (226, 124, 36), "yellow": (222, 196, 58),
    "green": (58, 128, 66), "teal": (44, 140, 142), "blue": (44, 76, 168), "purple": (116, 62, 140),
    "pink": (230, 146, 166),
}  # fmt: skip
PLAIN = ("black", "gray", "white", "brown", "tan")
COLORFUL = ("chair", "office chair", "armchair", "sofa", "stool", "pillow", "mug", "book", "bottle", "box", "picture",
            "backpack", "trash can", "lamp")  # fmt: skip
# Width, depth and height in metres.
SIZES = {
    "door": (0.9, 0.06, 2.0), "window": (1.3, 0.06, 1.1), "picture": (0.6, 0.04, 0.5), "whiteboard": (1.5, 0.04, 1.0),
    "clock": (0.3, 0.05, 0.3), "mirror": (0.6, 0.04, 0.9), "tv": (1.1, 0.08, 0.65), "desk": (1.4, 0.7, 0.75),
    "table": (1.6, 0.9, 0.75), "coffee table": (0.9, 0.55, 0.42), "chair": (0.48, 0.48, 0.88),
    "office chair": (0.6, 0.6, 1.0), "armchair": (0.8, 0.8, 0.85), "stool": (0.36, 0.36, 0.55),
    "sofa": (1.9, 0.85, 0.6), "bed": (1.4, 2.0, 0.55), "nightstand": (0.45, 0.4, 0.55), "bookshelf": (0.9, 0.32, 1.7),
    "cabinet": (0.8, 0.45, 0.95), "refrigerator": (0.7, 0.68, 1.7), "radiator": (1.0, 0.14, 0.6),
    "trash can": (0.32, 0.32, 0.45), "plant": (0.45, 0.45, 1.0), "box": (0.42, 0.34, 0.3),
    "backpack": (0.34, 0.24, 0.45), "monitor": (0.52, 0.16, 0.4), "laptop": (0.34, 0.25, 0.2),
    "lamp": (0.22, 0.22, 0.45), "mug": (0.1, 0.1, 0.11), "book": (0.17, 0.24, 0.05), "bottle": (0.08, 0.08, 0.26),
    "pillow": (0.45, 0.3, 0.2), "printer": (0.45, 0.36, 0.28), "microwave": (0.48, 0.34, 0.28),
}  # fmt: skip
HUNG_AT_M = {"window": 0.95, "picture": 1.4, "whiteboard": 0.95, "clock": 2.0, "mirror": 1.0, "tv": 1.15}
# For each kind of room, the least and the most of each thing.
PLANS = (
    {"desk": (2, 4), "table": (0, 1), "cabinet": (1, 3), "bookshelf": (0, 2), "whiteboard": (0, 1), "box": (0, 4)},
    {"table": (1, 3), "cabinet": (0, 3), "refrigerator": (0, 1), "whiteboard": (0, 1), "stool": (0, 4), "tv": (0, 1)},
    {"sofa": (1, 2), "coffee table": (1, 2), "armchair": (0, 4), "table": (0, 1), "bookshelf": (0, 3), "tv": (0, 1)},
    {"bed": (1, 2), "nightstand": (1, 3), "desk": (0, 2), "cabinet": (1, 2), "mirror": (0, 1), "backpack": (0, 2)},
)
EVERY_ROOM = {"picture": (0, 4), "clock": (0, 1), "radiator": (0, 1), "trash can": (1, 3), "plant": (0, 2)}
FREE_STANDING = ("table", "coffee table", "armchair", "stool", "box", "backpack")
CARRIED = {
    "desk": ("monitor", "monitor", "laptop", "lamp", "mug", "book"), "table": ("mug", "bottle", "book", "laptop"),
    "coffee table": ("mug", "book", "bottle"), "cabinet": ("printer", "microwave", "box", "lamp", "bottle"),
    "nightstand": ("lamp", "book"), "sofa": ("pillow",), "bed": ("pillow",),
}  # fmt: skip


def make_room(seed: int, number: int) -> Scene:
    return _Room(np.random.default_rng([seed, number])).furnished()


class _Room:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._span = rng, rng.uniform(4, 8, 2)
        self._light = rng.uniform(0.6, 1.05) * np.array([1, rng.uniform(0.94, 1), rng.uniform(0.86, 1)])
        self._dullness = rng.uniform(0, 0.65)  # as scans are
        self._objects: list[SceneObject] = []
        self._taken = np.empty((0, 2, 3))  # low and high corners
        self._styles: dict[str, tuple[list[str], list[float]]] = {}

    def furnished(self) -> Scene:
        self._shell()
        counts = {"door": (1, 1), "window": (1, 2)} | self._pick(PLANS) | EVERY_ROOM
        for label, (least, most) in counts.items():
            for _ in range(self._rng.integers(least, most + 1)):
                self._furnish(label)
        # Shuffled, so that neither an id nor a position in the list says what was placed first.
        order = self._rng.permutation(len(self._objects))
        ids = self._rng.permutation(len(order)).tolist()
        objects = [self._objects[n] for n in order]
        return Scene(
            tuple(SceneObject(n, o.label, o.center, o.size, o.color) for n, o in zip(ids, objects, strict=True))
        )

    def _shell(self) -> None:
        self._add("floor", np.r_[self._span / 2, -WALL_M / 2], np.r_[self._span, WALL_M])
        for axis in (0, 1):
            for at in (-WALL_M / 2, self._span[axis] + WALL_M / 2):
                center, size = np.r_[self._span, HEIGHT_M] / 2, np.r_[self._span, HEIGHT_M]
                center[axis], size[axis] = at, WALL_M
                self._add("wall", center, size)

    def _furnish(self, label: str) -> None:
        for _ in range(TRIES):
            axis, side = self._pick((0, 1)), self._pick((-1, 1))  # its back is to this side of this axis
            size = self._size(label, axis)
            center = np.r_[self._rng.uniform(size[:2] / 2, self._span - size[:2] / 2), size[2] / 2]
            center[2] += HUNG_AT_M.get(label, 0)
            if label not in FREE_STANDING:
                center[axis] = self._span[axis] / 2 + side * (self._span[axis] - size[axis]) / 2
            # Tables need room for their chairs, and doors for people.
            clear = {"table": (0.6, 0.6, 0), "door": np.eye(3)[axis] * 0.9}.get(label, np.zeros(3))
            if self._is_free(center, size + 2 * np.array(clear) * (label == "table")):
                item = self._add(label, center, size)
                self._seat(item, axis, side)
                self._load(item, axis)
                self._keep_clear(center, size + 2 * np.array(clear))
                return

    def _seat(self, table: SceneObject, axis: int, side: int) -> None:
        if table.label == "desk":
            label, places = self._pick(("chair", "office chair")), [(-side, self._rng.uniform(-0.2, 0.2))]
        elif table.label == "table":
            label, places = (
                "chair",
                [(s, along) for s in (-1, 1) for along in self._pick(((-0.25, 0.25), (0,), (-0.36, 0, 0.36)))],
            )
        else:
            return
        for s, along in places:
            size = self._size(label, axis)
            center = np.r_[table.center[:2], size[2] / 2]
            center[axis] += s * ((table.size[axis] + size[axis]) / 2 + self._rng.uniform(0.01, 0.2))
            center[1 - axis] += along * table.size[1 - axis]
            if self._rng.random() < 0.9 and self._is_free(center, size):
                self._add(label, center, size)

    def _load(self, base: SceneObject, axis: int) -> None:
        for _ in range(self._rng.integers(5) if base.label in CARRIED else 0):
            size = self._size(label := self._pick(CARRIED[base.label]), axis)
            slack = (base.size - size)[:2] / 2
            center = base.center + np.r_[self._rng.uniform(-1, 1, 2) * slack, (base.size[2] + size[2]) / 2]
            if slack.min() > 0 and self._is_free(center, size):
                self._add(label, center, size)

    def _style(self, label: str) -> tuple[list[str], list[float]]:
        """A room's things of one class come in a few colours and sizes, so that some are alike."""
        if label not in self._styles:
            names = ("green",) if label == "plant" else (*PLAIN, *COLORS) if label in COLORFUL else PLAIN
            scales = (1.0,) if label in ("door", "bed") or "chair" in label else (0.72, 1.0, 1.0, 1.25)
            colors = [self._pick(names) for _ in range(self._rng.integers(1, 4))]
            self._styles[label] = colors, [self._pick(scales) for _ in range(2)]
        return self._styles[label]

    def _size(self, label: str, axis: int) -> np.ndarray:
        """With its depth along `axis`."""
        size = np.array(SIZES[label]) * self._rng.uniform(0.93, 1.07, 3)
        size[: 2 if label in ("desk", "table", "sofa") else 3] *= self._pick(self._style(label)[1])
        return size if axis else size[[1, 0, 2]]

    def _is_free(self, center: np.ndarray, size: np.ndarray) -> bool:
        low, high = center - size / 2 + 1e-6, center + size / 2 - 1e-6
        inside = (low >= 0).all() and (high <= np.r_[self._span, HEIGHT_M]).all()
        return bool(inside and not ((low < self._taken[:, 1]) & (high > self._taken[:, 0])).all(1).any())

    def _keep_clear(self, center: np.ndarray, size: np.ndarray) -> None:
        self._taken = np.r_[self._taken, [[center - size / 2, center + size / 2]]]

    def _add(self, label: str, center: np.ndarray, size: np.ndarray) -> SceneObject:
        paint = np.array(COLORS[self._pick(self._style(label)[0])])
        rgb = self._light * (paint + self._dullness * (paint.mean() - paint)) * self._rng.uniform(0.85, 1.15)
        color: Any = tuple(np.clip(rgb + self._rng.normal(0, 2, 3), 0, 255).astype(int).tolist())
        self._objects.append(SceneObject(len(self._objects), label, center, size, color))
        self._keep_clear(center, size)
        return self._objects[-1]

    def _pick(self, options: Sequence[T]) -> T:
        return options[int(self._rng.integers(len(options)))]
