"""How the simulated operator reads a phrase such as "the taller brown table", and whether it is true of an object."""

import re
from dataclasses import dataclass, replace

import numpy as np

from atres_ros.evaluation.operator_colors import COLORS
from atres_ros.evaluation.operator_room import FIXTURES, Room, Verdict, all_of, any_of, below, plain

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
# Each word's measure, and whether it counts from the greatest.
SCALES = {
    "larg": ("volume", True),
    "small": ("volume", False),
    "tall": ("height", True),
    "short": ("height", False),
    "high": ("level", True),
    "low": ("level", False),
    "closest": ("distance", False),
    "farthest": ("distance", True),
    "left": ("bearing", False),
    "right": ("bearing", True),
    "middle": ("bearing", False),
}
_NTH = f"(?P<nth>{'|'.join(ORDINALS)})"
_FORMS = (
    rf"(?P<color>{'|'.join(COLORS)})",
    r"the (?P<noun>.+) about (?P<metres>[\d.]+) metres? (?P<relation>from) (?P<landmark>the .+)",
    r"the (?P<noun>.+) with (?P<landmark>(?:the|an?) .+) (?P<relation>on it|on them)",
    rf"the (?:(?P<noun>.+?) )??(?:{_NTH} )?(?P<scale>closest|farthest)(?: (?:to|from) (?P<landmark>the .+)| one)?",
    rf"the {_NTH} (?:(?P<noun>.+) )?from the (?P<scale>left|right)",
    r"the (?P<scale>left|right)most (?P<noun>.+)",
    r"the (?P<noun>.+) (?P<loose>on|in) the (?P<scale>left|right|middle)",
    r"the (?P<scale>larg|small|tall|short|high|low)(?:(?P<loose>er)|est) (?P<noun>.+)",
    r"(?:the (?P<noun>.+) )?(?P<relation>in a corner)",
    rf"(?:the (?P<noun>.+) in |in )?the (?P<room>{'|'.join(FIXTURES)})",
    r"(?:the (?P<noun>.+?) )?(?P<relation>on|under|above|next to) (?P<landmark>(?:the|an?) .+)",
    r"(?:the|an?) (?P<noun>.+)",
)


@dataclass(frozen=True)
class Claim:
    noun: str = ""
    color: str = ""
    relation: str = ""
    landmark: str = ""  # with its article
    metres: str = ""  # from the landmark
    room: str = ""
    scale: str = ""  # a key of SCALES
    nth: str = "first"
    loose: str = ""  # set for "on the left" and "larger", which do not rule out the runner-up of many


def read_claims(phrases: list[str], room: Room) -> list[Claim] | None:
    """None if one cannot be read. A later phrase takes the noun and the landmark that it leaves out from the first."""
    claims: list[Claim] = []
    for phrase in phrases:
        if not (match := next(filter(None, (re.fullmatch(form, phrase) for form in _FORMS)), None)):
            return None
        claim = Claim(**{name: words for name, words in match.groupdict().items() if words})
        color, _, noun = claim.noun.partition(" ")
        if color in COLORS and noun and not room.called(claim.noun):
            claim = replace(claim, color=color, noun=noun)
        if claim.noun in ("one", "ones"):
            claim = replace(claim, noun="")
        if claims and claim.scale:
            claim = replace(claim, noun=claim.noun or claims[0].noun, landmark=claim.landmark or claims[0].landmark)
        claims.append(claim)
    return claims


def judge(room: Room, claim: Claim, n: int, eye: np.ndarray | None = None) -> Verdict:
    """Whether a claim is true of object n. Left and right are seen from `eye`."""
    if claim.noun and n not in (namesakes := room.called(claim.noun)):
        return False if namesakes else None
    return all_of(
        room.has_color(n, claim.color) if claim.color else True,
        room.is_in(n, claim.room) if claim.room else True,
        _is_related(room, claim, n) if claim.relation else True,
        _is_ranked(room, claim, n, eye) if claim.scale else True,
    )


def distance_slack(metres: float) -> float:
    """The least difference between two distances that the eye can tell."""
    return max(0.15, 0.1 * metres)


def _is_related(room: Room, claim: Claim, n: int) -> Verdict:
    if claim.relation == "in a corner":
        return room.is_in_corner(n)
    article, _, name = claim.landmark.partition(" ")
    if article != "the" or plain(name) == "wall":  # "the wall" is any wall
        others = room.called(name)
    else:
        others = [] if (landmark := room.landmark(name)) is None else [landmark]
    if claim.metres:
        said_m = float(claim.metres)
        slack_m = max(0.5, 0.25 * said_m)
        return below(abs(room.gap(n, others[0]) - said_m), slack_m, 2 * slack_m) if others else None
    relations = {"on": room.is_on, "under": room.is_under, "above": room.is_above, "next to": room.is_next_to}
    holds = relations.get(claim.relation, lambda a, b: room.is_on(b, a))
    return any_of(*(holds(n, other) for other in others if other != n)) if others else None


def _is_ranked(room: Room, claim: Claim, n: int, eye: np.ndarray | None) -> Verdict:
    peers = [peer for peer in room.called(claim.noun or room.labels[n]) if peer != n]
    if claim.color:
        peers = [peer for peer in peers if room.has_color(peer, claim.color) is not False]
    if (measured := _measure(room, claim, [n, *peers], eye)) is None:
        return None
    values, slack = measured
    leads = (values[1:] - values[0]) * (1 if SCALES[claim.scale][1] else -1)
    # Near ties leave a range of places that it may have, counted from 0.
    best, worst, last = int((leads > slack).sum()), int((leads > -slack).sum()), len(leads)
    if claim.scale == "middle":
        return True if best == worst == last / 2 else False if worst == 0 or best == last else None
    place = ORDINALS.index(claim.nth)
    if best == worst == place:
        return True
    return None if best <= place <= worst or (claim.loose and best < last / 2) else False


def _measure(room: Room, claim: Claim, rows: list[int], eye: np.ndarray | None) -> tuple[np.ndarray, float] | None:
    """Each object's value on the claim's scale, and the least difference from the first that shows."""
    match SCALES[claim.scale][0]:
        case "volume":
            return np.log(room.volumes[rows]), np.log(1.3)
        case "height":
            return room.sizes[rows, 2], max(0.05, 0.1 * room.sizes[rows[0], 2])
        case "level":
            return room.centers[rows, 2], 0.12
        case "distance":
            landmark = room.landmark(claim.landmark.removeprefix("the "))
            if landmark is None or landmark == rows[0]:
                return None
            metres = np.array([room.distance(n, landmark) for n in rows if n != landmark])
            return metres, distance_slack(metres[0])
    degrees = None if eye is None else room.bearings(rows, eye)
    return None if degrees is None else (degrees, 5.0)
