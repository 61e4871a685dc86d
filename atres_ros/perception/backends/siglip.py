"""SigLIP and SigLIP 2: images, their patches and names in one space."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import linear, normalize
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from atres_ros.models.device import precision
from atres_ros.models.hub import load


class Siglip:
    """Each tower loads when it is first used."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._device = folder, device

    @torch.inference_mode()
    def embed_patches(self, image: np.ndarray) -> Tensor:
        """What the pooling head would give if it attended to each patch alone, after TextRegion (Xiao et al., 2025)."""
        model, head = self._vision
        hidden = model(pixel_values=self._pixels([image])).last_hidden_state[0]
        values = linear(hidden, head.attention.in_proj_weight.chunk(3)[2], head.attention.in_proj_bias.chunk(3)[2])
        pooled, side = head.attention.out_proj(values), model.config.image_size // model.config.patch_size
        return normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=-1).unflatten(0, (side, side))

    @torch.inference_mode()
    def embed_crops(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        return _unit(self._vision[0](pixel_values=self._pixels(crops)).pooler_output)

    @torch.inference_mode()
    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        tokenizer, model = self._text
        # SigLIP was trained on lower-case text padded to its full length, and reads the last position.
        tokens = tokenizer(
            [f"a photo of a {name.lower()}." for name in names],
            padding="max_length",
            max_length=model.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return _unit(model(input_ids=tokens.input_ids.to(self._device)).pooler_output)

    @cached_property
    def _vision(self) -> tuple[Any, Any]:
        """The vision tower, and its pooling head."""
        model = self._load(SiglipVisionModel)
        return model, next(module for name, module in model.named_modules() if name.rpartition(".")[2] == "head")

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        return load(AutoTokenizer, self._folder), self._load(SiglipTextModel)

    def _load(self, tower: Any) -> Any:
        return load(tower, self._folder, use_safetensors=True, dtype=precision(self._device)).to(self._device).eval()

    def _pixels(self, images: Sequence[np.ndarray]) -> Tensor:
        model = self._vision[0]
        size = (model.config.image_size,) * 2
        resized = np.array([Image.fromarray(image).resize(size, Image.Resampling.BICUBIC) for image in images])
        return (torch.tensor(resized, device=self._device).permute(0, 3, 1, 2) / 127.5 - 1).to(model.dtype)


def _unit(vectors: Tensor) -> np.ndarray:
    return normalize(vectors.float(), dim=-1).cpu().numpy()
