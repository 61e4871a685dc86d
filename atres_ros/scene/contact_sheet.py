"""The picture that goes with a question: a close-up of each numbered candidate, and of each landmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import look_along, transform, unit
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.picture import CANDIDATE, LANDMARK, Color, captioned, draw_tag, overview
from atres_ros.scene.render import picture_of, render, spacing
from atres_ros.scene.scene import Scene, SceneObject

TILE_PX, BORDER_PX, OUTLINE_PX, FONT_PX = 256, 2, 3, 26
MAX_COLUMNS = 3
SAMPLED = 300  # of an object's points, to choose its keyframe by and to outline it
STRAY_PERCENT = 1.5  # of those points at each side, which the outline leaves out
MIN_SEEN = 0.15  # the share of those that a keyframe must show
CONTEXT = 1.7  # a close-up's side over the object's: like things are told apart by their surroundings
MIN_SIDE = 0.25  # of the picture's shorter side, so that a small thing is not enlarged to a blur
RENDERED_WORTH = 0.2  # of a rendered view, against a photograph that shows as much
# A close-up that is rendered from the cloud looks down by about 30 degrees, from this many of the object's radii.
DOWNWARD, DISTANCE, MIN_RADIUS_M = 0.6, 3.5, 0.25


@dataclass(frozen=True)
class _View:
    image: Image.Image
    pixels: np.ndarray  # (N, 2) x and y of the object's visible points


def question_picture(scene: Scene, candidates: Sequence[int], landmarks: Sequence[int], caption: str) -> Image.Image:
    """Objects go by id. Nothing is tinted, since the question may be about colour.

    An object list has no pictures to cut from, so it gets one view of all its boxes.
    """
    if not scene.is_perceived or scene.cloud is None:
        return captioned(overview(scene, candidates, numbered=True, landmarks=landmarks), caption)
    marks = [(scene.object(n), str(number), CANDIDATE) for number, n in enumerate(candidates, 1)]
    marks += [(scene.object(n), scene.object(n).label, LANDMARK) for n in landmarks]
    columns = 2 if len(marks) in (1, 2, 4) else MAX_COLUMNS
    sheet = Image.new("RGB", (columns * TILE_PX, -(-len(marks) // columns) * TILE_PX))
    for n, (item, tag, color) in enumerate(marks):
        tile = _tile(_from_keyframes(scene, item) or _from_cloud(scene, item), tag, color)
        sheet.paste(tile, (n % columns * TILE_PX, n // columns * TILE_PX))
    return captioned(sheet, caption)


def _sample(scene: Scene, item: SceneObject) -> np.ndarray:
    points = scene.extent(item)
    return points[:: len(points) // SAMPLED + 1]


def _from_keyframes(scene: Scene, item: SceneObject) -> _View | None:
    """The keyframe that shows most of the object, and of those the one that shows it largest."""
    points = _sample(scene, item)

    def worth(keyframe: StoredKeyframe) -> float:
        places = keyframe.sees(points)[1]
        if (seen := len(places) / len(points)) < MIN_SEEN:
            return 0.0
        width = min(np.ptp(places, axis=0).max(), 1 / CONTEXT)
        return float(seen**2 * np.sqrt(width) * (RENDERED_WORTH if keyframe.kind == "virtual" else 1))

    best = max(scene.keyframes, key=worth, default=None)
    if best is None or not worth(best):
        return None
    image = Image.fromarray(best.image())
    return _View(image, best.sees(points)[1] * image.size)


def _from_cloud(scene: Scene, item: SceneObject) -> _View:
    """Seen from the side of the last camera, or of the room's middle, with whatever is far from it left out."""
    assert scene.cloud is not None and item.indices is not None
    radius_m = max(float(np.linalg.norm(item.size)) / 2, MIN_RADIUS_M)
    source = (
        np.mean([other.center for other in scene.objects], 0) if scene.viewpoint is None else scene.viewpoint[:3, 3]
    )
    across = unit((item.center - source) @ scene.turn[:2].T + [0, 1e-3]) @ scene.turn[:2]
    direction = unit(across - DOWNWARD * scene.up)
    pose = look_along(item.center - DISTANCE * radius_m * direction, direction, scene.up)
    offsets = scene.cloud.points - item.center
    is_near = (np.abs(offsets) < CONTEXT * radius_m).all(1) & (offsets @ direction > -radius_m)
    is_near[item.indices] = True
    cloud = scene.cloud.select(np.flatnonzero(is_near))
    focal_px = TILE_PX / 2 * DISTANCE / CONTEXT
    camera = Camera(TILE_PX, TILE_PX, focal_px, focal_px, TILE_PX / 2, TILE_PX / 2)
    _, rows, columns = camera.project(transform(np.linalg.inv(pose), _sample(scene, item)))
    image = Image.fromarray(picture_of(render(cloud, camera, pose, spacing(cloud.points))))
    return _View(image, np.column_stack([columns, rows]))


def _tile(view: _View, tag: str, color: Color) -> Image.Image:
    (low, high), size = np.percentile(view.pixels, [STRAY_PERCENT, 100 - STRAY_PERCENT], 0), np.array(view.image.size)
    extent = (high - low).max()
    side = max(np.clip(CONTEXT * extent, MIN_SIDE * size.min(), size.min()), extent)
    # Within the picture, or centred on it along a side that is too short.
    corner = np.where(side < size, np.clip((low + high - side) / 2, 0, np.maximum(size - side, 0)), (size - side) / 2)
    inner_px = TILE_PX - 2 * BORDER_PX
    tile = view.image.crop((*corner, *(corner + side))).resize((inner_px, inner_px), Image.Resampling.BICUBIC)
    outline = (np.array([low, high]) - corner) * inner_px / side + [[-OUTLINE_PX], [OUTLINE_PX]]
    draw = ImageDraw.Draw(tile)
    draw.rectangle(np.clip(outline, 0, inner_px - 1).ravel().tolist(), outline=color, width=OUTLINE_PX)
    draw_tag(draw, (0, 0), tag, color, ImageFont.load_default(FONT_PX))
    return ImageOps.expand(tile, BORDER_PX)
