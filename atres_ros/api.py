"""The Python API: `scan` a scene once, then `ground` any number of sentences in it, or `ask` about it."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from atres_ros.config import Config, Device
from atres_ros.dialogue.asking.answer import Answer
from atres_ros.dialogue.asking.answerer import answer
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.dialogue.policy import Policy
from atres_ros.dialogue.result import Result
from atres_ros.errors import InputError
from atres_ros.grounding.grounder import Grounder
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.read import Bag, read
from atres_ros.scene.scene import Scene

if TYPE_CHECKING:
    from atres_ros.perception.perceiver import Perceiver

DEFAULTS = Config()


def scan(source: str | Path | Bag | Cloud, config: Config = DEFAULTS) -> Scene:
    """Find the objects in a `.ply`, a `.pcd`, a folder of frames, a rosbag, "example" or a `Cloud`.

    A saved scene or an object list is just loaded. A `Bag` chooses a rosbag's topic and fixed frame.
    """
    data = source if isinstance(source, Cloud) else read(source)
    if isinstance(data, Scene):
        return data
    try:
        return perceiver(config).perceive(data)
    except InputError as error:
        if isinstance(source, Cloud) or str(error).startswith(str(Path(source).expanduser())):
            raise
        raise InputError(f"{source}: {error}") from error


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
    return Dialogue(_grounder(scene, config), sentence, config, policy or configured_policy(config))


def ask(scene: Scene, question: str, config: Config = DEFAULTS) -> Answer:
    """Answer a question about the room. One that cannot be answered gets an `Answer` that says why."""
    return answer(_grounder(scene, config), question, config.language)


def configured_policy(config: Config, reload: bool = False) -> Policy:
    """The checkpoint's, which is loaded once unless `reload` is set; or else the default."""
    if reload:
        _learned_policy.cache_clear()
    return _learned_policy(config.checkpoint, config.device) if config.checkpoint else Policy()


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
def _grounder(scene: Scene, config: Config) -> Grounder:
    return Grounder(scene, lru_cache(256)(partial(perceiver(config).names, scene)) if scene.embedder else None)
