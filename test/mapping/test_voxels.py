"""The voxel grid and the operations on points, on the CPU and on a pretend GPU."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pretend_gpu import OnGpu, PretendGpu
from stage import BLUE, FRONT, GREEN, RED, SIDE, picture, shift, sweep
from truth import Truth

from atres_ros.mapping.association.superpoints import superpoints
from atres_ros.mapping.inputs import moved
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.range_image import Points
from atres_ros.mapping.settings import MapConfig
from atres_ros.mapping.tensors import cell_keys, nearest
from atres_ros.mapping.voxels import VoxelMap
from atres_ros.scene.graph import grouped

seeds = st.integers(0, 999)


def scattered(seed, count, spread=1.0):
    return torch.tensor(np.random.default_rng(seed).normal(0, spread, (count, 3))).float()


@settings(max_examples=15)
@given(seeds, st.integers(1, 300))
def test_voxels_keep_their_slots_through_any_removal(seed, limit):
    voxels = VoxelMap(0.02, "cpu")
    first = voxels.add(Points(scattered(seed, 300)), voxels.slots(), 0)
    places, revision = voxels.xyz.clone(), voxels.revision
    voxels.remove(surplus := voxels.surplus(limit))
    assert len(voxels) <= limit
    kept = first[~torch.isin(first, surplus)]
    added = voxels.add(Points(scattered(seed + 1000, 100)), voxels.slots(), 0)
    assert torch.equal(voxels.xyz[kept], places[kept])
    assert sorted(voxels.within(np.full(3, -9), np.full(3, 9)).tolist()) == sorted([*kept.tolist(), *added.tolist()])
    assert torch.equal(first[voxels.unchanged(first, revision)], kept), "a reused slot is not the old voxel"


@settings(max_examples=15)
@given(seeds)
def test_the_grid_does_not_depend_on_the_order_or_on_far_points(seed):
    points, cells = scattered(seed, 2000, 0.1), []
    for batches in ([points], [points[1000:] + 50, points[1000:], points[:1000], points]):
        voxels = VoxelMap(0.02, "cpu")
        for batch in batches:
            voxels.add(Points(batch), voxels.slots(), 0)
        xyz = voxels.xyz[voxels.slots()]
        cells.append(sorted(cell_keys(xyz[xyz[:, 0] < 25], 0.02).tolist()))
    assert cells[0] == cells[1] == cell_keys(points, 0.02).unique().tolist()


@settings(max_examples=15)
@given(seeds, st.integers(0, 40))
def test_both_devices_find_the_same_neighbours(seed, count):
    queries, points = scattered(seed, 30) + 40, scattered(seed + 1000, count) + 40
    on_cpu = nearest(queries, points, 5, 1.0)
    on_gpu = [found.cpu() for found in nearest(queries.as_subclass(OnGpu), points.as_subclass(OnGpu), 5, 1.0)]
    assert torch.allclose(on_cpu[0], on_gpu[0], atol=1e-3)
    assert torch.equal(on_cpu[1], on_gpu[1])


@settings(max_examples=15)
@given(seeds)
def test_a_superpoint_is_connected(seed):
    points = scattered(seed, 400)
    distances, found = nearest(points, points, 4, 0.5)
    edges = torch.stack([distances[:, 1:].isfinite().nonzero()[:, 0], found[:, 1:][distances[:, 1:].isfinite()]], 1)
    labels = superpoints(edges, torch.zeros(len(edges)), points, points).numpy()
    inner = edges.numpy()[labels[edges[:, 0]] == labels[edges[:, 1]]]
    assert grouped(inner, 400).max() == labels.max() < 300


def test_the_pretend_gpu_refuses_what_cuda_would():
    with PretendGpu():
        there = torch.ones(3, device="cuda") * 2
        with pytest.raises(RuntimeError, match="mixes"):
            there + torch.ones(3)
        with pytest.raises(TypeError, match="numpy"):
            there.numpy()
        assert there.cpu().numpy().tolist() == [2, 2, 2]


def test_the_work_on_points_stays_on_the_device():
    def mapped(device):
        truth, limits = (
            Truth(device, preset="balanced", max_views=2),
            MapConfig(max_points=10_000, min_x=-0.5, max_x=1.6, min_y=-0.8, max_y=1.0),
        )
        mapper, truth.origin = Mapper(truth, limits), lambda: mapper.grid.pose
        mapper.integrate(picture((RED, BLUE), FRONT)[0], 1)
        mapper.load(mapper.scene)
        mapper.integrate(moved(picture((BLUE, GREEN), SIDE)[0], shift(0.03)), 2, demanded=True)
        while mapper.refine():
            pass
        wholes = sorted(item.label for item in mapper.scene.objects if item.is_whole and item.objectness > 0.5)
        mapper.integrate(sweep((BLUE,), -1, 0), 3, demanded=True)
        return mapper.grid.voxels, wholes

    with PretendGpu():
        voxels, wholes = mapped("cuda")
    assert all(isinstance(value, OnGpu) for value in vars(voxels).values() if isinstance(value, torch.Tensor))
    assert "file cabinet" in wholes
    assert wholes == mapped("cpu")[1]
