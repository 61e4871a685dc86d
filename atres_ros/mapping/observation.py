"""A keyframe once the models have read it: its masks and patch features, and the voxels that they fall on."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from PIL import Image
from scipy import sparse
from torch import Tensor

from atres_ros.mapping.range_image import FOCAL_PX, project, thinned
from atres_ros.mapping.tensors import bounds_of, transformed
from atres_ros.mapping.voxels import VoxelMap
from atres_ros.perception.perceiver import Features
from atres_ros.scene.frame import Frame
from atres_ros.scene.keyframes import Kind, StoredKeyframe
from atres_ros.scene.scene import SceneObject

DEPTH_SPACINGS, DEPTH_SHARE = 1.5, 0.01  # a voxel is visible when its depth is this near the frame's
SHARP_M = 1.5  # from nearer than this, a camera whose focal length is its width shows a room's things no better
JPEG_QUALITY = 92
KNOWN_QUALITY = (0.75, 1.0)  # of a loaded object as a mask, from the most doubtful to the surest


@dataclass(eq=False)
class Observation:
    """The picture is cut into cells, such that no border of a mask or of a patch crosses one."""

    keyframe: StoredKeyframe | None  # posed in the grid's frame; None for the objects of a loaded map
    serial: int  # the order in which frames arrived
    cell_image: Tensor  # (h, w): each pixel's cell
    cell_masks: sparse.csr_array  # (cells, masks): 1 where the cell is in the mask
    cell_patch: np.ndarray  # (cells,)
    quality: np.ndarray  # (masks,)
    is_colored: bool = False  # else the picture is the depth, shaded
    revision: int = 0  # of the voxel map, when the rest was filled in
    slots: Tensor = field(init=False)  # (V,) the voxels that it sees
    cells: Tensor = field(init=False)  # (V,) the cell that each falls in
    bounds: np.ndarray = field(init=False)  # (2, 3) of those voxels

    @classmethod
    def of_keyframe(cls, frame: Frame, serial: int, kind: Kind, features: Features) -> "Observation":
        masks, (rows, columns, _) = features.masks, features.patches.shape
        count, height, width = masks.shape
        y, x = (torch.arange(size, device=masks.device) for size in (height, width))
        patch = ((y * rows // height)[:, None] * columns + x * columns // width).flatten()
        codes = torch.tensor(_codes(count), device=masks.device)
        keys = (codes @ masks.flatten(1).double()).long() * (rows * columns) + patch
        unique, cells = keys.unique(return_inverse=True)
        pixel = cells.new_zeros(len(unique)).scatter_(0, cells, torch.arange(len(cells), device=masks.device))
        Image.fromarray(features.image).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        small = thinned(frame, max(1, round(frame.camera.fx / FOCAL_PX / (1 + (kind == "quarter")))))
        small = Frame(small.depth.astype(np.float16), None, small.camera, frame.pose, frame.stamp_s)
        return cls(
            StoredKeyframe(kind, small, jpeg.getvalue(), features.patches.half().cpu().numpy()),
            serial,
            cells.view(height, width).int(),
            sparse.csr_array(masks.flatten(1)[:, pixel].T.cpu().numpy(), dtype=np.float32),
            patch[pixel].cpu().numpy(),
            features.quality.cpu().numpy(),
            is_colored=frame.color is not None,
        )

    @classmethod
    def of_objects(cls, objects: Sequence[SceneObject], voxels: VoxelMap) -> "Observation":
        """A loaded map's objects, whose indices are slots, as though one picture had shown them all."""
        masks = [item.indices for item in objects if item.indices is not None]
        starts = np.cumsum([0, *map(len, masks)])
        ones, shape = np.ones(starts[-1], np.float32), (len(masks), voxels.slots_used)
        held = sparse.csr_array((ones, np.concatenate(masks), starts), shape).T.tocsr()
        _, first, cells = np.unique(held @ _codes(len(masks)), return_index=True, return_inverse=True)
        quality = np.interp([item.objectness for item in objects], [0, 1], KNOWN_QUALITY).astype(np.float32)
        known = cls(None, -1, voxels.born[:0], held[first], first[:0], quality)
        known._keep(voxels, slots := voxels.slots(), voxels.born.new_tensor(cells)[slots])
        return known

    @property
    def kind(self) -> Kind:
        return self.keyframe.kind if self.keyframe else "photo"

    @property
    def frame(self) -> Frame | None:
        return self.keyframe.frame if self.keyframe else None

    @property
    def patches(self) -> np.ndarray:
        """(patches, D) float16 unit vectors."""
        return self.keyframe.patches.reshape(-1, self.keyframe.patches.shape[-1]) if self.keyframe else np.zeros((0, 0))

    def overlaps(self, low: np.ndarray, high: np.ndarray) -> bool:
        return bool((self.bounds[0] <= high).all() and (self.bounds[1] >= low).all())

    def lift(self, voxels: VoxelMap) -> None:
        """Find the voxels that it sees, and add to them what its masks say."""
        assert self.frame
        slots, x, y, depth = visible(self.frame, voxels)
        camera, (height, width) = self.frame.camera, self.cell_image.shape
        rows, columns = (y * (height / camera.height)).long(), (x * (width / camera.width)).long()
        self._keep(voxels, slots, self.cell_image[rows.clamp(max=height - 1), columns.clamp(max=width - 1)])
        voxels.face(slots, self.frame.pose[:3, 3])
        voxels.coverage[slots] += resolution(self.frame, depth, voxels.zoom)

    def current(self, voxels: VoxelMap) -> tuple[Tensor, Tensor]:
        """Its slots and their cells, less the voxels that have gone since."""
        kept = voxels.unchanged(self.slots, self.revision)
        return self.slots[kept].long(), self.cells[kept].long()

    def _keep(self, voxels: VoxelMap, slots: Tensor, cells: Tensor) -> None:
        self.slots, self.cells, self.revision = slots.int(), cells.int(), voxels.revision
        self.bounds = bounds_of(voxels.xyz[slots]) if len(slots) else np.full((2, 3), np.nan)
        # Count, for each edge between two visible voxels, whether a mask's border crosses it.
        cell_of = self.cells.new_full((voxels.slots_used,), -1)
        cell_of[slots] = self.cells
        own, other = self.cells[:, None], cell_of[voxels.neighbours[slots]]
        across = (other >= 0) & (other != own)
        pairs, pair = (own.expand_as(other)[across].long() << 32 | other[across]).unique(return_inverse=True)
        pairs = pairs.cpu().numpy()
        differing = abs(self.cell_masks[pairs >> 32] - self.cell_masks[pairs & 0xFFFFFFFF]).sum(1)
        cuts = voxels.edge_cuts.new_zeros(other.shape)
        cuts[across] = cuts.new_tensor(np.minimum(differing, 2) / 2)[pair]
        voxels.edge_views[slots] += other >= 0
        voxels.edge_cuts[slots] += cuts


def visible(frame: Frame, voxels: VoxelMap) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The slots whose depth the frame confirms, their x and y in pixels from its corner, and their depths."""
    surface = frame.sample(max(1, frame.camera.width // 40))
    margin_m = 10 * voxels.spacing_m
    slots = voxels.within(surface.min(0, initial=np.inf) - margin_m, surface.max(0, initial=-np.inf) + margin_m)
    indices, x, y, depth = project(frame.camera, transformed(np.linalg.inv(frame.pose), voxels.xyz[slots]))
    measured = depth.new_tensor(frame.depth)[y.long(), x.long()]
    agrees = (measured - depth).abs() < DEPTH_SPACINGS * voxels.spacing_m + DEPTH_SHARE * depth
    return slots[indices[agrees]], x[agrees], y[agrees], depth[agrees]


def resolution(frame: Frame, depth: Tensor, zoom: float) -> Tensor:
    """How finely the models see a surface at these depths, as a share of the finest that is of use."""
    return (frame.camera.fx / frame.camera.width * SHARP_M / zoom / depth).clamp(max=1) ** 2


def _codes(count: int) -> np.ndarray:
    """A random whole number for each mask, so that a sum of them stands for one set of masks."""
    return np.random.default_rng(0).integers(2**40, size=count).astype(float)
