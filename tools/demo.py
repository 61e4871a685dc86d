"""Play the example through real nodes, ask for the cardboard box, answer the question, and draw the mask.

Usage: python -m tools.demo PICTURE.png
"""

import sys
from pathlib import Path

from tools.local_ros import NAMESPACE, running

# isort: split
import numpy as np
from atres_ros.action import Ground
from scipy.spatial import KDTree

from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.sensor_messages import decode_cloud, decode_pose
from atres_ros.readers.example import read_example
from atres_ros.scene.picture import save_picture
from atres_ros.scene.scene import Scene, SceneObject

SENTENCE = "the cardboard box"
REPLY = "the lowest one, next to the red bin"


def operator(feedback: Ground.Feedback) -> str:
    """One who means the box on the bottom shelf, and says so whatever is asked."""
    print(f"robot:    {feedback.question}\noperator: {REPLY}", flush=True)
    return REPLY


def draw(result: Ground.Result, path: Path) -> None:
    """The mask that came back, on the picture that was played."""
    cloud, mask, pose = read_example(), decode_cloud(result.masks[0]).points, result.objects[0].pose.pose
    indices = cloud.valid[KDTree(cloud.points[cloud.valid]).query(mask)[1]]
    item = SceneObject(0, result.objects[0].label, mask.mean(0), np.ptp(mask, axis=0), indices=indices)
    scene = Scene((item,), cloud, decode_pose(pose.position, pose.orientation)[:3, 2])
    path.parent.mkdir(parents=True, exist_ok=True)
    save_picture(path, scene, [0], " ... ".join(f'"{words}"' for words in (SENTENCE, *[REPLY] * result.rounds)))


def main(path: Path) -> None:
    with (
        running("player", {}),
        running("grounding", {"input.max_age_s": 60.0}),  # a small, busy computer may hold up a cloud for a while
        GroundingClient(NAMESPACE, wait_s=120) as client,
    ):
        print(f"operator: {SENTENCE}", flush=True)
        result = client.ground(SENTENCE, operator)
    print(f"robot:    {result.message}")
    if result.error_code != Ground.Result.NONE:
        sys.exit(f"the demo failed with error code {result.error_code}")
    draw(result, path)
    print(f"saved {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
