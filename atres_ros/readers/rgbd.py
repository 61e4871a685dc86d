"""From a depth camera's messages to a pinhole frame in metres, with registered colour, for bags and the node."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError, one_line
from atres_ros.readers.images import decode_color, decode_depth, encoding_of
from atres_ros.readers.lens import Lens, lens_of, resized, same_shape
from atres_ros.readers.messages import frame_name
from atres_ros.scene.cloud import UNCOLORED
from atres_ros.scene.frame import Camera, Frame, depth_in_metres
from atres_ros.scene.geometry import transform

PAIRED_S = 0.05  # the most that the stamps of a depth image and its colour image may differ
MAX_BASELINE_M, MIN_PARALLEL = 0.2, 0.9  # between a depth camera and its own colour camera; the second is a cosine
MAX_NEAREST_M = 100  # no depth camera reads only things that are farther
SLIGHT_BEND = 0.01  # 2 cm at 2 m, which is within a depth camera's own error
FLATTER = 0.6  # how much less a picture's surfaces must curve, raw or rectified, for that to decide which it is
HIDDEN = 1.1  # a point this many times as far as another on the same colour pixel is behind it
RECTIFIED, RAW = re.compile(r"(?<![a-z])rect|undistort"), re.compile(r"(?<![a-z])raw(?![a-z])")
REGISTERED = re.compile("aligned|registered|to_rgb|to_color")
TRANSPORTS = ("/compressed", "/compressedDepth")


def base_topic(topic: str) -> str:
    """An image topic without its transport."""
    return topic.rpartition("/")[0] if topic.endswith(TRANSPORTS) else topic


def info_topic_of(topic: str) -> str:
    """Where image_transport puts an image topic's `CameraInfo`."""
    topic = base_topic(topic)
    return topic[: topic.rfind("/") + 1] + "camera_info"


def named_raw(topic: str) -> bool | None:
    """Whether the name says that the images are distorted, as image_proc's names do. `image_rect_raw` is rectified."""
    return False if RECTIFIED.search(topic) else True if RAW.search(topic) else None


def is_beside(in_color: np.ndarray) -> bool:
    """Whether a depth camera with this pose in a colour camera's frame can be part of the same device."""
    return bool(np.linalg.norm(in_color[:3, 3]) <= MAX_BASELINE_M and np.trace(in_color[:3, :3]) > 1 + 2 * MIN_PARALLEL)


@dataclass
class DepthCamera:
    """Decodes one camera's images. The topics' names say whether they are rectified."""

    depth_topic: str = ""
    color_topic: str = ""
    config: PerceptionConfig = PerceptionConfig()  # noqa: RUF009  it is frozen
    _is_raw: bool | None = None

    def is_registered(self, depth_frame: str, color_frame: str) -> bool:
        """Whether depth and colour are seen from one place."""
        frames = {frame_name(depth_frame), frame_name(color_frame)} - {""}
        return len(frames) < 2 or bool(REGISTERED.search(self.depth_topic))

    def frame(
        self, depth: Any, info: Any, color: Any = None, color_info: Any = None, in_color: np.ndarray | None = None
    ) -> Frame:
        """A frame at its own origin. `in_color` is its pose in the colour camera's frame, where they are apart."""
        try:
            if not self.is_registered(depth.header.frame_id, info.header.frame_id) and _is_color(info.header.frame_id):
                raise ValueError(
                    f"the depth is in {depth.header.frame_id!r}, and the camera info is that of "
                    f"{info.header.frame_id!r}; set info_topic to the depth's own, or give registered depth "
                    "the colour's frame_id"
                )
            metres = self._metres(decode_depth(depth))
            is_raw = self._is_distorted(metres, info)
            lens, pinhole = (lens_of(info, metres.shape[1], len(metres), raw) for raw in (is_raw, False))
            frame = Frame(_undistorted(metres, lens, pinhole.camera), None, pinhole.camera, np.eye(4))
            if color is None:
                return frame
            pixels = decode_color(color)
            height, width = pixels.shape[:2]
            if color_info is None and not same_shape(width, height, pinhole.camera.width, pinhole.camera.height):
                raise ValueError(
                    f"the colour image is {width} by {height} and the depth {metres.shape[1]} by {len(metres)}, so "
                    "one is not registered to the other; publish the colour's camera info, or set color_info_topic"
                )
            named = named_raw(self.color_topic) if self.config.lens == "auto" else None
            color_lens = lens_of(color_info or info, width, height, is_raw if named is None else named)
            return Frame(frame.depth, painted(frame, pixels, color_lens, in_color), frame.camera, frame.pose)
        except (ValueError, ArithmeticError) as error:
            raise InputError(f"not a valid depth and colour pair: {one_line(error)}") from error

    def depth_scale(self, depth: Any) -> float:
        """The values a metre that this image's integers are read with. Floats have none."""
        return 0 if encoding_of(depth).startswith(("32F", "64F")) else self.config.depth_scale or 1000

    def _metres(self, values: np.ndarray) -> np.ndarray:
        metres = depth_in_metres(values, self.config.depth_scale)
        sample = metres[::4, ::4][np.isfinite(metres[::4, ::4])]
        if sample.size and (nearest := np.percentile(sample, 5)) > MAX_NEAREST_M:
            raise InputError(
                f"the depth starts at {nearest:.0f} m; if it is in millimetres, set perception.depth_scale to 1000"
            )
        return metres

    def _is_distorted(self, depth: np.ndarray, info: Any) -> bool:
        """By the setting, the topics' names, or else the lens that leaves the picture's planes flat."""
        if self.config.lens != "auto":
            return self.config.lens == "raw"
        if (known := named_raw(self.depth_topic) if self._is_raw is None else self._is_raw) is not None:
            return known
        raw, pinhole = (lens_of(info, depth.shape[1], len(depth), raw) for raw in (True, False))
        if raw.bend < SLIGHT_BEND or np.isnan(depth).all():
            return False
        places = np.nan_to_num(raw.project(pinhole.camera.unproject(np.ones(depth.shape))), nan=-1)
        as_raw = _curvature(ndimage.map_coordinates(depth, places, order=1, cval=np.nan))
        as_rectified = _curvature(depth)
        if min(as_raw, as_rectified) < FLATTER * max(as_raw, as_rectified):
            self._is_raw = as_raw < as_rectified
            return self._is_raw
        raise InputError(
            "the camera info has lens distortion, and neither the topic's name nor the picture shows whether the "
            "depth is rectified; set perception.lens to raw or rectified"
        )


def painted(frame: Frame, pixels: np.ndarray, lens: Lens, in_color: np.ndarray | None = None) -> np.ndarray:
    """The colour that another camera saw at each of the frame's pixels, and grey where it saw none."""
    camera = frame.camera
    # Picking single pixels from a far larger picture would alias.
    shrink = min(camera.fx / lens.camera.fx, 1)
    size = max(round(lens.camera.width * shrink), 1), max(round(lens.camera.height * shrink), 1)
    plain = in_color is None and lens == Lens(lens.camera)
    if plain and np.allclose(_terms(resized(lens.camera, camera.width, camera.height)), _terms(camera), atol=0.5):
        return np.asarray(Image.fromarray(pixels).resize((camera.width, camera.height), Image.Resampling.BILINEAR))
    pixels = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
    lens = Lens(resized(lens.camera, *size), lens.coefficients, lens.is_fisheye)
    if in_color is None or (holes := np.isnan(frame.depth)).all():
        indices, seen = _lookup(lens, camera)
    else:  # A hole takes its neighbour's depth, so that the picture has no grey specks.
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        points = transform(in_color, camera.unproject(frame.depth[tuple(nearest)]))
        indices, seen = lens.pixels(points)
        front = np.full(size[0] * size[1], np.inf)
        np.minimum.at(front, indices[seen], points[seen][:, 2])
        seen &= points[..., 2] < HIDDEN * front[indices]
    return np.where(seen[..., None], pixels.reshape(-1, 3)[indices], np.array(UNCOLORED, np.uint8))


def _terms(camera: Camera) -> tuple[float, ...]:
    return camera.fx, camera.fy, camera.cx, camera.cy


def _is_color(frame: str) -> bool:
    return "color" in frame or "rgb" in frame


@lru_cache(8)
def _lookup(lens: Lens, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """`Lens.pixels` for the ray of each of a pinhole's pixels."""
    return lens.pixels(camera.unproject(np.ones((camera.height, camera.width))))


def _undistorted(depth: np.ndarray, lens: Lens, camera: Camera) -> np.ndarray:
    """By the nearest pixel: interpolation would make up surfaces across edges."""
    if lens == Lens(camera):
        return depth
    indices, inside = _lookup(lens, camera)
    return np.where(inside, depth.ravel()[indices], np.float32("nan"))


def _curvature(depth: np.ndarray) -> float:
    """How far the flatter surfaces are from planes, across which a pinhole's inverse depth is linear."""
    bends = []
    for inverse in (1 / depth, 1 / depth.T):
        span = max(len(inverse) // 5, 1)
        middle = inverse[span:-span]
        bends.append(np.abs((inverse[: -2 * span] + inverse[2 * span :]) / middle - 2).ravel())
    known = (every := np.concatenate(bends))[np.isfinite(every)]
    # The floor is the rounding of a millimetre at a few metres.
    return float(np.percentile(known, 25)) + 3e-4 if known.size else np.nan
