"""One Ground goal from start to end. It runs on a worker thread, so it may wait."""

import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import PointCloud2

from atres_ros.action import Ground
from atres_ros.dialogue.errand import Errand
from atres_ros.dialogue.memory import Memory
from atres_ros.dialogue.result import Destination, Result
from atres_ros.msg import Plan, Reply
from atres_ros.nodes.goals.context import NodeContext
from atres_ros.nodes.goals.conversation import Conversation
from atres_ros.nodes.goals.deadline import POLL_S, Deadline
from atres_ros.nodes.goals.outcome import Code, GoalError, as_goal_error
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.nodes.sensor_messages import NOTHING, encode_cloud, seconds
from atres_ros.nodes.snapshot import Snapshot
from atres_ros.scene.annotations import Lesson
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)


class Goal:
    def __init__(self, handle: Any, parts: NodeContext, outputs: Outputs) -> None:
        self._handle, self._request, self._outputs = handle, handle.request, outputs
        self._parts, self._config, self._mapper = parts, parts.config, parts.map_worker
        self._is_by_id = self._request.object_id != Ground.Goal.NO_OBJECT
        clicks = [] if self._is_by_id else parts.history.take_points()
        self._points = [self._request.point] if self._request.point.header.frame_id else clicks
        self._memory = Memory()
        self._after_s = max(seconds(self._request.observed_after), 0) or None
        self._observe_by_s = time.monotonic() + self._config.look_timeout_s
        self._camera = ""  # the one that the second look must be from; empty for any
        self._message, self._mask = Ground.Result(), PointCloud2()
        self._source: Snapshot | None = None  # what the message's objects were taken from
        self.deadline = Deadline(handle)
        self.conversation = Conversation(handle, self.deadline, outputs, self._config.reply_timeout_s)

    def run(self) -> None:
        """Work out the answer. Nothing of it is published before `finish`."""
        try:
            self._outputs.clear()
            self._validate()
            self.deadline.check()
            self._source = snapshot = self._snapshot(self._after_s)
            result = (
                self._parts.by_id(snapshot.scene, self._request.object_id)
                if self._is_by_id
                else self._converse(snapshot)
            )
            if result.lesson:
                self._source = self._learn(result.lesson, self._source)
            self._deliver(result, self._source)
        except Exception as cause:
            self._fail(cause)

    def finish(self) -> Ground.Result:
        """Publish the outcome. Call it on the executor's thread, where no cancel can be accepted meanwhile."""
        message = self._message
        try:
            if message.error_code == Code.NONE or self._handle.is_cancel_requested:
                self.deadline.check()
            if message.error_code == Code.NONE:
                assert self._source
                self._outputs.found(message.objects, self._mask, message.plan, self._source)
                if not self._is_by_id:
                    self._parts.history.keep(self._source.generation, self._memory)
        except Exception as cause:
            self._fail(cause)
        if message.error_code != Code.NONE:
            left = message.candidates if message.error_code == Code.AMBIGUOUS else []
            self._outputs.unseen(message.unseen if message.error_code == Code.NOT_FOUND else [])
            self._outputs.candidates(left, "", self._source)
        self._outputs.say(message.message)
        return message

    def _fail(self, cause: Exception) -> None:
        if (error := as_goal_error(cause)) is not cause:
            log.error("the goal failed: %s", error, exc_info=error.code == Code.INTERNAL_ERROR)
        message = self._message
        message.error_code, message.error_msg, message.message = error.code, str(error), str(error)
        message.objects, message.masks, message.mask_images, message.plan = [], [], [], Plan()
        if not self._is_by_id:
            self._parts.history.drop()

    def _validate(self) -> None:
        if self._request.sentence.strip() and self._request.object_id != Ground.Goal.NO_OBJECT:
            raise GoalError(Code.INVALID_GOAL, "give a sentence or an object_id, not both")
        if seconds(self._request.timeout) < 0:
            raise GoalError(Code.INVALID_GOAL, "the timeout is negative")
        if self._after_s and self._config.scene:
            raise GoalError(Code.INVALID_GOAL, "observed_after needs a sensor, and this node serves a stored scene")
        if self._request.camera and not self._after_s:
            raise GoalError(Code.INVALID_GOAL, "camera chooses whose frame to wait for, so it needs observed_after")
        self._camera = self._mapper.camera_called(self._request.camera)

    def _snapshot(self, after_s: float | None) -> Snapshot:
        """Wait for a scene, and for one that has an observation later than `after_s` if that is given."""
        awaited, told = "a new observation" if after_s else "the first map", False
        late = GoalError(Code.TIMEOUT, f"the time-out passed before {awaited}")
        with self._mapper.forcing_keyframe(after_s, self._camera):
            while True:
                is_early = self._mapper.is_first_map and not (after_s or self._is_by_id or self._mapper.is_paused)
                snapshot = None if is_early else self._mapper.snapshot
                if snapshot and (not after_s or (snapshot.observed_s > after_s and snapshot.is_from(self._camera))):
                    self._mapper.check()
                    return snapshot
                if self._mapper.is_paused:
                    raise GoalError(Code.MAP_PAUSED, "the map is paused, and the goal needs a new observation")
                if not self._mapper.is_busy:  # a busy computer may hold up messages until the keyframe is read
                    self._mapper.check()
                self.deadline.check(late)
                if after_s and time.monotonic() > self._observe_by_s:
                    raise GoalError(Code.TIMEOUT, "look_timeout_s passed with no newer observation of the object")
                if not told:
                    self._say_looking()
                    told = True
                time.sleep(POLL_S)

    def _messages(self, snapshot: Snapshot) -> SceneMessages:
        return self._parts.messages(snapshot, self._request.target_frame)

    def _in_scene(self, snapshot: Snapshot, point: PointStamped) -> np.ndarray:
        return np.asarray(self._parts.in_scene(snapshot.header.frame_id, point.header.frame_id, [point.point])[0])

    def _converse(self, snapshot: Snapshot) -> Result:
        dialogue = self._start(snapshot)
        is_absent = dialogue.result.status == "not_found" and dialogue.result.understood
        if is_absent and (newer := self._with_backlog_read()).scene.original is not snapshot.scene.original:
            self._source = snapshot = newer
            dialogue = self._start(snapshot)
        while True:
            result, messages = dialogue.result, self._messages(snapshot)
            self._message = messages.described(result)
            if not result.question or result.rounds >= self._request.max_questions:
                break
            try:
                reply = self.conversation.ask(result, messages)
            except GoalError as error:
                if error.code != Code.NO_ANSWER or result.status != "found":
                    raise
                self.deadline.check()  # the goal's own time-out still ends it
                break  # with no destination, the result stands
            self._answer(dialogue, reply, snapshot)
        if result.status == "found":
            return result
        failures = ((result.cancelled, Code.CANCELLED), (not result.understood, Code.NOT_UNDERSTOOD))
        plain = Code.AMBIGUOUS if result.status == "ambiguous" else Code.NOT_FOUND
        raise GoalError(next((code for holds, code in failures if holds), plain), result.message)

    def _start(self, snapshot: Snapshot) -> Errand:
        self._memory = Memory(self._parts.history.last(snapshot.generation))
        for point in self._points:
            self._memory.point_at(self._in_scene(snapshot, point))
        hooks, has_llm = self._parts.hooks(snapshot, self._say_searching), bool(self._config.language.llm_url)
        start = partial(self._parts.engine.start, memory=self._memory, hooks=hooks, has_screen=self._outputs.has_screen)
        start = partial(start, snapshot.scene, self._request.sentence)
        late = GoalError(
            Code.TIMEOUT, f"the time-out passed before {'the LLM answered' if has_llm else 'the search ended'}"
        )
        return self.deadline.wait_for(start, late) if has_llm or snapshot.scene.keyframes else start()

    def _with_backlog_read(self) -> Snapshot:
        """The map once the keyframes that wait now have been read: they may hold the thing."""
        if not (is_read := self._mapper.prioritize_pending())():
            self._say_looking()
        while not is_read():
            if self._mapper.is_paused:
                raise GoalError(Code.MAP_PAUSED, "the map is paused, and keyframes that may hold the thing are unread")
            self._mapper.check()
            self.deadline.check(GoalError(Code.TIMEOUT, "the time-out passed before the waiting keyframes were read"))
            time.sleep(POLL_S)
        return self._snapshot(None)

    def _say_looking(self) -> None:
        self._handle.publish_feedback(Ground.Feedback(state=Ground.Feedback.LOOKING))
        self._outputs.say("Let me look first.")

    def _say_searching(self) -> None:
        self.deadline.check()  # a goal that has ended must not speak
        self._handle.publish_feedback(Ground.Feedback(state=Ground.Feedback.LOOKING))
        self._outputs.say("Let me look through what I have seen.")

    def _answer(self, errand: Errand, reply: Reply, snapshot: Snapshot) -> None:
        if not reply.point.header.frame_id:
            errand.reply(reply.text)
            return
        try:
            errand.point_at(self._in_scene(snapshot, reply.point))
        except GoalError as error:
            log.warning("the point cannot be placed: %s", error)
            errand.reply("")

    def _learn(self, lesson: Lesson, snapshot: Snapshot) -> Snapshot:
        self._newer(snapshot, (lesson.object_id,), None)
        self.deadline.check()
        self._mapper.annotate(lambda known: known.taught(lesson))
        return self._newer(snapshot, (lesson.object_id,), None)

    def _deliver(self, result: Result, snapshot: Snapshot) -> None:
        chances = {candidate.object.id: candidate.probability for candidate in result.candidates}
        self._observe_by_s = time.monotonic() + self._config.look_timeout_s
        # The map has gone on during the dialogue, the LLM's reading or a search.
        if result.rounds or not self._after_s or snapshot.scene.latest is not snapshot.scene:
            snapshot = self._newer(snapshot, result.selected, self._after_s)
        self._mapper.check()  # the sensor may have stopped during the dialogue
        observing = self._observing(snapshot, result.selected) if self._after_s else {}
        self._source = snapshot = max([snapshot, *observing.values()], key=lambda later: later.observed_s)
        objects, masks, images, messages = [], [], [], self._messages(snapshot)
        self._message = messages.described(result := _within(result, snapshot.scene))
        if (plan := result.plan) and plan.object_id is None:  # "go to the kitchen"
            self._message.plan, self._mask = messages.plan(plan), encode_cloud(NOTHING, messages.header)
            return
        if plan and plan.object_id is not None:  # on the map as it is now
            space, place = self._parts.engine.plan(snapshot.scene, plan.object_id).space, result.destination
            self._message.plan = messages.plan(
                replace(plan, space=space, destination_id=place.object_id if place else None)
            )
        for n in result.selected:
            mask, image = observing[n].seen(n) if observing else (snapshot.scene.mask([n]), None)
            if observing and (observed := observing[n].observed):
                # The robot reaches by its own pose, so put back the drift that the map took out.
                messages = self._messages(observing[n])
                messages = replace(messages, pose=messages.pose @ np.linalg.inv(observed.correction))
            objects.append(messages.object(n, chances[n]))
            masks.append((Cloud(transform(messages.pose, mask.points), mask.colors), messages.header))
            images += [image] if image else []
        self._message.objects = objects
        self._mask = encode_cloud(Cloud.joined([mask for mask, _ in masks]), messages.header)
        if not self._request.omit_masks:
            self._message.masks = [self._mask] if len(masks) == 1 else [encode_cloud(*mask) for mask in masks]
            self._message.mask_images = images

    def _observing(self, snapshot: Snapshot, object_ids: tuple[int, ...]) -> dict[int, Snapshot]:
        """Wait until each object has been observed. Returns, by id, the first snapshot in which it was."""
        observing: dict[int, Snapshot] = {}
        while True:
            observing |= {
                n: snapshot for n in object_ids if snapshot.scene.object(n).last_seen_s == snapshot.observed_s
            }
            if len(observing) == len(object_ids):
                return observing
            snapshot = self._newer(snapshot, object_ids, snapshot.observed_s)

    def _newer(self, old: Snapshot, object_ids: tuple[int, ...], after_s: float | None) -> Snapshot:
        """The current snapshot, which must still hold these objects."""
        snapshot = self._snapshot(after_s)
        if snapshot.generation != old.generation:
            raise GoalError(Code.NOT_FOUND, "The map has been cleared or replaced.")
        if gone := set(object_ids) - {item.id for item in snapshot.scene.objects}:
            raise GoalError(Code.NOT_FOUND, f"The {old.scene.object(min(gone)).label} is no longer there.")
        return snapshot


def _within(result: Result, scene: Scene) -> Result:
    """The result without the candidates, referents, destinations and steps' objects that have left the scene."""
    ids = {item.id for item in scene.objects}

    def kept(place: Destination | None) -> Destination | None:
        return replace(place, object_id=None) if place and place.object_id not in ids else place

    reasons = (replace(r, referent_ids=tuple(n for n in r.referent_ids if n in ids)) for r in result.reasons)
    candidates = tuple(candidate for candidate in result.candidates if candidate.object.id in ids)
    steps = [
        step if ids >= set(step.object_ids) else replace(step, status="not_found", object_ids=())
        for step in result.steps
    ]
    steps = [replace(step, destination=kept(step.destination)) for step in steps]
    return replace(
        result, candidates=candidates, reasons=tuple(reasons), destination=kept(result.destination), steps=tuple(steps)
    )
