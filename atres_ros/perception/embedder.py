"""SigLIP: pictures and names as unit vectors in one space."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from atres_ros.models.device import precision
from atres_ros.models.hub import load


class Embedder:
    """Each half of the model loads when it is first used."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._device = folder, device

    @cached_property
    def _vision(self) -> Any:
        return self._load(SiglipVisionModel)

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        return load(AutoTokenizer, self._folder), self._load(SiglipTextModel)

    def _load(self, half: Any) -> Any:
        return load(half, self._folder, use_safetensors=True, dtype=precision(self._device)).to(self._device).eval()

    @torch.inference_mode()
    def pictures(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        size = (self._vision.config.image_size,) * 2
        resized = np.array([Image.fromarray(crop).resize(size, Image.Resampling.BICUBIC) for crop in crops])
        pixels = torch.tensor(resized, device=self._device).permute(0, 3, 1, 2) / 127.5 - 1
        return _unit(self._vision(pixel_values=pixels.to(self._vision.dtype)).pooler_output)

    @torch.inference_mode()
    def names(self, names: Sequence[str]) -> np.ndarray:
        tokenizer, model = self._text
        # SigLIP was trained on text padded to its full length, and reads the last position.
        tokens = tokenizer(
            [f"a photo of a {name}." for name in names],
            padding="max_length",
            max_length=model.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return _unit(model(input_ids=tokens.input_ids.to(self._device)).pooler_output)


def _unit(vectors: torch.Tensor) -> np.ndarray:
    return torch.nn.functional.normalize(vectors.float(), dim=-1).cpu().numpy()
