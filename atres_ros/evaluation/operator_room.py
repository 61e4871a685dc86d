"""The room as the simulated operator sees it. Objects are rows of `scene.objects`."""

import re

import numpy as np

from atres_ros.evaluation.operator_colors import color_shares
from atres_ros.scene.scene import Scene

Verdict = bool | None  # None: too close to call

SYNONYMS = {
    "sofa": "couch",
    "fridge": "refrigerator",
    "television": "tv",
    "trash bin": "trash can",
    "garbage can": "trash can",
    "bookcase": "bookshelf",
    "phone": "telephone",
}
COMPOUNDS = {"armchair": "chair", "bookshelf": "shelf", "whiteboard": "board", "blackboard": "board"}
# What shows which room a place is in, and how near and how far it must be for that to be plain.
FIXTURES = {
    "kitchen": ("stove", "oven", "refrigerator", "dishwasher"),
    "bathroom": ("toilet", "shower", "bathtub"),
    "living room": ("couch", "fireplace"),
    "bedroom": ("bed",),
    "office": ("desk",),
}
IN_ROOM_M, OUT_OF_ROOM_M, NEARER_M = 2.0, 4.0, 1.0


def all_of(*verdicts: Verdict) -> Verdict:
    return False if False in verdicts else None if None in verdicts else True


def any_of(*verdicts: Verdict) -> Verdict:
    return True if True in verdicts else None if None in verdicts else False


def below(value: float, surely: float, surely_not: float) -> Verdict:
    return True if value <= surely else False if value >= surely_not else None


def plain(name: str) -> str:
    """One spelling for a name, its plural and its synonyms."""
    name = re.sub(r"(?<=x)es$|(?<=[cs]h)es$|(?<!s)s$", "", name.replace("shelves", "shelf"))
    return SYNONYMS.get(name, name)


class Room:
    def __init__(self, scene: Scene) -> None:
        self.labels = [item.label for item in scene.objects]
        self.names = [plain(label) for label in self.labels]
        self.low, self.high = scene.level_bounds
        self.centers, self.sizes = (self.low + self.high) / 2, self.high - self.low
        self.volumes = np.maximum(self.sizes, 0.05).prod(1)
        self.middle = (self.low.min(0) + self.high.max(0)) / 2
        self.camera = None if scene.viewpoint is None else scene.turn @ scene.viewpoint[:3, 3]
        self._colors = [item.color for item in scene.objects]

    def called(self, name: str) -> list[int]:
        """An office chair is a chair too."""
        name = plain(name)
        return [n for n, own in enumerate(self.names) if f" {own}".endswith(f" {name}") or COMPOUNDS.get(own) == name]

    def landmark(self, name: str) -> int | None:
        """The one object that "the NAME" means. Beside a coffee table, "the table" is the plain one."""
        rows = [n for n, own in enumerate(self.names) if own == plain(name)] or self.called(name)
        return rows[0] if len(rows) == 1 else None

    def has_color(self, n: int, color: str) -> Verdict:
        rgb = self._colors[n]
        return None if rgb is None else below(1 - color_shares(rgb).get(color, 0), 0.35, 0.85)

    def gap(self, a: int, b: int, axes: int = 3) -> float:
        """Between two boxes; on the floor plan with two axes."""
        apart = np.maximum(self.low[a] - self.high[b], self.low[b] - self.high[a])
        return float(np.linalg.norm(np.maximum(apart, 0)[:axes]))

    def distance(self, n: int, landmark: int) -> float:
        """Some people measure from an object's edge and some from its centre: this is halfway."""
        nearest = np.clip(self.centers[n], self.low[landmark], self.high[landmark])
        return (self.gap(n, landmark) + float(np.linalg.norm(nearest - self.centers[n]))) / 2

    def bearings(self, rows: list[int], eye: np.ndarray) -> np.ndarray | None:
        """Degrees to the right, facing the objects. None when they surround the eye or one is underfoot."""
        offsets = (self.centers[rows] - eye) @ np.array([1, 1j, 0])
        if np.abs(offsets).min() < 0.3:
            return None
        degrees = -np.angle(offsets * np.conj((offsets / np.abs(offsets)).sum()), deg=True)
        return degrees if np.ptp(degrees) < 160 else None

    def is_on(self, a: int, b: int) -> Verdict:
        rise = self.low[a, 2] - self.high[b, 2]
        if self.names[b] == "floor":
            return below(rise, 0.1, 0.45)
        is_small = bool(self.volumes[a] < 0.2 * self.volumes[b])
        is_raised = below(self.low[b, 2] - self.low[a, 2], -0.25, -0.1)
        if self.sizes[b, :2].min() < 0.35 and self.sizes[b, 2] > 1.5:  # things hang on a wall or a door
            return all_of(is_raised, below(self.gap(a, b), 0.05, 0.2), below(self.sizes[a, :2].min(), 0.3, 0.5))
        # A box's top is not always its surface: a pillow lies within a couch's box.
        rests = any_of(below(abs(rise), 0.12, 0.25), all_of(is_small, bool(rise < 0), is_raised))
        return all_of(rests, bool(self.centers[a, 2] > self.low[b, 2]), below(self._overhang(a, b, 0.03), 0.4, 0.8))

    def is_under(self, a: int, b: int) -> Verdict:
        is_lower = all_of(below(self.high[a, 2] - self.high[b, 2], -0.03, 0.1), self.is_on(a, b) is not True)
        # What is clear overhead, as a window is, need only be roughly in line.
        reach_m = 0.25 if self.low[b, 2] > self.centers[a, 2] else 0
        return all_of(is_lower, below(min(self._overhang(a, b, reach_m), self._overhang(b, a, reach_m)), 0.4, 0.85))

    def is_above(self, a: int, b: int) -> Verdict:
        is_higher = below(self.high[b, 2] - self.low[a, 2], -0.1, 0.25)
        return all_of(is_higher, below(min(self._overhang(a, b, 0.25), self._overhang(b, a, 0.25)), 0.4, 0.85))

    def is_next_to(self, a: int, b: int) -> Verdict:
        is_stacked = self.is_on(a, b) or self.is_on(b, a)
        return all_of(below(self.gap(a, b), 0.45, 1.0), None if is_stacked else True)

    def is_in_corner(self, n: int) -> Verdict:
        """Near two walls that meet. The edges of the room count as walls."""
        gaps = np.minimum(self.low[n] - self.low.min(0), self.high.max(0) - self.high[n])[:2]
        for wall in self.called("wall"):
            if wall != n and self.sizes[wall, :2].max() > 1:
                facing = self.sizes[wall, :2].argmin()
                gaps[facing] = min(gaps[facing], self.gap(n, wall, axes=2))
        return below(gaps.max(), 0.45, 0.9)

    def is_in(self, n: int, room: str) -> Verdict:
        """By the nearest fixtures. Between those of two rooms, it cannot tell."""
        gaps = {
            name: min((self.gap(n, other, axes=2) for kind in kinds for other in self.called(kind)), default=np.inf)
            for name, kinds in FIXTURES.items()
        }
        own = gaps.pop(room)
        if np.isinf(own):
            return None
        return all_of(below(own, IN_ROOM_M, OUT_OF_ROOM_M), below(own - min(gaps.values()), -NEARER_M, NEARER_M))

    def _overhang(self, a: int, b: int, reach_m: float) -> float:
        """The share of a's footprint that is farther than `reach_m` outside b's."""
        low, high = self.low[a, :2] - 0.005, self.high[a, :2] + 0.005
        common = np.minimum(high, self.high[b, :2] + reach_m) - np.maximum(low, self.low[b, :2] - reach_m)
        return float(1 - (np.maximum(common, 0) / (high - low)).prod())
