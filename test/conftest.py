import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from rooms import OFFICE

from atres_ros import api
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, transform

GRID = np.stack(np.meshgrid(*[[-0.5, -0.25, 0.25, 0.5]] * 3, indexing="ij"), -1).reshape(-1, 3)
POINTS = 300  # of each object in the `room`
ALIGNMENT = make_pose(np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]), np.array([-7.0, -9, -0.2]))

# Set before ROS loads: the tests' nodes stay on this machine, in a domain that robots seldom use.
os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(215 + os.getpid() % 18)}
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the types of a message's fields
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
def room(office):
    """The office, with points in each box."""
    random = np.random.default_rng(0)
    clouds = [
        Cloud(o.center + random.uniform(-0.5, 0.5, (POINTS, 3)) * o.size, np.full((POINTS, 3), o.color, np.uint8))
        for o in office.objects
    ]
    objects = tuple(replace(o, indices=n * POINTS + np.arange(POINTS)) for n, o in enumerate(office.objects))
    return replace(office, objects=objects, cloud=Cloud.joined(clouds))


@pytest.fixture(scope="session")
def example():
    """Found by the real models, which download on first use."""
    return api.scan("example")


@pytest.fixture(scope="session")
def example_file(example, tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "example.atres"
    save_scene(example, path)
    return path


@pytest.fixture
def scans(tmp_path):
    """The office in ScanNet's layout, recorded askew. An object is 64 vertices in two segments, split along x."""
    folder, objects = tmp_path / "scannet" / "scans" / "office", OFFICE["objects"]
    folder.mkdir(parents=True)
    points = np.concatenate([item["center"] + GRID * item["size"] for item in objects])
    colors = np.repeat([item["color"] for item in objects], len(GRID), 0).astype(np.uint8)
    write_ply(folder / "office_vh_clean_2.ply", Cloud(transform(np.linalg.inv(ALIGNMENT), points), colors))
    segments = (np.arange(len(points)) // 32 * 10).tolist()
    (folder / "office_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": segments}))
    groups = [
        {"id": n, "objectId": item["id"], "label": item["label"], "segments": [20 * n, 20 * n + 10]}
        for n, item in enumerate(objects)
    ]
    (folder / "office.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    numbers = " ".join(map(str, ALIGNMENT.ravel()))
    (folder / "office.txt").write_text(f"axisAlignment = {numbers}\nsceneType = Office\n")
    return folder.parent


@pytest.fixture
def lists(tmp_path):
    (folder := tmp_path / "lists").mkdir()
    (folder / "office.json").write_text(json.dumps(OFFICE))
    return folder


@pytest.fixture(scope="session")
def shipped():
    return Path(__file__).parents[1] / "config/train"


@pytest.fixture
def refusal(capsys):
    """Run a command that must exit 2, and return its one line."""
    from atres_ros.cli.main import main

    def run(*args):
        assert main([str(arg) for arg in args]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        (line,) = printed.err.splitlines()
        return line

    return run
