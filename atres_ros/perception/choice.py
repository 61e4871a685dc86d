"""Which proposals become objects."""

import numpy as np
from scipy import sparse

from atres_ros.perception.regions import Borders, Regions

PART_DOUBT = 0.6  # how far a sure object counts against what lies in it
LEEWAY = 2.0  # for a proposal that shares nothing with those taken, or is large: there are few such, and each matters
LARGE_M2 = (0.1, 0.4)
OUTLINED = 0.3  # the chance that a clean mask is worth by itself
PRINT_CREASE = (0.03, 0.06)  # a patch whose edge bends less than this is printed on something, and is no thing


def outlined(members: sparse.csr_array, regions: Regions, borders: Borders, photographed: bool) -> np.ndarray:
    """A least chance for each proposal. The fit knows furniture, and SAM knows everything else.

    In drawn pictures SAM is trusted only on walls, where shape tells nothing.
    """
    whole, (a, b) = regions.joined(members), borders.pairs.T
    columns = members.tocsc()
    rim = abs(columns[:, a] - columns[:, b])
    on_wall = regions.mean("wall")[borders.pairs].min(1)
    touching, near, crease = borders.totals[:, :3].T
    # An edge that touches nothing stands out too, and so does any on a wall.
    relief = (rim @ (crease + on_wall * touching) + 0.5) / (rim @ touching + 0.5 + 1e-3 * (rim @ near))
    fit = (whole.outline * whole.visible).sum(1) / (whole.visible.sum(1) + 1e-6)
    free = 1 - whole.mean("floor") - whole.mean("ceiling") if photographed else whole.mean("wall")
    return OUTLINED * np.interp(fit, [0.35, 0.85], [0, 1]) * np.interp(relief, PRINT_CREASE, [0.5, 1]) * free**2


def best(
    members: sparse.csr_array, areas: np.ndarray, chances: np.ndarray, least: float, limit: int
) -> tuple[list[int], list[float]]:
    """The likeliest rows, best first, and what is left of each one's chance beside the likelier ones like it.

    Each one that is taken lowers the chances of those like it, and of its parts.
    """
    rows = np.flatnonzero(chances > least / LEEWAY)
    members, alone = members[rows], chances[rows]
    chances = objectness = alone
    weighed, sizes, claimed = members.multiply(areas).tocsr(), members @ areas, np.zeros(len(areas))
    taken: dict[int, float] = {}
    while len(taken) < limit:
        unclaimed = np.interp(weighed @ claimed / sizes, [0.1, 0.5], [LEEWAY, 1])
        eligible = chances * np.maximum(unclaimed, np.interp(sizes, LARGE_M2, [1, LEEWAY])) > least
        if not eligible.any():
            break
        n = int(np.argmax(chances * eligible))
        taken[int(rows[n])] = float(objectness[n])
        member = members[[n]].toarray()[0]
        common, claimed = weighed @ member, np.maximum(claimed, member * min(1, chances[n] / 0.4))
        iou, inside = common / (sizes + sizes[n] - common), np.interp(common / sizes, [0.6, 0.9], [0, 1])
        # A part and its whole may both be things; two that merely overlap seldom are.
        nested = (common > 0.9 * sizes[n]) | (inside == 1)
        alike = np.interp(iou - 0.15 * nested, [0.15, 0.62], [0, 1])
        chances = chances * (1 - alike) ** 2 * (1 - PART_DOUBT * chances[n] * inside)
        objectness = objectness * (1 - alike**2 * np.maximum(1 - alone / alone[n], 0)) ** 7
    return list(taken), list(taken.values())
