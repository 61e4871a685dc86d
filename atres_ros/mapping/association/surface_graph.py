"""A part of the voxel map as a graph of superpoints. The work on voxels ends here: the graph is on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from atres_ros.mapping.association.regions import BORDER, Borders, Masks, Regions
from atres_ros.mapping.association.structure import Structure, structure
from atres_ros.mapping.association.superpoints import contract, superpoints
from atres_ros.mapping.observation import Observation
from atres_ros.mapping.tensors import nearest, one_per_cell, sums
from atres_ros.mapping.voxels import VoxelMap
from atres_ros.scene.geometry import level, square_up, unit

EDGE_SPACINGS, LONGEST_EDGE_M = 2.5, 0.12  # an edge is short, or else no longer than its voxel's others
NEAR_M, NEAR_COUNT = 0.15, 12  # regions this close are neighbours, though they do not touch
PLANE_VOXELS = 4  # any fewer lie in some plane
CUT_WEIGHT = 0.6  # of a mask's border, against a crease
SEMANTIC_AXES = 24  # principal components of the everyday names' vectors
EDGE_STRETCH = 1.5  # of the distance to a voxel's second neighbour
UNCUT_VIEWS = 0.5  # imagined views in which an edge is not cut, so that one view is not sure
NORMAL_SAMPLE = 5000
PURITY = 3  # the power of an object's share in a patch, in the patch's weight: a mixed patch misleads


@dataclass(frozen=True, eq=False)
class Patches:
    """The patches of all the pictures, numbered on through them."""

    shares: sparse.csr_array  # (superpoints, patches): how much of each patch shows each superpoint
    vectors: np.ndarray  # (patches, D)
    cosines: np.ndarray  # (patches, everyday names)

    def weights(self, members: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
        """For (K, superpoints) sets: the (K, patches) weights that average their features, and the patches filled."""
        weights = (members @ self.shares).power(PURITY)
        filled = weights.sum(1)
        weights.data /= np.repeat(filled, np.diff(weights.indptr)) + 1e-30
        return weights, filled


@dataclass(frozen=True, eq=False)
class SurfaceGraph:
    slots: np.ndarray  # (N,) its voxels
    labels: np.ndarray  # (N,) each one's superpoint
    regions: Regions  # the superpoints
    borders: Borders
    structure: Structure
    patches: Patches


def surface_graph(
    voxels: VoxelMap, slots: Tensor, views: Sequence[Observation], up: np.ndarray, floor_m: float, names: np.ndarray
) -> SurfaceGraph:
    """`up` and `floor_m` are in the grid's frame. `names` are the everyday names' (names, D) vectors."""
    index = slots.new_full((voxels.slots_used,), -1)
    index[slots] = torch.arange(len(slots), device=slots.device)
    normals, facing = voxels.normal[slots], voxels.facing[slots]
    turn = normals.new_tensor(square_up(level(up), normals[:: len(slots) // NORMAL_SAMPLE + 1].cpu().numpy()))
    points = (voxels.xyz[slots] @ turn.T - normals.new_tensor([0, 0, floor_m])) * voxels.zoom
    normals, colors = normals @ turn.T * (1 - 2 * (facing < 0))[:, None], (voxels.rgb[slots] / 255).sqrt()
    edges, cut = _edges(voxels, slots, index)
    crease = 1 - (normals[edges[:, 0]] * normals[edges[:, 1]]).sum(1).abs()
    labels = superpoints(edges, crease + CUT_WEIGHT * cut, normals, colors)
    count, roughness = int(labels.max()) + 1, voxels.roughness[slots]

    def total(values: Tensor) -> np.ndarray:
        return sums(labels, values, count).cpu().numpy()

    size, spacing_m = total(torch.ones_like(facing)), voxels.spacing_m * voxels.zoom
    moments = total(normals[:, :, None] * normals[:, None])
    eigenvalues, eigenvectors = np.linalg.eigh(moments)
    mean_normals = eigenvectors[:, :, 2] * eigenvalues[:, 2:] / size[:, None]  # shorter where the patch is not flat
    mean_normals *= np.where((total(normals * (facing != 0)[:, None]) * mean_normals).sum(1) < 0, -1, 1)[:, None]
    totals = {"voxels": size, "point": total(points), "color": total(colors), "normal": mean_normals * size[:, None]}
    centers = totals["point"] / size[:, None]
    found = structure(centers, mean_normals * (size >= PLANE_VOXELS)[:, None], size * spacing_m**2)
    totals |= {name: size * found.marks(name, count) for name in ("floor", "wall", "ceiling")}
    held, seen, masks, patches = _evidence(voxels, labels[index].where(index >= 0, -1), count, views, names)
    totals |= {"axes": np.diagonal(moments, 0, 1, 2).copy(), "semantic": _semantics(patches, names) * size[:, None]}
    low, high = (
        points.new_zeros((count, 3)).scatter_reduce(0, labels[:, None].expand(-1, 3), points, way, include_self=False)
        for way in ("amin", "amax")
    )
    regions = Regions(totals, low.cpu().numpy(), high.cpu().numpy(), held, seen, masks, spacing_m, voxels.zoom)

    across = labels[edges[:, 0]] != labels[edges[:, 1]]
    (a, b), ends = edges[across].T, labels[edges[across]]
    apart, bend = (points.new_tensor(values)[ends].diff(dim=1)[:, 0] for values in (centers, mean_normals))
    step = points[a] - points[b]
    columns = {
        "touching": torch.ones_like(crease[across]),
        "near": torch.zeros_like(crease[across]),
        "crease": crease[across],
        "convex": (facing[a] * facing[b] != 0) * (apart * bend).sum(1) / (apart.norm(dim=1) + 1e-6),
        "contrast": (colors[a] - colors[b]).norm(dim=1),
        "cut": cut[across],
        "rise": step[:, 2].abs() / (step.norm(dim=1) + 1e-6),
        "rough": (roughness[a] + roughness[b]) / 2,
    }
    borders = _borders(ends, torch.stack([columns[name] for name in BORDER], 1), labels[_near_pairs(points)])
    return SurfaceGraph(slots.cpu().numpy(), labels.cpu().numpy(), regions, borders, found, patches)


def _edges(voxels: VoxelMap, slots: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """(E, 2) edges between positions in `slots`, and how often a mask's border crossed each."""
    neighbours = voxels.neighbours[slots].long()
    lengths = (voxels.xyz[neighbours] - voxels.xyz[slots][:, None]).norm(dim=2)
    limit_m = (EDGE_STRETCH * lengths[:, 1:2].nan_to_num(0)).clamp(max=LONGEST_EDGE_M / voxels.zoom)
    kept = (lengths < limit_m.clamp(min=EDGE_SPACINGS * voxels.spacing_m)) & (lengths > 0) & (index[neighbours] >= 0)
    cut = voxels.edge_cuts[slots][kept].float() / (voxels.edge_views[slots][kept].float() + UNCUT_VIEWS)
    return torch.stack([kept.nonzero()[:, 0], index[neighbours[kept]]], 1), cut


def _near_pairs(points: Tensor) -> Tensor:
    coarse = one_per_cell(points, NEAR_M / 2)
    distances, found = nearest(points[coarse], points[coarse], NEAR_COUNT, NEAR_M)
    return torch.stack([coarse[distances.isfinite().nonzero()[:, 0]], coarse[found[distances.isfinite()]]], 1)


def _borders(touching: Tensor, columns: Tensor, near: Tensor) -> Borders:
    near_columns = columns.new_tensor([name == "near" for name in BORDER]).expand(len(near), -1)
    pairs, totals = contract(torch.cat([touching, near]), torch.cat([columns, near_columns]))
    return Borders(pairs.cpu().numpy(), totals.cpu().numpy())


def _evidence(
    voxels: VoxelMap, label_of: Tensor, count: int, views: Sequence[Observation], names: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray, Masks, Patches]:
    """Each superpoint's voxels in each mask and in each view; the masks; and the patches. `label_of` is by slot."""
    held, seen, mask_voxels, shares = [], [], [], []
    for view in views:
        slots, cells = view.current(voxels)
        keys, counts = ((label_of[slots] + 1) << 32 | cells).unique(return_counts=True)
        keys, counts = keys.cpu().numpy(), counts.float().cpu().numpy()
        shape = (count + 1, view.cell_masks.shape[0])  # row 0 is for the voxels outside the graph
        in_cells = sparse.csr_array((counts, (keys >> 32, keys & 0xFFFFFFFF)), shape)
        cell_voxels, in_cells = in_cells.sum(0), in_cells[1:]
        held.append(in_cells @ view.cell_masks)
        seen.append(in_cells.sum(1))
        mask_voxels.append(cell_voxels @ view.cell_masks)
        if len(view.patches):
            patch_voxels = np.bincount(view.cell_patch, cell_voxels)[view.cell_patch]
            entries = (1 / np.maximum(patch_voxels, 1), (np.arange(shape[1]), view.cell_patch))
            shares.append(in_cells @ sparse.csr_array(entries, (shape[1], len(view.patches)), np.float32))
    view_of = np.repeat(np.arange(len(views)), [len(view.quality) for view in views])
    photographed = any(view.kind != "virtual" and view.is_colored for view in views)
    masks = Masks(
        view_of,
        np.concatenate([view.quality for view in views]),
        np.concatenate(mask_voxels),
        photographed,
    )
    vectors = np.concatenate([view.patches for view in views if len(view.patches)], dtype=np.float32)
    patches = Patches(sparse.hstack(shares, "csr"), vectors, vectors @ names.T)
    (all_held := sparse.hstack(held, "csr")).sort_indices()
    return all_held, np.column_stack(seen), masks, patches


def _semantics(patches: Patches, names: np.ndarray) -> np.ndarray:
    """(superpoints, SEMANTIC_AXES): each one's appearance, along the axes on which the names differ most."""
    centred = names - names.mean(0)
    axes = np.linalg.eigh(centred @ centred.T)[1][:, -SEMANTIC_AXES:]
    projected = patches.cosines @ axes
    return unit(patches.shares @ (projected - projected.mean(0))).astype(np.float32)
