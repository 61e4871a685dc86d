import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from atres_ros.network import plain_sparse
from atres_ros.network.unet import UNet

SIDE = 6


def occupied(seed, side=SIDE, share=0.3):
    rng = np.random.default_rng(seed)
    cells = np.argwhere(rng.random((side, side, side)) < share)
    return torch.tensor(rng.permutation(cells))


def dense(features, cells, side):
    grid = features.new_zeros(side, side, side, features.shape[1])
    return grid.index_put(tuple(cells.T), features).permute(3, 0, 1, 2)


def at(grid, cells):
    return grid.permute(1, 2, 3, 0)[tuple(cells.T)]


@given(st.integers(0, 10**6))
def test_each_convolution_and_its_gradients_equal_the_dense_one(seed):
    torch.manual_seed(seed)
    cells = occupied(seed)
    features = torch.randn(len(cells), 3, dtype=torch.float64, requires_grad=True)
    same = plain_sparse.SubMConv3d(3, 4, 3, indice_key="a", bias=False).double()
    down = plain_sparse.SparseConv3d(4, 5, 2, stride=2, indice_key="b", bias=False).double()
    up = plain_sparse.SparseInverseConv3d(5, 2, 2, indice_key="b", bias=False).double()
    x = plain_sparse.SparseConvTensor(features, torch.nn.functional.pad(cells, (1, 0)), [SIDE] * 3, 1)
    ours = up(down(same(x))).features

    grid = torch.conv3d(dense(features, cells, SIDE), same.weight.permute(0, 4, 1, 2, 3), padding=1)
    grid = torch.conv3d(dense(at(grid, cells), cells, SIDE), down.weight.permute(0, 4, 1, 2, 3), stride=2)
    expected = at(torch.conv_transpose3d(grid, up.weight.permute(4, 0, 1, 2, 3), stride=2), cells)
    torch.testing.assert_close(ours, expected)
    inputs = [features, same.weight, down.weight, up.weight]
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), inputs) for y in (ours, expected)))


def test_gathering_in_chunks_changes_nothing(monkeypatch):
    torch.manual_seed(0)
    network, cells = UNet(3, [8, 12], 1, plain_sparse), occupied(0, 9)
    features, results = torch.randn(len(cells), 3), []
    for chunk in (plain_sparse.CHUNK, 1000):
        monkeypatch.setattr(plain_sparse, "CHUNK", chunk)
        output = network(features, cells)
        results.append([output, *torch.autograd.grad(output.sin().mean(), list(network.parameters()))])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("side", [13, 16])
def test_the_same_weights_give_the_same_output_in_spconv(side):
    spconv = pytest.importorskip("spconv.pytorch")
    torch.manual_seed(side)
    plain, other = (UNet(5, [16, 32, 48], 2, layers) for layers in (plain_sparse, spconv))
    other.load_state_dict(plain.state_dict())
    cells = occupied(side, side)
    features = torch.randn(len(cells), 5)
    with torch.no_grad():
        output = plain(features, cells)
        torch.testing.assert_close(other(features, cells), output, atol=1e-4, rtol=1e-4)
    assert output.std(0).min() > 0.05
