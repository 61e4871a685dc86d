"""Fit the default embedder's rows of `perception/naming.json`: the weight of each kind of evidence for a name.

Usage: python -m tools.fit_naming DATA [--leave-out SCAN ...]

It reads the same scans as `tools/fit_objects.py`, and names their true masks. The `context` and `recognised` values,
and the row for clouds with no colour, are set by hand and are kept.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp

from atres_ros.config import Config
from atres_ros.language.nouns import may_name
from atres_ros.mapping.tracks import measured
from atres_ros.perception.naming import Calibration, everyday_names, evidence
from atres_ros.perception.perceiver import Perceiver
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import writing
from atres_ros.scene.geometry import AXES, unit
from atres_ros.scene.scene import Scene, SceneObject
from tools.labelled_scans import CREDIT, Labelled, from_command_line

SCALES = np.array([100, 100, 1, 1])  # cosines differ by hundredths


def examples(room: Labelled, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (objects, names, 4) evidence for the true objects, and which of the everyday names are right for each."""
    graph, names = room.graph, everyday_names()
    owner, regions = room.counts.argmax(1) - 1, room.graph.regions
    ids = [n for n in np.unique(owner) if n in room.labels and graph.patches.shares[owner == n].nnz]
    embeddings = unit(
        graph.patches.weights(sparse.csr_array(owner == np.c_[ids], dtype=np.float32))[0] @ graph.patches.vectors
    )
    colors = (255 * regions.mean("color") ** 2).astype(np.uint8)[graph.labels]
    cloud, nowhere = Cloud(room.points, colors), np.zeros(3)
    objects = (SceneObject(n, "", nowhere, nowhere, indices=np.flatnonzero(owner[graph.labels] == n)) for n in ids)
    scene = Scene(tuple(measured(item, cloud, AXES["z"]) for item in objects), cloud)
    right = np.array([[may_name(room.labels[n], name) for name in names] for n in ids])
    kept = right.any(1) & np.isin(ids, room.things)
    return evidence(scene, embeddings @ vectors.T, names)[kept], right[kept]


def fit(rooms: Sequence[Labelled], vectors: np.ndarray) -> list[float]:
    values, right = (np.concatenate(part) for part in zip(*(examples(room, vectors) for room in rooms), strict=True))

    def loss(weights: np.ndarray) -> float:
        logits = values @ (weights * SCALES)
        return float(np.mean(logsumexp(logits, 1) - logsumexp(logits, 1, right)))

    return (minimize(loss, np.array([1, 0, 0.5, 0.5])).x * SCALES).round(2).tolist()


def write(rooms: Sequence[Labelled], perceiver: Perceiver) -> None:
    path, embedder = Path(str(files("atres_ros.perception") / "naming.json")), perceiver.config.models.embedder
    tables, vectors = json.loads(path.read_text())["embedders"], perceiver.namer(embedder).everyday_vectors()
    whole_scans = [room for room in {room.scan: room for room in reversed(rooms)}.values() if room.labels]
    for source, photographed in (("camera", True), ("rendered", False)):
        chosen = [room for room in whole_scans if room.graph.regions.masks.photographed == photographed]
        tables[embedder][source] |= dict(zip(Calibration._fields, fit(chosen, vectors), strict=False))
    with writing(path) as scratch:
        credit = f"Fitted by tools/fit_naming.py on {CREDIT}"
        scratch.write_text(json.dumps({"credit": credit, "embedders": tables}, indent=1) + "\n")


if __name__ == "__main__":
    write(from_command_line(__doc__, perceiver := Perceiver(Config())), perceiver)
