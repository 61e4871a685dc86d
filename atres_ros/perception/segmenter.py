"""Class-free 2D masks from SAM 2."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate
from transformers import Sam2Config, Sam2Model

from atres_ros.perception.models import load, precision

SIZE_PX = 512  # half of what SAM was trained at: a quarter of the cost, for about the same recall
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
MIN_QUALITY, MIN_STABILITY = 0.6, 0.75
BATCH = 8


class Segmenter:
    def __init__(self, folder: Path, device: str) -> None:
        config = load(Sam2Config, folder)
        config.prompt_encoder_config.image_size = SIZE_PX
        config.vision_config.backbone_feature_sizes = [[SIZE_PX // stride] * 2 for stride in (4, 8, 16)]
        self._model = load(Sam2Model, folder, config=config, use_safetensors=True).to(device).eval()
        self._device = device

    def masks(self, image: np.ndarray, valid: np.ndarray, thorough: bool) -> tuple[np.ndarray, np.ndarray]:
        """(K, H, W) boolean masks, and the quality of each from 0 to 1.

        Prompts fall only on `valid` pixels. `thorough` also looks closely at each quarter, for small things.
        """
        masks, quality = self._prompt_grid(image, valid, 10 if thorough else 7)
        height, width = valid.shape
        for top, left in [(y, x) for y in (0, 0.4) for x in (0, 0.4)] if thorough else []:
            tile = np.s_[int(top * height) : int((top + 0.6) * height), int(left * width) : int((left + 0.6) * width)]
            parts, scores = self._prompt_grid(image[tile], valid[tile], 9)
            cut = parts[:, 0 if top else -1].any(1) | parts[:, :, 0 if left else -1].any(1)
            placed = np.zeros(((~cut).sum(), height, width), bool)
            placed[:, tile[0], tile[1]] = parts[~cut]
            masks, quality = np.concatenate([masks, placed]), np.r_[quality, scores[~cut]]
        kept = _unlike(masks[:, ::4, ::4], quality)
        return masks[kept], quality[kept]

    @torch.inference_mode()
    def _prompt_grid(self, image: np.ndarray, valid: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        grid = (np.indices((side, side)).reshape(2, -1).T + 0.5) / side
        grid = grid[valid[tuple((grid * valid.shape).astype(int).T)]]
        nothing = np.zeros((0, *valid.shape), bool), np.zeros(0)
        if not len(grid):
            return nothing
        resized = np.asarray(Image.fromarray(image).resize((SIZE_PX, SIZE_PX), Image.Resampling.BILINEAR))
        pixels = self._tensor((resized / 255 - MEAN) / STD).permute(2, 0, 1)[None]
        with torch.autocast("cpu", torch.bfloat16, enabled=precision(self._device) == torch.bfloat16):
            features = self._model.get_image_embeddings(pixels)
            outputs = [
                self._model(image_embeddings=features, input_points=points[None, :, None])
                for points in self._tensor(grid[:, ::-1] * SIZE_PX).split(BATCH)
            ]
        logits = torch.cat([output.pred_masks[0].flatten(0, 1) for output in outputs]).float()
        quality = torch.cat([output.iou_scores.flatten() for output in outputs]).float()
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
        good = (quality > MIN_QUALITY) & (stability > MIN_STABILITY)
        logits, scores = logits[good], (quality * stability)[good].cpu().numpy()
        if not (kept := _unlike((logits > 0).cpu().numpy(), scores)):
            return nothing
        return (interpolate(logits[kept][None], valid.shape, mode="bilinear")[0] > 0).cpu().numpy(), scores[kept]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)


def _unlike(masks: np.ndarray, quality: np.ndarray) -> list[int]:
    """The best mask of each set of near copies."""
    flat = masks.reshape(len(masks), masks.shape[1] * masks.shape[2]).astype(np.float32)
    common, area = flat @ flat.T, flat.sum(1)
    iou = common / np.maximum(area[:, None] + area - common, 1)
    kept: list[int] = []
    for n in np.argsort(-quality).tolist():
        if area[n] and not (iou[n, kept] > 0.75).any():
            kept.append(n)
    return kept
