"""The Python API: `scan` a scene once, then `ground` any number of sentences in it, or `ask` about it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from atres_ros.config import Config, Device, ModelsConfig
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.dialogue.policy import Policy
from atres_ros.dialogue.result import Result
from atres_ros.errors import InputError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.reader import reading_of
from atres_ros.readers.read import Bag, read, usable
from atres_ros.room_qa.answer import Answer
from atres_ros.room_qa.answerer import answer
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import naming
from atres_ros.scene.frame import Frame
from atres_ros.scene.limits import MAX_POINTS, check_limit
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
    if not isinstance(data, Cloud):
        data[0]  # a bad first frame is refused before torch loads
    from atres_ros.mapping.scan import scan as map_all

    return map_all(data, perceiver(config), timings)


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
    dialogue, scripted = start(scene, sentence, config), iter(replies)
    while dialogue.result.question:
        if (reply := next(scripted, None)) is None and (ask is None or (reply := ask(dialogue.result)) is None):
            break
        dialogue.reply(reply)
    return dialogue.result


def start(scene: Scene, sentence: str, config: Config = DEFAULTS, policy: Policy | None = None) -> Dialogue:
    """Begin a dialogue that the caller drives."""
    grounder = _grounder(scene, config, configured_network(config))
    return Dialogue(grounder, sentence, config, policy or configured_policy(config))


def segment(scene: Scene, sentence: str, config: Config) -> np.ndarray:
    """The mask that the checkpoint's 3D-ATRES decoder draws, as indices into the scene's cloud. It may be empty."""
    if (network := configured_network(config)) is None or scene.cloud is None:
        raise InputError("a decoded mask needs a scene with a cloud, and a checkpoint of the 3D-ATRES network")
    grounder = cast("NetworkGrounder", _grounder(scene, config, network))
    return grounder.segment(sentence, reading_of(sentence, set(grounder.layout.labels), RELATIONS, config.language))


def ask(scene: Scene, question: str, config: Config = DEFAULTS) -> Answer:
    """Answer a question about the room. One that cannot be answered gets an `Answer` that says why."""
    return answer(_grounder(scene, config, None), question, config.language)


def prepare(scene: Scene, config: Config = DEFAULTS) -> None:
    """Do now what the first sentence about a scene would otherwise wait for."""
    perceiver(config).load_for(scene)
    _grounder(scene, config, configured_network(config)).prepare()


def configured_policy(config: Config, reload: bool = False) -> Policy:
    """The learned dialogue, or else the default. The checkpoints are loaded once, unless `reload` is set."""
    if reload:
        for loaded in (_learned_policy, _network, _shared_grounder):
            loaded.cache_clear()
    folder = config.dialogue.checkpoint
    if config.checkpoint and configured_network(config) is None:
        if folder:
            raise InputError(f"{config.checkpoint}: with dialogue.checkpoint set, it must be of the 3D-ATRES network")
        folder = config.checkpoint
    return _learned_policy(folder, config.device) if folder else Policy()


def configured_network(config: Config) -> "Network | None":
    """The 3D-ATRES network, if that is what `checkpoint` holds."""
    return _network(config.checkpoint, config.models, config.device) if config.checkpoint else None


def perceiver(config: Config) -> "Perceiver":
    """The models, loaded once for all configs that agree on perception."""
    return _perceiver(Config(device=config.device, models=config.models, perception=config.perception))


@cache
def _perceiver(config: Config) -> "Perceiver":
    from atres_ros.perception.perceiver import Perceiver

    return Perceiver(config)


@cache
def _learned_policy(folder: str, device: Device) -> Policy:
    from atres_ros.learning.policy import load_policy

    return load_policy(folder, device)


@lru_cache(2)
def _network(name: str, models: ModelsConfig, device: Device) -> "Network | None":
    from atres_ros.models.checkpoint import read_config
    from atres_ros.models.device import choose_device
    from atres_ros.network.model import MODEL, load_network

    folder = Path(name).expanduser()
    return load_network(folder, models, choose_device(device))[1] if read_config(folder)[0].model == MODEL else None


def _grounder(scene: Scene, config: Config, network: "Network | None") -> Grounder:
    grounder = _shared_grounder(scene.original, config, network)
    return grounder if scene is scene.original else grounder.seen_from(scene)


@lru_cache(2)
def _shared_grounder(scene: Scene, config: Config, network: "Network | None") -> Grounder:
    names = lru_cache(256)(partial(perceiver(config).names, scene)) if scene.is_perceived else None
    if network is None:
        return Grounder(scene, names)
    from atres_ros.network.serving import NetworkGrounder

    return NetworkGrounder(network, scene, names)
