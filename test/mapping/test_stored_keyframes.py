"""The keyframes that a map keeps."""

import numpy as np
from stage import BACK, FRONT, RED, SIDE, eye
from staged_map import ALL, named, show, start

from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.keyframes import at, lifted_features


def test_saved_keyframes_show_an_object_where_its_points_fall(tmp_path):
    live = start(FRONT, SIDE)
    save_scene(live.scene, path := tmp_path / "room.atres")
    scene = load_scene(path)
    points = scene.mask([named(live, "red").id]).points
    assert len(scene.keyframes) == 2
    for keyframe in scene.keyframes:
        seen, places = keyframe.sees(points)
        color = np.median(at(keyframe.image(), places), 0)
        assert len(seen) > 50 and color[0] > 3 * color[1:].max()
    features = lifted_features(scene.keyframes, np.array([*points, [9, 9, 9]]))
    assert np.median(features[:-1] @ named(live, "red").embedding) > 0.9
    assert not features[-1].any()


def test_a_loaded_map_keeps_its_keyframes_until_their_places_are_seen_again():
    saved, live = start(FRONT, SIDE).scene, start()
    live.load(saved)
    show(live, ALL, BACK)
    show(live, ALL, FRONT, 11, demanded=True)
    poses = [keyframe.frame.pose for keyframe in live.scene.keyframes]
    assert np.allclose(poses, [SIDE, BACK, FRONT], atol=0.02)


def test_the_most_redundant_keyframes_go_first():
    live = start(BACK, limits={"max_keyframes": 10})
    for n in range(12):
        show(live, ALL, eye(-1 - 0.3 * (n % 3), -0.9 + 0.3 * (n // 3), RED.center), 10 + n, demanded=True)
    assert len(live.scene.keyframes) == 10
    assert np.allclose(live.scene.keyframes[0].frame.pose, BACK, atol=0.02)
