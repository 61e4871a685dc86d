"""What the node depends on fails: its clients, its interface, the LLM, the disk and the models."""

import resource
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from ros_graph import Graph

# isort: split
from atres_ros.msg import Question
from atres_ros.srv import MapFile
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.srv import GetState
from llm_server import scripted_server
from rclpy.utilities import get_rmw_implementation_identifier
from rooms import DESK, OFFICE
from std_msgs.msg import Header

from atres_ros import api
from atres_ros.config import ModelsConfig
from atres_ros.models.hub import locate
from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import Code
from atres_ros.nodes.process import LATCHED
from atres_ros.nodes.sensor_messages import seconds, to_stamp

CLIENT = """
import sys
from atres_ros.nodes.client import GroundingClient
GroundingClient(sys.argv[1]).ground("the chair")
"""


@pytest.fixture(scope="module")
def serving(office_file):
    with Graph() as ros:
        ros.process = ros.start("grounding", {"scene": str(office_file), "reply_timeout_s": 1.5})
        assert ros.ground("the desk").error_code == Code.NONE
        yield ros


def goals_ended(ros, code):
    return next((int(e.value) for e in ros.diagnosis("node", "OK").values if e.key == f"goals {code}"), 0)


@pytest.mark.parametrize("asker", ["client", "interface"])
def test_whoever_asked_is_killed_while_the_question_is_open(serving, asker):
    ros, questions, before = serving, serving.listen(Question, "atres/question"), goals_ended(serving, "NO_ANSWER")
    if asker == "client":
        process = ros.run(sys.executable, "-c", CLIENT, ros.namespace)
    else:
        print("the chair", file=(process := ros.start("text_interface")).stdin, flush=True)
    ros.until(lambda: any(question.text for question in questions))
    ros.kill(process)
    ros.until(lambda: goals_ended(ros, "NO_ANSWER") == before + 1 and not questions[-1].text)
    assert ros.ground("the desk").objects[0].id == DESK


def test_the_client_gives_up_on_a_node_that_freezes(serving):
    def freeze(_):
        serving.process.send_signal(signal.SIGSTOP)

    try:
        with GroundingClient(serving.namespace) as client, pytest.raises(TimeoutError):
            client._wait_s = 2
            client.ground("the chair", freeze, timeout_s=5)  # the question must come before this
    finally:
        serving.process.send_signal(signal.SIGCONT)
    assert serving.ground_until(Code.NONE, object_id=DESK)


def test_a_full_disk_leaves_the_earlier_map_whole(serving, tmp_path):
    path, unlimited = tmp_path / "office.atres", resource.RLIM_INFINITY
    assert serving.call(MapFile, "atres/save_map", path=str(path)).success
    resource.prlimit(serving.process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size // 2, unlimited))
    answer = serving.call(MapFile, "atres/save_map", path=str(path))
    resource.prlimit(serving.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert (answer.success, "office.atres: cannot write" in answer.message) == (False, True)
    assert (list(tmp_path.iterdir()), len(api.scan(path).objects)) == ([path], len(OFFICE["objects"]))


def test_transitions_can_be_repeated_and_a_wrong_one_is_refused(serving):
    def threads():
        return len(list(Path(f"/proc/{serving.process.pid}/task").iterdir()))

    before = threads()
    for _ in range(10):
        assert not any(serving.change(name) for name in ("ACTIVATE", "CONFIGURE", "CLEANUP"))
        assert serving.change("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE")
    assert serving.ground("the desk").objects[0].id == DESK
    serving.until(lambda: threads() <= before + 2)


def test_a_transform_that_has_stopped_is_not_used_for_the_result(serving):
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
    broadcaster, lag_s = tf2_ros.TransformBroadcaster(serving.node), [30]

    def send():
        stamp = to_stamp(seconds(serving.node.get_clock().now().to_msg()) - lag_s[0])
        broadcaster.sendTransform(TransformStamped(header=Header(frame_id="map", stamp=stamp), child_frame_id="arm"))

    timer = serving.node.create_timer(0.1, send)
    serving.until(lambda: "s old" in serving.ground("the desk", target_frame="arm").error_msg)
    lag_s[0] = 0
    assert serving.ground_until(Code.NONE, "the desk", target_frame="arm").objects[0].pose.header.frame_id == "arm"
    timer.cancel()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_goal_and_then_every_node(ros, office_file, stop):
    nodes = [ros.start(name, {"scene": str(office_file)}) for name in ("grounding", "player")]
    nodes.append(ros.start("text_interface"))
    goal = ros.send("the chair")
    question = goal.question().question
    ros.until(lambda: question in nodes[2].log.read_text())
    for node in nodes:
        node.send_signal(stop)
    assert goal.result().error_code == Code.NOT_ACTIVE
    assert [(node.wait(30), "Traceback" in node.log.read_text()) for node in nodes] == [(0, False)] * 3


@pytest.mark.skipif("fastrtps" not in get_rmw_implementation_identifier(), reason="the wait is Fast DDS's")
def test_a_response_waits_for_a_client_that_discovery_has_not_found(ros, office_file, monkeypatch):
    """A transient local client's request arrives, and its reader never matches, so the whole wait passes."""
    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE")
    node = ros.start("grounding", {"scene": str(office_file)})
    ros.ground("the desk")
    client = ros.node.create_client(GetState, "atres/get_state", qos_profile=LATCHED)
    start_s, timer = time.monotonic(), ros.node.create_timer(0.5, lambda: client.call_async(GetState.Request()))
    ros.until(lambda: "will not receive response" in node.log.read_text())
    timer.cancel()
    ros.kill(node)
    assert time.monotonic() - start_s > 3


def test_an_interface_drops_the_question_of_a_node_that_was_killed(ros, office_file):
    node, terminal = ros.start("grounding", {"scene": str(office_file)}), ros.start("text_interface")
    question = ros.send("the chair").question().question
    ros.until(lambda: question in terminal.log.read_text())
    ros.kill(node)
    ros.start("grounding", {"scene": str(office_file)})

    def ask():
        print("the desk", file=terminal.stdin, flush=True)

    ros.node.create_timer(0.5, ask)
    assert ros.until(lambda: "Found the desk." in terminal.log.read_text())


@pytest.fixture
def hanging_llm():
    with scripted_server() as server:
        released = threading.Event()
        server.script = lambda _: released.wait()
        yield server
        released.set()


def test_a_hanging_llm_holds_up_no_goal(ros, office_file, hanging_llm):
    llm = {"language.llm_url": hanging_llm.url, "language.llm_timeout_s": 3600}
    ros.start("grounding", {"scene": str(office_file)} | llm)
    assert ros.ground_until(Code.NONE, object_id=DESK)
    result = ros.ground("the desk", timeout=Duration(nanosec=300_000_000))
    assert (result.error_code, "LLM" in result.error_msg) == (Code.TIMEOUT, True)
    ros.until(lambda: hanging_llm.requests)
    hung = ros.send("the desk")
    ros.until(lambda: len(hanging_llm.requests) > 1 or hung.is_done())
    assert (ros.ground(object_id=DESK).error_code, hung.result().error_code) == (Code.NONE, Code.PREEMPTED)


def test_with_no_fallback_a_hanging_llm_has_its_own_code(ros, office_file, hanging_llm):
    llm = {"language.llm_url": hanging_llm.url, "language.llm_timeout_s": 0.3, "language.llm_fallback": False}
    ros.start("grounding", {"scene": str(office_file)} | llm)
    result = ros.ground("the desk")
    assert (result.error_code, "no answer in 0.3 s" in result.error_msg) == (Code.LLM_FAILED, True)
    assert ros.ground(object_id=DESK).error_code == Code.NONE


def test_a_model_that_does_not_load(ros, tmp_path):
    (folder := tmp_path / ModelsConfig().segmenter).mkdir(parents=True)
    (folder / "config.json").write_text('{"model_ty')
    ros.start("grounding", {"models.folder": str(tmp_path), "input.max_age_s": 600})
    for _ in range(2):
        result = ros.ground("the chair")
        assert (result.error_code, str(folder) in result.error_msg) == (Code.PERCEPTION_FAILED, True)
    assert str(folder) in ros.diagnosis("map", "ERROR").message


@pytest.mark.slow
def test_a_stored_scene_is_served_once_its_models_have_come(ros, example_file, tmp_path):
    ros.start("grounding", {"scene": str(example_file), "models.folder": str(tmp_path)})
    assert "no model here" in ros.ground_until(Code.PERCEPTION_FAILED, "the motorcycle").error_msg
    for name in (ModelsConfig().embedder, ModelsConfig().segmenter):  # a search needs both
        (folder := tmp_path / name).parent.mkdir()
        folder.symlink_to(locate(name, ModelsConfig()))
    assert ros.ground_until(Code.NONE, "the motorcycle").objects
