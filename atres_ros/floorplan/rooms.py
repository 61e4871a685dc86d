"""Infer rooms: walls and doorways divide the floor, and the furniture names each part."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from atres_ros.floorplan.space import THIN_WALL_M, Space
from atres_ros.language.nouns import is_name_of, vocabulary
from atres_ros.scene.places import Place, from_above

CELL_M, MAX_CELLS = 0.1, 400  # along a side; a larger map has larger cells
WALL_BAND_M, WALL_LAYER_M = (1.1, 2.1), 0.2  # a wall fills most layers of a band that is over most furniture
WALL_LAYERS = 3
DOORWAY_M = 1.1  # a narrower gap between walls parts two rooms
MIN_CORE_M2 = 0.1  # of floor that is half a doorway from every wall
OPEN_PLAN_M = 3.5  # the least distance between the middles of two groups of furniture that are rooms of their own
GROUP_M = 3.0  # furniture of one kind that is farther apart is in two groups
REACH_M, OPEN_REACH_M = 5.0, 2.5  # from its furniture, a room ends; sooner where it shares its walls with another
BORDER_M = 0.5  # half the widest gap in a scan that is closed
MIN_EVIDENCE = 0.75
MIN_WALLED_EVIDENCE = 0.3  # in a scan, for a room of its own with nothing stronger: one desk makes a study
COMMON = 0.4  # the evidence of furniture that is found in other rooms too; the rest counts 1
IN_ANY_ROOM = (
    "counter", "microwave", "refrigerator", "tv", "coffee table", "fireplace", "dresser", "wardrobe", "nightstand",
    "desk", "office chair", "monitor", "printer", "file cabinet", "whiteboard", "blackboard", "workbench",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class _Group:
    """Furniture that shows one room."""

    kind: str
    rows: np.ndarray
    evidence: float
    middle: np.ndarray


class Rooms:
    """A scene's places, worked out when they are first needed."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def all(self) -> tuple[Place, ...]:
        """Those that users have named, or else the inferred rooms."""
        return self._space.scene.places or inferred_rooms(self._space)

    @cached_property
    def several(self) -> tuple[Place, ...]:
        """The same, but for a single inferred room, which tells no two objects apart."""
        space = self._space
        if space.scene.places:
            return self.all
        groups = _groups(space, np.arange(len(space.heads)), MIN_WALLED_EVIDENCE if space.is_scanned else MIN_EVIDENCE)
        is_walled = space.is_scanned or "wall" in space.heads
        return self.all if len(groups if is_walled else _standing_apart(groups)) > 1 and len(self.all) > 1 else ()

    @cached_property
    def depths(self) -> np.ndarray:
        """(K, several): how far inside each place the middle of each object is; negative outside."""
        scene = self._space.scene
        flat = from_above(np.reshape([item.center for item in scene.objects], (-1, 3)), scene.up)
        return np.reshape([place.depth(flat) for place in self.several], (len(self.several), len(flat))).T


def inferred_rooms(space: Space) -> tuple[Place, ...]:
    """Floor that no furniture names, such as a corridor, is in none of them."""
    if not _groups(space, np.arange(len(space.heads))):
        return ()
    from scipy import ndimage  # late: these are slow to import
    from skimage.measure import approximate_polygon, find_contours

    plan = _Plan(space)
    regions = plan.regions()
    homes = regions[plan.cells(space.boxes[0])]
    groups, reaches_m = list[_Group](), list[float]()
    for n in np.unique(homes):
        own = _standing_apart(_groups(space, rows := np.flatnonzero(homes == n)))
        own = own or (_groups(space, rows, MIN_WALLED_EVIDENCE)[:1] if space.is_scanned else [])
        groups, reaches_m = groups + own, reaches_m + [REACH_M if len(own) == 1 else OPEN_REACH_M] * len(own)
    distances = [
        np.where(regions == homes[group.rows[0]], ndimage.distance_transform_edt(~plan.covered(group.rows)), np.inf)
        for group in groups
    ]
    places = []
    for group, distance, reach_m in zip(groups, distances, reaches_m, strict=True):
        parts, _ = ndimage.label((distance == np.min(distances, 0)) & (distance * plan.cell_m < reach_m) & plan.extent)
        if not (held := parts[(distance == 0) & (parts > 0)]).size:
            continue
        outline = max(find_contours(np.pad(parts == np.bincount(held).argmax(), 1), 0.5), key=len)
        corners = plan.origin + (approximate_polygon(outline, 0.5)[:-1] - 0.5) * plan.cell_m
        points = np.c_[corners, np.full(len(corners), space.floor_m)] @ space.scene.turn
        places.append(Place(group.kind, from_above(points, space.scene.up), inferred=True))
    return tuple(place for place in places if len(place.polygon) > 2)


@lru_cache(4096)
def _shown_by(label: str) -> tuple[str, float]:
    """The kind of room that a label shows, and how strongly."""
    nouns = vocabulary("nouns")
    shown = [
        (name != label, -len(name), kind, name)
        for kind, names in nouns["rooms"].items()
        for name in names
        if is_name_of(name, label)
    ]
    if not shown:
        return "", 0
    *_, kind, name = min(shown, key=lambda entry: entry[:2])
    return kind, COMMON if name in IN_ANY_ROOM else 1


def _groups(space: Space, rows: np.ndarray, least: float = MIN_EVIDENCE) -> list[_Group]:
    """Strongest first. Each label counts once, so that a row of desks does not outweigh a bed."""
    objects, centers, groups = space.scene.objects, space.boxes[0][:, :2], []
    shown = {int(n): _shown_by(objects[n].label) for n in rows if objects[n].is_whole}
    for kind in dict.fromkeys(kind for kind, _ in shown.values() if kind):
        members = np.array([n for n in shown if shown[n][0] == kind])
        linked = np.linalg.norm(centers[members, None] - centers[members], axis=-1) < GROUP_M
        for _ in range(len(members).bit_length()):
            linked = linked @ linked
        for first in np.unique(linked.argmax(1)):
            own = members[linked[first]]
            weights = np.array([shown[n][1] * objects[n].confidence for n in own]) + 1e-9
            labels = np.array([objects[n].label for n in own])
            evidence = sum(weights[labels == label].max() for label in set(labels))
            if evidence >= least:
                groups.append(_Group(kind, own, evidence, np.average(centers[own], 0, weights)))
    return sorted(groups, key=lambda group: -group.evidence)


def _standing_apart(groups: list[_Group]) -> list[_Group]:
    """A desk beside a bed is in the bedroom."""
    dropped = set()
    for strong, weak in combinations(groups, 2):
        if strong not in dropped and np.linalg.norm(strong.middle - weak.middle) < OPEN_PLAN_M:
            dropped.add(weak)
    return [group for group in groups if group not in dropped]


class _Plan:
    """The scene as a grid of cells."""

    def __init__(self, space: Space) -> None:
        from scipy import ndimage

        self._space = space
        low, high = space.scene.level_bounds
        self.origin = low.min(0)[:2] - 2 * BORDER_M
        size = high.max(0)[:2] + 2 * BORDER_M - self.origin
        self.cell_m = max(CELL_M, size.max() / MAX_CELLS)
        self._shape = tuple(np.ceil(size / self.cell_m).astype(int))
        self._centers = self.origin + (np.indices(self._shape).reshape(2, -1).T + 0.5) * self.cell_m
        self.extent = np.ones(self._shape, bool)
        if len(space.points):
            seen = ndimage.distance_transform_edt(~self._marked(space.points)) * self.cell_m
            closed = ndimage.binary_fill_holes(seen < BORDER_M)
            self.extent = (ndimage.distance_transform_edt(closed) * self.cell_m >= BORDER_M) | (seen == 0)

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(
            np.clip((points[:, :2] - self.origin) // self.cell_m, 0, np.subtract(self._shape, 1)).astype(int).T
        )

    def covered(self, rows: np.ndarray) -> np.ndarray:
        """The cells that these objects' footprints touch."""
        covered = np.zeros(len(self._centers), bool)
        for row in rows:
            covered |= self._space.gaps(self._centers, np.array([row]))[:, 0] <= self.cell_m / 2
        return covered.reshape(self._shape) | self._marked(self._space.boxes[0][rows])

    def regions(self) -> np.ndarray:
        """A number for each cell. Each open space grows from its core until it meets a wall or another."""
        from scipy import ndimage
        from skimage.segmentation import watershed

        if not (walls := self._walls()).any():
            return np.ones(self._shape, int)
        clearance = ndimage.distance_transform_edt(~walls & self.extent) * self.cell_m
        cores, _ = ndimage.label(clearance > DOORWAY_M / 2)
        cores[np.bincount(cores.ravel())[cores] * self.cell_m**2 < MIN_CORE_M2] = 0
        regions = watershed(-clearance, cores, mask=clearance > 0)
        nearest = ndimage.distance_transform_edt(regions == 0, return_distances=False, return_indices=True)
        return np.asarray(regions[tuple(nearest)])

    def _walls(self) -> np.ndarray:
        space = self._space
        if not space.is_scanned:
            is_thin = 2 * space.boxes[1][:, :2].min(1) < THIN_WALL_M
            return self.covered(np.flatnonzero(np.isin(space.heads, ("wall", "door")) & is_thin))
        layers = (space.points[:, 2] - space.floor_m - WALL_BAND_M[0]) // WALL_LAYER_M
        count = round((WALL_BAND_M[1] - WALL_BAND_M[0]) / WALL_LAYER_M)
        return np.asarray(np.sum([self._marked(space.points[layers == n]) for n in range(count)], 0) >= WALL_LAYERS)

    def _marked(self, points: np.ndarray) -> np.ndarray:
        marked = np.zeros(self._shape, bool)
        marked[self.cells(points)] = True
        return marked
