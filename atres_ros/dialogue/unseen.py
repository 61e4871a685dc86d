"""Where a thing that was not found may still be: the unseen areas that fit what was said of it."""

from dataclasses import replace

import numpy as np

from atres_ros.config import RobotConfig
from atres_ros.dialogue.wording import joined
from atres_ros.floorplan.approach import ApproachPose, closest_to_object
from atres_ros.floorplan.coverage import PROBE, PROBE_M, Coverage, Patch
from atres_ros.floorplan.space import Space, floor_grid
from atres_ros.floorplan.unseen import Kind, UnseenArea, ViewpointSampler
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.rooms import in_room, places_called, with_article
from atres_ros.grounding.verdicts import ANY_RELATION, LIMITS, SIDE_GAP_M, SIDES
from atres_ros.language.nouns import is_name_of
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.perception.priors import usual_shape
from atres_ros.scene.places import at_height

MAX_AREAS, MAX_SAID = 12, 3
MIN_FLOOR_M2, MIN_TOP_M2 = 0.25, 0.08  # smaller gaps are left after any scan
LARGE_M, STANDING_M = 0.5, 0.25  # a longer thing whose base is usually lower than this stands on no furniture
HIDDEN_SHARE = 0.5  # of a thing's footprint, that must be unseen for it to have been missed
MAX_HIDDEN_M2 = 0.6  # a patch this large may be only the edge of a larger one
AT_A_ROOM_M = 0.5  # an inferred room ends where the seen floor does, so it takes in what is this near
LANDMARK_ODDS = 0.2  # of the likeliest landmark's, for another to count too
MIN_ROOM_SEEN = 0.5  # a drawn place with less of its floor seen is an unseen area itself
SURE_NAME = 0.45  # the confidence from which a label is said aloud
ON_THE_FLOOR = 0.1  # the odds that a small thing lies on the floor, against the same area of furniture
SEEN_ALREADY = 0.05  # the factor on the worth of an area that is in view from a pose which is listed before
DRIVE_M = 4.0  # a drive of this length halves an area's worth
CONTAINERS = (
    "refrigerator",
    "cabinet",
    "drawer",
    "wardrobe",
    "closet",
    "dresser",
    "oven",
    "microwave",
    "container",
    "bin",
)


def unseen_areas(grounder: Grounder, said: Mention, robot: RobotConfig) -> tuple[UnseenArea, ...] | None:
    """The most promising first. None for a scene that does not show what has been seen, such as a list."""
    space = grounder.layout.space
    if not (space.is_scanned and len(space.points)):
        return None
    areas = _Search(grounder, said, robot).areas()
    return areas if areas or _surveyed(space, robot)[1].has_places else None  # no floor to look from proves nothing


def unseen_words(areas: tuple[UnseenArea, ...] | None) -> str:
    """A sentence for the end of a message, after a space."""
    if areas is None:
        return ""
    if not areas:
        return " I have seen all that I can of where it would be."
    names = list(dict.fromkeys(area.name for area in areas))
    said = names[:MAX_SAID] + ["some other places"] * (len(names) > MAX_SAID)
    return f" I have not seen all of {joined(said, 'or')}."


def _surveyed(space: Space, robot: RobotConfig) -> tuple[Coverage, ViewpointSampler]:
    """They are kept with the scene's `Space`, so later sentences reuse them."""
    if robot not in space.surveys:
        space.surveys[robot] = Coverage(space), ViewpointSampler(space, robot)
    return space.surveys[robot]


class _Search:
    def __init__(self, grounder: Grounder, said: Mention, robot: RobotConfig) -> None:
        self._grounder, self._layout, self._said, self._robot = grounder, grounder.layout, said, robot
        self._space = grounder.layout.space
        self._coverage, self._lookouts = _surveyed(self._space, robot)
        self._places = places_called(self._layout, said.room) if said.room else []
        firm = [c for c in said.constraints if c.referents and not (c.negated or c.loose)]
        self._is_on_floor = any(c.value in ("floor", "ground") and c.slot in ("on", "at") for c in firm)
        # A landmark that the map lacks may be anywhere, and so narrows nothing.
        self._landmarks = [(c, rows) for c in firm if _reach(c) < np.inf and len(rows := self._meant(c.referents[0]))]

    def areas(self) -> tuple[UnseenArea, ...]:
        coverage = self._coverage
        length, width, _, base = usual_shape(self._said.name)
        hidden_m2 = min(HIDDEN_SHARE * length * width, MAX_HIDDEN_M2)
        patches = [patch for patch in coverage.floor if patch.area_m2 >= max(MIN_FLOOR_M2, hidden_m2)]
        if not (self._is_on_floor or (length > LARGE_M and base < STANDING_M)):
            patches += [patch for patch in coverage.tops if patch.area_m2 >= max(MIN_TOP_M2, hidden_m2)]
        patches = [part for patch in patches if (part := self._narrowed(patch))]
        found = self._insides()
        patches = [] if found else patches
        found += self._rooms()
        found += self._ranked(patches, MAX_AREAS - len(found), base < STANDING_M)
        return tuple(sorted(found, key=lambda area: not area.poses))

    def _ranked(self, patches: list[Patch], count: int, stands_on_floor: bool) -> list[UnseenArea]:
        """By area and nearness. One that an earlier area's pose also sees comes after those that need a new view."""
        centers = np.reshape([patch.center for patch in patches], (-1, 3))
        is_bare_floor = np.array([patch.row is None and not patch.is_unknown for patch in patches], bool)
        worth = np.array([patch.area_m2 for patch in patches]) * np.where(
            is_bare_floor, 1 if stands_on_floor else ON_THE_FLOOR, 1
        )
        worth /= 1 + np.linalg.norm(centers[:, :2] - self._space.eye(self._layout.scene.viewpoint), axis=1) / DRIVE_M
        found: list[UnseenArea] = []
        while len(found) < count and worth.any():
            patch = patches[n := int(worth.argmax())]
            worth[n], poses = 0, self._lookouts.seeing(patch.points + PROBE, patch.center)
            if poses:
                worth[self._lookouts.in_view(poses[0], centers + PROBE)] *= SEEN_ALREADY
            if patch.row is not None:
                found.append(self._area("surface", patch, poses))
            elif poses:  # floor that no pose sees is mostly inside furniture, or behind a wall that was seen in part
                found.append(self._area("region" if patch.is_unknown else "floor", patch, poses))
        return found

    def _meant(self, landmark: Mention) -> np.ndarray:
        scored = self._grounder.score(Reading(landmark))
        odds = scored.log_odds - scored.log_odds.max(initial=-np.inf)
        rows = scored.rows[(odds > np.log(LANDMARK_ODDS)) & (scored.named.log_odds > scored.named.none)]
        rows = rows[~self._layout.is_structure[rows]]
        return rows[in_room(self._layout, self._said.room, rows) >= 0] if self._said.room and len(rows) else rows

    def _narrowed(self, patch: Patch) -> Patch | None:
        """The part that is in the sentence's room, and stands to its landmarks as it says."""
        space, flat = self._space, patch.points[:, :2]
        kept = np.ones(len(flat), bool)
        if places := [self._layout.places[n] for n in self._places]:
            kept &= np.any([space.depth_in(place, flat) > -AT_A_ROOM_M * place.inferred for place in places], 0)
        for constraint, rows in self._landmarks:
            gaps = space.gaps(flat, rows).min(1)
            if constraint.slot == "under":
                kept &= (gaps == 0) & (patch.row is None)
            elif constraint.slot in ("on", "in", "above") and patch.row is None:
                # A landmark that was seen in part may go on over floor that was not, unlike that under it.
                kept &= (gaps > 0) & (gaps < LIMITS["at"][1]) & self._is_hidden_at(flat, space.tops[rows].min())
            elif constraint.slot in ("on", "in", "above"):
                kept &= (patch.row in rows) | (gaps == 0) & (patch.points[:, 2] > space.tops[rows].min() - PROBE_M)
            else:
                kept &= gaps < _reach(constraint)
        area_m2 = patch.area_m2 * float(kept.mean())
        return replace(patch, points=patch.points[kept], area_m2=area_m2) if area_m2 >= MIN_TOP_M2 else None

    def _is_hidden_at(self, flat: np.ndarray, height_m: float) -> np.ndarray:
        if self._space.gaps(flat, np.concatenate([rows for _, rows in self._landmarks])).min() > LIMITS["at"][1]:
            return np.zeros(len(flat), bool)  # spares a pass over the keyframes
        return ~self._coverage.is_seen(np.c_[flat, np.full(len(flat), height_m)])

    def _insides(self) -> list[UnseenArea]:
        """Of the closed containers that it is said to be in."""
        space, found = self._space, []
        for constraint, rows in self._landmarks:
            if constraint.slot != "in" or not any(is_name_of(kind, constraint.value) for kind in CONTAINERS):
                continue
            centers, halves, _ = space.boxes
            for row in rows:
                poses = closest_to_object(space, space.scene.objects[row].id, self._robot)
                found.append(self._area("inside", Patch(centers[[row]], 4 * halves[row, :2].prod(), row), poses))
        return found[:MAX_AREAS]

    def _rooms(self) -> list[UnseenArea]:
        """The sentence's drawn places that the robot has hardly seen."""
        space, found = self._space, []
        for place in (self._layout.places[n] for n in self._places if not self._layout.places[n].inferred):
            corners = at_height(place.polygon, space.scene.up, space.floor_m) @ space.scene.turn.T
            flat = floor_grid(corners.min(0)[:2], corners.max(0)[:2], PROBE_M, most=20)
            flat = flat[space.depth_in(place, flat) > 0]
            grid = space.occupancy
            is_known = (grid.is_floor | grid.is_blocked(self._robot.height_m))[grid.cells(flat)]
            if len(flat) and is_known.mean() < MIN_ROOM_SEEN:
                points = np.c_[flat, np.full(len(flat), space.floor_m)][~is_known]
                patch = Patch(points, place.area * (1 - is_known.mean()))
                area = self._area("place", patch, self._lookouts.nearest(patch.center))
                found.append(replace(area, name=with_article(place.name)))
        return found

    def _area(self, kind: Kind, patch: Patch, poses: tuple[ApproachPose, ...]) -> UnseenArea:
        space, layout = self._space, self._layout
        if patch.row is None:
            depths = [(space.depth_in(place, patch.center[None, :2])[0], place.name) for place in layout.scene.places]
            depth, room = max(depths, default=(-1, ""))
            object_id, name = None, "the room" if kind == "region" else "the floor"
            if depth > 0:
                name = with_article(room) if kind == "region" else f"the floor in {with_article(room)}"
            name = f"the space by the {self._landmarks[0][0].value}" if self._landmarks else name
        else:
            item = space.scene.objects[patch.row]
            label = next((c.value for c, rows in self._landmarks if patch.row in rows), None)
            label = label or (item.label if item.confidence > SURE_NAME else "")
            object_id, part = item.id, "top" if kind == "surface" else "inside"
            name = f"the {part} of {f'the {label}' if label else 'a piece of furniture'}"
        center = tuple((patch.center @ space.scene.turn).round(4).tolist())
        return UnseenArea(kind, name, object_id, center, patch.area_m2, patch.points @ space.scene.turn, poses)


def _reach(constraint: Constraint) -> float:
    """How far from its landmark a relation may hold, in metres."""
    return SIDE_GAP_M if constraint.slot in SIDES else LIMITS.get(constraint.slot, ANY_RELATION)[1]
