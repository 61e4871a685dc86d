"""Messages for rosbags, as (topic, time, message) rows."""

import io

import numpy as np
from PIL import Image
from rooms import bumpy_frame
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from atres_ros.scene.geometry import make_pose, transform

TYPES = get_typestore(Stores.ROS2_JAZZY)
KINDS = {name.rpartition("/")[2]: kind for name, kind in TYPES.types.items()}
NEVER = QosTime(0, 0)
LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    NEVER,
    NEVER,
    QosLiveliness.AUTOMATIC,
    NEVER,
    False,
)
PICTURE = bumpy_frame()
MOUNT = make_pose(Rotation.from_euler("xyz", [-90, 0, -90], degrees=True).as_matrix(), np.array([0.2, 0, 1]))
DIRECTIONS = np.random.default_rng(0).normal(size=(2000, 3))
DOME = 5 * DIRECTIONS / np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)  # about the world's origin
STAMPS = (10.1, 10.6, 11.3)


def base_at(time_s):
    return make_pose(Rotation.from_euler("z", 0.4 * (time_s - 10)).as_matrix(), np.array([time_s - 10, 0.5, 0]))


def header(time_s, frame):
    return KINDS["Header"](KINDS["Time"](*divmod(round(time_s * 1e9), 10**9)), frame)


def turn(pose):
    return KINDS["Quaternion"](*Rotation.from_matrix(pose[:3, :3]).as_quat())


def tf(time_s, parent, child, pose, topic="/tf"):
    moved = KINDS["Transform"](KINDS["Vector3"](*pose[:3, 3]), turn(pose))
    return topic, time_s, KINDS["TFMessage"]([KINDS["TransformStamped"](header(time_s, parent), child, moved)])


def driving(times=(10, 10.5, 11, 11.5), topic="/tf"):
    mount = tf(0, "base_link", "sensor", MOUNT, f"{topic}_static")
    return [mount, *(tf(time_s, "odom", "base_link", base_at(time_s), topic) for time_s in times)]


def cloud(time_s, points, frame="sensor", topic="/points", rows=1):
    fields = [KINDS["PointField"](name, 4 * n, 7, 1) for n, name in enumerate("xyz")]
    width, data = len(points) // rows, np.frombuffer(points.astype("<f4").tobytes(), np.uint8)
    message = KINDS["PointCloud2"](header(time_s, frame), rows, width, fields, False, 12, 12 * width, data, False)
    return topic, time_s, message


def camera_clouds(stamps=STAMPS):
    return [cloud(time_s, PICTURE.cloud().points, rows=48) for time_s in stamps]


def sweeps(topic="/points"):
    return [cloud(time_s, transform(np.linalg.inv(base_at(time_s) @ MOUNT), DOME), topic=topic) for time_s in STAMPS]


def image(topic, time_s, pixels, encoding, frame="sensor", prefix=b""):
    if ";" not in encoding:
        data, (height, width) = np.frombuffer(pixels.tobytes(), np.uint8), pixels.shape[:2]
        message = KINDS["Image"](header(time_s, frame), height, width, encoding, 0, len(data) // height, data)
        return topic, time_s, message
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    data = np.frombuffer(prefix + file.getvalue(), np.uint8)
    return topic, time_s, KINDS["CompressedImage"](header(time_s, frame), encoding, data)


def info(topic="/camera/depth/camera_info", frame="sensor"):
    k, roi = np.array([60, 0, 31.5, 0, 60, 23.5, 0, 0, 1]), KINDS["RegionOfInterest"](0, 0, 0, 0, False)
    return topic, 10, KINDS["CameraInfo"](header(10, frame), 48, 64, "", k[:0], k, 0 * k, np.zeros(12), 0, 0, roi)


def depths():
    return [image("/camera/depth/image", time_s, PICTURE.depth, "32FC1") for time_s in STAMPS]


def colors(frame="sensor", late_s=0.02, encoding="rgb8"):
    pictures = (bumpy_frame(n).color for n in range(3))
    return [image("/camera/color/image", time_s + late_s, next(pictures), encoding, frame) for time_s in STAMPS]
