"""The encoder was compared with 3D-LLaVA's own code outside this project; here it is loaded and used."""

from pathlib import Path

import pytest
import torch

from atres_ros.errors import InputError
from atres_ros.network import plain_sparse
from atres_ros.network.llava_encoder import ALIGNED_WIDTH, LlavaEncoder
from atres_ros.network.room import room_of


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    return {
        name: value + 0.01 * torch.rand_like(value) for name, value in LlavaEncoder(plain_sparse).state_dict().items()
    }


def test_it_loads_a_state_dict_as_3d_llava_saves_it(weights, office, tmp_path):
    assert weights["unet.u.u.u.blocks_tail.block0.i_branch.0.weight"].shape == (128, 1, 1, 1, 256)
    assert {"input_conv.0.weight", "decoder.self_attn_layers.2.gen_tau.bias", "decoder.ffn_layers.0.net.3.bias"} < set(
        weights
    )
    saved = {f"module.{name}": value for name, value in weights.items()} | {
        "module.decoder.out_sem.bias": torch.ones(3)
    }
    torch.save({"state_dict": saved, "epoch": 3}, path := tmp_path / "encoder.pth")
    (encoder := LlavaEncoder(plain_sparse)).load(path)
    torch.testing.assert_close(encoder.state_dict(), weights)
    room = room_of(office, 0.3)[0]
    assert encoder(room).superpoints.shape == (room.superpoint.max() + 1, ALIGNED_WIDTH)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"fc.weight": torch.ones(1)}, "it has no input_conv"),
        ({"input_conv.0.weight": torch.ones(3, 3, 3, 6, 32)}, r"is \(3, 3, 3, 6, 32\), not"),
        ({"config": Path("any object that needs a pickle")}, "Weights only load failed"),
    ],
)
def test_another_file_is_refused_by_name(tmp_path, content, cause):
    torch.save(content, path := tmp_path / "other.pth")
    with pytest.raises(InputError, match=rf"other\.pth: .*{cause}"):
        LlavaEncoder(plain_sparse).load(path)


def test_an_odd_grid_loses_its_last_cells_as_in_spconv():
    down = plain_sparse.SparseConv3d(1, 1, 2, stride=2, indice_key="a", bias=False)
    up = plain_sparse.SparseInverseConv3d(1, 1, 2, indice_key="a", bias=False)
    cells = torch.tensor([[0, 0, 0, 0], [0, 2, 0, 0]])
    result = up(down(plain_sparse.SparseConvTensor(torch.ones(2, 1), cells, [3, 2, 2], 1)))
    assert (result.features[:, 0] != 0).tolist() == [True, False] and result.spatial_shape == [3, 2, 2]
