"""Real nodes in processes of their own, and one node in the test's process to talk to them."""

import math
import os
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

pytest.importorskip("atres_ros.action", reason="the ROS package is not built; run `make test`")

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix
from atres_ros.action import Ground
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor

from atres_ros.config import ModelsConfig
from atres_ros.models.hub import locate
from atres_ros.nodes.process import DDS_PROFILE, LATCHED

os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))  # for the services that tests offer
PREFIX = Path(get_package_prefix("atres_ros"))
WAIT_S = 120  # only a failing test waits this long
LOG_SHOWN = 20_000  # characters


def download_for(name, parameters):
    """The models that a node will load, so that no wait has to last a download."""
    models = ModelsConfig()
    if name == "speech_interface":
        locate(models.recognizer, models)
    elif name == "grounding" and not parameters.keys() & {"scene", "input.detections_topic", "models.folder"}:
        locate(models.segmenter, models)
        locate(models.embedder, models)


class Goal:
    def __init__(self, graph, request):
        self._graph, self.feedback = graph, []
        sent = graph.action.send_goal_async(request, lambda message: self.feedback.append(message.feedback))
        graph.until(sent.done)
        self.handle = sent.result()
        self._answer = self.handle.get_result_async()

    def question(self, number=1):
        return self._graph.until(lambda: next((f for f in self.feedback if f.question_id == number), None))

    def is_done(self):
        return self._answer.done()

    def result(self):
        self._graph.until(self._answer.done)
        self.status = self._answer.result().status
        return self._answer.result().result


class Graph:
    def __enter__(self):
        self.namespace, self._processes = f"/test_{uuid.uuid4().hex[:8]}", []
        self._folder, self._context = tempfile.TemporaryDirectory(), rclpy.Context()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("tester", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._deadline, self._last_error = math.inf, ""
        self.action = ActionClient(self.node, Ground, "atres/ground")
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.stop(process)
            print(process.log.read_text())
        self._executor.shutdown()
        self.action.destroy()
        self.node.destroy_node()
        self._context.shutdown()
        self._folder.cleanup()

    def start(self, name, parameters=None):
        download_for(name, parameters or {})
        file = Path(self._folder.name, f"{uuid.uuid4().hex}.yaml")
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"use_sim_time": False} | (parameters or {})}}))
        ros_args = ["--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", file]
        ros_args += ["-r", "/clock:=clock"]  # other tests may share the domain
        return self.run(PREFIX / "lib/atres_ros" / name, *ros_args)

    def run(self, *command):
        """In a session of its own, so that it has no terminal."""
        log = Path(self._folder.name, f"{uuid.uuid4().hex}.log")
        with log.open("w") as file:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                text=True,
                start_new_session=True,
                env=os.environ | {"PYTHONFAULTHANDLER": "1"},
            )
        process.log = log
        self._processes.append(process)
        return process

    def stop(self, process):
        process.send_signal(signal.SIGINT)
        try:
            return process.wait(30)
        finally:
            process.kill()

    def until(self, condition):
        """Waits that the condition itself makes count against the same `WAIT_S`."""
        outer, self._deadline = self._deadline, min(self._deadline, time.monotonic() + WAIT_S)
        try:
            while not (value := condition()):
                if time.monotonic() > self._deadline:
                    for process in self._processes:  # each writes its threads' stacks to its log, and ends
                        process.send_signal(signal.SIGABRT)
                        process.wait(30)
                    self._fail(f"waited {WAIT_S} s in vain")
                if any(process.poll() for process in self._processes):
                    self._fail("a node failed")
                self._executor.spin_once(0.02)
            return value
        finally:
            self._deadline = outer

    def _fail(self, cause):
        """With the logs, since a graph that a module shares prints them only when its last test ends."""
        logs = [process.log.read_text()[-LOG_SHOWN:] for process in self._processes]
        pytest.fail("\n".join([cause, self._last_error, *logs]))

    def listen(self, kind, topic, qos=LATCHED):
        """A list that grows with the topic's messages."""
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, qos)
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        return heard

    def diagnosis(self, part, level):
        """Wait for the node to report one of its parts at a level."""
        heard, name = self.listen(DiagnosticArray, "/diagnostics", 50), f"{self.namespace}/atres"
        wanted = name, f"atres: {part}", getattr(DiagnosticStatus, level)
        return self.until(
            lambda: next((s for m in heard for s in m.status if (s.hardware_id, s.name, s.level) == wanted), None)
        )

    def kill(self, process):
        self._processes.remove(process)
        process.kill()
        process.wait()

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()

    def change(self, *names):
        transitions = [Transition(id=getattr(Transition, f"TRANSITION_{name}")) for name in names]
        return all(self.call(ChangeState, "atres/change_state", transition=t).success for t in transitions)

    def send(self, sentence="", **fields):
        self.until(self.action.server_is_ready)
        return Goal(self, Ground.Goal(sentence=sentence, **fields))

    def ground(self, sentence="", **fields):
        return self.send(sentence, **fields).result()

    def ground_until(self, code, sentence="", **fields):
        """Send the goal again and again, for a fault that takes a while to show or to clear."""

        def attempt():
            result = self.ground(sentence, **fields)
            self._last_error = result.error_msg
            return result if result.error_code == code else time.sleep(0.1)

        return self.until(attempt)
