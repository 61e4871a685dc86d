"""What a config loads: the models, the checkpoints, and the grounders of the last scenes."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from atres_ros.config import Config
from atres_ros.dialogue.errand import Errand
from atres_ros.dialogue.memory import Memory
from atres_ros.dialogue.policy import Policy
from atres_ros.errors import InputError
from atres_ros.floorplan.plan import Plan
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.pictures import Pictures
from atres_ros.grounding.seeking import Seeker, searched
from atres_ros.room_qa.answer import Answer
from atres_ros.room_qa.answerer import answer
from atres_ros.scene.query import Query
from atres_ros.scene.scene import NEW, Scene, SceneObject

if TYPE_CHECKING:
    from atres_ros.mapping.search import Search
    from atres_ros.network.model import Network
    from atres_ros.network.serving import Served
    from atres_ros.perception.perceiver import Perceiver

SCENES_HELD, NAMES_HELD = 2, 256
SEARCHING = threading.Lock()  # a search must see what the one before it found, whichever engine ran that


def numbered(scene: Scene, found: Sequence[SceneObject]) -> list[SceneObject]:
    """New objects take the ids that follow the scene's highest. An absent object's id still carries its name."""
    first = max((item.id for item in (*scene.objects, *scene.absent)), default=-1) + 1
    return [replace(item, id=first + n) if item.id == NEW else item for n, item in enumerate(found)]


class SearchHooks(NamedTuple):
    """For a caller that has a map of its own, or an operator who waits."""

    on_start: Callable[[], None] = lambda: None  # the models are about to run
    keep: Callable[[Scene, Sequence[SceneObject]], Sequence[SceneObject]] = numbered  # returns them with their ids


NO_HOOKS = SearchHooks()


class Engine:
    """Each part loads when it is first needed, and is then kept. A new engine reads the checkpoints again."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._grounders = lru_cache(SCENES_HELD)(self._new_grounder)

    @cached_property
    def perceiver(self) -> "Perceiver":
        from atres_ros.perception.perceiver import Perceiver

        return Perceiver(self.config)

    @cached_property
    def network(self) -> "Network | None":
        """The 3D-ATRES network, if that is what `checkpoint` holds."""
        if not (config := self.config).checkpoint:
            return None
        from atres_ros.models.checkpoint import read_config
        from atres_ros.models.device import choose_device
        from atres_ros.network.model import MODEL, load_network

        if read_config(folder := Path(config.checkpoint).expanduser())[0].model != MODEL:
            return None
        return load_network(folder, config.models, choose_device(config.device))[1]

    @cached_property
    def policy(self) -> Policy:
        """The learned dialogue, or else the default."""
        config, folder = self.config, self.config.dialogue.checkpoint
        if config.checkpoint and self.network is None:
            if folder:
                raise InputError(
                    f"{config.checkpoint}: with dialogue.checkpoint set, it must be of the 3D-ATRES network"
                )
            folder = config.checkpoint
        if not folder:
            return Policy()
        from atres_ros.learning.policy import load_policy

        return load_policy(folder, config.device)

    def grounder(self, scene: Scene) -> Grounder:
        """For the scene with all that searches have added to it."""
        scene = scene.latest
        grounder = self._grounders(scene.original)
        return grounder if scene is scene.original else grounder.seen_from(scene)

    def prepare(self, scene: Scene) -> None:
        """Do now what the first sentence about a scene would otherwise wait for."""
        self.perceiver.load_for(scene)
        self.grounder(scene).prepare()

    def start(
        self,
        scene: Scene,
        sentence: str,
        policy: Policy | None = None,
        memory: Memory | None = None,
        hooks: SearchHooks = NO_HOOKS,
        has_screen: bool = False,
    ) -> Errand:
        config = self.config.with_screen() if has_screen else self.config
        return Errand(self.grounder(scene), sentence, config, policy or self.policy, memory, self._seeker(hooks))

    def ask(self, scene: Scene, question: str, hooks: SearchHooks = NO_HOOKS) -> Answer:
        return answer(self.grounder(scene), question, self.config, self._seeker(hooks))

    def plan(self, scene: Scene, object_id: int) -> Plan:
        space = self.grounder(scene).layout.space
        return Plan(space, self.config.robot, scene.object(object_id).id, viewpoint=scene.viewpoint)

    def _new_grounder(self, scene: Scene) -> Grounder:
        names = lru_cache(NAMES_HELD)(partial(self.perceiver.names, scene)) if scene.is_perceived else None
        if self.network is None:
            grounder = Grounder(scene, names)
        else:
            from atres_ros.network.serving import NetworkGrounder

            grounder = NetworkGrounder(self._served, scene, names)
        if scene.is_perceived:
            grounder.pictures = Pictures(scene, self.perceiver.namer(scene.embedder).vectors)
        return grounder

    @cached_property
    def _served(self) -> "Served":
        from atres_ros.network.serving import Served

        assert self.network
        embedder = self.network.config.embedder
        return Served(self.network, lambda text: self.perceiver.namer(embedder).phrase(text), self.config.network_alone)

    def _seeker(self, hooks: SearchHooks) -> Seeker:
        def search(scene: Scene, query: Query) -> Grounder:
            with SEARCHING:
                if query not in (scene := scene.latest).sought:
                    found = self._search.find(scene, query, hooks.on_start)
                    scene.add(hooks.keep(scene, found) if found else (), query)
            return self.grounder(scene)

        return partial(searched, search=search)

    @cached_property
    def _search(self) -> "Search":
        from atres_ros.mapping.search import Search

        return Search(self.perceiver)
