"""A trained network as the candidate generator, AmbiRefer3D's first stage: beside the default grounder, or alone."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, log_expit

from atres_ros.errors import ForbiddenError, NotUnderstoodError
from atres_ros.grounding.appearance import OBJECTNESS_POWER, NameScores
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.grounder import Grounder, Scored
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import Named
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.sentence import parse
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Mention, Reading
from atres_ros.network.encoder import Backbone, Encoded
from atres_ros.network.joining import joined
from atres_ros.network.model import Network, Scores
from atres_ros.network.objects import Objects, objects_of
from atres_ros.network.query import ANY_OBJECT, Query, query_of
from atres_ros.network.room import Room, room_of
from atres_ros.network.surface import Surface
from atres_ros.network.words import Words
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene

QUERIES_HELD = 4
UNPARSED = "I could not parse the sentence, so the network read it word by word."


class _Seen(NamedTuple):
    room: Room
    surface: Surface
    encoded: Encoded


class Served:
    """A network, and what it has worked out about the last cloud. A search adds objects, but leaves the cloud."""

    def __init__(self, network: Network, words: Words, is_alone: bool) -> None:
        self.network, self.words, self.is_alone = network, words, is_alone
        self._last: tuple[Cloud | None, Room, Surface, Backbone] | None = None

    @torch.inference_mode()
    def encode(self, layout: Layout) -> _Seen:
        scene, config, last = layout.scene, self.network.config, self._last
        if last and scene.cloud and last[0] is scene.cloud:
            _, room, surface, backbone = last
            members = surface.members([item.indices for item in scene.objects])
            room = replace(room, members=members, is_thing=~layout.is_structure)
        else:
            room, surface = room_of(scene, config.point_m, config.embedder)
            self._last = scene.cloud, room, surface, (backbone := self.network.backbone(room))
        return _Seen(room, surface, self.network.encode(room, backbone))


class NetworkGrounder(Grounder):
    """The network reads the request. Questions, replies and destinations stay with the default's geometry."""

    def __init__(self, served: Served, scene: Scene, names: NameScores | None) -> None:
        super().__init__(scene, names)
        self._network, self._words, self._is_alone = served.network, served.words, served.is_alone
        # Copies for other viewpoints share this, and so the room is encoded once.
        self._seen = cache(partial(served.encode, self.layout))
        self._scores = lru_cache(QUERIES_HELD)(self._score_with_points)

    def prepare(self) -> None:
        super().prepare()
        if self.scene.objects and self._has_points:
            self._seen()

    def retrieve(self, sentence: str, reading: Reading) -> Scored:
        if not self.scene.objects:
            return super().retrieve(sentence, reading)
        if self._is_alone or reading.note == UNPARSED:
            return self._alone(self._logits(sentence, reading))
        scored = super().retrieve(sentence, reading)
        if len(scored.rows) and not (reading.target.plural or reading.target.any):
            scored.logits = self._logits(sentence, reading)[scored.rows]
        return scored

    def joined(self, belief: Belief, scored: Scored) -> Belief:
        if scored.logits is None:
            return belief
        weight = self._network.perceived_weight if self.scene.is_perceived else self._network.weight
        log_odds = joined(belief.log_odds, scored.logits, weight)
        scored.network = np.column_stack([expit(scored.logits), log_odds - belief.log_odds])
        return replace(belief, log_odds=log_odds)

    def unparsed(self, sentence: str) -> Reading | None:
        """The network takes it word by word. All of it counts as unread, so the robot asks before it acts."""
        labels = set(self.layout.labels)
        try:
            parse(sentence, labels, RELATIONS)
        except ForbiddenError:
            return None
        except NotUnderstoodError:
            target, kinds = self._query(sentence, None).target, [token.kind for token in tag(sentence, labels)]
            is_several = "and" in kinds and kinds.count("noun") > 1  # the reader's own message helps more
            if self.scene.objects and target != ANY_OBJECT and not is_several:
                return Reading(Mention(target), unread=(sentence,), note=UNPARSED)
        return None  # its words are clear, and the fault is in what they refer to

    @torch.inference_mode()
    def segment(self, sentence: str, reading: Reading | None) -> np.ndarray:
        """The decoder's own mask, as indices into the scene's cloud."""
        if not self.scene.objects:
            return np.empty(0, np.int32)
        (room, surface, encoded), query = self._seen(), self._query(sentence, reading)
        scores = self._scores(query, self._objects)
        masks = self._network.masks(encoded, scores, [query], self._words, self._network.chosen(scores, self._objects))
        return surface.cloud_indices(masks[0].cpu().numpy()[room.superpoint] > 0)

    def seen_from(self, scene: Scene) -> Grounder:
        moved = super().seen_from(scene)
        vars(moved).pop("_objects", None)  # their places are from the operator's
        return moved

    def _alone(self, logits: np.ndarray) -> Scored:
        """The objects over τ. When there is none the best one stays, with the odds against it."""
        chances = expit(logits) + 1e-12
        power = 0 if self._network.space else OBJECTNESS_POWER  # `Relations` has weighed the outlines already
        wholeness = np.array([item.objectness + 1e-6 for item in self.scene.objects]) ** power
        over = chances >= min(self._network.config.threshold, chances.max())
        rows = np.flatnonzero(self.scene.distinct(over * chances * wholeness))
        log_odds = np.log(chances * wholeness / wholeness[rows].max())[rows]
        return Scored(Named(rows, np.log(chances[rows]), float(log_expit(-logits[rows]).sum())), log_odds, learned=True)

    @property
    def _has_points(self) -> bool:
        """Without `Relations`, a list's boxes are drawn as points."""
        return self.scene.cloud is not None or not self._network.space

    @cached_property
    def _objects(self) -> Objects:
        return objects_of(self.layout, self._network.config.embedder)

    def _query(self, sentence: str, reading: Reading | None) -> Query:
        reading = None if reading and reading.note == UNPARSED else reading
        return query_of(sentence, reading, self._network.config.prompt, set(self.layout.labels))

    @torch.inference_mode()
    def _logits(self, sentence: str, reading: Reading) -> np.ndarray:
        """(K,)"""
        query = self._query(sentence, reading)
        if self._has_points:
            return self._scores(query, self._objects).objects[0].double().cpu().numpy()
        return self._network.relations(self._objects, [query], self._words)[0].double().cpu().numpy()

    def _score_with_points(self, query: Query, objects: Objects) -> Scores:
        return self._network.score(self._seen().encoded, objects, [query], self._words)
