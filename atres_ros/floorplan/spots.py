"""A free spot for an object: on, in, under or beside another, or near a point."""

import numpy as np

from atres_ros.floorplan.space import STEP_M, VOXEL_M, Space
from atres_ros.scene.geometry import unit

GRID_M = 0.04
MARGIN_M = 0.02  # between the object and its neighbours
ROOMY_M = 0.1  # more room than this is no better
BESIDE_M = 0.6  # how far from a thing a spot is still next to it
RESTS_M = 0.08  # a thing this near a surface stands on it
OVER = ("on", "above", "middle_of", "end_of", "left_side", "right_side")
SEATS, SEAT_HEIGHT_M = ("chair", "armchair", "couch", "sofa", "bench", "toilet"), 0.45
LAYER_SHARE = 0.6  # a surface is the highest layer with this share of the fullest layer's points
SIDES = {"front": (-1, 0), "behind": (1, 0), "left": (0, 1), "right": (0, -1)}  # ahead and leftwards, from the robot


def free_spot(
    space: Space,
    object_id: int,
    relation: str,
    destination_id: int,
    near: np.ndarray | None = None,
    viewpoint: np.ndarray | None = None,
) -> np.ndarray | None:
    """Where the middle of the object's underside goes, in the scene's frame. None when there is no room.

    Of the free spots, that closest to the point `near` is taken.
    """
    item, place = space.rows[object_id], space.rows[destination_id]
    wanted = None if near is None else (space.scene.turn @ near)[:2]
    if relation in OVER:
        return _on(space, item, place, space.grid(place, -_footing(space, item, place), GRID_M), wanted)
    if relation == "in":
        return _inside(space, item, place, wanted)
    if relation == "under":
        flat = space.grid(place, -_radius(space, item), GRID_M)
        fits = _height(space, item) < space.tops[place] - space.floor_m - RESTS_M
        return _best(space, item, flat, space.floor_m, [place], _middle(space, place, wanted)) if fits else None
    return _beside(space, item, place, relation, space.eye(viewpoint))


def spot_on_floor(space: Space, object_id: int, near: np.ndarray) -> np.ndarray | None:
    """The free floor that is closest to a point."""
    wanted, steps = (space.scene.turn @ near)[:2], np.linspace(-1, 1, 41)
    flat = wanted + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return _best(space, space.rows[object_id], flat[space.is_floor(flat)], space.floor_m, [], wanted)


def _radius(space: Space, item: int) -> float:
    """The object may be turned any way."""
    return float(np.linalg.norm(space.boxes[1][item, :2]))


def _height(space: Space, item: int) -> float:
    return float(2 * space.boxes[1][item, 2])


def _footing(space: Space, item: int, place: int) -> float:
    """How far from the edge of a surface an object's middle must be. On a narrow one it may overhang."""
    return min(_radius(space, item) + MARGIN_M, float(space.boxes[1][place, :2].min()))


def _middle(space: Space, place: int, wanted: np.ndarray | None) -> np.ndarray:
    return space.boxes[0][place, :2] if wanted is None else wanted


def _on(space: Space, item: int, place: int, flat: np.ndarray, wanted: np.ndarray | None) -> np.ndarray | None:
    if space.boxes[1][item, :2].min() > space.boxes[1][place, :2].max():
        return None
    height, scene = space.tops[place], space.scene
    if space.is_scanned and scene.objects[place].indices is not None:
        own = scene.level_extent(scene.objects[place])
        height = _surface(own[:, 2])
        if space.heads[place] not in SEATS:
            height = max(height, _surface(own[own[:, 2] >= np.median(own[:, 2]), 2]))
        # An L-shaped desk does not fill its box, and a sparse scan has gaps between its points.
        reach = _footing(space, item, place) * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
        feet = (flat[:, None] + reach).reshape(-1, 2)
        is_borne = space.distance_to_points(feet, height - VOXEL_M, height + VOXEL_M, 2 * VOXEL_M) < 1.5 * VOXEL_M
        flat = flat[is_borne.reshape(len(flat), -1).all(1)]
    elif space.heads[place] in SEATS:  # the top of its box is its back
        height = min(height, space.bottoms[place] + SEAT_HEIGHT_M)
    return _best(space, item, flat, height, [place], _middle(space, place, wanted))


def _surface(heights: np.ndarray) -> float:
    layers, counts = np.unique(np.round(heights / VOXEL_M), return_counts=True)
    layer = layers[counts >= LAYER_SHARE * counts.max()].max() * VOXEL_M
    return float(np.median(heights[np.abs(heights - layer) <= VOXEL_M]))


def _inside(space: Space, item: int, place: int, wanted: np.ndarray | None) -> np.ndarray | None:
    """No sensor sees a closed container's shelves, so this is a free part of its box, at half its height or lower."""
    halves = space.boxes[1]
    if space.heads[place] in (*SEATS, "bed"):
        return _on(space, item, place, space.grid(place, -_footing(space, item, place), GRID_M), wanted)
    if np.sort(halves[item])[1] > halves[place, :2].max() or halves[item].min() > halves[place, :2].min():
        return None
    height = max(space.bottoms[place], min(space.boxes[0][place, 2], space.tops[place] - _height(space, item)))
    flat = space.grid(place, -_footing(space, item, place), GRID_M)
    return _best(space, item, flat, height, [place], _middle(space, place, wanted), is_seen=False)


def _beside(space: Space, item: int, place: int, relation: str, eye: np.ndarray) -> np.ndarray | None:
    """On what the destination stands on, or else on the floor."""
    radius, center = _radius(space, item), space.boxes[0][place, :2]
    flat = space.grid(place, radius + BESIDE_M, GRID_M)
    flat = flat[space.gaps(flat, np.array([place]))[:, 0] > radius + MARGIN_M]
    if relation in SIDES:
        ahead = unit(center - eye)
        way = np.array(SIDES[relation]) @ np.array([ahead, [-ahead[1], ahead[0]]])
        flat = flat[unit(flat - center) @ way > np.cos(np.pi / 4)]
    if not len(flat):
        return None
    if (support := _support(space, item, place)) is None:
        return _best(space, item, flat[space.is_floor(flat)], space.floor_m, [], center)
    inner = space.boxes[1][support, :2] - _footing(space, item, support)
    flat = flat[(np.abs(space.local(flat, np.array([support]))[:, 0]) <= inner + 1e-9).all(1)]
    return _best(space, item, flat, space.bottoms[place], [support], center)


def _support(space: Space, item: int, place: int) -> int | None:
    if (bottom := space.bottoms[place]) < space.floor_m + 2 * STEP_M:
        return None
    rows = np.flatnonzero(space.is_solid & (space.bottoms < bottom - MARGIN_M) & (space.tops > bottom - RESTS_M))
    rows = rows[(space.gaps(space.boxes[0][place, None, :2], rows)[0] == 0) & (rows != item)]
    return int(rows[np.abs(space.tops[rows] - bottom).argmin()]) if len(rows) else None


def _best(
    space: Space, item: int, flat: np.ndarray, height: float, hosts: list[int], wanted: np.ndarray, is_seen: bool = True
) -> np.ndarray | None:
    """Of places at one height, a roomy one near `wanted`. The boxes of `hosts` are not in the way; their points are."""
    if not len(flat):
        return None
    least = _radius(space, item) + MARGIN_M
    low, high = height + MARGIN_M / 4, height + max(_height(space, item), RESTS_M)
    rows = space.solids(low, high, flat, least + ROOMY_M)
    rows = rows[~np.isin(rows, [item, *hosts])]
    for host in hosts:  # nor is the cabinet that a sink is set in, or a second mask of the same table
        rows = rows[
            (space.gaps(space.boxes[0][host, None, :2], rows)[0] > 0)
            | (space.bottoms[rows] >= space.boxes[0][host, 2])
            | (space.boxes[1][rows, :2].prod(1) < space.boxes[1][host, :2].prod() / 2)
        ]
    room = space.gaps(flat, rows).min(1, initial=least + ROOMY_M)
    if is_seen:
        noise_m = STEP_M if height == space.floor_m else VOXEL_M
        room = np.minimum(room, space.distance_to_points(flat, height + noise_m, high + noise_m, least + ROOMY_M))
    cost = np.where(room >= least, np.linalg.norm(flat - wanted, axis=1) - 2 * room, np.inf)
    return space.scene.turn.T @ np.r_[flat[cost.argmin()], height] if np.isfinite(cost.min()) else None
