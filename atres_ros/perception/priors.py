"""Which names suit an object whatever its picture shows: by its size, height and colour, and by the kind of room."""

import json
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from scipy.special import logsumexp, softmax

from atres_ros.language.nouns import forms
from atres_ros.scene.scene import Scene

TRAITS = ("length", "width", "height", "base", "lightness", "redness", "yellowness")
DEGREES_OF_FREEDOM = 5  # of Student's t, whose heavy tails allow for partial masks
OUTLIER_ODDS = 0.1  # the odds that a thing is unlike its kind: cut off, or another sense of the word
ROOM_HEIGHT_M = 1.4  # in a lower scene, the lowest thing seen is seldom the floor
# sizes.json was fitted with these, so a change needs `tools/fit_sizes.py` run again.
OFFSETS_M = np.array([0.04, 0.08, 0.05, 0.3])  # added to the first four traits before the logarithm: about their errors
DARK, CHROMA_GAIN = 20, 10  # added to each channel before the logarithm; the factor on two channels' difference
USUAL_LIGHT, LIGHT_COUNT = (
    np.array([4.67, 1.0, 1.2]),
    3,
)  # a room's mean colour traits, and as how many objects they count
FLOOR_PERCENTILE = 5  # of the objects' bottoms

GROUND_M, GROUND_DIAGONAL_M = 0.15, 0.7  # the most that the ground's top is over the lowest point; its least extent
PRIOR_COUNT = 30  # added to each name's count, so that a rare name stays possible
ANY_ROOM = 0.1  # the chance that the objects mislead about the kind of room
ROOM_EVIDENCE = 0.5  # the weight of each object's evidence of the room, as they are not independent


@cache
def _table() -> dict:
    return json.loads(files(__package__).joinpath("sizes.json").read_text(encoding="utf-8"))


@lru_cache(4096)
def _row(name: str) -> dict:
    """A name with no statistics of its own takes those of its last words, or else those of anything."""
    return next((row for form in forms(name) if (row := _table()["names"].get(form))), _table()["any"])


def shape_traits(size: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The first four `TRAITS`, from (K, 3) upright sizes and heights above the floor."""
    lengths = np.column_stack([size[:, :2].max(1), size[:, :2].min(1), size[:, 2], np.maximum(base, 0)])
    return np.log(lengths + OFFSETS_M)


def has_statistics(name: str) -> bool:
    return _row(name) is not _table()["any"]


def usual_shape(name: str) -> np.ndarray:
    """The length, width, height and height of the base that such a thing usually has, in metres."""
    return np.maximum(np.exp(_row(name)["mean"][:4]) - OFFSETS_M, 0)


@lru_cache(2)
def traits(scene: Scene) -> np.ndarray:
    """(K, TRAITS), with a column of NaN for what the scene cannot tell."""
    low, high = scene.level_bounds
    size = high - low if scene.cloud is None else np.array([scene.upright_box(item).size for item in scene.objects])
    floor_m = np.percentile(low[:, 2], FLOOR_PERCENTILE)
    is_room = high[:, 2].max() - floor_m > ROOM_HEIGHT_M
    red, green, blue = np.log(np.array([item.color or (np.nan,) * 3 for item in scene.objects]) + DARK).T
    colors = np.column_stack([(red + green + blue) / 3, CHROMA_GAIN * (red - green), CHROMA_GAIN * (green - blue)])
    colors -= (colors.sum(0) + LIGHT_COUNT * USUAL_LIGHT) / (len(colors) + LIGHT_COUNT)  # white balance
    return np.column_stack([shape_traits(size, low[:, 2] - floor_m if is_room else low[:, 2] * np.nan), colors])


def is_ground(scene: Scene) -> np.ndarray:
    """Which objects are wide, flat and lowest: a floor, or in a close-up a table."""
    low, high = scene.level_bounds
    return (high[:, 2] - low[:, 2].min() < GROUND_M) & (np.hypot(*(high - low)[:, :2].T) > GROUND_DIAGONAL_M)


def log_fit(values: np.ndarray, names: list[str]) -> np.ndarray:
    """(K, names): the log density of each object's traits, for each name."""
    known = np.flatnonzero(np.isfinite(values).all(0))
    means, whiteners, log_scales = _densities((*names, "anything"), tuple(known))
    distances = (((values[None, :, known] - means[:, None]) @ whiteners) ** 2).sum(-1).T
    fits = log_scales - (DEGREES_OF_FREEDOM + len(known)) / 2 * np.log1p(distances / DEGREES_OF_FREEDOM)
    return np.logaddexp(fits[:, :-1], fits[:, -1:] + np.log(OUTLIER_ODDS))


@lru_cache(8)
def _densities(names: tuple[str, ...], known: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, (a, b) = [_row(name) for name in names], np.tril_indices(len(TRAITS))
    covariances = np.zeros((len(rows), len(TRAITS), len(TRAITS)))
    covariances[:, a, b] = covariances[:, b, a] = [row["covariance"] for row in rows]
    whiteners = np.linalg.cholesky(np.linalg.inv(covariances[:, known][:, :, known]))
    log_scales = np.log(np.diagonal(whiteners, 0, 1, 2)).sum(1)
    return np.array([row["mean"] for row in rows])[:, known], whiteners, log_scales


def log_frequency(names: list[str]) -> np.ndarray:
    return np.log([_row(name)["count"] + PRIOR_COUNT for name in names])


def log_context(chances: np.ndarray, weights: np.ndarray, names: list[str]) -> np.ndarray:
    """How much likelier each name is in the kind of room that the objects' (K, names) `chances` suggest."""
    lift = np.array([_row(name)["rooms"] for name in names])  # (names, kinds of room), as logs
    evidence = ROOM_EVIDENCE * weights @ np.log(chances @ np.exp(lift))
    return logsumexp(lift, 1, ANY_ROOM / lift.shape[1] + (1 - ANY_ROOM) * softmax(evidence))


def log_size_odds(sizes: np.ndarray, name: str) -> np.ndarray:
    """(K,): how much likelier each of (K, 3) upright sizes is for a name than for anything, as a log."""
    values = np.full((len(sizes), len(TRAITS)), np.nan)
    values[:, :3] = shape_traits(sizes, np.zeros(len(sizes)))[:, :3]
    return -np.diff(log_fit(values, [name, "anything"]))[:, 0]


def log_smallness(name: str) -> float:
    """The log of how much smaller a thing of this name usually looks than things at large; 0 if it is no smaller."""
    usual, anything = (row["mean"][0] + max(row["mean"][1:3]) for row in (_row(name), _table()["any"]))
    return max(anything - usual, 0.0)
