"""The example's garage: where its things are, and the same scene with one missing."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from atres_ros import api

# (row, column) of a pixel on each.
TANK, REAR_WHEEL, HEADLIGHT, SWITCH = (205, 420), (300, 135), (157, 534), (30, 148)
RED_BIN, LOW_BOX, HIGH_BOX, PLANK = (215, 580), (255, 650), (65, 560), (84, 94)


def covers(scene, object_id, pixel):
    return np.ravel_multi_index(pixel, scene.cloud.shape) in scene.object(object_id).indices


def without(scene, pixel):
    """Its map has missed the small thing at this pixel."""
    missed = {item.id for item in scene.objects if covers(scene, item.id, pixel) and item.size.max() < 0.5}
    return replace(scene, objects=tuple(item for item in scene.objects if item.id not in missed))


def painted_over(scene, pixel, reach=28):
    """Its first keyframe, with the wall's colour around this pixel."""
    keyframe, (row, column) = next(k for k in scene.keyframes if k.kind == "photo"), pixel
    image = keyframe.image().copy()
    window = image[max(row - reach, 0) : row + reach, column - reach : column + reach]
    window[:] = np.median(window, (0, 1))
    Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=95)
    patches = api.perceiver(api.DEFAULTS).embedder(scene.embedder).embed_patches(image).half().cpu().numpy()
    return replace(keyframe, jpeg=jpeg.getvalue(), patches=patches)
