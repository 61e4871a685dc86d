"""Time and memory of a first question and a reply, among ever more like objects.

Usage: python -m benchmarks.crowds
"""

import time
import tracemalloc

import numpy as np

from atres_ros import api
from atres_ros.scene.scene import Scene, SceneObject

COUNTS = (30, 300, 3000)


def hall(count: int) -> Scene:
    """Coloured chairs in rows, a metre apart, and a door."""
    random, side = np.random.default_rng(0), int(np.ceil(np.sqrt(count)))
    chairs = [
        SceneObject(n, "chair", np.array([n % side, n // side, 0.45]), np.array([0.5, 0.5, 0.9]), tuple(color))
        for n, color in enumerate(random.integers(0, 256, (count, 3)).tolist())
    ]
    return Scene((*chairs, SceneObject(count, "door", np.array([side / 2, -side, 1]), np.array([0.9, 0.1, 2]))))


def converse(scene: Scene) -> None:
    api.ground(scene, "the chair", ["a red one"])


def main() -> None:
    converse(hall(COUNTS[0]))  # loads the vocabulary
    for count in COUNTS:
        scene, start = hall(count), time.process_time()
        converse(scene)
        seconds, scene = time.process_time() - start, hall(count)
        tracemalloc.start()
        converse(scene)
        print(f"{count:5} chairs {1000 * seconds:7.0f} ms {tracemalloc.get_traced_memory()[1] / 1e6:7.1f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
