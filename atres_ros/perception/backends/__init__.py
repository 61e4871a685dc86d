"""The two kinds of model that perception runs, and the back ends that implement them.

A model's name is its name on the Hugging Face hub. The `model_type` in its `config.json` chooses the back end, whose
class is called with the model's folder and the device.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from atres_ros.errors import SetupError, one_line

if TYPE_CHECKING:
    from torch import Tensor

SEGMENTERS = dict.fromkeys(("sam2", "sam2_video"), "atres_ros.perception.backends.sam2:Sam2")
EMBEDDERS = {"siglip": "atres_ros.perception.backends.siglip:Siglip"}
LOGIT_SCALE = 100  # an embedder's cosines times this are about its logits


class Segmenter(Protocol):
    """Class-free masks. Images are uint8 RGB, (H, W, 3)."""

    def segment(self, image: np.ndarray, depth: np.ndarray, prompts: int) -> "tuple[Tensor, Tensor]":
        """Masks that may overlap: bool, (K, h, w), at any resolution. And their quality from 0 to 1: (K,).

        `depth` is (H, W) in metres, with NaN where there is no reading. `prompts` is the effort to spend.
        """

    def outline(self, window: np.ndarray, points: np.ndarray) -> "tuple[Tensor, Tensor]":
        """Masks of what lies at (P, 2) points, whose x and y run from 0 to 1: bool, (K, H, W). And their quality."""


class Embedder(Protocol):
    """Images and names in one space. Images are uint8 RGB, (H, W, 3)."""

    def embed_patches(self, image: np.ndarray) -> "Tensor":
        """A unit vector for each cell of a grid over the image: (rows, columns, D). A region's is their mean."""

    def embed_crops(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """A unit vector for each whole image: (N, D)."""

    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        """A unit vector for each name: (N, D)."""


def open_backend(backends: Mapping[str, str], folder: Path, device: str) -> Any:
    try:
        model_type = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SetupError(f"{folder}: the model does not load: config.json: {one_line(error)}") from error
    if model_type not in backends:
        raise SetupError(f"{folder}: no back end runs a {model_type!r} model; there are {', '.join(backends)}")
    return resolve_name(backends[model_type])(folder, device)
