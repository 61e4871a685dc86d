"""Run the trainer on accelerate: in this process, or in several on this machine."""

import logging
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from atres_ros.config import ModelsConfig
from atres_ros.errors import AtresError, SetupError
from atres_ros.models.libraries import library
from atres_ros.training.config import TrainingConfig
from atres_ros.training.trainer import MAX_GRADIENT, Trainer


def check(settings: TrainingConfig, device: str) -> None:
    for name in ("accelerate", "peft", "matplotlib"):
        library(name, "train")
    if settings.run.zero and find_spec("deepspeed") is None:  # importing it prints to standard output
        raise SetupError("run.zero needs deepspeed: pip install 'atres_ros[deepspeed]'")
    if device == "cuda" and settings.run.processes > (count := torch.cuda.device_count()):
        raise SetupError(f"run.processes is {settings.run.processes}, and this machine has {count} CUDA devices")
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise SetupError("`atres train` starts its own processes: set run.processes, and use no launcher")


def fit(settings: TrainingConfig, out: Path, models: ModelsConfig, device: str) -> None:
    if settings.run.processes == 1 and not settings.run.zero:
        return Trainer(settings, out, models, _accelerator(settings, device)).fit()
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory(prefix="atres-") as meeting:
        try:
            torch.multiprocessing.spawn(
                _process, (settings, out, models, device, meeting, errors), settings.run.processes
            )
        except torch.multiprocessing.ProcessExitedException as error:
            cause = errors.get() if not errors.empty() else f"{error}; the same command resumes the training"
            raise AtresError(cause) from error
        except torch.multiprocessing.ProcessRaisedException as error:  # perhaps only on losing the one that failed
            if errors.empty():
                raise
            raise AtresError(errors.get()) from error


def _process(
    rank: int, settings: TrainingConfig, out: Path, models: ModelsConfig, device: str, meeting: str, errors: Any
) -> None:
    count = settings.run.processes
    os.dup2(2, 1)  # standard output is for the result
    logging.basicConfig(format="atres: %(message)s")
    logging.getLogger("atres_ros").setLevel(logging.ERROR if rank else logging.INFO)
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0", "GLOO_SOCKET_IFNAME": "lo", "DS_ACCELERATOR": device}
    os.environ.setdefault("OMP_NUM_THREADS", str(max(torch.get_num_threads() // count, 1)))
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    if device == "cuda":
        torch.cuda.set_device(rank)
    # They meet in a file, so two trainings on one machine need no ports of their own.
    backend = "nccl" if device == "cuda" else "gloo"
    torch.distributed.init_process_group(backend, Path(meeting, "store").as_uri(), rank=rank, world_size=count)
    try:
        Trainer(settings, out, models, _accelerator(settings, device)).fit()
    except AtresError as error:
        errors.put(str(error))
        raise SystemExit(2) from error
    torch.distributed.destroy_process_group()


def _accelerator(settings: TrainingConfig, device: str) -> Any:
    accelerate, optimizer, zero = library("accelerate", "train"), settings.optimizer, None
    if settings.run.zero:
        if device == "cpu":  # accelerate drops DeepSpeed when told of a CPU, and the other processes when it is not
            accelerate.PartialState(cpu=True)
        zero = accelerate.DeepSpeedPlugin(
            zero_stage=1, gradient_accumulation_steps=optimizer.accumulation, gradient_clipping=MAX_GRADIENT
        )
        zero.deepspeed_config["train_micro_batch_size_per_gpu"] = optimizer.batch_size
    return accelerate.Accelerator(
        cpu=device == "cpu" and not zero,
        mixed_precision="no",
        gradient_accumulation_steps=optimizer.accumulation,
        deepspeed_plugin=zero,
    )
