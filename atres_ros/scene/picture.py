"""A PNG of a result: the scene, with some objects tinted and boxed."""

import textwrap
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import writing
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import CORNERS, level, look_along, transform, unit
from atres_ros.scene.render import BACKGROUND, picture_of, render, sensor_frame, spacing
from atres_ros.scene.scene import Scene, SceneObject

Color = tuple[int, int, int]
EDGES = [(a, b) for a, b in combinations(range(8), 2) if (CORNERS[a] != CORNERS[b]).sum() == 1]
FACES = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]  # of CORNERS
FOUND, CANDIDATE, LANDMARK, OTHER = (0, 230, 90), (255, 170, 0), (40, 130, 255), (185, 185, 185)
OVERVIEW = Camera(960, 720, 800, 800, 479.5, 359.5)
FONT_PX, LINE_PX, MARGIN_PX = 17, 22, 5
MAX_LINES = 4  # of a caption
TINT = 0.5  # the mark's share in the colour of a mask
VISIBLE_WITHIN_M = 0.1  # a mask that is farther behind the nearest surface is hidden
HEADROOM_M = 2.0  # over the floor; what is higher is cut away, unless it is marked
DOWNWARD, DISTANCE = 1.3, 0.9  # the overview's slope, and its distance in diagonals of the scene
FILLED = 0.9  # the most of a picture that the marked objects, or a line of text, span
NEAR_PLANE_M = 0.05


def save_picture(path: Path, scene: Scene, object_ids: list[int], caption: str, numbered: bool = False) -> None:
    save_png(path, captioned(overview(scene, object_ids, numbered), caption))


def save_png(path: Path, image: Image.Image) -> None:
    with writing(path) as scratch:
        image.save(scratch, "PNG")


def overview(scene: Scene, object_ids: Sequence[int], numbered: bool, landmarks: Sequence[int] = ()) -> Image.Image:
    """The objects are tinted green. Candidates are `numbered`, and keep their own colours inside orange boxes."""
    items = [scene.object(n) for n in object_ids]
    frame = (scene.cloud and sensor_frame(scene.cloud)) or _from_above(scene, [*items, *map(scene.object, landmarks)])
    pixels = picture_of(frame).astype(float)
    if not numbered and len((mask := scene.mask(list(object_ids))).points):
        drawn = render(mask, frame.camera, frame.pose, spacing(mask.points) / 2)
        tinted = drawn.depth < np.nan_to_num(frame.depth, nan=np.inf) + VISIBLE_WITHIN_M
        pixels[tinted] = (1 - TINT) * pixels[tinted] + TINT * np.array(FOUND)
    image = Image.fromarray(pixels.astype(np.uint8))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(FONT_PX)
    if scene.cloud is None:
        for item in scene.objects:
            _draw_edges(draw, _corners(frame, scene, item), OTHER, 1)
        for item in (item for item in items if item.color):
            corners = _corners(frame, scene, item)
            for face in FACES:
                draw.polygon(corners[face].ravel().tolist(), item.color)
    marks = [(scene.object(n), scene.object(n).label, LANDMARK) for n in landmarks]
    marks += [(item, str(n), CANDIDATE) if numbered else (item, "", FOUND) for n, item in enumerate(items, 1)]
    for item, _, color in marks:
        _draw_edges(draw, _corners(frame, scene, item), color, 2)
    for item, tag, color in marks:
        if tag:
            left, top = np.maximum(_corners(frame, scene, item).min(0) - [0, LINE_PX], 0)
            draw_tag(draw, (left, top), tag, color, font)
    return image


def captioned(image: Image.Image, caption: str) -> Image.Image:
    """With the text below it, wrapped to its width."""
    font = ImageFont.load_default(FONT_PX)
    letter_px = font.getlength(caption or " ") / (len(caption) or 1)
    lines = textwrap.wrap(caption, max(int(FILLED * image.width / max(letter_px, 1)), FONT_PX), max_lines=MAX_LINES)
    framed = ImageOps.expand(image, (0, 0, 0, (len(lines) * LINE_PX + 2 * MARGIN_PX) * bool(lines)))
    for n, line in enumerate(lines):
        ImageDraw.Draw(framed).text((MARGIN_PX, image.height + MARGIN_PX + n * LINE_PX), line, "white", font)
    return framed


def draw_tag(draw: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, color: Color, font: Any) -> None:
    """Black text on a coloured plate, whose top left is at `corner`."""
    left, top = corner
    draw.rectangle((left, top, left + font.getlength(text) + 2 * MARGIN_PX, top + font.size + MARGIN_PX), color)
    draw.text((left + MARGIN_PX, top), text, "black", font)


def _from_above(scene: Scene, items: list[SceneObject]) -> Frame:
    """A view from above, across the room towards the objects, with whatever is over them cut away."""
    extents = [scene.extent(item) for item in scene.objects]
    points = scene.cloud.points[scene.cloud.valid] if scene.cloud else np.concatenate(extents or [CORNERS])
    low, high = np.percentile(points, [1, 99], axis=0)
    middle, reach = (low + high) / 2, max(float(np.linalg.norm(high - low)), 0.5)
    target = np.mean([item.center for item in items], 0) if items else middle
    across = (target - middle) @ level(scene.up)[:2].T + [0, 1e-3]
    direction = unit(unit(across) @ level(scene.up)[:2] - DOWNWARD * scene.up)
    pose = look_along((target + middle) / 2 - DISTANCE * reach * direction, direction, scene.up)
    if items:  # back away until they are all in the picture
        local = transform(np.linalg.inv(pose), np.concatenate([item.center + CORNERS * item.size for item in items]))
        depths = (np.abs(local[:, :2]) * OVERVIEW.fx / (FILLED * np.array([OVERVIEW.cx, OVERVIEW.cy]))).max(1)
        pose[:3, 3] -= direction * (depths - local[:, 2]).max(initial=0)
    if scene.cloud is None:
        shape = (OVERVIEW.height, OVERVIEW.width)
        return Frame(np.full(shape, np.nan), np.full((*shape, 3), BACKGROUND, np.uint8), OVERVIEW, pose)
    heights = points @ scene.up
    ceiling = max([np.percentile(heights, 1) + HEADROOM_M, *((scene.extent(item) @ scene.up).max() for item in items)])
    below: Cloud = scene.cloud.select(scene.cloud.valid[heights <= ceiling])
    return render(below, OVERVIEW, pose, spacing(below.points))


def _corners(frame: Frame, scene: Scene, item: SceneObject) -> np.ndarray:
    """(8, 2): x and y, in pixels, of the corners of an object's upright box."""
    local, camera = transform(np.linalg.inv(frame.pose), scene.upright_box(item).corners()), frame.camera
    return local[:, :2] / np.maximum(local[:, 2:], NEAR_PLANE_M) * [camera.fx, camera.fy] + [camera.cx, camera.cy]


def _draw_edges(draw: ImageDraw.ImageDraw, corners: np.ndarray, color: Color, width_px: int) -> None:
    for a, b in EDGES:
        draw.line([*corners[a], *corners[b]], color, width_px)
