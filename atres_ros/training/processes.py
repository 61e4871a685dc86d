"""Start a training's processes: this one alone, several on this machine, or those that a launcher has started."""

import logging
import os
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from atres_ros.errors import AtresError, SetupError, one_line
from atres_ros.models.libraries import library
from atres_ros.training.config import TrainingConfig
from atres_ros.training.group import ALONE, Group
from atres_ros.training.trainer import MAX_GRADIENT

Job = Callable[[Group], None]
BACKENDS = {"cuda": "nccl", "cpu": "gloo"}


def launched() -> int:
    """How many processes torchrun or `accelerate launch` has started; 0 with no launcher."""
    if {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys():
        return int(os.environ["WORLD_SIZE"])
    if {"ACCELERATE_USE_CPU", "MASTER_ADDR"} <= os.environ.keys():
        raise SetupError("`accelerate launch` has given this process no rank; add --multi_gpu, even on CPUs")
    return 0


def check(settings: TrainingConfig, device: str) -> None:
    for name in ("accelerate", "peft", "matplotlib", "joblib"):
        library(name, "train")
    if settings.run.zero and find_spec("deepspeed") is None:  # importing it prints to standard output
        raise SetupError("run.zero needs deepspeed: pip install 'atres_ros[deepspeed]'")
    here = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if launched() else settings.run.processes
    if device == "cuda" and here > (count := torch.cuda.device_count()):
        raise SetupError(f"{here} processes are to run here, and this machine has {count} CUDA devices")


def run(job: Job, settings: TrainingConfig, device: str) -> None:
    if launched():
        return _in_group(job, device, "env://")
    if settings.run.processes == 1 and not settings.run.zero:
        return job(ALONE)
    count, errors = settings.run.processes, torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory(prefix="atres-") as meeting:
        try:
            torch.multiprocessing.spawn(_spawned, (count, job, device, meeting, errors), count)
        except torch.multiprocessing.ProcessExitedException as error:
            cause = errors.get() if not errors.empty() else f"{error}; the same command resumes the training"
            raise AtresError(cause) from error
        except torch.multiprocessing.ProcessRaisedException as error:  # perhaps only on losing the one that failed
            if errors.empty():
                raise
            raise AtresError(errors.get()) from error


def _spawned(rank: int, count: int, job: Job, device: str, meeting: str, errors: Any) -> None:
    os.dup2(2, 1)  # standard output is for the result
    logging.basicConfig(format="atres: %(message)s")
    logging.getLogger("atres_ros").setLevel(logging.INFO)
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0", "GLOO_SOCKET_IFNAME": "lo"}
    os.environ.setdefault("OMP_NUM_THREADS", str(max(torch.get_num_threads() // count, 1)))
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    try:
        # They meet in a file, so two trainings on one machine need no ports of their own.
        _in_group(job, device, Path(meeting, "store").as_uri())
    except AtresError as error:
        errors.put(str(error))
        raise SystemExit(2) from error


def _in_group(job: Job, device: str, meeting: str) -> None:
    rank, count = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    os.environ["DS_ACCELERATOR"] = device
    if rank:
        logging.getLogger("atres_ros").setLevel(logging.ERROR)
    if device == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    try:
        distributed.init_process_group(BACKENDS[device], meeting, rank=rank, world_size=count)
        group = Group.of_processes()
    except RuntimeError as error:
        hint = "set GLOO_SOCKET_IFNAME to the network interface between the hosts"
        raise SetupError(f"the training's processes cannot reach each other: {one_line(error)}; {hint}") from error
    job(group)
    distributed.destroy_process_group()


def accelerator(settings: TrainingConfig, device: str) -> Any:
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
        # A scene with no embeddings leaves the weights that read them unused.
        kwargs_handlers=[
            accelerate.DistributedDataParallelKwargs(find_unused_parameters=bool(settings.network.embedder))
        ],
    )
