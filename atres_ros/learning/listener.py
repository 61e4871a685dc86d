"""Ground a sentence as the product does, knowing nothing of its target."""

from functools import cache
from pathlib import Path

from atres_ros.dialogue.policy import State
from atres_ros.errors import InputError, NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse
from atres_ros.readers.read import read
from atres_ros.scene.scene import Scene

SUFFIXES = (".json", ".atres")


class Listener:
    """In one scene, by its objects' labels, so that no model is loaded."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in SUFFIXES or not isinstance(scene := read(path), Scene):
            raise InputError(f"{path}: not an object list or a saved scene; `atres scan --out F.atres` makes one")
        self.grounder = Grounder(scene)
        self.hear = cache(self._hear)

    def _hear(self, text: str) -> State | None:
        """None unless it is understood as one object, of a kind that is there."""
        try:
            state = State(self.grounder, text, parse(text, set(self.grounder.layout.labels), RELATIONS))
        except NotUnderstoodError:
            return None
        return state if not state.reading.target.plural and len(state.prior.rows) else None


def positions(state: State) -> dict[int, int]:
    """Each candidate's position in the belief, by its id."""
    return {state.grounder.scene.objects[row].id: n for n, row in enumerate(state.prior.rows)}
