"""Run the mapper offline on recorded data, with no keyframe dropped."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from atres_ros.mapping.inputs import NothingSeenError
from atres_ros.mapping.mapper import UNBOUNDED, Mapper
from atres_ros.mapping.tracks import measured
from atres_ros.perception.perceiver import Perceiver
from atres_ros.progress import steps, until_done
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.limits import MAX_POINTS
from atres_ros.scene.render import sensor_frame
from atres_ros.scene.scene import Scene
from atres_ros.timing import Timings


def scan(
    data: Cloud | Sequence[Frame], perceiver: Perceiver, timings: Timings | None = None, bar: bool = True
) -> Scene:
    """The masks of a cloud or of a single frame index its own points; those of several frames, the map's voxels."""
    mapper = Mapper(perceiver, UNBOUNDED.changed({"max_points": MAX_POINTS}), live=False)
    mapper.timings = timings or mapper.timings
    read_keyframes(mapper, data, bar)
    for _ in until_done(lambda: mapper.spare_work, "refining", bar):
        mapper.refine()
    assert mapper.scene
    if isinstance(data, Cloud) or len(data) == 1:
        return on_cloud(mapper, data if isinstance(data, Cloud) else data[0].cloud())
    return mapper.scene


def read_keyframes(mapper: Mapper, data: Cloud | Sequence[Frame], bar: bool) -> None:
    if isinstance(data, Cloud):
        mapper.integrate(as_taken(data, mapper.config.max_range_m), defer=True)
    else:
        _add_frames(mapper, data, bar)
    for _ in until_done(lambda: len(mapper.queue), "finding masks", bar):
        mapper.step()


def as_taken(cloud: Cloud, range_m: float) -> Frame | Cloud:
    """One camera's cloud as its picture. A small part of a map, far from the map's origin, only looks like one."""
    frame = sensor_frame(cloud)
    return frame if frame and (cloud.shape or (frame.depth <= range_m).any()) else cloud


@torch.inference_mode()
def on_cloud(mapper: Mapper, cloud: Cloud) -> Scene:
    """The map's scene, with masks that index the cloud that it was made from."""
    assert mapper.scene and mapper.grid
    scene, valid, slots = mapper.scene, cloud.valid, mapper.grid.slots_of(mapper.grid.local(cloud).xyz)
    order = np.argsort(slots, kind="stable")
    starts = np.searchsorted(slots[order], np.arange(mapper.grid.voxels.slots_used + 1))
    objects = []
    for item in scene.objects:
        assert item.indices is not None
        first, counts = starts[item.indices], starts[item.indices + 1] - starts[item.indices]
        own = order[np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())]
        if len(own):
            objects.append(measured(replace(item, indices=np.sort(valid[own]).astype(np.int32)), cloud, scene.up))
    return replace(scene, objects=tuple(objects), cloud=cloud)


def _add_frames(mapper: Mapper, frames: Sequence[Frame], bar: bool) -> None:
    """The queue never overflows: when it is full, its best keyframe is read."""
    blank = None
    for n in steps(range(len(frames)), "reading frames", bar):
        try:
            mapper.integrate(frames[n], defer=True)
        except NothingSeenError as error:
            blank = error
        while mapper.queue.is_full:
            mapper.step()
    if mapper.grid is None and blank:
        raise blank
