"""Work for spare time: enlarged quarters of a few keyframes, for small things, and crops, for names."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from atres_ros.mapping.grid import Grid
from atres_ros.mapping.keyframes import Keyframe
from atres_ros.mapping.tensors import sums
from atres_ros.mapping.tracks import Track
from atres_ros.perception.backends import Embedder
from atres_ros.perception.crops import crop
from atres_ros.perception.naming import STRUCTURE
from atres_ros.perception.presets import Effort
from atres_ros.scene.frame import Frame

QUARTER = 0.6  # of each side, so that the four overlap
CROPS_AT_ONCE = {False: 2, True: 32}  # by whether they run on CUDA: a new frame must not wait long
MIN_CROPPED = 100  # objects: a map with fewer wholes than this has crops of its pieces too
RENAME_EVERY = 20  # crops
COMPARED_VIEWS = 6  # that see the most of an object, among which its crops are chosen
CUT_OFF = 0.6  # the factor on a view in which the object meets the picture's edge


class Refiner:
    def __init__(self, effort: Effort) -> None:
        self._effort, self._unnamed = effort, 0
        self.quarters: list[Keyframe] = []

    def note(self, read: Keyframe, grid: Grid, waiting: int) -> None:
        """While a map has few keyframes, each one's quarters are worth reading too: the newest from each place."""
        if read.kind != "photo":
            return
        if sum(view.kind == "photo" for view in grid.observations) + waiting > self._effort.few_views:
            self.quarters = []
            return
        self.quarters = [old for old in self.quarters if not grid.is_same_place(old.pose, read.pose)]
        for corner in np.ndindex(2, 2):
            self.quarters.append(
                Keyframe("quarter", read.pose, partial(_quarter, read.frame(), *corner), read.serial, True)
            )

    def take_quarters(self) -> list[Keyframe]:
        quarters, self.quarters = self.quarters, []
        return quarters

    def batches_left(self, grid: Grid) -> int:
        return -(-len(self._uncropped(grid)) // CROPS_AT_ONCE[grid.voxels.xyz.is_cuda])

    def embed_crops(self, grid: Grid, embedder: Embedder, live: bool) -> bool:
        """One batch. Returns whether it is time to name the objects again."""
        tracks = self._uncropped(grid)
        batch = tracks[: CROPS_AT_ONCE[grid.voxels.xyz.is_cuda]]
        crops = {track: image for track in batch if (image := _next_crop(track, grid)) is not None}
        for track, vector in zip(crops, embedder.embed_crops(list(crops.values())) if crops else (), strict=True):
            track.crops, track.is_stale = (*track.crops, vector), True
        for track in batch:
            track.is_cropped = track not in crops
        self._unnamed += len(batch)
        if is_due := len(batch) == len(tracks) or (live and self._unnamed >= RENAME_EVERY):
            self._unnamed = 0
        return is_due

    def _uncropped(self, grid: Grid) -> list[Track]:
        """The objects that lack a crop embedding, by priority: wholes with uncertain labels, then small pieces."""
        things = [track for track in grid.tracks.by_id.values() if track.item.label not in STRUCTURE]
        wholes = sorted((t for t in things if t.item.is_whole), key=lambda t: t.item.confidence - t.item.objectness)
        pieces = sorted(
            (t for t in things if not t.item.is_whole), key=lambda t: len(t.slots) ** 0.5 / t.item.objectness
        )
        chosen = [*wholes, *pieces[: max(0, MIN_CROPPED - len(wholes))]]
        wanted = [track for track in chosen if len(track.crops) < self._effort.crops and not track.is_cropped]
        return sorted(wanted, key=lambda track: len(track.crops))


def _quarter(frame: Frame, row: int, column: int) -> Frame:
    camera = frame.camera
    width, height = round(QUARTER * camera.width), round(QUARTER * camera.height)
    top, left = row * (camera.height - height), column * (camera.width - width)
    window = np.s_[top : top + height, left : left + width]
    part = replace(camera, width=width, height=height, cx=camera.cx - left, cy=camera.cy - top)
    return replace(
        frame, depth=frame.depth[window], color=None if frame.color is None else frame.color[window].copy(), camera=part
    )


def _next_crop(track: Track, grid: Grid) -> np.ndarray | None:
    """From the best keyframe that it has no crop of: one that shows much of it, large and uncut."""
    assert track.bounds is not None
    own, found = grid.voxels.flags(grid.voxels.born.new_tensor(track.slots)), []
    seen = {
        view: int(own[view.slots].sum()) for view in grid.observations if view.frame and view.overlaps(*track.bounds)
    }
    for view in sorted(seen, key=lambda view: -seen[view])[:COMPARED_VIEWS]:
        slots, cells = view.current(grid.voxels)
        votes = sums(cells, 2.0 * own[slots] - 1, view.cell_masks.shape[0])
        if (mask := (votes > 0)[view.cell_image].cpu().numpy()).any():
            cut = mask[[0, -1]].any() or mask[:, [0, -1]].any()
            found.append((seen[view] * float(mask.sum()) ** 0.25 * (CUT_OFF if cut else 1), view, mask))
    if len(found) <= len(track.crops):
        return None
    _, view, mask = sorted(found, key=lambda entry: -entry[0])[len(track.crops)]
    assert view.keyframe
    image = view.keyframe.image()
    return crop(image, np.asarray(Image.fromarray(mask).resize(image.shape[1::-1])))
