"""The services that manage the map, and those that answer questions about it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from atres_ros.action import Ground
from atres_ros.dialogue.lessons import checked_lesson
from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.nodes.goals.context import NodeContext
from atres_ros.nodes.goals.deadline import POLL_S
from atres_ros.nodes.goals.outcome import GoalError
from atres_ros.nodes.map_file import back_up
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.nodes.process import BURST, on_worker
from atres_ros.nodes.snapshot import Snapshot
from atres_ros.scene.archive import save_scene
from atres_ros.scene.files import check_output
from atres_ros.scene.geometry import AXES
from atres_ros.scene.places import checked_place, from_above
from atres_ros.srv import Ask, Forget, LookUp, MapFile, NameObject, SetPlace

log = logging.getLogger(__name__)


class Services:
    """They work while `parts` is set. None of them holds up the node's callbacks."""

    def __init__(self, node: Node, outputs: Outputs) -> None:
        self._node, self._outputs = node, outputs
        self.parts: NodeContext | None = None
        self.running = 0
        in_order = ThreadPoolExecutor(1)
        self._offer(MapFile, "atres/save_map", _save, in_order)
        self._offer(MapFile, "atres/load_map", _load, in_order)
        self._offer(Trigger, "atres/clear_map", _clear, in_order)
        self._offer(SetBool, "atres/pause_map", _pause, in_order)
        self._offer(Forget, "atres/forget_object", _forget, in_order)
        self._offer(NameObject, "atres/name_object", _name, in_order)
        self._offer(SetPlace, "atres/set_place", _set_place, in_order)
        self._offer(LookUp, "atres/look_up", _look_up, ThreadPoolExecutor(1))
        self._offer(Ask, "atres/ask", self._ask, ThreadPoolExecutor(1), says="text")

    def _offer(
        self,
        kind: Any,
        name: str,
        serve: Callable[[NodeContext, Any], Any],
        worker: ThreadPoolExecutor,
        says: str = "message",
    ) -> None:
        """A failure leaves the response at its defaults, with the cause in the field `says`."""

        def respond(request: Any) -> Any:
            try:
                if (parts := self.parts) is None:
                    raise InputError("the node is not configured")
                return serve(parts, request)
            except Exception as error:
                if not isinstance(error, AtresError | GoalError):
                    log.exception("%s failed", name)
                return kind.Response(**{says: one_line(error)})

        async def callback(request: Any, _: Any) -> Any:
            self.running += 1
            response = await on_worker(self._node, worker, lambda: respond(request))
            self.running -= 1
            return response

        self._node.create_service(kind, name, callback, qos_profile=BURST, callback_group=ReentrantCallbackGroup())

    def _ask(self, parts: NodeContext, request: Ask.Request) -> Ask.Response:
        self._outputs.answer([], "")
        answer = parts.ask(snapshot := _current(parts), request.question)
        if (
            answer.needs_whole_map
            and (newer := _with_backlog_read(parts)).scene.original is not snapshot.scene.original
        ):
            answer = parts.ask(snapshot := newer, request.question)
        messages = SceneMessages(snapshot.scene, snapshot.header)
        objects = [messages.object(n) for n in answer.object_ids]
        self._outputs.answer(objects, answer.text, snapshot)
        return Ask.Response(answered=answer.answered, text=answer.text, short_answer=answer.short, objects=objects)


def _current(parts: NodeContext) -> Snapshot:
    parts.map_worker.check()
    if (snapshot := parts.map_worker.snapshot) is None:
        raise InputError("I have no current map of the room yet.")
    return snapshot


def _with_backlog_read(parts: NodeContext) -> Snapshot:
    """The map once its first keyframe is fully read, and so are the keyframes that wait now."""
    mapper, until_s = parts.map_worker, time.monotonic() + parts.config.look_timeout_s
    is_read = mapper.prioritize_pending()
    while not is_read() or (mapper.is_first_map and not mapper.is_paused):
        if mapper.is_paused:
            raise InputError("the map is paused, and keyframes that may change the answer are unread")
        if time.monotonic() > until_s:
            raise InputError("look_timeout_s passed before the waiting keyframes were read")
        if not mapper.is_busy:  # a busy computer may hold up messages until the keyframe is read
            mapper.check()
        time.sleep(POLL_S)
    return _current(parts)


def _save(parts: NodeContext, request: MapFile.Request) -> MapFile.Response:
    check_output(path := _path(request), ".atres")
    if (snapshot := parts.map_worker.latest) is None or not snapshot.scene.objects:
        raise InputError("the map is empty")
    kept = f"; the earlier file is now {copy}" if (copy := back_up(path, snapshot.scene)) else ""
    save_scene(parts.map_worker.saved(snapshot), path)
    return MapFile.Response(success=True, message=f"saved {len(snapshot.scene.listed)} objects to {path}{kept}")


def _load(parts: NodeContext, request: MapFile.Request) -> MapFile.Response:
    scene = parts.map_worker.load(path := _path(request))
    return MapFile.Response(success=True, message=f"loaded {len(scene.listed)} objects from {path}")


def _clear(parts: NodeContext, _: Trigger.Request) -> Trigger.Response:
    parts.map_worker.clear()
    return Trigger.Response(success=True, message="cleared")


def _pause(parts: NodeContext, request: SetBool.Request) -> SetBool.Response:
    parts.map_worker.pause(request.data)
    return SetBool.Response(success=True, message="paused" if request.data else "running")


def _forget(parts: NodeContext, request: Forget.Request) -> Forget.Response:
    parts.map_worker.forget(request.object_id)
    return Forget.Response(success=True, message=f"forgot object {request.object_id}")


def _look_up(parts: NodeContext, request: LookUp.Request) -> LookUp.Response:
    if bool(request.sentence.strip()) == (is_by_id := request.object_id != Ground.Goal.NO_OBJECT):
        raise InputError("give a sentence or an object_id" + ", not both" * is_by_id)
    snapshot = _current(parts)
    result = parts.by_id(snapshot.scene, request.object_id) if is_by_id else parts.ground(snapshot, request.sentence)
    is_absent = result.status == "not_found" and result.understood
    if is_absent and (newer := _with_backlog_read(parts)).scene.original is not snapshot.scene.original:
        result = parts.ground(snapshot := newer, request.sentence)
    messages = parts.messages(snapshot, request.target_frame)
    if result.lesson:
        raise InputError("a look-up teaches nothing; send the sentence as a goal, or call name_object")
    described, is_found = messages.described(result), result.status == "found"
    return LookUp.Response(
        found=is_found,
        message=result.message,
        objects=messages.candidates(c for c in result.candidates if is_found and c.object.id in result.selected),
        candidates=described.candidates,
        destination=described.destination,
        plan=messages.plan(result.plan),
        unseen=described.unseen,
        seen_everywhere=described.seen_everywhere,
    )


def _name(parts: NodeContext, request: NameObject.Request) -> NameObject.Response:
    if (snapshot := parts.map_worker.latest) is None:
        raise InputError("the map is empty")
    item = snapshot.scene.object(request.object_id)
    if not (request.name or request.label):
        parts.map_worker.annotate(lambda known: known.unnamed(item.id))
        return NameObject.Response(success=True, message=f"object {item.id} has no name now")
    lesson = checked_lesson(snapshot.scene, item.id, request.name, request.label)
    parts.map_worker.annotate(lambda known: known.taught(lesson))
    return NameObject.Response(success=True, message=f"object {item.id} is {lesson.name or lesson.label}")


def _set_place(parts: NodeContext, request: SetPlace.Request) -> SetPlace.Response:
    mapper, frame, corners = parts.map_worker, request.outline.header.frame_id, request.outline.polygon.points
    if not (parts.config.scene or parts.config.pose.fixed_frame):
        raise InputError("with no pose.fixed_frame a place would move with the sensor")
    if not corners:
        name = checked_place(request.name, [(0, 0), (1, 0), (0, 1)]).name
        if name not in [place.name for place in mapper.annotations.places]:
            raise InputError(f"no place has been named '{name}'")
        mapper.annotate(lambda known: known.without_place(name))
        return SetPlace.Response(success=True, message=f"removed {name}")
    snapshot = mapper.latest
    points = parts.in_scene(
        snapshot.header.frame_id if snapshot else parts.config.pose.fixed_frame or "map", frame, corners
    )
    up = snapshot.scene.up if snapshot else AXES.get(parts.config.perception.up, AXES["z"])
    place = checked_place(request.name, from_above(points, up))
    mapper.annotate(lambda known: known.with_places((place,)))
    return SetPlace.Response(success=True, message=f"{place.name} covers {place.area:.1f} square metres")


def _path(request: MapFile.Request) -> Path:
    """In full, since the caller may not know the node's working folder."""
    if not request.path.strip():
        raise InputError("the path is empty")
    return Path(request.path).expanduser().absolute()
