"""From a `Reading` to log odds for each object."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from atres_ros.grounding.appearance import NameScores
from atres_ros.grounding.backdrops import floor_fit
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.calibration import calibration
from atres_ros.grounding.colors import contradicts, is_plain
from atres_ros.grounding.cues import QUALITY_CUES, quality_cues, relation_cues
from atres_ros.grounding.evidence import SELF_PRIOR, Evidence, Weights, fitted_weights
from atres_ros.grounding.landmarks import Landmarks
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import Named
from atres_ros.grounding.naming import named, with_taught_labels
from atres_ros.grounding.pictures import REFUTED, VISUAL, Pictures, unread_attribute, visual_constraints
from atres_ros.grounding.qualities import quality
from atres_ros.grounding.relations import RELATIONS, Pairs
from atres_ros.grounding.rooms import IN_ANOTHER, in_room, is_outlined, places_called
from atres_ros.grounding.verdicts import passing
from atres_ros.grounding.viewer import UNORIENTED, Viewer
from atres_ros.language.nouns import singular
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.scene.scene import Scene

CONTRADICTION = -9.0  # log odds, for a candidate of plainly another colour, or plainly in another room
UNTRUE = -2.0  # log odds, for a rival that a command's words are untrue of; commands are terser than descriptions
MIN_LOG_ODDS = -99  # stands in for the best log odds when there is no candidate
MAX_REFERENTS = 100  # the best ones are kept, to bound the cost of a relation
MAX_FIRM = 4  # weights.json has a gain for descriptions of up to this many firm constraints
LONG_DESCRIPTION = 3  # from this many constraints, one that fails may have been misread
MEMBER_GAIN = 1.5  # for a plural: a fit within this factor of the best one counts in full
SAME_OBJECT = 0.8  # the share of a mask inside another from which they are one object, or a part and its whole
NEGATED_FLOOR, BEARING_FLOOR = 0.05, 1e-3  # added to a fit before dividing by it, and before its log
FAILING_FIT, FAILING_COLOR_FIT = 0.15, 0.04  # below these a relation, or a colour, fits badly
MIN_REFERENT_WEIGHT = 0.01  # a less likely referent cannot keep a relation from failing
NAME_DISCOUNT = 0.7  # in a perceived scene, where a true rival's name is often in doubt
# A relation plainly fails when it fits badly and its referent is farther away than this.
REACH_M = {"on": 0.4, "in": 0.4, "under": 0.4, "above": 0.4, "supporting": 0.4, "against": 1.0, "near": 1.5, "at": 1.5}
DOUBT, DISPROOF = np.log(0.4 / 0.6), np.log(0.8 / 0.2)  # the log odds of none, when the best candidate plainly fails
RENDERED_NONE_ODDS = 0.5  # the odds of none, when the best candidate is from rendered views and has no objectness
AT_A_WALL = ("against", "near", "at", "on", "closest")
COMPARING = ("closest", "farthest", "size")  # with places, they choose among what the other constraints leave


@dataclass(eq=False)
class Scored:
    """The objects that a mention may mean."""

    named: Named
    log_odds: np.ndarray
    evidence: list[Evidence] = field(default_factory=list)
    contradicted: dict[Constraint, np.ndarray] = field(default_factory=dict)
    name_discount: float = 0.0  # how far a doubtful name is overlooked when candidates are compared with each other
    elsewhere: np.ndarray | None = None  # the candidates that are not in the mention's room, where another is
    learned: bool = False  # a network scored the sentence as a whole, so there is no evidence by constraint
    logits: np.ndarray | None = None  # (N,) of a network that is to join in
    network: np.ndarray | None = (
        None  # (N, 2) where a network joined in: its own chance, and the log odds that it added
    )

    @property
    def rows(self) -> np.ndarray:
        return self.named.rows

    def penalty(self, constraint: Constraint) -> np.ndarray:
        return CONTRADICTION * self.contradicted.get(constraint, np.zeros(len(self.rows)))

    def failures(self) -> list[Constraint]:
        """What is plainly untrue of the best candidate."""
        firm = [e for e in self.evidence if not e.constraint.loose]
        colors = [e for e in firm if e.constraint.slot == "color"]
        tested = [e for e in firm if e not in colors or len(colors) == 1]
        return [e.constraint for e in tested if e.fails is not None and e.fails[self.log_odds.argmax()]]

    @property
    def rivals(self) -> np.ndarray:
        """(T,) from 0 to 1: each candidate's weight in comparisons such as "the largest"."""
        odds = self.log_odds - self.name_discount * self.named.log_odds
        return np.minimum(2 * np.exp(odds - odds.max(initial=MIN_LOG_ODDS)), 1)


class Grounder:
    """Scores sentences against one scene."""

    def __init__(self, scene: Scene, names: NameScores | None = None, weights: Weights | None = None) -> None:
        self.scene, self.layout, self.weights = scene, Layout(scene), weights or fitted_weights()
        self.names = names and with_taught_labels(names, scene)
        self.pictures = Pictures(scene)

    def seen_from(self, scene: Scene) -> "Grounder":
        """For a scene that differs only in its viewpoint. The cached results are shared."""
        moved = copy(self)
        moved.scene, moved.layout = scene, self.layout.seen_from(scene)
        return moved

    def prepare(self) -> None:
        """Precompute what does not depend on the sentence."""
        self.pictures.prepare()
        if self.scene.objects:
            _ = self.landmarks.unique, self.landmarks.has_middle
            _ = self._has_plain_color, self.layout.approach, self.layout.boxed, self.scene.overlap

    def retrieve(self, sentence: str, reading: Reading) -> Scored:
        """A request's candidates. A trained network takes over here."""
        scored = self.score(reading)
        if reading.verb and (fits := passing(scored, self.layout)).any():
            scored.log_odds += UNTRUE * ~fits
        return scored

    def joined(self, belief: Belief, scored: Scored) -> Belief:
        """With a trained network's scores. They come last, so that no calibration can undo their bound."""
        return belief

    def unparsed(self, sentence: str) -> Reading | None:
        """A reading for a sentence that the readers did not understand. Only a trained network gives one."""
        return None

    def score(self, reading: Reading, among: Named | None = None, eye: np.ndarray | None = None) -> Scored:
        """When the reading answers a question, `among` gives the candidates, and `eye` the question's viewpoint."""
        viewer = self.viewer(reading) if eye is None else Viewer(self.layout, eye=eye)
        return self._score(reading.target, viewer, among, unread_attribute(reading))

    def belief(self, mention: Mention, scored: Scored) -> Belief:
        """A plural takes every object that fits well enough, where a singular takes the one that fits best."""
        log_odds, none = scored.log_odds, scored.named.none
        if self.scene.is_perceived and len(scored.rows) and not scored.learned:
            log_odds, none = calibration().odds(log_odds, scored.named)
            if self.scene.source != "camera":  # rendered views give more masks that are not whole objects
                objectness = self.scene.objects[scored.rows[log_odds.argmax()]].objectness
                none = max(none, log_odds.max() + np.log(RENDERED_NONE_ODDS * (1 - objectness) ** 2 + 1e-9))
        if failures := scored.failures():
            # A long sentence may have been misread, and a perceived scene may lack the referent that was meant.
            is_clear = len(mention.constraints) < LONG_DESCRIPTION and not self.scene.is_perceived
            is_clear &= any(REACH_M.get(constraint.slot, 1) < 1 for constraint in failures)
            none = max(none, np.logaddexp.reduce(log_odds) + (DISPROOF if is_clear else DOUBT))
        membership = self._membership(scored) if (mention.plural or mention.any) and len(scored.rows) else None
        return Belief(scored.rows, log_odds, none, membership, mention.count, mention.any)

    def _membership(self, scored: Scored) -> np.ndarray:
        membership, colors = np.exp(scored.named.log_odds), []
        if scored.elsewhere is not None:
            membership = membership * np.exp(IN_ANOTHER * scored.elsewhere)
        for evidence in (evidence for evidence in scored.evidence if not evidence.constraint.loose):
            constraint, holds = evidence.constraint, np.nan_to_num(evidence.holds(self.weights), nan=1) + 1e-6
            share = np.minimum(MEMBER_GAIN * holds / holds.max(), 1) ** 2 * np.exp(scored.penalty(constraint))
            if constraint.slot == "color" and not constraint.negated and constraint.value not in ("dark", "light"):
                colors.append(share)  # "the red and blue mugs" are those of either colour
            else:
                membership = membership * share
        membership = membership * (np.max(colors, 0) if colors else 1)
        return membership / membership.max()

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.layout)

    @cached_property
    def _has_plain_color(self) -> np.ndarray:
        return np.array([item.color is not None and is_plain(item.color) for item in self.scene.objects])

    def viewer(self, reading: Reading) -> Viewer:
        viewer = Viewer(self.layout)
        if reading.viewpoint is None:
            return viewer
        anchors = self._score(reading.viewpoint.anchor, viewer)
        if not len(anchors.rows):
            return viewer
        return Viewer(self.layout, reading.viewpoint.stance, anchors.rows, anchors.rivals)

    def _score(self, mention: Mention, viewer: Viewer, among: Named | None = None, unread: str = "") -> Scored:
        candidates = among or named(mention, self.layout, self.names)
        scored = Scored(
            candidates, candidates.log_odds.copy(), name_discount=NAME_DISCOUNT if self.scene.is_perceived else 0
        )
        if not len(scored.rows):
            return scored
        if mention.room:
            shown = in_room(self.layout, mention.room, scored.rows)
            is_sure = is_outlined(self.layout, mention.room)
            scored.elsewhere = shown < (1 if is_sure else shown.max())
            is_walled = self.layout.space.is_scanned and bool(places_called(self.layout, mention.room))
            scored.log_odds += (CONTRADICTION if is_sure or is_walled else IN_ANOTHER) * scored.elsewhere
        firm = min(sum(not constraint.loose for constraint in mention.constraints), MAX_FIRM)
        # One typical colour cannot contradict a thing that is said to have several.
        patterned = sum(c.slot == "color" and not (c.loose or c.negated) for c in mention.constraints) > 1
        for comparing in (False, True):
            rivals = scored.rivals
            for constraint in mention.constraints:
                if comparing == (constraint.type == "place" or constraint.slot in COMPARING):
                    # The fitted gain depends on how many firm constraints share the description.
                    gain = "loose" if constraint.loose else f"one of {firm}"
                    evidence = self._pictured(constraint, mention, scored)
                    evidence = evidence or self._evidence(constraint, gain, scored.rows, rivals, viewer)
                    self._weigh(scored, constraint, evidence, patterned)
            for visual in () if comparing else visual_constraints(mention, unread):
                if evidence := self._pictured(visual, mention, scored):
                    self._weigh(scored, visual, evidence, patterned)
        return scored

    def _pictured(self, constraint: Constraint, mention: Mention, scored: Scored) -> Evidence | None:
        if (found := self.pictures.judge(constraint, singular(mention.name), scored.rows, scored.rivals)) is None:
            return None
        gain, fit = "loose" if constraint.loose and constraint.slot != VISUAL else "one of 2", found.fit[:, None]
        fails = (found.shown == REFUTED) & self._has_plain_color[scored.rows] if constraint.slot == "color" else None
        cues = found.log_odds[:, None, None]
        return Evidence(constraint, "pictured", gain, cues, fit, np.zeros_like(fit), fails=fails, shown=found.shown)

    def _weigh(self, scored: Scored, constraint: Constraint, evidence: Evidence, patterned: bool) -> None:
        scored.evidence.append(evidence)
        scored.log_odds += evidence.log_odds(self.weights)
        if constraint.slot == "color" and not (constraint.negated or constraint.loose or patterned):
            colors = [self.scene.objects[n].color for n in scored.rows]
            wrong = contradicts(constraint.value, np.array([color or (0, 0, 0) for color in colors], float))
            wrong &= True if evidence.shown is None else evidence.shown == REFUTED
            scored.contradicted[constraint] = wrong & [color is not None for color in colors]
            scored.log_odds += scored.penalty(constraint)

    def _evidence(
        self, constraint: Constraint, gain: str, rows: np.ndarray, rivals: np.ndarray, viewer: Viewer
    ) -> Evidence:
        if constraint.value == "wall" and constraint.slot in AT_A_WALL and not self.layout.is_wall.any():
            constraint = replace(constraint, type="place", slot="wall", value="", referents=())  # the room's edge
        if (fit := floor_fit(self.layout, constraint, rows)) is not None:
            return self._by_fit(constraint, fit)
        if (bearing := viewer.bearing(constraint, rows, gain == "one of 1")) is not None:
            return self._by_fit(constraint, bearing)
        said, constraint = constraint, replace(constraint, slot=UNORIENTED.get(constraint.slot, constraint.slot))
        judge = self._relation if constraint.referents else self._quality
        evidence = judge(constraint, gain, rows, rivals, viewer)
        if evidence is None:  # the scene cannot tell: the same small doubt for every candidate
            zeros = np.zeros((len(rows), 1))
            kind = "negated" if constraint.negated else "referent" if constraint.referents else "quality"
            return Evidence(constraint, f"unseen:{kind}", gain, np.ones((len(rows), 1, 1)), zeros * np.nan, zeros)
        if not constraint.negated:
            return replace(evidence, constraint=said)
        fit = (evidence.fit * np.exp(evidence.prior - evidence.prior.max())).max(1, keepdims=True)
        first = evidence.cues[:, :1, QUALITY_CUES.index("first")]
        cues = np.stack([np.ones_like(fit), fit, fit / (fit.max() + NEGATED_FLOOR), first], -1)
        return Evidence(constraint, f"negated:{constraint.type}", gain, cues, 1 - fit, np.zeros_like(fit))

    def _by_fit(self, constraint: Constraint, fit: np.ndarray) -> Evidence:
        """For a claim with no fitted weights: its (T,) fit counts in full."""
        fit = (1 - fit if constraint.negated else fit)[:, None]
        cues = np.log(fit + BEARING_FLOOR)[..., None]
        return Evidence(constraint, "bearing", "one of 2", cues, fit, np.zeros_like(fit))

    def _quality(
        self, constraint: Constraint, gain: str, rows: np.ndarray, rivals: np.ndarray, viewer: Viewer
    ) -> Evidence | None:
        if (found := quality(constraint, viewer, rows, rivals)) is None:
            return None
        name = constraint.slot if constraint.slot in ("color", "material") else constraint.value or constraint.slot
        stated = "+viewpoint" * (viewer.stance is not None and constraint.type == "place")
        key = "quality:ordinal" if constraint.rank > 1 else f"quality:{name}{stated}"
        cues = quality_cues(found, rivals, constraint.rank)
        fails = (found.fit < FAILING_COLOR_FIT) & self._has_plain_color[rows] if constraint.slot == "color" else None
        return Evidence(constraint, key, gain, cues, cues[..., 1], np.zeros((len(rows), 1)), fails=fails)

    def _relation(
        self, constraint: Constraint, gain: str, rows: np.ndarray, rivals: np.ndarray, viewer: Viewer
    ) -> Evidence | None:
        sides, inner = [], []
        for mention in constraint.referents:
            scored = self._score(mention, viewer, named(mention, self.layout, self.names, is_referent=True))
            if not len(scored.rows):
                return None
            inner.append(scored)
            kept = np.argsort(-scored.log_odds, kind="stable")[:MAX_REFERENTS]
            prior = scored.log_odds[kept] - scored.log_odds.max()
            sides.append((scored.rows[kept], np.exp(prior), prior + scored.named.log_odds.max()))
        referents, weights, prior = sides[0]
        pairs = Pairs(self.layout, viewer, rows, referents, weights, *sides[-1][:2])
        itself = pairs.nested > SAME_OBJECT
        fit = RELATIONS[constraint.slot](pairs) * ~itself
        mention = constraint.referents[0]
        cues = relation_cues(pairs, fit, rivals, constraint.rank, mention.count or (2 if mention.plural else None))
        key = "relation:ordinal" if constraint.rank > 1 else f"relation:{constraint.slot}"
        seconds = pairs.seconds[pairs.flanked.argmax(-1)] if constraint.slot == "between" else None
        fails = None
        if constraint.slot in REACH_M and not self.layout.is_wall[referents].any():  # walls are seen in part
            is_beyond = (fit < FAILING_FIT) & (pairs.gap > REACH_M[constraint.slot])
            fails = (is_beyond | itself | (weights < MIN_REFERENT_WEIGHT)).all(1)
        prior = prior + SELF_PRIOR * itself
        return Evidence(constraint, key, gain, cues, fit, prior, referents, seconds, fails, pairs.gap, tuple(inner))
