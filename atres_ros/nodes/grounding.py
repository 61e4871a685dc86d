"""The grounding node: a lifecycle around the sensor, the mapper and the goals."""

import logging
import sys
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from atres_ros.engine import Engine
from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.nodes.goals.context import NodeContext
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.goals.server import GoalServer
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.sensor import Sensor
from atres_ros.nodes.inputs.time_jumps import TimeJumps
from atres_ros.nodes.map_file import MapFile
from atres_ros.nodes.map_worker import MapWorker
from atres_ros.nodes.outputs.answers import Outputs
from atres_ros.nodes.outputs.diagnostics import Diagnostics
from atres_ros.nodes.parameter_files import check_sections
from atres_ros.nodes.process import every, log_through, run
from atres_ros.nodes.services import Services
from atres_ros.nodes.settings import ROS_OWN, NodeConfig, declare_settings, read_settings

log = logging.getLogger(__name__)


class GroundingNode(LifecycleNode):
    """Configuring reads the parameters. Activating subscribes to the sensor and serves goals."""

    def __init__(self) -> None:
        # Declaring every override lets a misspelt parameter be refused by name.
        super().__init__("atres", automatically_declare_parameters_from_overrides=True)
        log_through(self)
        check_sections(self, sys.argv)
        declare_settings(self)
        self._parts: NodeContext | None = None
        self._sensor: Sensor | None = None
        self._map_file: MapFile | None = None
        self._outputs = Outputs(self)
        self._goals = GoalServer(self, self._outputs)
        self._map_services = Services(self, self._outputs)
        self._time_jumps = TimeJumps(self, self._on_rewind)
        self._diagnostics = Diagnostics(self, self._goals)
        self._state = "unconfigured"  # rclpy has no public getter for the lifecycle's state
        every(self, 1, lambda: self._diagnostics.publish(self._state, self._parts, self._sensor))
        self.add_on_set_parameters_callback(self._refuse_once_configured)
        change_state = next(service for service in self.services if service.srv_type is ChangeState)
        change_state.callback = partial(_change_if_allowed, change_state.callback)
        if read_settings(self).autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError("the node could not be configured")
            self.trigger_activate()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        poses = mapper = None
        try:
            config: NodeConfig = read_settings(self)
            engine = Engine(config)
            _ = engine.policy  # a bad checkpoint fails here, and not at the first goal
            self._sensor, poses = None, Poses(self, config.pose)
            if not config.scene:
                self._sensor = Sensor(self, config.input, config.perception, poses)
                self._sensor.main.on_stamp = self._time_jumps.note
            mapper = MapWorker(config, engine, self._sensor, poses, self._outputs.map)
            self._map_file = MapFile(config, mapper) if config.map_file else None
            self._parts = NodeContext(config, engine, mapper, poses)
            self._map_services.parts = self._parts
        except Exception as error:  # rclpy would swallow it
            log.error("%s", error, exc_info=not isinstance(error, AtresError))
            if mapper:
                mapper.stop()
            if poses:
                poses.close()
            return TransitionCallbackReturn.FAILURE
        return self._enter("inactive")

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self._time_jumps.forget()
        if self._sensor:
            self._sensor.start()
        self._goals.serve(self._parts)
        return self._enter("active")

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._goals.serve(None)
        self._outputs.clear()
        if self._sensor:
            self._sensor.stop()
        return self._enter("inactive")

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        if self._parts:
            self._parts.map_worker.stop()
            self._parts.poses.close()
        if self._map_file:
            self._map_file.close()
        self._parts = self._map_services.parts = self._sensor = self._map_file = None
        self._outputs.map.show(None)
        return self._enter("unconfigured")

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self.on_cleanup(state)
        return self._enter("finalized")

    def on_error(self, state: Any) -> TransitionCallbackReturn:
        return self._enter("unconfigured")

    def wind_down(self) -> bool:
        """End the running goal, so that its client hears. True once that, and any save, is done."""
        self._goals.serve(None)
        if self._goals.running or self._map_services.running:
            return False
        if self._map_file and not self._map_file.close(wait=False):
            return False
        if self._parts:
            self._parts.map_worker.stop()  # or it would publish while the node is destroyed
        return True

    def _on_rewind(self, back_s: float) -> None:
        log.warning(text := f"time jumped back by {back_s:.1f} s")
        self._goals.interrupt(GoalError(Code.TIME_JUMPED, text))
        if self._parts:
            self._parts.poses.rewind()
        if self._sensor:
            self._sensor.rewind()

    def _enter(self, state: str) -> TransitionCallbackReturn:
        self._state = state
        return TransitionCallbackReturn.SUCCESS

    def _refuse_once_configured(self, parameters: list[Parameter]) -> SetParametersResult:
        if self._parts and not all(parameter.name.startswith(ROS_OWN) for parameter in parameters):
            return SetParametersResult(successful=False, reason="parameters are read on configure; clean up first")
        return SetParametersResult(successful=True)


def _change_if_allowed(change: Any, request: ChangeState.Request, response: ChangeState.Response) -> Any:
    """rclpy raises, and never responds, when it is given the id of a transition that the state lacks."""
    try:
        return change(request, response)
    except RuntimeError as error:
        log.warning("%s", one_line(error))
        return response


def main() -> None:
    sys.setswitchinterval(0.0005)  # a goal releases the GIL in most numpy calls, and must get it back from the mapper
    run(GroundingNode, GroundingNode.wind_down, keep_going=True)
