"""The device, and each model run once on it. It is a program, so that torch loads in a process of its own."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.doctor.findings import Finding, send
from atres_ros.doctor.install import TORCH
from atres_ros.errors import AtresError, SetupError, is_out_of_memory, one_line
from atres_ros.models.hub import locate
from atres_ros.perception.backends import EMBEDDERS, SEGMENTERS, open_backend

PICTURE = np.zeros((64, 64, 3), np.uint8)
FETCH = "`atres fetch FOLDER` where there is a network, then give that folder: --models here, models:= to the launch"


def check_models(config: Config) -> Iterator[Finding]:
    device, finding = _device(config)
    yield finding
    yield _model(config.models.segmenter, config, lambda folder: _segment(folder, device))
    yield _model(config.models.embedder, config, lambda folder: _embed(folder, device))
    if named := config.checkpoint or config.dialogue.checkpoint:
        try:
            api.configured_policy(config.changed({"device": device}))
            yield Finding("ok", "checkpoint", f"{named} loads")
        except AtresError as error:
            yield Finding("FAULT", "checkpoint", str(error), "give a whole folder that `atres train` wrote")


def _device(config: Config) -> tuple[str, Finding]:
    import torch

    if config.device == "cpu":
        return "cpu", Finding("ok", "device", f"the CPU, with torch {torch.__version__}")
    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add(1).item()
            free_gb = torch.cuda.mem_get_info()[0] / 1e9
        except RuntimeError as error:
            return "cpu", Finding("FAULT", "device", one_line(error), f"free the GPU's memory, or {TORCH}")
        return "cuda", Finding("ok", "device", f"{torch.cuda.get_device_name()}, with {free_gb:.1f} GB free")
    text = f"torch {torch.__version__} sees no CUDA device"
    if config.device == "auto" and not (shutil.which("nvidia-smi") or Path("/etc/nv_tegra_release").exists()):
        return "cpu", Finding("ok", "device", f"the CPU, as {text}")
    fix = "see that the NVIDIA driver runs and is new enough for that torch" if torch.version.cuda else TORCH
    return "cpu", Finding(
        "FAULT" if config.device == "cuda" else "warn", "device", text, f"{fix}; or set device to cpu"
    )


def _model(name: str, config: Config, run: Callable[[Path], None]) -> Finding:
    try:
        folder = locate(name, config.models)
    except SetupError:
        folder = None
    if folder is None or not any(folder.glob("*.safetensors")):
        if config.models.folder:
            fix = f"atres fetch {config.models.folder}"
            return Finding("FAULT", "model", f"{name} is not in {config.models.folder}", fix)
        return Finding("warn", "model", f"{name} will download when it is first used", FETCH)
    try:
        run(folder)
    except Exception as error:
        if is_out_of_memory(error):
            return Finding("FAULT", "model", f"{name}: out of memory", "free some; for a GPU's, set device to cpu")
        if not isinstance(error, SetupError) or isinstance(error.__cause__, ImportError):
            raise  # no fault of its files
        again = f"run `atres fetch {config.models.folder}`" if config.models.folder else "it will download again"
        whole = folder if config.models.folder else folder.parents[1]  # the cache's snapshot holds only links
        return Finding("FAULT", "model", str(error), f"delete {whole}; then {again}")
    return Finding("ok", "model", f"{name} runs")


def _segment(folder: Path, device: str) -> None:
    open_backend(SEGMENTERS, folder, device).segment(PICTURE, np.ones(PICTURE.shape[:2]), 1)


def _embed(folder: Path, device: str) -> None:
    embedder = open_backend(EMBEDDERS, folder, device)
    embedder.embed_patches(PICTURE)
    embedder.embed_names(["chair"])


if __name__ == "__main__":
    os.environ["HF_HUB_OFFLINE"] = "1"  # read when the hub's library loads; a check downloads nothing
    send(check_models(Config.model_validate_json(sys.argv[1])))
