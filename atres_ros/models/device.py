"""Which device runs the models, and at what precision."""

import logging
import os
from typing import Any

from atres_ros.config import Device
from atres_ros.errors import SetupError

log = logging.getLogger(__name__)
# Read when torch loads. Its threads otherwise spin while they wait, which is several times slower on a busy computer.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def choose_device(device: Device) -> str:
    import torch

    if device == "cpu" or torch.cuda.is_available():
        return "cpu" if device == "cpu" else "cuda"
    if device == "cuda":
        raise SetupError(f"device is cuda, but torch {torch.__version__} sees no CUDA device")
    log.warning("no CUDA device: the models run on the CPU")
    return "cpu"


def precision(device: str) -> Any:
    """Half precision on CUDA, and on a CPU that has instructions for it; on any other it would be slower."""
    import torch

    if device == "cuda":
        return torch.float16
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32
