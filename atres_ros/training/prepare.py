"""From the sources to examples on disk. Every file is read before the first step of training."""

import logging
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.models.libraries import library
from atres_ros.network.words import WordStore
from atres_ros.perception.naming import everyday_names
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import INDEX, Entry, Index, cache_folder, read_summary, summary_path, write_bytes
from atres_ros.training.group import ALONE, Group
from atres_ros.training.scenes import key_of, prepare_scene
from atres_ros.training.sources import Source
from atres_ros.training.stages import stages

MAX_WORKERS = 4  # by default, since each may hold its own copy of perception's models
MIN_FOR_WORKERS = 32  # labelled scenes; fewer are prepared sooner than a worker starts

log = logging.getLogger(__name__)


def prepare(sources: list[Source], settings: TrainingConfig, config: Config, out: Path, group: Group = ALONE) -> None:
    """Each process of the group takes its share of the scenes, and then of the words."""
    folder, embedder = cache_folder(settings, out), settings.network.embedder
    config = config.changed({"models.embedder": embedder}) if embedder else config
    ordered = sorted(sources, key=lambda source: source.needs_perception)  # a fault shows before the slow ones
    with group.together():
        keys = [key_of(source, settings, config) for source in ordered]
        _prepare_scenes(group.share(list(zip(ordered, keys, strict=True))), settings, config, folder)

    with group.together():
        index, phrases = Index(training=[], validation=[]), set[str]()
        for source, key in zip(ordered, keys, strict=True):
            if summary_path(folder, key).exists():
                summary = read_summary(folder, key)
                (index.validation if source.validates else index.training).append(Entry(**summary.model_dump()))
                phrases.update(summary.phrases)
        for stage in stages(settings):
            if not stage.chances(index.training).any():
                raise InputError(stage.lacks)
        if embedder:
            _embed(group.share(sorted(phrases | set(everyday_names()))), WordStore(folder, embedder), config)
        if group.is_first:
            write_bytes(out / INDEX, index.model_dump_json().encode())
    parts = index.training, index.validation
    counts = [n for part in parts for n in (sum(entry.sentences for entry in part), len(part))]
    log.info("training on %d sentences in %d scenes, and validating on %d in %d", *counts)


def _prepare_scenes(share: list[tuple[Source, str]], settings: TrainingConfig, config: Config, folder: Path) -> None:
    pending = [(source, key) for source, key in share if not summary_path(folder, key).exists()]
    workers = settings.run.workers
    if not workers:
        is_long = len(pending) >= MIN_FOR_WORKERS or sum(source.needs_perception for source, _ in pending) > 1
        workers = min(torch.get_num_threads(), MAX_WORKERS) if is_long else 1
    joblib = library("joblib", "train")
    jobs = (joblib.delayed(prepare_scene)(*pair, settings, config, folder) for pair in pending)
    done = joblib.Parallel(workers, return_as="generator")(jobs)
    for _ in tqdm(done, "preparing", len(pending), unit="scene", delay=2, disable=None):
        pass


def _embed(phrases: list[str], store: WordStore, config: Config) -> None:
    """Perception has the everyday names' vectors already."""
    name, perceiver, everyday = config.models.embedder, api.perceiver(config), set(everyday_names())
    store.fill(everyday.intersection(phrases), lambda batch: np.array([*map(perceiver.namer(name).phrase, batch)]))
    store.fill(phrases, lambda batch: perceiver.embedder(name).embed_names(batch))
