"""A PNG of a result: the scene, with some objects tinted and boxed."""

from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import writing
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import CORNERS, level, look_along, transform, unit
from atres_ros.scene.render import BACKGROUND, picture_of, render, sensor_frame, spacing
from atres_ros.scene.scene import Scene, SceneObject

EDGES = [(a, b) for a, b in combinations(range(8), 2) if (CORNERS[a] != CORNERS[b]).sum() == 1]
FOUND, CANDIDATE, OTHER = (0, 230, 90), (255, 170, 0), (185, 185, 185)
OVERVIEW = Camera(960, 720, 800, 800, 479.5, 359.5)


def save_picture(path: Path, scene: Scene, object_ids: list[int], caption: str, numbered: bool = False) -> None:
    """Mark the objects: in green, or in orange with their numbers when they are candidates."""
    items = [scene.object(n) for n in object_ids]
    frame = (scene.cloud and sensor_frame(scene.cloud)) or _overview(scene, items)
    color = CANDIDATE if numbered else FOUND
    pixels = picture_of(frame).astype(float)
    if len((mask := scene.mask(object_ids)).points):
        drawn = render(mask, frame.camera, frame.pose, spacing(mask.points) / 2)
        tinted = drawn.depth < np.nan_to_num(frame.depth, nan=np.inf) + 0.1
        pixels[tinted] = 0.5 * pixels[tinted] + 0.5 * np.array(color)
    image = Image.fromarray(pixels.astype(np.uint8))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(17)
    for item in scene.objects if scene.cloud is None else ():
        _draw_box(draw, frame, scene.upright_box(item).corners(), OTHER, 1)
    for number, item in enumerate(items, 1):
        corner = _draw_box(draw, frame, scene.upright_box(item).corners(), color, 2)
        if numbered:
            draw.text(corner, str(number), "white", font, stroke_width=3, stroke_fill="black")
    draw.rectangle((0, image.height - 30, image.width, image.height), "black")
    draw.text((8, image.height - 25), " ".join(caption.split()), "white", font)
    with writing(path) as scratch:
        image.save(scratch, "PNG")


def _overview(scene: Scene, items: list[SceneObject]) -> Frame:
    """A view from above, across the room towards the objects, with whatever is over them cut away."""
    extents = [scene.extent(item) for item in scene.objects]
    points = scene.cloud.points[scene.cloud.valid] if scene.cloud else np.concatenate(extents or [CORNERS])
    low, high = np.percentile(points, [1, 99], axis=0)
    middle, reach = (low + high) / 2, max(float(np.linalg.norm(high - low)), 0.5)
    target = np.mean([item.center for item in items], 0) if items else middle
    across = (target - middle) @ level(scene.up)[:2].T + [0, 1e-3]
    direction = unit(unit(across) @ level(scene.up)[:2] - 1.3 * scene.up)
    pose = look_along((target + middle) / 2 - 0.9 * reach * direction, direction, scene.up)
    if scene.cloud is None:
        shape = (OVERVIEW.height, OVERVIEW.width)
        return Frame(np.full(shape, np.nan), np.full((*shape, 3), BACKGROUND, np.uint8), OVERVIEW, pose)
    heights = points @ scene.up
    ceiling = max([np.percentile(heights, 1) + 2, *((scene.extent(item) @ scene.up).max() for item in items)])
    below: Cloud = scene.cloud.select(scene.cloud.valid[heights <= ceiling])
    return render(below, OVERVIEW, pose, spacing(below.points))


def _draw_box(
    draw: ImageDraw.ImageDraw, frame: Frame, corners: np.ndarray, color: tuple[int, int, int], width: int
) -> tuple[float, float]:
    """Returns the top left corner of what was drawn."""
    local, camera = transform(np.linalg.inv(frame.pose), corners), frame.camera
    pixels = local[:, :2] / np.maximum(local[:, 2:], 0.05) * [camera.fx, camera.fy] + [camera.cx, camera.cy]
    for a, b in EDGES:
        draw.line([*pixels[a], *pixels[b]], color, width)
    left, top = np.maximum(pixels.min(0), 0) + 4
    return float(left), float(top)
