"""Class-free 2D masks from SAM 2."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate, one_hot
from transformers import Sam2Config, Sam2Model

from atres_ros.models.device import precision
from atres_ros.models.hub import load
from atres_ros.perception.prompts import SIDE_PX, Patches, patches

SIZE_PX = 4 * SIDE_PX  # half of what SAM was trained at: a quarter of the cost, for about the same recall
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MIN_QUALITY, MIN_STABILITY = 0.35, 0.6
BATCH = {"cpu": 8, "cuda": 32}  # prompts


class Segmenter:
    """Tensors stay on the device until the masks are chosen."""

    def __init__(self, folder: Path, device: str, size_px: int = SIZE_PX) -> None:
        config = load(Sam2Config, folder)
        config.prompt_encoder_config.image_size = size_px
        config.vision_config.backbone_feature_sizes = [[size_px // stride] * 2 for stride in (4, 8, 16)]
        self._model = load(Sam2Model, folder, config=config, use_safetensors=True).to(device).eval()
        self._device, self._size_px, self._dtype = device, size_px, precision(device)

    @torch.inference_mode()
    def masks(self, image: np.ndarray, depth: np.ndarray, prompts: int, close: bool) -> tuple[np.ndarray, np.ndarray]:
        """(K, H, W) boolean masks, and the quality of each from 0 to 1.

        `close` also looks at each quarter of the picture by itself, for small things.
        """
        masks, quality = self._search(image, patches(image, depth), prompts)
        height, width = depth.shape
        for top, left in [(y, x) for y in (0, 0.4) for x in (0, 0.4)] if close else []:
            tile = np.s_[int(top * height) : int((top + 0.6) * height), int(left * width) : int((left + 0.6) * width)]
            found = patches(image[tile], depth[tile])
            parts, scores = self._search(image[tile], replace(found, worth=found.worth * found.contrast), prompts)
            whole = ~(parts[:, 0 if top else -1].any(1) | parts[:, :, 0 if left else -1].any(1))
            placed = parts.new_zeros((int(whole.sum()), height, width))
            placed[:, tile[0], tile[1]] = parts[whole]
            masks, quality = torch.cat([masks, placed]), torch.cat([quality, scores[whole]])
        kept = _unlike(masks[:, ::3, ::3], quality) if close else slice(None)
        return masks[kept].cpu().numpy(), quality[kept].cpu().numpy()

    def _search(self, image: np.ndarray, found: Patches, prompts: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Prompt in rounds, each time at the patches that the masks so far explain least."""
        batch = BATCH[self._device]
        members = one_hot(self._tensor(found.labels).long().flatten()).float()
        centers, worth = self._tensor(found.centers), self._tensor(found.worth)
        logits, quality = members.new_zeros((0, SIDE_PX, SIDE_PX)), members.new_zeros(0)
        explained, count = torch.zeros_like(worth), min(prompts, int(np.count_nonzero(found.worth)))
        features = self.encode(image) if count else None
        for done in range(0, count, batch):
            chosen = (worth * (1.01 - explained)).topk(min(batch, count - done)).indices
            worth[chosen] = 0
            new, scores = self.prompt(features, centers[chosen])
            logits, quality = torch.cat([logits, new]), torch.cat([quality, scores])
            if len(new):
                flat, areas = (new > 0).flatten(1).float(), members.sum(0)
                # A mask explains a patch that it holds, and the better the nearer they are in size.
                fit = flat @ members / areas * (areas / flat.sum(1, keepdim=True)).clamp(max=1) ** 0.15
                explained = torch.maximum(explained, fit.amax(0))
        return self.finish(logits, quality, image.shape[:2])

    def encode(self, image: np.ndarray) -> Any:
        pixels = self._tensor(image).permute(2, 0, 1)[None] / 255
        pixels = interpolate(pixels, (self._size_px,) * 2, mode="bilinear", antialias=True)
        with self._autocast():
            return self._model.get_image_embeddings(
                (pixels - self._tensor(MEAN)[:, None, None]) / self._tensor(STD)[:, None, None]
            )

    def prompt(self, features: Any, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits and quality of the good masks at (N, 2) points, whose x and y run from 0 to 1."""
        with self._autocast():
            output = self._model(image_embeddings=features, input_points=points[None, :, None] * self._size_px)
        logits, quality = output.pred_masks[0].flatten(0, 1).float(), output.iou_scores.flatten().float()
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
        good = (quality > MIN_QUALITY) & (stability > MIN_STABILITY)
        return logits[good], (quality * stability)[good]

    @staticmethod
    def finish(logits: torch.Tensor, quality: torch.Tensor, shape: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Masks of the picture's shape, less near copies."""
        if not (kept := _unlike(logits > 0, quality)):
            return logits.new_zeros((0, *shape), dtype=torch.bool), quality[:0]
        return torch.cat(
            [interpolate(part[None], shape, mode="bilinear")[0] > 0 for part in logits[kept].split(16)]
        ), quality[kept]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device, self._dtype, enabled=self._dtype != torch.float32)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._device).float()


def _unlike(masks: torch.Tensor, quality: torch.Tensor) -> list[int]:
    """The best mask of each set of near copies."""
    flat = masks.flatten(1).float()
    common, area = flat @ flat.T, flat.sum(1)
    alike = (common > 0.8 * (area[:, None] + area - common)).cpu().numpy()
    kept: list[int] = []
    for n in quality.argsort(descending=True).tolist():
        if alike[n, n] and not alike[n, kept].any():
            kept.append(n)
    return kept
