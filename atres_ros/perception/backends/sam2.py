"""Class-free masks from SAM 2."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, interpolate, layer_norm
from transformers import Sam2Config, Sam2Model

from atres_ros.models.device import precision
from atres_ros.models.hub import load
from atres_ros.perception.prompts import SIDE_PX, patches

SIZE_PX = 4 * SIDE_PX  # half of what SAM was trained at: a quarter of the cost, for about the same recall
MASK_PX = 2 * SIDE_PX  # the logits are smooth, so upsampling them before the threshold gives finer edges
WINDOW_PX = 384  # for a window around one thing; at 256 the masks fray
STRIDE_PX = 16  # of the coarsest feature map
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which SAM normalises its input with
MIN_QUALITY, MIN_STABILITY = 0.35, 0.6  # SAM's predicted IoU, and the IoU of the masks at logits 1 and -1
DUPLICATE_IOU = 0.8  # for non-maximum suppression
EXPLAINED_CEILING = 1.01  # just over 1, so that fully explained patches still rank above those already prompted
SIZE_POWER = 0.15  # how much less a mask explains a patch that is far smaller than it
PROMPTS_PER_ROUND = 8
DECODER_BATCH = {"cpu": 2, "cuda": PROMPTS_PER_ROUND}  # on a CPU, two prompts' activations fit in the cache


class Sam2:
    def __init__(self, folder: Path, device: str) -> None:
        config = load(Sam2Config, folder)
        config.prompt_encoder_config.image_size = SIZE_PX
        self._model = load(Sam2Model, folder, config=config, use_safetensors=True).to(device).eval()
        self._device, self._dtype = device, precision(device)

    @torch.inference_mode()
    def segment(self, image: np.ndarray, depth: np.ndarray, prompts: int) -> tuple[Tensor, Tensor]:
        """Prompt in rounds, each time at the patches that the masks so far explain least."""
        found = patches(image, depth)
        labels, centers, worth = self._tensor(found.labels).long().flatten(), *map(self._tensor, found[1:])
        areas, explained = labels.bincount(), torch.zeros_like(worth)
        logits, quality = worth.new_zeros((0, SIDE_PX, SIDE_PX)), worth.new_zeros(0)
        if not (count := min(prompts, int(np.count_nonzero(found.worth)))):
            return logits > 0, quality
        features = self._encode(image, SIZE_PX)
        for done in range(0, count, PROMPTS_PER_ROUND):
            chosen = (worth * (EXPLAINED_CEILING - explained)).topk(min(PROMPTS_PER_ROUND, count - done)).indices
            worth[chosen] = 0
            for points in centers[chosen].split(DECODER_BATCH[self._device]):
                new, scores = self._prompt(features, points)
                logits, quality = torch.cat([logits, new]), torch.cat([quality, scores])
                inside = (new > 0).flatten(1).float()
                held = inside.new_zeros((len(new), len(areas))).index_add_(1, labels, inside) / areas
                fit = held * (areas / inside.sum(1, keepdim=True)).clamp(max=1) ** SIZE_POWER
                explained = torch.cat([explained[None], fit]).amax(0)
        if not (kept := _distinct(logits > 0, quality)):
            return logits[:0] > 0, quality[:0]
        return interpolate(logits[kept][None], (MASK_PX, MASK_PX), mode="bilinear")[0] > 0, quality[kept]

    @torch.inference_mode()
    def outline(self, window: np.ndarray, points: np.ndarray) -> tuple[Tensor, Tensor]:
        logits, quality = self._prompt(self._encode(window, WINDOW_PX), self._tensor(points))
        if not len(logits):
            return logits > 0, quality
        return interpolate(logits[None], window.shape[:2], mode="bilinear")[0] > 0, quality

    def _encode(self, image: np.ndarray, size_px: int) -> list[Tensor]:
        """The decoder's inputs, with channels last and a row for each of the coarsest map's N cells.

        They are the image tokens and their positions, (N, C), and the finer maps, (N, 4, C/4) and (N, 4, 4, C/8).
        """
        pixels = self._tensor(image).permute(2, 0, 1)[None] / 255
        pixels = interpolate(pixels, (size_px, size_px), mode="bilinear", antialias=True)
        pixels = (pixels - self._tensor(MEAN)[:, None, None]) / self._tensor(STD)[:, None, None]
        with self._autocast():
            levels = self._model.get_image_features(pixels, return_dict=True).fpn_hidden_states
        (finest, fine, coarse), side = (level[:, 0] for level in levels), size_px // STRIDE_PX
        centers = (torch.arange(side, device=self._device) + 0.5) / side
        positions = self._model.shared_image_embedding(torch.stack(torch.meshgrid(centers, centers, indexing="xy"), -1))
        return [
            (
                coarse + self._model.no_memory_embedding[0] + self._model.prompt_encoder.no_mask_embed.weight
            ).contiguous(),
            positions.flatten(0, 1),
            fine.reshape(side, 2, side, 2, -1).permute(0, 2, 1, 3, 4).reshape(side**2, 4, -1),
            finest.reshape(side, 2, 2, side, 2, 2, -1).permute(0, 3, 1, 4, 2, 5, 6).reshape(side**2, 4, 4, -1),
        ]

    def _prompt(self, features: list[Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and quality of the good masks at (P, 2) points, whose x and y run from 0 to 1."""
        with self._autocast():
            logits, quality = (output.flatten(0, 1).float() for output in self._decode(features, points))
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
        good = (quality > MIN_QUALITY) & (stability > MIN_STABILITY)
        return logits[good], (quality * stability)[good]

    def _decode(self, features: list[Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
        """SAM's mask decoder, with channels last throughout: half the time of the library's forward pass on a CPU.

        Returns three masks for each point, (P, 3, h, h) at a quarter of the input's size, and their IoU, (P, 3).
        """
        tokens, positions, fine, finest = features
        decoder, count, side = self._model.mask_decoder, len(points), math.isqrt(len(tokens))
        labels = torch.ones((1, count, 1), dtype=torch.int, device=self._device)
        prompts = self._model.prompt_encoder(points[None, :, None] * SIZE_PX, labels, None, None)[0]
        outputs = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        queries, keys = decoder.transformer(
            point_embeddings=torch.cat([outputs.expand(1, count, -1, -1), prompts], 2),
            image_embeddings=tokens.repeat(count, 1, 1).mT[..., None],
            image_positional_embeddings=positions.T[None, ..., None],
            attention_similarity=None,
        )
        norm = decoder.upscale_layer_norm
        upscaled = _upscale(decoder.upscale_conv1, keys[:, 0]) + fine
        upscaled = gelu(layer_norm(upscaled, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
        upscaled = gelu(_upscale(decoder.upscale_conv2, upscaled).add_(finest))
        # Tokens 0 to 2 are the object score, the IoU and the single-mask output.
        kernels = torch.stack([decoder.output_hypernetworks_mlps[n](queries[0, :, 2 + n]) for n in (1, 2, 3)], 1)
        logits = (kernels @ upscaled.flatten(1, 3).mT).view(count, 3, side, side, 2, 2, 2, 2)
        logits = logits.permute(0, 1, 2, 4, 6, 3, 5, 7).reshape(count, 3, 4 * side, 4 * side)
        return logits, decoder.iou_prediction_head(queries[0, :, 1])[:, 1:]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device, self._dtype, enabled=self._dtype != torch.float32)

    def _tensor(self, values: object) -> Tensor:
        return torch.tensor(values, device=self._device).float()


def _upscale(convolution: torch.nn.ConvTranspose2d, cells: Tensor) -> Tensor:
    """A transposed convolution whose kernel and stride are 2, as a matrix product: (..., C) to (..., 4, C')."""
    assert convolution.bias is not None
    weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return torch.nn.functional.linear(cells, weight, convolution.bias.repeat(4)).unflatten(-1, (4, -1))


def _distinct(masks: Tensor, quality: Tensor) -> list[int]:
    """Non-maximum suppression: the best mask of each set of near duplicates."""
    flat = masks.flatten(1).float()
    common, area = flat @ flat.T, flat.sum(1)
    alike = (common > DUPLICATE_IOU * (area[:, None] + area - common)).cpu().numpy()
    kept: list[int] = []
    for n in quality.argsort(descending=True).tolist():
        if alike[n, n] and not alike[n, kept].any():
            kept.append(n)
    return kept
