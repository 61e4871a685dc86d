"""Keyframes in a saved scene that a search could not use."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from atres_ros.errors import InputError
from atres_ros.mapping.peaks import Place
from atres_ros.mapping.zoom import Window
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.keyframes import StoredKeyframe


def keyframe(pose):
    Image.new("RGB", (64, 64)).save(jpeg := io.BytesIO(), "JPEG")
    frame = Frame(np.ones((1, 1), np.float16), None, Camera(1, 1, 1, 1, 0, 0), pose, 0.0)
    return StoredKeyframe("photo", frame, jpeg.getvalue(), np.ones((1, 1, 1), np.float16))


def test_damaged_keyframes_are_refused_when_the_file_is_opened(room, office, tmp_path):
    for scene, pose, cause in ((room, np.zeros((4, 4)), "pose_0"), (office, np.eye(4), "no points")):
        save_scene(replace(scene, keyframes=(keyframe(pose),)), path := tmp_path / "damaged.atres")
        with pytest.raises(InputError, match=cause):
            load_scene(path)


def test_a_window_has_a_surface_however_coarse_its_depth():
    window = Window.around(Place(0.0, np.array([0.3, 0.3, 1.0]), 0.01, keyframe(np.eye(4))))
    assert window.surface().shape == (1, 1, 3)
