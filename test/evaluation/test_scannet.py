import numpy as np
import pytest
from rooms import OFFICE

from atres_ros.datasets.scannet import read_scan
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import scene_paths


def test_objects_are_in_the_aligned_frame(scans):
    objects = read_scan(scans / "office").scene.objects
    for n, (item, true) in enumerate(zip(objects, OFFICE["objects"], strict=True)):
        assert (item.id, item.label, list(item.color)) == (true["id"], true["label"], true["color"])
        assert np.allclose([item.center, item.size], [true["center"], true["size"]])
        assert item.indices.tolist() == list(range(64 * n, 64 * n + 64))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("office.txt", "sceneType = Office", "no axisAlignment"),
        ("office.txt", "axisAlignment = 1 0 0", "16 numbers"),
        ("office.aggregation.json", None, "No such file"),
        ("office.aggregation.json", "{}", "segGroups"),
        ("office_vh_clean_2.ply", None, "No such file"),
        ("office_vh_clean_2.0.010000.segs.json", '{"segIndices": [0]}', "has 1 vertices, and the mesh has 704"),
    ],
)
def test_a_bad_file_is_named(scans, name, content, cause):
    path = scans / "office" / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_scan(path.parent)


def test_a_scene_is_the_saved_one_else_the_frames_else_the_mesh(scans):
    assert scene_paths(scans.parent)["office"] == scans / "office" / "office_vh_clean_2.ply"
    (scans / "office" / "depth").mkdir()
    assert scene_paths(scans)["office"] == scans / "office"
    for name in ("office.PLY", "office.atres"):
        (scans / name).touch()
        assert scene_paths(scans)["office"] == scans / name
