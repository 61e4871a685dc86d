"""Ground a sentence as the product does, knowing nothing of its target."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from atres_ros.config import Config
from atres_ros.dialogue.policy import State
from atres_ros.errors import InputError, NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse
from atres_ros.readers.read import read
from atres_ros.scene.scene import Scene

if TYPE_CHECKING:
    from atres_ros.perception.perceiver import Perceiver

SUFFIXES = (".json", ".atres")


class Listener:
    """In one scene. A perceived one is read by appearance, which loads its embedder's text tower."""

    def __init__(self, path: Path, perceiver: "Callable[[], Perceiver]") -> None:
        if path.suffix.lower() not in SUFFIXES or not isinstance(scene := read(path), Scene):
            raise InputError(f"{path}: not an object list or a saved scene; `atres scan --out F.atres` makes one")
        names, self.words = None, None
        if scene.is_perceived:
            names, self.words = cache(partial(perceiver().names, scene)), perceiver().namer(scene.embedder).phrase
        self.grounder = Grounder(scene, names)
        self.hear = cache(self._hear)

    def _hear(self, text: str) -> State | None:
        """None unless it is understood as one object, of a kind that is there."""
        try:
            state = State(self.grounder, text, parse(text, set(self.grounder.layout.labels), RELATIONS))
        except NotUnderstoodError:
            return None
        return state if not state.reading.target.plural and len(state.prior.rows) else None


def listeners(config: Config) -> Callable[[Path], Listener]:
    """They share one perceiver, which is made only if a scene needs it."""

    @cache
    def perceiver() -> "Perceiver":
        from atres_ros.perception.perceiver import Perceiver  # late: it needs torch

        return Perceiver(config)

    return partial(Listener, perceiver=perceiver)


def positions(state: State) -> dict[int, int]:
    """Each candidate's position in the belief, by its id."""
    return {state.grounder.scene.objects[row].id: n for n, row in enumerate(state.prior.rows)}
