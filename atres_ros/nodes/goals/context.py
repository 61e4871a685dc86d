"""What a configured node's goals and services share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from geometry_msgs.msg import Point, Point32
from std_msgs.msg import Header

from atres_ros.dialogue.result import Candidate, Result
from atres_ros.engine import Engine, SearchHooks
from atres_ros.nodes.goals.history import History
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.map_worker import MapWorker
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import NodeConfig
from atres_ros.nodes.snapshot import Snapshot
from atres_ros.room_qa.answer import Answer
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene


@dataclass(frozen=True)
class NodeContext:
    config: NodeConfig
    engine: Engine
    map_worker: MapWorker
    poses: Poses
    history: History = field(default_factory=History)

    def messages(self, snapshot: Snapshot, target: str) -> SceneMessages:
        """In the target frame: by the latest transform from a fixed frame, and by the stamp's from a sensor's."""
        source = snapshot.header
        if target in ("", source.frame_id):
            return SceneMessages(snapshot.scene, source)
        if self.config.pose.fixed_frame or self.config.scene:
            due = Header(frame_id=source.frame_id) if self.map_worker.is_still else source
            pose, stamp = self.poses.latest(target, due, self.config.input.max_age_s)
        else:
            pose, stamp = self.poses.between(target, source)
        stamp = stamp if seconds(stamp) else source.stamp  # a static transform has none
        return SceneMessages(snapshot.scene, Header(frame_id=target, stamp=stamp), pose)

    def in_scene(self, scene_frame: str, frame: str, points: list[Point] | list[Point32]) -> np.ndarray:
        """(N, 3) points of a frame, in the scene's. An empty frame is the scene's own."""
        given = np.array([[point.x, point.y, point.z] for point in points], float)
        if not np.isfinite(given).all():
            raise GoalError(Code.INVALID_GOAL, "a point is not finite")
        return transform(self.poses.between(scene_frame, Header(frame_id=frame))[0], given) if frame else given

    def hooks(self, snapshot: Snapshot, on_start: Callable[[], None] = lambda: None) -> SearchHooks:
        """What a search of this snapshot finds goes into the map."""
        return SearchHooks(on_start, partial(self.map_worker.add, snapshot.generation))

    def ask(self, snapshot: Snapshot, question: str) -> Answer:
        return self.engine.ask(snapshot.scene, question, self.hooks(snapshot))

    def ground(self, snapshot: Snapshot, sentence: str) -> Result:
        """With no dialogue."""
        return self.engine.start(snapshot.scene, sentence, hooks=self.hooks(snapshot)).result

    def by_id(self, scene: Scene, object_id: int) -> Result:
        if object_id not in [item.id for item in scene.objects]:
            raise GoalError(Code.NOT_FOUND, f"I see no object with id {object_id}.")
        item, plan = scene.object(object_id), self.engine.plan(scene, object_id)
        return Result("found", f"Found the {item.label}.", (item.id,), (Candidate(item, 1.0),), plan=plan)
