"""Each view's masks, lifted onto the surface."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from atres_ros.perception.surface import Surface
from atres_ros.scene.frame import Frame

BITS = np.array([n.bit_count() for n in range(256)], np.uint8)


@dataclass(frozen=True, eq=False)
class View:
    """A frame and its masks."""

    frame: Frame
    packed_masks: np.ndarray  # (K, H, W / 8), by `np.packbits`
    quality: np.ndarray  # (K,)
    embeddings: dict[int, np.ndarray] = field(default_factory=dict)  # by a mask's checksum, as they are worked out

    def mask(self, number: int) -> np.ndarray:
        return np.unpackbits(self.packed_masks[number], -1, self.frame.camera.width).view(bool)


class Sightings:
    """Which voxels each view sees and each mask holds. Masks are numbered on through the views."""

    def __init__(self, views: list[View], surface: Surface) -> None:
        self.views = views
        self.view_of = np.repeat(np.arange(len(views)), [len(view.quality) for view in views])
        self.quality = np.concatenate([view.quality for view in views])
        self.pixels = [view.frame.sees(surface.points, 1.5 * surface.step_m) for view in views]
        count, (a, b) = len(surface.points), surface.edges.T
        self.visible = np.zeros((count, len(views)), bool)
        facing, parted, shared, held = np.zeros(count), np.zeros(len(a)), np.zeros(len(a)), []
        for n, (view, (voxels, rows, columns)) in enumerate(zip(views, self.pixels, strict=True)):
            seen = np.zeros(count, bool)
            seen[voxels] = self.visible[voxels, n] = True
            facing[voxels] += ((view.frame.pose[:3, 3] - surface.points[voxels]) * surface.normals[voxels]).sum(1)
            inside = (view.packed_masks[:, rows, columns >> 3] >> (7 - columns & 7).astype(np.uint8) & 1).view(bool)
            masks, at = np.nonzero(inside)
            held.append(sparse.csr_array((np.ones(len(at), np.float32), (masks, voxels[at])), (len(inside), count)))
            codes = np.zeros((count, -(-len(inside) // 8)), np.uint8)
            codes[voxels] = np.packbits(inside, 0).T
            both = np.flatnonzero(seen[a] & seen[b])
            parted[both] += np.minimum(BITS[codes[a[both]] ^ codes[b[both]]].sum(1), 2) / 2
            shared[both] += 1
        self.held = sparse.vstack(held).T.tocsr()  # (voxels, masks)
        self.mask_voxels = self.held.sum(0)
        self.parted = parted / (shared + 0.5)  # of each edge: how often the edge of a mask crosses it
        self.normals = surface.normals * np.where(facing < 0, -1, 1)[:, None]  # towards the cameras
        self.is_oriented = facing != 0
