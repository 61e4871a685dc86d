from array import array

import numpy as np
import pytest
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)

# isort: split
from hypothesis import given
from hypothesis import strategies as st
from rooms import bumpy_frame
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from atres_ros.errors import InputError
from atres_ros.nodes.sensor_messages import decode_cloud, encode_camera, encode_cloud, encode_image
from atres_ros.readers.rgbd import DepthCamera
from atres_ros.scene.cloud import Cloud


@st.composite
def driver_clouds(draw, plain=False):
    """A cloud in any layout that a driver may choose, with the points and colours in it."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    height, width = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    order, wide = "<" if plain else draw(st.sampled_from("<>")), draw(st.booleans())
    color, packed = (
        draw(st.sampled_from(["rgb", "rgba"])),
        draw(st.sampled_from([PointField.FLOAT32, PointField.UINT32])),
    )
    kinds = dict.fromkeys("xyz", (PointField.FLOAT64, "f8") if wide else (PointField.FLOAT32, "f4"))
    kinds |= {color: (packed, "u4"), "ring": (PointField.UINT16, "u2")}
    offsets, step = {}, 0
    for name in draw(st.permutations(list(kinds))):
        offsets[name] = step + draw(st.integers(0, 3))
        step = offsets[name] + int(kinds[name][1][1])
    layout = {"names": list(kinds), "formats": [order + k for _, k in kinds.values()], "itemsize": step + 2}
    records = np.zeros((height, width), layout | {"offsets": [offsets[name] for name in kinds]})
    points, colors = random.normal(size=(height * width, 3)).astype("f4"), random.integers(0, 256, (height * width, 3))
    for n, axis in enumerate("xyz"):
        records[axis].flat = points[:, n]
    records[color].flat = colors @ [1 << 16, 1 << 8, 1] | 255 << 24
    padding = b"\xff" * (0 if plain else draw(st.integers(0, 7)))
    message = PointCloud2(
        height=height,
        width=width,
        fields=[PointField(name=name, offset=offsets[name], datatype=kinds[name][0], count=1) for name in kinds],
        is_bigendian=order == ">",
        point_step=step + 2,
        row_step=width * (step + 2) + len(padding),
        data=array("B", b"".join(row.tobytes() + padding for row in records)),
    )
    return message, points, colors


@given(driver_clouds())
def test_every_layout_gives_the_plain_cloud(example):
    message, points, colors = example
    cloud = decode_cloud(message)
    assert np.array_equal(cloud.points, points)
    assert np.array_equal(cloud.colors, colors)


@given(driver_clouds(plain=True))
def test_it_agrees_with_sensor_msgs_py(example):
    reference = pytest.importorskip("sensor_msgs_py.point_cloud2", reason="sensor_msgs_py is not installed")
    cloud = decode_cloud(example[0])
    for message in (example[0], encode_cloud(cloud, Header())):
        theirs = reference.read_points(message)
        assert np.array_equal(np.column_stack([theirs[axis] for axis in "xyz"]), cloud.points)
        packed = next(name for name in theirs.dtype.names if name.startswith("rgb"))
        assert np.array_equal(theirs[packed].view("u4") & 0xFFFFFF, cloud.colors @ [1 << 16, 1 << 8, 1])


def test_missing_readings_keep_their_places_whatever_is_dense_says():
    points = np.array([[np.nan, 0, 1], [0, 0, 0], [1, 2, 3], [np.inf, 1, 1]])
    (message := encode_cloud(Cloud(points), Header())).is_dense = True
    assert decode_cloud(message).valid.tolist() == [2]


def test_a_cloud_past_the_limit_is_refused_by_its_header():
    with pytest.raises(InputError, match="100,000,000 points, and the limit is 50,000,000"):
        decode_cloud(PointCloud2(height=10_000, width=10_000))


def test_map_coordinates_keep_their_millimetres():
    points = np.array([[1e6 + 0.001, 2e6, 3.0]])
    assert np.array_equal(decode_cloud(encode_cloud(Cloud(points), Header())).points, points)


def test_depth_in_millimetres_with_bgr_colour():
    frame, header = bumpy_frame(), Header()
    depth = encode_image(np.nan_to_num(frame.depth * 1000).round().astype("<u2"), "16UC1", header)
    color, info = encode_image(frame.color[..., ::-1], "bgr8", header), encode_camera(frame.camera, header)
    decoded = DepthCamera().frame(depth, info, color)
    assert np.allclose(decoded.depth, frame.depth, equal_nan=True)
    assert (np.array_equal(decoded.color, frame.color), decoded.camera) == (True, frame.camera)
    with pytest.raises(InputError, match="'bgr8', not one of 16UC1"):
        DepthCamera().frame(color, info)


@given(st.data())
def test_any_pair_of_images_gives_a_frame_or_a_cause(data):
    frame, numbers = bumpy_frame(), st.sampled_from([0, 1, 3, 63, 65, 4096, 2**31, 2**32 - 1])
    depth, color = encode_image(frame.depth, "32FC1", Header()), encode_image(frame.color, "rgb8", Header())
    info = encode_camera(frame.camera, Header())
    for image in (depth, color):
        for name in data.draw(st.sets(st.sampled_from(["width", "height", "step"]))):
            setattr(image, name, data.draw(numbers))
        image.encoding = data.draw(st.sampled_from([image.encoding] * 4 + ["16UC1", "mono8", "bgra8", "yuv422"]))
    info.width = data.draw(st.just(info.width) | numbers)
    try:
        decoded = DepthCamera().frame(depth, info, color)
    except InputError as error:
        assert "not a valid depth and colour pair" in str(error)
    else:
        assert decoded.color.shape == (depth.height, depth.width, 3) == (*decoded.depth.shape, 3)
