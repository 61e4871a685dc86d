"""Objects and results, as messages in the frame that was asked for."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

import numpy as np
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Vector3
from std_msgs.msg import Header

from atres_ros import msg
from atres_ros.action import Ground
from atres_ros.dialogue.result import Candidate, Destination, Result
from atres_ros.floorplan.approach import ApproachPose
from atres_ros.floorplan.plan import Plan
from atres_ros.floorplan.unseen import UnseenArea
from atres_ros.nodes.sensor_messages import encode_pose, to_stamp, xyz
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene


@dataclass(frozen=True, eq=False)
class SceneMessages:
    """Makes messages of a scene's objects, in the header's frame."""

    scene: Scene
    header: Header
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4), scene frame to header frame

    def object(self, object_id: int, probability: float | None = None) -> msg.SceneObject:
        item = self.scene.object(object_id)
        box = self.scene.upright_box(item)
        return msg.SceneObject(
            id=item.id,
            label=item.label,
            names=list(item.names),
            probability=float(item.confidence if probability is None else probability),
            pose=PoseStamped(header=self.header, pose=encode_pose(self.pose @ box.pose)),
            size=xyz(Vector3, box.size),
            last_seen=to_stamp(item.last_seen_s),
            support_id=msg.SceneObject.NO_SUPPORT if item.support_id is None else item.support_id,
            part_of=msg.SceneObject.NO_WHOLE if item.part_of is None else item.part_of,
        )

    def candidates(self, candidates: Iterable[Candidate]) -> list[msg.SceneObject]:
        return [self.object(candidate.object.id, candidate.probability) for candidate in candidates]

    def described(self, result: Result) -> Ground.Result:
        """All that a result says whether or not its object is found."""
        message = Ground.Result(
            message=result.message,
            candidates=self.candidates(result.candidates),
            referents=[self.object(n) for n in result.referents],
            rounds=result.rounds,
            verb=result.verb or "",
            unseen=[self._unseen(area) for area in result.unseen or ()],
            seen_everywhere=result.unseen == (),
        )
        for triple in result.triples:
            message.triples.append(msg.Triple(**{name: value for name, value in asdict(triple).items() if value}))
        for reason in result.reasons:
            score = float("nan" if reason.score is None else reason.score)
            message.reasons.append(msg.Reason(**asdict(reason) | {"score": score}))
        self._set_destination(message, result.destination)
        for step in result.steps:
            objects = [self.object(n) for n in step.object_ids]
            message.steps.append(
                msg.Step(text=step.text, verb=step.verb, name=step.name, status=step.status, objects=objects)
            )
            self._set_destination(message.steps[-1], step.destination)
        return message

    def plan(self, plan: Plan | None) -> msg.Plan:
        if plan is None:
            return msg.Plan()
        spots = [] if plan.spot is None else [xyz(Point, transform(self.pose, plan.spot))]
        return msg.Plan(
            approach=self._poses(plan.approach),
            in_reach=plan.in_reach,
            spot=[PointStamped(header=self.header, point=point) for point in spots],
            spot_approach=self._poses(plan.spot_approach),
            note=plan.note,
        )

    def _unseen(self, area: UnseenArea) -> msg.UnseenArea:
        return msg.UnseenArea(
            kind=area.kind,
            name=area.name,
            object_id=msg.UnseenArea.NO_OBJECT if area.object_id is None else area.object_id,
            center=PointStamped(header=self.header, point=xyz(Point, transform(self.pose, np.array(area.center)))),
            area_m2=float(area.area_m2),
            cells=[xyz(Point, point) for point in transform(self.pose, area.points)],
            poses=self._poses(area.poses),
        )

    def _poses(self, poses: Iterable[ApproachPose]) -> list[PoseStamped]:
        return [PoseStamped(header=self.header, pose=encode_pose(self.pose @ one.pose(self.scene.up))) for one in poses]

    def _set_destination(self, message: Ground.Result | msg.Step, goal: Destination | None) -> None:
        if goal:
            message.destination_relation, message.destination_name = goal.relation, goal.name
            message.destination = [] if goal.object_id is None else [self.object(goal.object_id)]
