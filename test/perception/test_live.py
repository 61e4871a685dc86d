from dataclasses import replace

import numpy as np
import pytest
from rooms import bumpy_frame

from atres_ros import api
from atres_ros.config import Config
from atres_ros.mapping.live import LiveMap
from atres_ros.readers.example import read_example
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.render import sensor_frame


@pytest.mark.slow
def test_a_map_keeps_its_ids_and_forgets_what_has_gone():
    live = LiveMap(api.perceiver(Config.checked({"perception": {"max_objects": 25}})), accumulate=True)
    frame = sensor_frame(read_example())
    assert live.is_news(frame)
    first = live.update(frame, 1.0)
    motorcycle = first.object(api.ground(first, "the motorcycle").selected[0])
    assert not live.is_news(frame)

    elsewhere = bumpy_frame(pose=make_pose(np.eye(3), np.array([9, 0, 0])))
    assert live.is_news(elsewhere)
    second = live.update(elsewhere, 2.0)
    assert np.allclose(second.object(motorcycle.id).center, motorcycle.center, atol=0.25)
    assert second.object(motorcycle.id).last_seen_s == 1.0

    # From a step back, a bare wall shows where the motorcycle stood.
    wall = replace(frame, depth=np.full_like(frame.depth, 6), color=np.full_like(frame.color, 200))
    assert live.is_news(wall)
    third = live.update(replace(wall, pose=make_pose(np.eye(3), np.array([0, 0, -0.6]))), 3.0)
    assert motorcycle.id not in [item.id for item in third.objects]
