"""Whether an object is in a named room, as far as the furniture around it shows."""

import numpy as np

from atres_ros.grounding.layout import Layout
from atres_ros.language.nouns import is_name_of, vocabulary

SAME_ROOM_M = 2.5  # from furniture that shows a room, things are still taken to be in it
NEXT_ROOM_M = 5.5  # beyond this from all of a room's furniture, they are not
IN_ANOTHER = -4.0  # log odds


def in_room(layout: Layout, room: str, rows: np.ndarray, named: tuple[str, ...] = ()) -> np.ndarray:
    """For each object: 1 among the room's furniture, -1 where the furniture shows another room, and else 0.

    Things that the sentence has `named` do not speak against it: a bedroom may have a desk.
    """
    rooms = vocabulary("nouns")["rooms"]
    own = _furniture(layout, next((rooms[name] for name in rooms if room.endswith(name)), []))
    others = _furniture(layout, [name for names in rooms.values() for name in names]) & ~own
    others &= ~_furniture(layout, named)
    near_own, near_other = (layout.gap(rows, np.flatnonzero(kind)).min(1, initial=np.inf) for kind in (own, others))
    is_in = near_own < np.minimum(SAME_ROOM_M, near_other + 1.5)
    is_out = (near_other < SAME_ROOM_M) | (np.isfinite(near_own) & (near_own > NEXT_ROOM_M))
    return np.where(is_in, 1, -1 * is_out)


def _furniture(layout: Layout, names: list[str] | tuple[str, ...]) -> np.ndarray:
    shown = {label for label in set(layout.labels) if any(is_name_of(name, label) for name in names)}
    return np.array([label in shown for label in layout.labels], bool)
