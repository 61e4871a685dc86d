"""A program that publishes a topic for each fault that the doctor knows, and some that are sound."""

import time
from importlib.util import find_spec

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from atres_ros.nodes.process import LATCHED, run
from atres_ros.nodes.sensor_messages import encode_camera, encode_cloud, encode_image, to_stamp
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera

POINTS, DEPTH, COLOR = np.ones((9, 3)), np.ones((3, 4), "<f4"), np.zeros((3, 4, 3), np.uint8)
SMALL = Cloud(POINTS, POINTS.astype(np.uint8))
LARGE = Cloud(np.ones((34_000, 3)), np.ones((34_000, 3), np.uint8))
QOS = {"lossy": qos_profile_sensor_data, "large": qos_profile_sensor_data}


def at(time_s, frame="camera"):
    return Header(frame_id=frame, stamp=to_stamp(time_s))


def messages(now_s):
    simulated_s, cut = now_s % 10**6 + 1, encode_cloud(SMALL, at(now_s))
    cut.height += 1
    return {
        "pose": PoseStamped(header=at(now_s, "map")),
        "points": encode_cloud(SMALL, at(now_s)),
        "lossy": encode_cloud(SMALL, at(now_s)),
        "large": encode_cloud(LARGE, at(now_s)),
        "lidar": encode_cloud(Cloud(POINTS), at(now_s, "lidar")),
        "covered": encode_cloud(Cloud(POINTS * np.nan), at(now_s)),
        "cut": cut,
        "frameless": encode_cloud(SMALL, at(now_s, "")),
        "unstamped": encode_cloud(SMALL, at(0)),
        "frozen": encode_cloud(SMALL, at(1000)),
        "ahead": encode_cloud(SMALL, at(now_s + 60)),
        "sim/clock": Clock(clock=to_stamp(simulated_s)),
        "sim/points": encode_cloud(SMALL, at(simulated_s)),
        "depth": encode_image(DEPTH, "32FC1", at(now_s)),
        "color": encode_image(COLOR, "rgb8", at(now_s)),
        "other_color": encode_image(COLOR, "rgb8", at(now_s - 60, "other")),
        "info": encode_camera(Camera(4, 3, 4, 4, 2, 1), at(now_s)),
    }


def make_node():
    node = rclpy.create_node("sensors")
    topics = {name: node.create_publisher(type(sent), name, QOS.get(name, 5)) for name, sent in messages(0).items()}
    node.create_timer(0.2, lambda: [topics[name].publish(sent) for name, sent in messages(time.time()).items()])
    node.create_publisher(PointCloud2, "silent", 5)
    node.create_publisher(PointCloud2, "room", LATCHED).publish(encode_cloud(SMALL, at(1, "map")))
    if find_spec("vision_msgs"):
        from vision_msgs.msg import Detection3DArray

        found = node.create_publisher(Detection3DArray, "found", 5)
        node.create_timer(0.2, lambda: found.publish(Detection3DArray(header=at(time.time()))))
    if find_spec("tf2_ros"):
        from tf2_ros import TransformBroadcaster

        tf = TransformBroadcaster(node)
        node.create_timer(
            0.1, lambda: tf.sendTransform(TransformStamped(header=at(time.time(), "map"), child_frame_id="camera"))
        )
    return node


if __name__ == "__main__":
    run(make_node)
