"""The map on disk: saves that keep the file they replace, and the `map_file` that outlasts a restart."""

import logging
import shutil
import threading
import time
from itertools import count
from pathlib import Path

from atres_ros.errors import AtresError, InputError, one_line
from atres_ros.nodes.map_worker import MapWorker, check_frame
from atres_ros.nodes.settings import NodeConfig
from atres_ros.nodes.snapshot import Snapshot
from atres_ros.scene.annotations import Annotations
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.files import check_output, writing
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
SAVE_PERIOD_S = 2.0  # the least time between two saves
IDLE_PER_SAVE = 20  # the pause after a save, in units of its duration: a large map takes seconds to compress
CONTINUED_SHARE = 0.5  # a map that holds this share of a file's objects is a later state of the same map


def back_up(path: Path, successor: Scene) -> Path | None:
    """Copy the file that `successor` is about to replace, if there is one. Returns the copy's path.

    An earlier state of the same map goes to NAME.previous.atres, so regular saves do not fill the disk. Any other file
    goes to the first free NAME.1.atres, NAME.2.atres and so on, which are never overwritten.
    """
    if not path.exists():
        return None
    if _continues(successor, path):
        copy = path.with_suffix(f".previous{path.suffix}")
    else:
        copy = next(name for n in count(1) if not (name := path.with_suffix(f".{n}{path.suffix}")).exists())
    try:
        with writing(copy) as scratch:
            shutil.copy2(path, scratch)
    except InputError as error:
        raise InputError(f"{path}: cannot write it, since the earlier file cannot be kept: {error}") from error
    return copy


def _continues(scene: Scene, path: Path) -> bool:
    try:
        saved = {(item.id, item.label) for item in load_scene(path).objects}
    except InputError:
        return False
    return len(saved & {(item.id, item.label) for item in scene.objects}) >= CONTINUED_SHARE * len(saved)


class MapFile:
    """Loads `map_file` into the mapper, and from then on saves each change to it on a thread of its own."""

    def __init__(self, config: NodeConfig, mapper: MapWorker) -> None:
        """Call it before the sensor starts. A file that cannot be used raises `InputError`, and is left alone."""
        if config.scene or not config.pose.fixed_frame:
            raise InputError("bad setting map_file: it needs a sensor and pose.fixed_frame, and no scene")
        self._path, self._mapper = Path(config.map_file).expanduser().resolve(), mapper
        self._frame_id = config.pose.fixed_frame
        check_output(self._path, ".atres")
        saved = load_scene(self._path) if self._path.exists() else Scene(())
        check_frame(saved, self._path, self._frame_id)
        if saved.objects or saved.absent:
            log.info("loaded %d objects from %s", len(mapper.load(self._path).listed), self._path)
        elif saved.places:
            mapper.annotate(lambda known: Annotations(saved.places).with_places(known.places))
        self._saved_annotations = mapper.annotations
        self._saved: Snapshot | None = mapper.latest
        self._is_backed_up = False
        self._failure = ""
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self, wait: bool = True) -> bool:
        """Save once more, and stop. Returns whether that has finished."""
        self._closed.set()
        self._thread.join(None if wait else 0)
        return not self._thread.is_alive()

    def _run(self) -> None:
        pause_s, is_last = SAVE_PERIOD_S, False
        while not is_last:
            is_last, start_s = self._closed.wait(pause_s), time.monotonic()
            try:
                self._save(self._mapper.latest)
                self._failure = ""
            except Exception as error:  # a full disk may clear, so the next period tries again
                if (cause := one_line(error)) != self._failure:
                    log.error("the map is not being saved: %s", cause, exc_info=not isinstance(error, AtresError))
                self._failure = cause
            pause_s = max(SAVE_PERIOD_S, IDLE_PER_SAVE * (time.monotonic() - start_s))

    def _save(self, snapshot: Snapshot | None) -> None:
        saved, annotations = self._saved, self._mapper.annotations
        if (snapshot and snapshot.scene) is (saved and saved.scene) and annotations is self._saved_annotations:
            return
        scene = (
            self._mapper.saved(snapshot) if snapshot else Scene((), places=annotations.places, frame_id=self._frame_id)
        )
        is_replaced = saved and (snapshot is None or snapshot.generation != saved.generation)
        if saved and saved.scene.objects and (is_replaced or not self._is_backed_up):
            back_up(self._path, scene)
        save_scene(scene, self._path)
        self._saved, self._saved_annotations, self._is_backed_up = snapshot, annotations, True
