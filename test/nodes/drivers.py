"""A program that publishes the stage as several drivers would, each camera in a namespace of its own."""

import io
from array import array
from dataclasses import replace
from importlib.util import find_spec
from itertools import count

import numpy as np
import rclpy
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from optics import BESIDE, LAP, OPTICAL_IN_BODY, OPTICAL_IN_OPENGL, SMALL, millimetres, shot
from PIL import Image
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header
from tf2_ros import TransformBroadcaster

from atres_ros.nodes.process import run
from atres_ros.nodes.sensor_messages import encode_camera, encode_cloud, encode_image, encode_pose, xyz
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import transform

WIDE = Camera(200, 120, 110, 110, 99.5, 59.5)


def compressed(pixels, text, header, prefix=b""):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG" if "jpeg" in text else "PNG", quality=98, subsampling=0)
    return CompressedImage(header=header, format=text, data=array("B", prefix + file.getvalue()))


def rgbd(name, frame, header, k1=0.0, per_metre=1000):
    info = encode_camera(SMALL, header)
    info.distortion_model, info.d = "plumb_bob", [k1, 0.0, 0.0, 0.0, 0.0]
    return {
        f"{name}/depth/image_raw": encode_image(millimetres(frame, per_metre), "16UC1", header),
        f"{name}/color/image_raw": encode_image(frame.color, "rgb8", header),
        f"{name}/depth/camera_info": info,
    }


def moment(pose):
    """The messages by topic, and each frame's pose in the map."""
    frame, optical, link = shot(pose), Header(frame_id="optical"), Header(frame_id="camera_link")
    local, color = replace(frame, pose=np.eye(4)).cloud(), Header(frame_id="color_optical")
    messages = rgbd("head", frame, optical) | rgbd("wrist", shot(LAP[0]), Header(frame_id="wrist_optical"))
    messages |= rgbd("still", shot(LAP[1]), Header(frame_id="still_optical"))
    messages |= rgbd("lens", shot(pose, k1=-0.25), optical, -0.25) | rgbd("gazebo", frame, link)
    messages |= rgbd("scaled", frame, optical, per_metre=4000) | rgbd("opengl", frame, Header(frame_id="opengl"))
    messages |= rgbd("apart", frame, optical) | {
        "apart/color/image_raw": encode_image(shot(pose @ BESIDE, WIDE).color, "rgb8", color),
        "apart/color/camera_info": encode_camera(WIDE, color),
        "uncalibrated/image_raw": encode_image(frame.color, "rgb8", color),
        "head/color/image_raw/compressed": compressed(frame.color, "rgb8; jpeg compressed bgr8", optical),
        "head/depth/image_raw/compressedDepth": compressed(
            millimetres(frame), "16UC1; compressedDepth png", optical, bytes(12)
        ),
        "gazebo/points": encode_cloud(replace(local, points=transform(OPTICAL_IN_BODY, local.points)), optical),
    }
    poses = {"optical": pose, "wrist_optical": LAP[0], "still_optical": LAP[1], "color_optical": pose @ BESIDE}
    return messages, poses | {"camera_link": pose @ OPTICAL_IN_BODY.T, "opengl": pose @ OPTICAL_IN_OPENGL}


def make_node():
    node, moments, ticks = rclpy.create_node("drivers"), [moment(pose) for pose in LAP], count()
    topics = {name: node.create_publisher(type(sent), name, 5) for name, sent in moments[0][0].items()}
    tf, odometry = TransformBroadcaster(node), None
    if find_spec("nav_msgs"):
        from nav_msgs.msg import Odometry

        odometry = node.create_publisher(Odometry, "odom", 5)

    def publish():
        (messages, poses), stamp = moments[next(ticks) % len(LAP)], node.get_clock().now().to_msg()
        world, links = Header(frame_id="map", stamp=stamp), []
        for name, pose in poses.items():
            moved = Transform(translation=xyz(Vector3, pose[:3, 3]), rotation=encode_pose(pose).orientation)
            links.append(TransformStamped(header=world, child_frame_id=name, transform=moved))
        tf.sendTransform(links)
        if odometry:
            message = Odometry(header=Header(frame_id="site", stamp=stamp), child_frame_id="camera_link")
            message.pose.pose = encode_pose(poses["camera_link"])
            odometry.publish(message)
        for name, message in messages.items():
            message.header.stamp = stamp
            topics[name].publish(message)

    node.create_timer(0.15, publish)
    return node


if __name__ == "__main__":
    run(make_node)
