import numpy as np

from atres_ros.perception.wholes import with_wholes
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene, SceneObject


def joined_sizes(*boxes):
    parts = [np.random.default_rng(0).uniform(low, high, (2000, 3)) for low, high in boxes]
    objects = tuple(
        SceneObject(
            n, "chair", (p.min(0) + p.max(0)) / 2, np.ptp(p, axis=0), None, 1, np.arange(2000) + 2000 * n, np.ones(1)
        )
        for n, p in enumerate(parts)
    )
    scene = with_wholes(Scene(objects, Cloud(np.concatenate(parts))), ["chair"], np.ones((len(boxes), 1)))
    return [item.size.round(1).tolist() for item in scene.objects]


def test_a_back_joins_its_seat():
    assert joined_sizes(([0, 0, 0], [0.5, 0.5, 0.45]), ([0, 0.4, 0.45], [0.5, 0.5, 0.8])) == [[0.5, 0.5, 0.8]]


def test_two_whole_chairs_that_touch_stay_two():
    assert len(joined_sizes(([0, 0, 0], [0.55, 0.55, 0.8]), ([0.55, 0, 0], [1.1, 0.55, 0.8]))) == 2
