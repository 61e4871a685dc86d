import json

import numpy as np
import pytest
from rooms import OFFICE

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.cloud_files import write_ply
from atres_ros.scene.geometry import make_pose, transform

GRID = np.stack(np.meshgrid(*[[-0.5, -0.25, 0.25, 0.5]] * 3, indexing="ij"), -1).reshape(-1, 3)
ALIGNMENT = make_pose(np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]), np.array([-7.0, -9, -0.2]))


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
