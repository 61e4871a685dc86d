"""The Python API: `scan` a scene once, then `ground` any number of sentences in it, or `ask` about it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from atres_ros.config import Config
from atres_ros.dialogue.errand import Errand
from atres_ros.dialogue.lessons import checked_lesson
from atres_ros.dialogue.memory import Memory
from atres_ros.dialogue.policy import Policy
from atres_ros.dialogue.result import Result
from atres_ros.engine import Engine
from atres_ros.errors import InputError
from atres_ros.floorplan.plan import Plan
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.reader import reading_of
from atres_ros.readers.read import Bag, read, usable
from atres_ros.room_qa.answer import Answer
from atres_ros.scene.annotations import Annotations
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import naming
from atres_ros.scene.frame import Frame
from atres_ros.scene.limits import MAX_POINTS, check_limit
from atres_ros.scene.places import Place, checked_place, merged, read_places
from atres_ros.scene.scene import Scene
from atres_ros.timing import Timings

if TYPE_CHECKING:
    from atres_ros.network.model import Network
    from atres_ros.network.serving import NetworkGrounder
    from atres_ros.perception.perceiver import Perceiver

DEFAULTS = Config()


def scan(source: str | Path | Bag | Cloud, config: Config = DEFAULTS, timings: Timings | None = None) -> Scene:
    """Find the objects in a `.ply`, a `.pcd`, a folder of frames, a rosbag, "example" or a `Cloud`.

    A saved scene or an object list is just loaded. A `Bag` chooses a rosbag's topic and fixed frame. `timings` is
    filled with each stage's time.
    """
    named = configured_places(config)  # first, so that a bad file costs no scan
    scene = _scanned(source, config, timings)
    return replace(scene, places=merged(scene.places, named)) if named else scene


def _scanned(source: str | Path | Bag | Cloud, config: Config, timings: Timings | None) -> Scene:
    if isinstance(source, Cloud):
        check_limit(len(source.points), MAX_POINTS, "points")  # before it is copied
        cloud = replace(source, points=Cloud.from_readings(source.points).points)
        return perceive(usable(cloud, config.perception.unit), config, timings)
    if isinstance(data := read(source, config.perception), Scene):
        return data
    with naming(Path(source).expanduser()):
        return perceive(data, config, timings)


def perceive(data: Cloud | Sequence[Frame], config: Config = DEFAULTS, timings: Timings | None = None) -> Scene:
    """Find the objects in sensor data that is already read, checked and in metres."""
    frame_id = (data if isinstance(data, Cloud) else data[0]).frame_id  # a bad frame is refused before torch loads
    from atres_ros.mapping.scan import scan as map_all

    return replace(map_all(data, perceiver(config), timings), frame_id=frame_id)


def ground(
    scene: Scene,
    sentence: str,
    replies: Iterable[str] = (),
    ask: Callable[[Result], str | None] | None = None,
    config: Config = DEFAULTS,
) -> Result:
    """Find what a sentence means.

    Each of `replies` answers one question. After them `ask` is called with the result so far, and returns the next
    reply, or None to stop.
    """
    return Session(scene, config).ground(sentence, replies, ask)


def start(
    scene: Scene, sentence: str, config: Config = DEFAULTS, policy: Policy | None = None, memory: Memory | None = None
) -> Errand:
    """Begin a dialogue that the caller drives."""
    return engine(config).start(scene, sentence, policy, memory)


class Session:
    """One operator's sentences, which may refer to the last result or to a point, and may teach names."""

    def __init__(self, scene: Scene, config: Config = DEFAULTS) -> None:
        self._scene, self._config, self._memory = scene, config, Memory()
        self._errand: Errand | None = None
        self._searched = scene  # the last sentence's, which its dialogue may go on searching

    @property
    def scene(self) -> Scene:
        """With all that has been taught and found. Save it to keep that."""
        self._scene = self._scene.latest
        known = {item.id for item in self._scene.objects}
        if found := [item for item in self._searched.latest.objects if item.id not in known]:
            self._scene = self._scene.with_objects(found)
        if self._errand and (lesson := self._errand.result.lesson):
            self._scene, self._errand = Annotations.of(self._scene).taught(lesson).applied(self._scene), None
        return self._scene

    def ground(
        self, sentence: str, replies: Iterable[str] = (), ask: Callable[[Result], str | None] | None = None
    ) -> Result:
        """As `api.ground` does."""
        errand, scripted = self.start(sentence), iter(replies)
        while errand.result.question:
            if (reply := next(scripted, None)) is None and (ask is None or (reply := ask(errand.result)) is None):
                break
            errand.reply(reply)
        return errand.result

    def start(self, sentence: str) -> Errand:
        self._searched = self.scene
        self._errand = start(self._searched, sentence, self._config, memory=self._memory)
        return self._errand

    def point_at(self, point: Iterable[float]) -> None:
        """For "this one" or "there" in the next sentence. It is in the scene's frame."""
        self._memory.point_at(np.array(list(point), float))

    def teach(self, object_id: int, name: str = "", label: str = "") -> None:
        """Name an object, or correct its label."""
        scene = self.scene
        self._scene = Annotations.of(scene).taught(checked_lesson(scene, object_id, name, label)).applied(scene)

    def name_place(self, name: str, polygon: Iterable[Iterable[float]]) -> None:
        """It replaces any place of that name."""
        self._scene = replace(scene := self.scene, places=merged(scene.places, (checked_place(name, polygon),)))


def places(scene: Scene, config: Config = DEFAULTS) -> tuple[Place, ...]:
    """Those that users have named, or else the rooms that the walls and the furniture show."""
    return engine(config).grounder(scene).layout.rooms.all


def plan(scene: Scene, object_id: int, config: Config = DEFAULTS) -> Plan:
    """Where to stand for an object that is known by its id."""
    return engine(config).plan(scene, object_id)


def configured_places(config: Config) -> tuple[Place, ...]:
    return read_places(Path(config.places).expanduser()) if config.places else ()


def segment(scene: Scene, sentence: str, config: Config) -> np.ndarray:
    """The mask that the checkpoint's 3D-ATRES decoder draws, as indices into the scene's cloud. It may be empty."""
    if configured_network(config) is None or scene.cloud is None:
        raise InputError("a decoded mask needs a scene with a cloud, and a checkpoint of the 3D-ATRES network")
    grounder = cast("NetworkGrounder", engine(config).grounder(scene))
    return grounder.segment(sentence, reading_of(sentence, set(grounder.layout.labels), RELATIONS, config.language))


def ask(scene: Scene, question: str, config: Config = DEFAULTS) -> Answer:
    """Answer a question about the room. One that cannot be answered gets an `Answer` that says why."""
    return engine(config).ask(scene, question)


def prepare(scene: Scene, config: Config = DEFAULTS) -> None:
    """Do now what the first sentence about a scene would otherwise wait for."""
    engine(config).prepare(scene)


def configured_policy(config: Config) -> Policy:
    """The learned dialogue, or else the default."""
    return engine(config).policy


def configured_network(config: Config) -> "Network | None":
    """The 3D-ATRES network, if that is what `checkpoint` holds."""
    return engine(config).network


def perceiver(config: Config) -> "Perceiver":
    return engine(config).perceiver


@lru_cache(4)
def engine(config: Config) -> Engine:
    """The one that this module's functions share. Make an `Engine` of your own to read a checkpoint again."""
    return Engine(config)
