"""How many plain descriptions of the example frame land on the right thing.

Usage: python -m benchmarks.example [SAVED_SCENE]

One lands when the first candidate's box in the picture has an IoU of 0.3 with one of its boxes below.
"""

import argparse

import numpy as np

from atres_ros import api
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.scene import Scene

WIDTH_PX = 741
# Left, top, right and bottom, in pixels. The sentences and the boxes are model-labelled.
THINGS = {
    "the motorcycle": [(92, 78, 685, 453)],
    "the red motorbike": [(92, 78, 685, 453)],
    "the bench": [(42, 106, 282, 307)],
    "the wooden bench behind the motorcycle": [(42, 106, 282, 307)],
    "the front wheel": [(519, 279, 685, 453)],
    "the rear wheel": [(119, 234, 290, 402)],
    "the wheel on the left": [(119, 234, 290, 402), (0, 167, 44, 230)],
    "the headlight": [(511, 124, 561, 189)],
    "the black seat": [(150, 159, 357, 259)],
    "the red fuel tank": [(326, 156, 488, 246)],
    "the engine": [(329, 240, 480, 368)],
    "the red bin": [(523, 181, 617, 252)],
    "the white plastic tub": [(562, 139, 625, 169), (365, 62, 403, 86)],
    "the cardboard box next to the red bin": [(614, 186, 684, 276)],
    "the big cardboard box on the top shelf": [(527, 29, 594, 99)],
    "a cardboard box": [(527, 29, 594, 99), (591, 66, 636, 100), (614, 186, 684, 276), (636, 77, 678, 102)],
    "the shelves": [(339, 0, 720, 296), (513, 0, 720, 296), (339, 0, 519, 279)],
    "the door": [(179, 0, 301, 195)],
    "the bicycle": [(0, 126, 134, 230), (0, 126, 47, 230)],
    "the floor": [(0, 218, 741, 500)],
    "the yellow bottle": [(400, 52, 418, 92)],
    "the orange turn signal": [(463, 176, 488, 202), (561, 118, 582, 143), (147, 222, 167, 246)],
    "the tail light": [(91, 195, 131, 222)],
    "the light switch": [(139, 20, 158, 40), (88, 0, 102, 17)],
    "the mirror": [(333, 109, 375, 142), (501, 20, 518, 59)],
    "the exhaust pipe": [(173, 301, 329, 371), (173, 251, 479, 377)],
    "the red fender": [(503, 267, 644, 332), (109, 212, 265, 265)],
    "the blue can": [(455, 70, 473, 88)],
    "the handlebars": [(356, 78, 544, 174)],
    "the wooden wall": [(0, 0, 181, 134)],
}


def main(scene: Scene) -> None:
    landed = 0
    for sentence, boxes in THINGS.items():
        result, iou, label = api.ground(scene, sentence), 0.0, ""
        if result.status != "not_found":
            item, truth = result.candidates[0].object, np.array(boxes)
            low, high = np.percentile(np.divmod(np.asarray(item.indices), WIDTH_PX)[::-1], [0.5, 99.5], axis=1)
            iou = box_iou(low, high, truth[:, :2], truth[:, 2:]).max()
            label = f"{item.label} {item.id}"
        landed += iou >= 0.3
        print(f"{'right' if iou >= 0.3 else 'wrong'}  {sentence:42} {result.status:10} IoU {iou:.2f}  {label}")
    print(f"{landed} of {len(THINGS)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", default="example", metavar="SAVED_SCENE")
    main(api.scan(parser.parse_args().scene))
