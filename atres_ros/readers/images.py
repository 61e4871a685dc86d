"""The pixels of `Image` and `CompressedImage` messages, in the encodings that cameras and their transports use."""

import io
import re
import struct
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from atres_ros.scene.frame import load_image
from atres_ros.scene.limits import MAX_POINTS, check_limit

DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
# A value's type, and the channels of a pixel. OpenCV's unnamed types are in its own order; "y" is grey.
CHANNELS = {f"{order}{8 * size}": (f"u{size}", order) for order in ("rgb", "bgr", "rgba", "bgra") for size in (1, 2)}
CHANNELS |= {"mono8": ("u1", "y"), "8UC1": ("u1", "y"), "8UC3": ("u1", "bgr"), "8UC4": ("u1", "bgra")}
PACKED_YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}  # the bytes of two pixels
PLANAR_YUV = {"nv12": (2, "uv"), "nv21": (2, "vu"), "nv24": (1, "uv")}  # pixels along a chroma sample, and its order
BAYER = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)\b")
# ITU-R BT.601 with video range, as OpenCV converts.
YUV_ZERO, YUV_TO_RGB = (16, 128, 128), np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]], "f4")
# What compressed_depth_image_transport puts before the picture: a code, and the two terms of its inverse depth.
DEPTH_PREFIX = struct.Struct("<iff")
RVL_SIZE = struct.Struct("<II")  # columns and rows


def encoding_of(image: Any) -> str:
    return image.encoding if hasattr(image, "encoding") else image.format


def decode_depth(image: Any) -> np.ndarray:
    """(H, W) depth values as they were sent: integers or floats. Raises `ValueError` if the image is not depth."""
    if hasattr(image, "encoding"):
        if image.encoding not in DEPTH_TYPES:
            raise ValueError(f"the encoding is {image.encoding!r}, not one of {', '.join(DEPTH_TYPES)}")
        return grid(image, _value_type(image, DEPTH_TYPES[image.encoding]), image.step)
    start = DEPTH_PREFIX.size if "compressedDepth" in image.format else 0
    if image.format.endswith("rvl"):
        values = _rvl(bytes(image.data[start:]))
    elif (picture := _unpacked(image, start)).mode.startswith("I"):
        values = np.asarray(picture)
    else:
        raise ValueError(f"the format is {image.format!r}, not 16-bit depth; use the compressedDepth topic")
    if start and image.format.startswith("32FC1"):
        _, scale, shift = DEPTH_PREFIX.unpack_from(image.data)
        return scale / np.where(values > 0, values - shift, np.nan)
    return values


def decode_color(image: Any) -> np.ndarray:
    """(H, W, 3) uint8 RGB. Raises `ValueError` if the image is not colour or 8-bit grey."""
    encoding = encoding_of(image)
    mosaic = BAYER.match(encoding)
    if not hasattr(image, "encoding"):
        picture = _unpacked(image, 0)
        if mosaic and len(picture.getbands()) == 1:
            return _demosaiced(_high_bytes(np.asarray(picture), int(mosaic[2])), mosaic[1])
        if picture.mode.startswith("I"):
            raise ValueError(f"the format is {encoding!r}, not 8-bit colour")
        return np.asarray(picture.convert("RGB"))
    if encoding in CHANNELS:
        kind, order = CHANNELS[encoding]
        pixels = grid(image, np.dtype((_value_type(image, kind), (len(order),))), image.step)
        return _high_bytes(pixels[..., [max(order.find(channel), 0) for channel in "rgb"]], 8 * pixels.itemsize)
    if mosaic:
        values = grid(image, _value_type(image, f"u{int(mosaic[2]) // 8}"), image.step)
        return _demosaiced(_high_bytes(values, int(mosaic[2])), mosaic[1])
    if encoding in PACKED_YUV:
        order, pixels = PACKED_YUV[encoding], grid(image, np.dtype(("u1", (2,))), image.step)
        pairs = pixels.reshape(image.height, image.width // 2, 4)
        return _from_yuv(pixels[..., order.index("y")], pairs[..., [order.index("u"), order.index("v")]].repeat(2, 1))
    if encoding in PLANAR_YUV:
        return _from_planes(image, *PLANAR_YUV[encoding])
    raise ValueError(f"the encoding is {encoding!r}, not one of {', '.join([*CHANNELS, *PACKED_YUV, *PLANAR_YUV])}")


def grid(message: Any, item: np.dtype, row_step: int) -> np.ndarray:
    """The message's data as (height, width) items, without the padding of its rows."""
    row = message.width * item.itemsize
    row_step = max(row_step, row) if message.height > 1 else row
    if len(message.data) < (needed := message.height * row_step):
        raise ValueError(f"it holds {len(message.data)} bytes, and its size needs {needed}")
    rows = np.frombuffer(message.data, np.uint8, needed).reshape(message.height, row_step)[:, :row]
    return np.frombuffer(rows.tobytes(), item).reshape(message.height, message.width, *item.shape)


def _value_type(image: Any, kind: str) -> np.dtype:
    return np.dtype((">" if image.is_bigendian else "<") + kind)


def _high_bytes(values: np.ndarray, bits: int) -> np.ndarray:
    return (values >> (bits - 8)).astype(np.uint8)


def _unpacked(image: Any, start: int) -> Image.Image:
    try:
        return load_image(io.BytesIO(image.data[start:]))
    except OSError as error:
        raise ValueError(f"the data of format {image.format!r} is not a whole PNG or JPEG") from error


def _from_yuv(luma: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    yuv = np.dstack([luma, chroma]).astype(np.float32) - np.array(YUV_ZERO, np.float32)
    return (yuv @ YUV_TO_RGB.T).round().clip(0, 255).astype(np.uint8)


def _from_planes(image: Any, span: int, order: str) -> np.ndarray:
    """A plane of luma, and then one of interleaved chroma."""
    height, width = image.height, image.width
    data, rows = np.frombuffer(image.data, np.uint8), height + 2 * height // span**2
    # Drivers disagree on whether `step` counts the chroma, so the rows' length is taken from the data's.
    if not rows or (step := len(data) // rows) < width:
        raise ValueError(f"it holds {len(data)} bytes, and its size needs {rows * width}")
    luma = data[: height * step].reshape(height, step)[:, :width]
    chroma = data[height * step : rows * step].reshape(height // span, -1, 2)[..., [order.index(c) for c in "uv"]]
    return _from_yuv(luma, chroma.repeat(span, 0).repeat(span, 1)[:, :width])


def _demosaiced(values: np.ndarray, pattern: str) -> np.ndarray:
    """Bilinear: each pixel's missing colours are the mean of its neighbours'."""
    rows, columns = np.indices(values.shape) % 2
    filters, kernel = np.array(list(pattern))[2 * rows + columns], np.outer([1, 2, 1], [1, 2, 1])
    channels = []
    for channel in "rgb":
        known = (filters == channel).astype(np.float32)
        total, weight = (ndimage.convolve(layer, kernel, mode="mirror") for layer in (values * known, known))
        channels.append(np.where(known, values, total / np.maximum(weight, 1)))
    return np.dstack(channels).round().astype(np.uint8)


def _rvl(data: bytes) -> np.ndarray:
    """Wilson's run-length and variable-length code: counts of holes and of readings, then the readings' differences."""
    if len(data) < RVL_SIZE.size + 4:
        raise ValueError("its RVL data is cut short")
    width, height = RVL_SIZE.unpack_from(data)
    check_limit(width * height, MAX_POINTS, "pixels")
    words = np.frombuffer(data, "<u4", (len(data) - RVL_SIZE.size) // 4, RVL_SIZE.size)
    nibbles = (words[:, None] >> np.arange(28, -1, -4, dtype=np.uint32) & 15).ravel().astype(np.int64)
    # A number is three bits a nibble, the lowest first. The fourth bit says that more follow.
    starts = np.flatnonzero(np.r_[True, nibbles[:-1] < 8])
    places = np.arange(len(nibbles)) - np.repeat(starts, np.diff(starts, append=len(nibbles)))
    numbers = np.add.reduceat((nibbles & 7) << 3 * np.minimum(places, 10), starts)
    steps, filled = np.zeros(width * height, np.int64), np.zeros(width * height, bool)
    pixel = at = 0
    while pixel < len(steps):
        if at + 2 > len(numbers):
            raise ValueError("its RVL data is cut short")
        pixel, count = pixel + int(numbers[at]), int(numbers[at + 1])
        if at + 2 + count > len(numbers) or pixel + count > len(steps):
            raise ValueError("its RVL data is damaged")
        steps[pixel : pixel + count], filled[pixel : pixel + count] = numbers[at + 2 : at + 2 + count], True
        pixel, at = pixel + count, at + 2 + count
    return (np.cumsum(steps >> 1 ^ -(steps & 1)) * filled).astype(np.uint16).reshape(height, width)
