"""Whether an object is in a named room: by the places' outlines, or else by the furniture around it."""

import re

import numpy as np

from atres_ros.grounding.layout import Layout
from atres_ros.language.nouns import is_name_of, vocabulary
from atres_ros.scene.places import at_height

SAME_ROOM_M = 2.5  # from furniture that shows a room, things are still taken to be in it
NEXT_ROOM_M = 5.5  # beyond this from all of a room's furniture, they are not
OWN_ROOM_MARGIN_M = 1.5  # another room's furniture must be nearer by this to outweigh the room's own
IN_ANOTHER = -4.0  # log odds, for an object that seems to be in another room
ON_THE_OUTLINE_M = 0.15  # a door or a picture this near a place is in it, unless it is in another
SHARED_M = 0.02  # a thing no farther inside one place is on the border, and so in its neighbour too
UNCLEAR_M = 0.5  # so is a thing this near an inferred room, where no wall shows the border


def places_called(layout: Layout, room: str) -> list[int]:
    """Positions in `layout.places`. "The bedroom" may be the guest bedroom, and "the lounge" the living room."""
    names, kinds = [place.name for place in layout.places], vocabulary("nouns")["rooms"]
    synonyms = [kind for kind in kinds if kinds[kind] is kinds.get(room)] or [room]  # the YAML's aliases
    exact = [n for n, name in enumerate(names) if name == room]
    alike = [n for n, name in enumerate(names) if any(f" {word} " in f" {name} " for word in synonyms)]
    return exact if exact and room not in kinds else alike


def with_article(name: str) -> str:
    """ "The kitchen", but "anna's den" and "bay 2"."""
    return name if re.search(r"'s |^(?:my|our) | (?:\d+|\w)$", name) else f"the {name}"


def is_outlined(layout: Layout, room: str) -> bool:
    """Whether a user has drawn it, so that what is outside is surely not in it."""
    return bool(layout.scene.places and places_called(layout, room))


def in_room(layout: Layout, room: str, rows: np.ndarray, named: tuple[str, ...] = ()) -> np.ndarray:
    """For each object: 1 in the room, -1 outside it, and 0 where the scene does not show which."""
    if not (own := places_called(layout, room)):
        shown = _by_furniture(layout, room, rows, named)
        return np.where(shown > 0, 1, -1) if layout.scene.places else shown
    depth = layout.depths[rows][:, own].max(1)
    elsewhere = np.delete(layout.depths[rows], own, 1).max(1, initial=-np.inf)
    is_in = (depth >= 0) | ((depth > -ON_THE_OUTLINE_M) & (elsewhere < SHARED_M))
    if layout.scene.places or layout.space.is_scanned or layout.is_wall.sum() > 2:
        return np.where(is_in, 1, -1)
    shown = _by_furniture(layout, room, rows, named)
    # With no walls the outlines are guesses, so being in another room only counts against what the furniture shows.
    is_in_another = (elsewhere > 0) & (depth < -UNCLEAR_M)
    return np.where(is_in, 1, np.maximum(shown - is_in_another, -1))


def rooms_of(layout: Layout, row: int) -> list[str]:
    """The names of the places that hold an object, the smallest first."""
    held = [place for place in layout.places if in_room(layout, place.name, np.array([row]))[0] > 0]
    held = [place for place in held if layout.depths[row, layout.places.index(place)] > -ON_THE_OUTLINE_M]
    return list(dict.fromkeys(place.name for place in sorted(held, key=lambda place: place.area)))


def middle_of(layout: Layout, room: str) -> np.ndarray | None:
    """The point of the floor that is deepest in the one place of this name, in the scene's frame."""
    if len(own := places_called(layout, room)) != 1:
        return None
    return np.asarray(at_height(layout.places[own[0]].middle[None], layout.scene.up, layout.space.floor_m)[0])


def _by_furniture(layout: Layout, room: str, rows: np.ndarray, named: tuple[str, ...]) -> np.ndarray:
    """For each object: 1 among the room's furniture, -1 where the furniture shows another room, and else 0.

    Things that the sentence has `named` do not speak against it: a bedroom may have a desk.
    """
    rooms = vocabulary("nouns")["rooms"]
    own = _furniture(layout, next((rooms[name] for name in rooms if room.endswith(name)), []))
    others = _furniture(layout, [name for names in rooms.values() for name in names]) & ~own
    others &= ~_furniture(layout, named)
    near_own, near_other = (layout.gap(rows, np.flatnonzero(kind)).min(1, initial=np.inf) for kind in (own, others))
    is_in = near_own < np.minimum(SAME_ROOM_M, near_other + OWN_ROOM_MARGIN_M)
    is_out = (near_other < SAME_ROOM_M) | (np.isfinite(near_own) & (near_own > NEXT_ROOM_M))
    return np.where(is_in, 1, -1 * is_out)


def _furniture(layout: Layout, names: list[str] | tuple[str, ...]) -> np.ndarray:
    shown = {label for label in set(layout.labels) if any(is_name_of(name, label) for name in names)}
    return np.array([label in shown for label in layout.labels], bool)
