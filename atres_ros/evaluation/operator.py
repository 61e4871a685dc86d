"""A simulated operator, who reads a question's text, looks at the true target and replies in words.

It shares no scoring or wording code with the dialogue that it tests.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from atres_ros.evaluation.operator_claims import ORDINALS, Claim, distance_slack, judge, read_claims
from atres_ros.evaluation.operator_colors import COLORS
from atres_ros.evaluation.operator_room import Room, Verdict, plain
from atres_ros.scene.scene import Scene

UNSURE = ("I don't know", "not sure", "I can't tell", "hard to say", "no idea", "I'm not sure")
YES = ("yes", "yeah", "yep", "yes, it is", "that's right", "correct")
NO = ("no", "nope", "no, it isn't", "no, it's not")
NEITHER = ("neither", "neither of those", "no, neither")
NONE = ("none of them", "none of those", "no, none of these")
NOTHING = ("nothing", "nothing really", "it's not next to anything")
SOLE = ("there is only one {}", "there's just one {}", "there is only one")
BACKGROUND = ("wall", "floor", "ceiling", "object")  # nobody finds a thing by these


@dataclass(frozen=True)
class Answers:
    """Wordings of the true answer, none when the operator cannot tell, and of the wrong ones."""

    true: Sequence[str] = ()
    wrong: Sequence[str] = ()


class Operator:
    """With probability `noise`, a reply to a question that it can read is a wrong one."""

    def __init__(self, scene: Scene, target_id: int, noise: float = 0.0, seed: int | str = 0) -> None:
        self._room, self._id, self._noise, self._random = Room(scene), target_id, noise, Random(seed)
        self._target = scene.objects.index(scene.object(target_id))
        self._said: set[str] = set()

    def reply(self, question: str, numbered: Sequence[int] = ()) -> str:
        """`numbered` is the ids that a screen shows as 1, 2 and so on. Only a question about numbers uses it."""
        answers = self._answers(" ".join(question.lower().split()).rstrip("?."), list(numbered))
        errs = self._random.random() < self._noise
        reply = self._random.choice((errs and answers.wrong) or answers.true or UNSURE)
        self._said.add(reply)
        return reply

    def _answers(self, text: str, numbered: list[int]) -> Answers:
        eye = None
        if match := re.fullmatch(r"(.+)\? (?:or )?give its number, 1 to (\d+)(?:, or describe it)?", text):
            return self._number(numbered[: int(match[2])])
        if match := re.fullmatch(r"(?:as i see them|seen from the (.+?)), (.+)", text):
            eye, text = self._eye(match[1]), match[2]
        text = re.sub(r"^(are they|is it|do you mean) ", "is it ", text)
        if match := re.fullmatch(r"is it (?:the .+ that i have marked as )?number (\d+)", text):
            shown = dict(enumerate(numbered, 1)).get(int(match[1]))
            return _yes_no(None if shown is None else shown == self._id)
        if match := re.fullmatch(r"is it close(?:r|st) to (.+)", text):
            return self._closest([re.sub("^(to )?the ", "", option) for option in _options(match[1])])
        if match := re.fullmatch(r"is it (.+)", text):
            return self._choose(_options(match[1]), eye)
        if re.fullmatch(r"what colou?r (is it|are they)", text):
            return self._color()
        if re.fullmatch(r"what (is it|are they) next to", text):
            return self._neighbour()
        return self._description() if re.fullmatch(r"can you describe (it|them) another way", text) else Answers()

    def _eye(self, place: str | None) -> np.ndarray | None:
        if place is None:
            return self._room.camera
        if place == "middle of the room":
            return self._room.middle
        landmark = self._room.landmark(place)
        return None if landmark is None else self._room.centers[landmark]

    def _choose(self, options: list[str], eye: np.ndarray | None) -> Answers:
        if (claims := read_claims(options, self._room)) is None:
            return Answers()
        noun = claims[0].noun
        if all(claim.scale for claim in claims) and noun and self._room.called(noun) == [self._target]:
            return Answers([wording.format(noun) for wording in SOLE])
        verdicts = [judge(self._room, claim, self._target, eye) for claim in claims]
        if len(claims) == 1:
            return _yes_no(verdicts[0])
        # Asked "the chair or the office chair?", its own name wins.
        own = [claim == Claim(claim.noun) and plain(claim.noun) == self._room.names[self._target] for claim in claims]
        wordings = [_wordings(option, claim) for option, claim in zip(options, claims, strict=True)]
        none = NEITHER if len(claims) == 2 else NONE
        return _one_of([*wordings, none], [*(own if any(own) else verdicts), all(v is False for v in verdicts)])

    def _closest(self, names: list[str]) -> Answers:
        wordings = [(f"the {name}", f"closer to the {name}", f"it's nearer the {name}") for name in names]
        landmarks = [n for name in names if (n := self._room.landmark(name)) not in (None, self._target)]
        if len(landmarks) < len(names) or len(names) < 2:
            return _one_of(wordings, [None] * len(names))
        metres = np.array([self._room.distance(self._target, n) for n in landmarks if n is not None])
        near = metres < metres.min() + distance_slack(metres.min())
        return _one_of(wordings, [None if is_near and near.sum() > 1 else bool(is_near) for is_near in near])

    def _color(self) -> Answers:
        wordings = [_wordings(color, Claim(color=color)) for color in COLORS]
        return _one_of(wordings, [self._room.has_color(self._target, color) for color in COLORS])

    def _neighbour(self) -> Answers:
        room, target = self._room, self._target
        verdicts = {n: room.is_next_to(target, n) for n in self._others()}
        # A large thing is named before a small one that is a little nearer.
        order = sorted(verdicts, key=lambda n: room.gap(target, n) - 0.3 * min(room.volumes[n] ** (1 / 3), 1))
        near = {self._named(n) for n in order if verdicts[n] is not False}
        wrong = [name for n in order if (name := self._named(n)) not in near]
        if not (name := next((self._named(n) for n in order if verdicts[n]), "")):
            return Answers(() if near else NOTHING, wrong)
        return Answers((name, f"next to {name}", f"it's beside {name}", f"it's by {name}"), wrong)

    def _number(self, shown: list[int]) -> Answers:
        if not shown:
            return self._description()
        wordings = [
            (f"{n + 1}", f"number {n + 1}", f"it's number {n + 1}", *(f"the {nth} one" for nth in ORDINALS[n : n + 1]))
            for n in range(len(shown))
        ]
        return _one_of([*wordings, NONE], [*(n == self._id for n in shown), self._id not in shown])

    def _description(self) -> Answers:
        """Something new and true that fits the fewest of the target's namesakes."""
        room, target = self._room, self._target
        phrases = [f"the {word} one" for word in (*COLORS, "largest", "smallest", "tallest", "highest", "lowest")]
        phrases.append("the one in a corner")
        for n in sorted(self._others(), key=lambda n: room.gap(target, n))[:8]:
            name = self._named(n)
            phrases += [f"the one {relation} {name}" for relation in ("on", "under", "above", "next to", "closest to")]
            phrases.append(f"the one with {name} on it")
        fresh = [phrase for phrase in dict.fromkeys(phrases) if not {phrase, f"it's {phrase}"} & self._said]
        claims = {phrase: read[0] for phrase in fresh if (read := read_claims([phrase], room))}
        verdicts = {phrase: judge(room, claim, target) for phrase, claim in claims.items()}
        peers = room.called(room.labels[target])
        fits = {p: sum(judge(room, claims[p], n) is not False for n in peers) for p in claims if verdicts[p]}
        best = min(fits, key=fits.__getitem__, default=None)
        return Answers((best, f"it's {best}") if best else (), [p for p in claims if verdicts[p] is False])

    def _others(self) -> list[int]:
        """What the target could be described by."""
        namesakes = self._room.called(self._room.labels[self._target])
        return [n for n, name in enumerate(self._room.names) if n not in namesakes and name not in BACKGROUND]

    def _named(self, n: int) -> str:
        label = self._room.labels[n]
        if self._room.landmark(label) == n:
            return f"the {label}"
        return f"{'an' if label[0] in 'aeiou' else 'a'} {label}"


def _options(text: str) -> list[str]:
    return re.split(r",? or |, ", text)


def _yes_no(verdict: Verdict) -> Answers:
    return _one_of([YES, NO], [verdict, None if verdict is None else not verdict])


def _one_of(wordings: Sequence[Sequence[str]], verdicts: Sequence[Verdict]) -> Answers:
    """The first true option. When none is plainly false, a guess stands in for the wrong reply."""
    true = next((said for said, verdict in zip(wordings, verdicts, strict=True) if verdict), ())
    false = [said for said, verdict in zip(wordings, verdicts, strict=True) if verdict is False]
    return Answers(true, [text for said in false or wordings if said is not true for text in said])


def _wordings(option: str, claim: Claim) -> list[str]:
    """Ways to pick an option of an either/or question."""
    short = []
    if option in COLORS:
        short = [f"the {option} one"]
    elif claim.relation in ("on", "under", "above", "next to"):
        short = [claim.landmark, f"the one {claim.relation} {claim.landmark}"]
    elif claim.scale in ("left", "right", "middle") and claim.nth == "first":
        short = [
            claim.scale,
            f"the {claim.scale} one",
            f"{'in' if claim.scale == 'middle' else 'on'} the {claim.scale}",
        ]
    elif claim.scale in ("left", "right"):
        short = [f"{claim.nth} from the {claim.scale}"]
    elif claim.scale in ("closest", "farthest"):
        rank = f"{claim.nth} {claim.scale}".removeprefix("first ")
        short = [rank, f"the {rank} one"]
    elif claim.scale:
        short = [option.split()[1], f"the {option.split()[1]} one"]
    return [option, f"it's {option}", *short]
