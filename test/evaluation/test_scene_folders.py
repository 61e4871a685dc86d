from atres_ros.evaluation.folders import scene_paths


def test_meshes_and_replica_folders_are_scenes(tmp_path):
    (tmp_path / "c" / "results").mkdir(parents=True)
    for name in ("a.glb", "b.OBJ", "b.mtl", "b.png", "c/traj.txt"):
        (tmp_path / name).touch()
    assert scene_paths(tmp_path) == {"a": tmp_path / "a.glb", "b": tmp_path / "b.OBJ", "c": tmp_path / "c"}
