"""Find in a scene's keyframes what its map lacks: zoom in on the hot places, confirm each, and outline it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from atres_ros.mapping.hits import Lifted, as_object, lifted, named
from atres_ros.mapping.peaks import APART_PATCHES, DEPTH_TOLERANCE_M, Place, heat_peaks
from atres_ros.mapping.zoom import Outline, Window, smoothed
from atres_ros.perception.heat import Heat
from atres_ros.perception.naming import Namer
from atres_ros.perception.perceiver import Perceiver
from atres_ros.scene.keyframes import StoredKeyframe, at
from atres_ros.scene.query import Hit, Query
from atres_ros.scene.scene import Scene, SceneObject

# On two cores a window takes 0.3 s to read and 0.4 s to outline, and a search is to stay under 3 s.
MAX_WINDOWS, MAX_OUTLINED = 4, 2
# Heats. Absent things seldom reach `CONFIRMED` in a window; see docs/reference/map.md.
MIN_PLACE, CONFIRMED, SURE, ABSENT = -2.8, -1.5, 3.0, -3.5
MAX_HEAT_GAP = 4.0  # a place that is this much cooler than a sure hit is not read
RIVAL = 1.5  # a second outline in one window must be within this of the first, in heat and in score
MAX_PIXEL_RATIO = 1.25  # a keyframe whose pixels are up to this many times as wide as a hit's can show that it has gone
MARGIN = 0.04  # of a picture: a thing nearer its edge may be cut off


class _Read(NamedTuple):
    """What the models have made of one window."""

    patches: np.ndarray
    outlines: dict[str, list[Outline]]  # by the description that chose the prompts


class Search:
    """It remembers the windows that it has read while their keyframes last. Not safe to share between threads."""

    def __init__(self, perceiver: Perceiver) -> None:
        self._perceiver = perceiver
        self._read: WeakKeyDictionary[StoredKeyframe, dict[tuple[int, ...], _Read]] = WeakKeyDictionary()

    def find(self, scene: Scene, query: Query, on_start: Callable[[], None] = lambda: None) -> list[SceneObject]:
        """New objects have the id `NEW`. One that has an id of the scene is that object, seen better."""
        namer = self._perceiver.namer(scene.embedder)
        heat, found = Heat(query, namer), list[Lifted]()
        on_start()
        for window in self._hottest(scene, query, heat, namer)[:MAX_OUTLINED]:
            for candidate in self._outlined(window, scene, query, heat, namer):
                is_new = not any(candidate.overlaps(other) for other in found)
                if is_new and not self._has_gone(candidate, scene, namer):
                    found.append(candidate)
        objects = [item for candidate in found if (item := as_object(candidate, scene, heat))]
        return named(objects, scene, query, namer)

    def shows(self, keyframe: StoredKeyframe, points: np.ndarray, hit: Hit, namer: Namer) -> bool | None:
        """Whether a keyframe shows what a search found at (N, 3) points. None when it cannot tell."""
        if (place := _place_in(keyframe, points, hit)) is None:
            return None
        window = Window.around(place)
        heats = smoothed(self._reading(window, namer).patches, Heat(hit.query, namer))
        hottest = at(heats, window.sees(points, DEPTH_TOLERANCE_M)[1]).max(initial=-np.inf)
        return True if hottest > CONFIRMED else False if hottest < ABSENT else None

    def _hottest(self, scene: Scene, query: Query, heat: Heat, namer: Namer) -> list[Window]:
        """The windows that confirm their places, the hottest first."""
        heats: dict[Window, float] = {}
        least = MIN_PLACE
        for place in heat_peaks(scene, query, heat):
            if place.heat < least or len(heats) == MAX_WINDOWS:
                break
            # Heat spills onto a thing's surroundings, so the next places are often in a window that has been read.
            if not any(len(window.sees(place.point[None], DEPTH_TOLERANCE_M)[0]) for window in heats):
                window = Window.around(place)
                heats[window] = float(smoothed(self._reading(window, namer).patches, heat).max())
                least = max(least, place.heat - MAX_HEAT_GAP) if heats[window] > SURE else least
        return sorted((window for window in heats if heats[window] > CONFIRMED), key=lambda window: -heats[window])

    def _outlined(self, window: Window, scene: Scene, query: Query, heat: Heat, namer: Namer) -> Iterator[Lifted]:
        """The window's best outline, and any other that is nearly as good."""
        read = self._reading(window, namer)
        if query.description not in read.outlines:
            read.outlines[query.description] = list(window.outlines(read.patches, heat, self._perceiver.segmenter))
        candidates = lifted(read.outlines[query.description], window, scene, query)
        heats = [float(heat.of(candidate.outline.embedding)) for candidate in candidates]
        confirmed = [(candidate, own) for candidate, own in zip(candidates, heats, strict=True) if own > CONFIRMED]
        for candidate, own in confirmed:
            best, its_heat = confirmed[0]
            if candidate.score > best.score - RIVAL and own > its_heat - RIVAL:
                yield candidate

    def _has_gone(self, candidate: Lifted, scene: Scene, namer: Namer) -> bool:
        """Whether the newest keyframe that could show it does not. A flat thing leaves no hole in the depth."""
        assert scene.cloud
        points, heat = scene.cloud.points[candidate.indices], Heat(candidate.hit.query, namer)
        later: Sequence[StoredKeyframe] = scene.keyframes[scene.keyframes.index(candidate.keyframe) + 1 :]
        newest = next((k for k in reversed(later) if k.kind == "photo" and _place_in(k, points, candidate.hit)), None)
        if newest is None or at(heat.of(newest.patches), newest.sees(points, DEPTH_TOLERANCE_M)[1]).max() > CONFIRMED:
            return False
        return self.shows(newest, points, candidate.hit, namer) is False

    def _reading(self, window: Window, namer: Namer) -> _Read:
        read = self._read.setdefault(window.keyframe, {})
        if window.pixels not in read:
            read[window.pixels] = _Read(window.read(self._perceiver.embedder(namer.embedder)).astype(np.float16), {})
            if len(read) > MAX_WINDOWS:
                del read[next(iter(read))]
        return read[window.pixels]


def _place_in(keyframe: StoredKeyframe, points: np.ndarray, hit: Hit) -> Place | None:
    """None unless the keyframe shows most of the points, away from its edge, about as finely as the hit's did."""
    seen, where = keyframe.sees(points, DEPTH_TOLERANCE_M)
    if 2 * len(seen) <= len(points) or np.abs(where.mean(0) - 0.5).max() > 0.5 - MARGIN:
        return None
    center = points[seen].mean(0)
    if keyframe.pixel_m(center) > MAX_PIXEL_RATIO * hit.pixel_m:
        return None
    least_m = APART_PATCHES * float(keyframe.picture_m(center)) / keyframe.patches.shape[1]
    return Place(0.0, center, max(float(np.linalg.norm(np.ptp(points, axis=0))) / 2, least_m), keyframe)
