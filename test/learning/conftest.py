import pytest

from atres_ros.learning.generator import generate
from atres_ros.learning.train_config import load_train_config


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(folder, rooms=30, seed=1)
    return folder / "dialogues.jsonl"


@pytest.fixture(scope="session")
def config(shipped, generated):
    small = {"data.file": str(generated), "data.held_out": 0.15, "network.width": 32, "optimizer.epochs": 6}
    return load_train_config(shipped / "dialogue.yaml").changed(small)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def data(config):
    from atres_ros.learning.training import prepare

    return prepare(config.data)


@pytest.fixture(scope="session")
def checkpoint(config, data, tmp_path_factory):
    from atres_ros.learning.training import train

    folder = tmp_path_factory.mktemp("trained") / "checkpoint"
    train(config, folder, "cpu", data)
    return folder
