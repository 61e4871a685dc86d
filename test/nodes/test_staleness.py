"""Data that no longer tells of the present fails goals. What only looks like that does not."""

import time

import numpy as np
import pytest
from ros_graph import LATCHED

# isort: split
from geometry_msgs.msg import Vector3
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.sensor import Sensor
from atres_ros.nodes.sensor_messages import encode_cloud, to_stamp
from atres_ros.nodes.settings import InputConfig
from atres_ros.scene.cloud import Cloud

MAX_AGE_S = 1.0


class Chair:
    """A detector that sees a chair, and a node that listens to it. `stamp` gives each message's."""

    def __init__(self, ros, stamp, qos=1, **parameters):
        vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
        result, detection = vision.ObjectHypothesisWithPose(), vision.Detection3D()
        result.hypothesis.class_id, result.hypothesis.score = "chair", 0.95
        detection.results, detection.bbox.size = [result], Vector3(x=0.5, y=0.5, z=0.8)
        self.ros, self.stamp, self._message = ros, stamp, vision.Detection3DArray(detections=[detection])
        self._publisher = ros.node.create_publisher(vision.Detection3DArray, "found", qos)
        self.timer = ros.node.create_timer(0.1, self._publish)
        ros.start("grounding", {"input.detections_topic": "found", "input.max_age_s": MAX_AGE_S} | parameters)
        self.is_found()

    def _publish(self):
        self._message.header = Header(frame_id="map", stamp=to_stamp(self.stamp()))
        self._publisher.publish(self._message)

    def is_found(self):
        return self.ros.ground_until(Code.NONE, "the chair").objects

    def staleness(self):
        return self.ros.ground_until(Code.STALE_CLOUD, "the chair").error_msg


def wait(ros, ages=2):
    end_s = time.monotonic() + ages * MAX_AGE_S
    ros.until(lambda: time.monotonic() > end_s)


def test_stamps_that_freeze_or_fall_behind_but_not_a_steady_offset(ros):
    chair = Chair(ros, lambda: time.time() - 600)
    wait(ros)
    assert chair.is_found()
    frozen_s = chair.stamp()
    chair.stamp = lambda: frozen_s
    assert "have not changed" in chair.staleness()
    chair.stamp = lambda: time.time() - 600
    assert chair.is_found()
    start_s = time.time()
    chair.stamp = lambda: start_s - 600 + 0.4 * (time.time() - start_s)
    assert "behind" in chair.staleness()


def test_a_clock_that_is_set_once_is_a_new_offset(ros):
    chair = Chair(ros, time.time)
    paused_s = time.time()
    chair.timer.cancel()
    assert "s old" in chair.staleness()
    wait(ros, 0.5)
    offset_s = time.time() - paused_s
    chair.stamp = lambda: time.time() - offset_s
    chair.timer.reset()
    assert chair.is_found()


def test_a_periodic_latched_publisher_dies(ros):
    chair = Chair(ros, time.time, LATCHED)
    wait(ros, 1.5)
    chair.timer.cancel()
    assert "s old" in chair.staleness()


def test_a_paused_simulator_works_until_its_clock_dies(ros):
    clock, start_s = ros.node.create_publisher(Clock, "clock", 10), time.monotonic() - 100

    def tick():
        clock.publish(Clock(clock=to_stamp(time_s := time.monotonic() - start_s)))
        return time_s

    chair = Chair(ros, tick, use_sim_time=True)
    wait(ros, 0.5)
    chair.stamp = lambda: time.monotonic() - start_s
    assert "/clock has stopped" in chair.staleness()
    chair.stamp = tick
    assert chair.is_found()
    chair.timer.cancel()
    wait(ros)
    assert ros.ground("the chair").error_code == Code.NONE
    ros.node.destroy_publisher(clock)
    assert "/clock has had no publisher" in chair.staleness()


@pytest.mark.parametrize(
    ("count", "changes", "leaves", "is_stale"),
    [(1, False, True, False), (8, True, False, False), (8, True, True, True), (8, False, False, True)],
    ids=["sent once", "sent when it changes", "its mapper has gone", "resent by a timer that stops"],
)
def test_a_latched_map_that_falls_silent(ros, count, changes, leaves, is_stale):
    publisher, points = ros.node.create_publisher(PointCloud2, "points", LATCHED), np.ones((20, 3))
    (sensor := Sensor(ros.node, InputConfig(max_age_s=MAX_AGE_S))).start()
    ros.until(publisher.get_subscription_count)
    for n in range(count):
        publisher.publish(encode_cloud(Cloud(points + n * changes), Header(frame_id="map", stamp=to_stamp(5))))
        wait(ros, 0.15)
    if leaves:
        ros.node.destroy_publisher(publisher)
    wait(ros, 1.5)
    if is_stale:
        with pytest.raises(GoalError, match="s old"):
            sensor.check()
    else:
        sensor.check()
        assert len(sensor.take().data.points) == 20
