import json
import os

import pytest
from hypothesis import settings
from rooms import OFFICE

from atres_ros import api
from atres_ros.scene.archive import save_scene

# Set before ROS loads: the tests' nodes stay on this machine, in a domain that robots seldom use.
os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(215 + os.getpid() % 18)}
os.environ.pop("ROS_STATIC_PEERS", None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # torch's threads would fight the other worker for the cores
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one worker."""
    for item in items:
        group = item.path.name if item.path.parent.name == "nodes" else item.path.parent.name
        item.add_marker(pytest.mark.xdist_group("example" if "example" in item.fixturenames else group))


@pytest.fixture(scope="session")
def office_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rooms") / "office.json"
    path.write_text(json.dumps(OFFICE))
    return path


@pytest.fixture(scope="session")
def office(office_file):
    return api.scan(office_file)


@pytest.fixture(scope="session")
def example():
    """Found by the real models, which download on first use."""
    return api.scan("example")


@pytest.fixture(scope="session")
def example_file(example, tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "example.atres"
    save_scene(example, path)
    return path
