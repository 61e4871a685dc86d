"""The services that manage the map, and the one that answers questions about it."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from atres_ros import api
from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.nodes.goals.goal import Parts
from atres_ros.nodes.goals.outcome import GoalError
from atres_ros.nodes.map_file import back_up
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.outputs.object_messages import Placed
from atres_ros.nodes.process import BURST, on_worker
from atres_ros.scene.archive import save_scene
from atres_ros.scene.files import check_output
from atres_ros.srv import Ask, Forget, MapFile

log = logging.getLogger(__name__)


class Services:
    """They work while `parts` is set. None of them holds up the node's callbacks."""

    def __init__(self, node: Node, outputs: Outputs) -> None:
        self._node, self._outputs = node, outputs
        self.parts: Parts | None = None
        self.running = 0
        in_order = ThreadPoolExecutor(1)
        self._offer(MapFile, "atres/save_map", _save, in_order)
        self._offer(MapFile, "atres/load_map", _load, in_order)
        self._offer(Trigger, "atres/clear_map", _clear, in_order)
        self._offer(SetBool, "atres/pause_map", _pause, in_order)
        self._offer(Forget, "atres/forget_object", _forget, in_order)
        self._offer(Ask, "atres/ask", self._ask, ThreadPoolExecutor(1), says="text")

    def _offer(
        self,
        kind: Any,
        name: str,
        serve: Callable[[Parts, Any], Any],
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

    def _ask(self, parts: Parts, request: Ask.Request) -> Ask.Response:
        self._outputs.answer([], "")
        parts.mapper.check()
        if (snapshot := parts.mapper.snapshot) is None:
            return Ask.Response(text="I have no current map of the room yet.")
        answer, placed = (
            api.ask(snapshot.scene, request.question, parts.config),
            Placed(snapshot.scene, snapshot.header),
        )
        objects = [placed.object(n) for n in answer.object_ids]
        self._outputs.answer(objects, answer.text, snapshot)
        return Ask.Response(answered=answer.answered, text=answer.text, short_answer=answer.short, objects=objects)


def _save(parts: Parts, request: MapFile.Request) -> MapFile.Response:
    check_output(path := _path(request), ".atres")
    if (snapshot := parts.mapper.latest) is None or not snapshot.scene.objects:
        raise InputError("the map is empty")
    kept = f"; the earlier file is now {copy}" if (copy := back_up(path, snapshot.scene)) else ""
    save_scene(snapshot.scene, path)
    return MapFile.Response(success=True, message=f"saved {len(snapshot.scene.objects)} objects to {path}{kept}")


def _load(parts: Parts, request: MapFile.Request) -> MapFile.Response:
    scene = parts.mapper.load(path := _path(request))
    return MapFile.Response(success=True, message=f"loaded {len(scene.objects)} objects from {path}")


def _clear(parts: Parts, _: Trigger.Request) -> Trigger.Response:
    parts.mapper.clear()
    return Trigger.Response(success=True, message="cleared")


def _pause(parts: Parts, request: SetBool.Request) -> SetBool.Response:
    parts.mapper.pause(request.data)
    return SetBool.Response(success=True, message="paused" if request.data else "running")


def _forget(parts: Parts, request: Forget.Request) -> Forget.Response:
    parts.mapper.forget(request.object_id)
    return Forget.Response(success=True, message=f"forgot object {request.object_id}")


def _path(request: MapFile.Request) -> Path:
    """In full, since the caller may not know the node's working folder."""
    if not request.path.strip():
        raise InputError("the path is empty")
    return Path(request.path).expanduser().absolute()
