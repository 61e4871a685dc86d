"""A perceiver that knows the stage's blocks, for tests of the mapper's own work."""

import numpy as np
import torch
from stage import BLUE, GREEN, RED

from atres_ros.config import Config
from atres_ros.perception.naming import Namer, everyday_names
from atres_ros.perception.perceiver import Features, Perceiver
from atres_ros.scene.geometry import unit
from atres_ros.scene.render import picture_of

SKIN = (230, 170, 60)
NAMES = {RED.color: "trash can", BLUE.color: "file cabinet", GREEN.color: "cardboard box", SKIN: "person"}
LIKENESS = 0.16  # the cosine between a patch and its own name, about as SigLIP has it


def vector(name):
    names = everyday_names()
    return np.eye(len(names) + 1, dtype=np.float32)[names.index(name) if name in names else -1]


def features(frame, names, masks):
    """Each patch looks like the things that fill it."""
    masks = torch.tensor(np.array(masks))
    shares = torch.nn.functional.adaptive_avg_pool2d(masks.float(), 14).permute(1, 2, 0).numpy()
    patches = unit(LIKENESS * shares @ np.array([vector(name) for name in names]) + vector("what every picture shares"))
    masks = masks[masks.flatten(1).any(1)]
    return Features(picture_of(frame), masks, torch.full((len(masks),), 0.95), torch.tensor(patches))


class Truth(Perceiver):
    """It tells the blocks by their hue, or by their place when there is no colour."""

    def __init__(self, device="cpu", **perception):
        super().__init__(Config.checked({"device": "cpu", "perception": {"up": "z", "preset": "speed", **perception}}))
        self.blocks, self.frames, self.device, self.origin = (RED, BLUE, GREEN), [], device, lambda: np.eye(4)
        namer = Namer("truth", self.embed_names)
        namer.everyday_vectors = lambda: self.embed_names(everyday_names())
        self.namer, self.embedder = lambda _: namer, lambda _: self

    def embed_names(self, names):
        return np.array([vector(name) for name in names])

    def embed_crops(self, crops):
        return np.array([vector("what every picture shares")] * len(crops))

    def read(self, frame, embedder, timings):
        self.frames.append(frame)
        points = frame.cloud().points @ self.origin()[:3, :3].T + self.origin()[:3, 3]
        if frame.color is None:
            shown = {NAMES[block.color]: block.holds(points) & (points[:, 2] > 0.02) for block in self.blocks}
        else:
            hues = unit(frame.color.reshape(-1, 3).astype(float))
            shown = {name: hues @ unit(np.array(color, float)) > 0.998 for color, name in NAMES.items()}
        rest = ~np.any([np.zeros(len(points), bool), *shown.values()], 0)
        shown |= {"floor": rest & (points[:, 2] < 0.03), "wall": rest & (points[:, 2] >= 0.03)}
        found = features(frame, list(shown), [mask.reshape(frame.depth.shape) for mask in shown.values()])
        return Features(found.image, *(tensor.to(self.device) for tensor in found[1:]))
