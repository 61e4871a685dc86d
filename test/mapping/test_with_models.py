from dataclasses import replace

import numpy as np
from rooms import bumpy_frame

from atres_ros import api
from atres_ros.mapping.mapper import Mapper
from atres_ros.readers.example import read_example
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.render import sensor_frame


def test_a_map_keeps_its_ids_and_forgets_what_has_gone(example):
    mapper, frame = Mapper(api.perceiver(api.DEFAULTS)), sensor_frame(read_example())
    assert mapper.integrate(frame, 1.0).is_keyframe
    motorcycle = mapper.scene.object(api.ground(mapper.scene, "the motorcycle").selected[0])
    scanned = example.object(api.ground(example, "the motorcycle").selected[0])
    assert np.allclose(motorcycle.center, scanned.center, atol=0.25)
    assert not mapper.integrate(frame, 1.5).is_keyframe

    assert mapper.integrate(bumpy_frame(pose=make_pose(np.eye(3), np.array([9, 0, 0]))), 2.0).is_keyframe
    assert np.allclose(mapper.scene.object(motorcycle.id).center, motorcycle.center, atol=0.25)
    assert mapper.scene.object(motorcycle.id).last_seen_s == 1.0

    # From a step back, a bare wall shows where the motorcycle stood.
    wall = replace(frame, depth=np.full_like(frame.depth, 6), color=np.full_like(frame.color, 200))
    assert (
        motorcycle.id in mapper.integrate(replace(wall, pose=make_pose(np.eye(3), np.array([0, 0, -0.6]))), 3.0).removed
    )
