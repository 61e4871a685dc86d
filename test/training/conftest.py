import pytest
import yaml

from atres_ros.config import Config
from atres_ros.training.config import load_config
from atres_ros.training.run import train


@pytest.fixture(scope="session")
def tiny(shipped):
    """A few steps, with updates of AAP and saves between them."""
    data = {"data.rooms": 3, "data.generate": 12, "network.point_m": 0.25, "network.voxel_m": 0.5}
    steps = {"optimizer.steps": 16, "optimizer.sentences": 3, "loss.aap_every": 4, "run.save_every": 6}
    return load_config(shipped / "smoke.yaml").changed(data | steps)


@pytest.fixture
def saved(tmp_path):
    def save(config):
        (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(config.model_dump(mode="json")))
        return path

    return save


@pytest.fixture(scope="session")
def smoke(shipped, tmp_path_factory):
    """For a quarter of its steps. A slow test trains it whole."""
    folder, config = tmp_path_factory.mktemp("smoke") / "model", load_config(shipped / "smoke.yaml")
    train(config.changed({"optimizer.steps": config.optimizer.steps // 4}), folder, Config(device="cpu"))
    return folder
