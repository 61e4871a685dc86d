"""How well one answer fits its targets. Boxes are (K, 2, 3) arrays of low and high corners."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from atres_ros.scene.geometry import box_iou

THRESHOLDS = (0.25, 0.5)


def matched_ious(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The IoUs of the one-to-one pairing whose sum is greatest."""
    ious = box_iou(predicted[:, None, 0], predicted[:, None, 1], true[:, 0], true[:, 1])
    return ious[linear_sum_assignment(ious, maximize=True)]


def box_f1(predicted: np.ndarray, true: np.ndarray) -> dict[float, float]:
    """F1 at each threshold. With one target and at most one box, it is 1 for a hit and 0 for a miss."""
    ious, count = matched_ious(predicted, true), len(predicted) + len(true)
    return {least: 2 * int((ious >= least).sum()) / count if count else 1.0 for least in THRESHOLDS}


def mask_iou(predicted: np.ndarray, true: np.ndarray) -> float:
    """Of two boolean masks, of which `true` is not empty."""
    return float(np.count_nonzero(predicted & true) / np.count_nonzero(predicted | true))
