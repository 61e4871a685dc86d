"""Join a command's clauses: which step holds the target, what refers back, and what is forbidden."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from atres_ros.errors import ForbiddenError
from atres_ros.language.clauses import Clause, is_lead, verbs
from atres_ros.language.nouns import is_akin, may_name
from atres_ros.language.parser import POINTS, read_clause
from atres_ros.language.phrases import NAMES
from atres_ros.language.rooms import room_at, without_rooms
from atres_ros.language.tagger import Token, text_of, token_at
from atres_ros.language.triples import Constraint, Mention, Reading

COMMA = Token("comma", "comma", ",")


@dataclass(eq=False)
class _Step:
    clause: Clause
    reading: Reading
    is_forbidden: bool = False
    same_as: "_Step | None" = None  # the step whose object "it" is

    @property
    def role(self) -> str:
        return self.clause.verb.value

    @property
    def target(self) -> Mention:
        return self.same_as.target if self.same_as else self.reading.target

    def doubt(self, *words: str) -> None:
        self.reading = replace(self.reading, unread=(*self.reading.unread, *filter(None, words)))

    def describe(self, *constraints: Constraint, room: str | None = None) -> None:
        target = self.reading.target
        target = replace(target, constraints=(*target.constraints, *constraints), room=target.room or room)
        self.reading = replace(self.reading, target=target)


def errand(clauses: list[Clause], labels: Collection[str], is_reply: bool, goal_first: bool = False) -> Reading:
    """The reading of the first step that is not a preparation for a later one, with all the steps."""
    steps: list[_Step] = []
    clauses = [replace(clause, lead=list(clause.lead), front=list(clause.front)) for clause in clauses]
    for clause in clauses:
        if clause.verb.value != "go" or _has_words(clause.body) or len(clauses) == 1:  # not "go and get the mug"
            steps.append(_read(clause, steps, labels, is_reply, goal_first))
        elif len(clause.lead) > 1 or clause.front or clause.denials:
            later = clauses[min(clauses.index(clause) + 1, len(clauses) - 1)]
            later.lead[:0], later.front[:0] = clause.lead, clause.front
    for step, later in zip(steps[-2::-1], steps[::-1], strict=False):  # "rinse and dry the mug"
        if not (step.target.noun or _has_words(step.clause.body)) and later.target.noun and not later.same_as:
            step.same_as = later
    allowed = [step for step in steps if not step.is_forbidden]
    if is_reply and len(steps) == 1 and not allowed and len(said := steps[0].target.constraints) == 1:
        denied = (replace(said[0], negated=not said[0].negated),)  # "don't take the red one"
        return Reading(replace(steps[0].target, constraints=denied), unread=steps[0].reading.unread)
    if not allowed or (len(allowed) < len(steps) and not any(s.target.noun or s.target.constraints for s in allowed)):
        raise ForbiddenError(
            f"it says only what not to do: '{steps[0].reading.text}'" if steps else "it names no object"
        )
    main = next((step for step in allowed if not _prepares(step, allowed)), allowed[-1])
    for n, step in enumerate(steps):
        _locate(step, [earlier for earlier in steps[:n] if not earlier.is_forbidden])
    for step in steps:
        for other in allowed if step.is_forbidden else ():
            _exclude(other.same_as or other, step)
    return _joined(main, steps)


def _joined(main: _Step, steps: list[_Step]) -> Reading:
    owner = main.same_as or main
    allowed = [step for step in steps if not step.is_forbidden]
    own = [step for step in allowed if owner in (step, step.same_as)]
    moves = [s for s in own if s.reading.destination] or [s for s in own if s.role in ("carry", "put")] or [main]
    unread = [words for step in steps if _bears_on(step, owner) for words in step.reading.unread]
    for step in allowed:  # "throw away the mugs and wash the red one"
        if step not in own and owner.target.plural and _is_akin(step.target, owner.target):
            unread.append(step.reading.text)
    ordered = [replace(one, is_on_target=step in own) for step in allowed for one in _in_full(step)]
    return replace(
        owner.reading,
        target=_prepared(owner.reading, moves[-1].reading)[0],
        verb=moves[-1].reading.verb,
        destination=moves[-1].reading.destination,
        unread=tuple(dict.fromkeys(unread)),
        steps=tuple(ordered) if len(ordered) > 1 else (),
        forbidden=(*owner.reading.forbidden, *(step.reading.text for step in steps if step.is_forbidden)),
    )


def _bears_on(step: _Step, main: _Step) -> bool:
    """Another step's unread words are its own doubt, unless they may deny, postpone or take back the whole."""
    is_own = main in (step, step.same_as) or step.target.noun is None
    return (
        is_own
        or any(t.kind in ("not", "comma", "stop", "you") for t in step.clause.body[:-1])
        or not all(map(is_lead, step.clause.lead))
    )


def _read(clause: Clause, earlier: list[_Step], labels: Collection[str], is_reply: bool, goal_first: bool) -> _Step:
    verb, last = clause.verb, earlier[-1] if earlier else None
    text = text_of(
        [
            *clause.lead[1:] * bool(clause.denials and last),
            *clause.lead * bool(clause.denials and not last),
            *clause.said,
        ]
    )
    body = _without_particles(clause.body)
    refers = (
        not _has_words(body)
        or (body[0].value in ("it", "this") and body[0].kind == "pronoun")
        or _has_no_object(clause, body)
    )
    if verb.text == "leave" and refers and last and last.role != "go" and not _is_contrast(clause):
        clause = replace(clause, verb=(verb := replace(verb, value="put")))  # "take the mug and leave it on the desk"
    inherits = bool(last and last.clause.denials and clause.lead and clause.lead[0].text in ("or", "nor"))
    is_forbidden = (verb.value == "refrain") != bool(clause.denials) or inherits
    if (room := room_at(whole := _whole(body), 0, labels)) and (
        verb.value == "go" or token_at(whole, room[1] - 1).kind != "noun"
    ):
        step = _Step(clause, Reading(Mention(None, room=room[0]), verb=verb.text, text=text), is_forbidden)
        step.doubt(
            *(text_of(body[n : n + 4]) for n, t in enumerate(body) if t.kind == "not" or t.text in ("if", "unless"))
        )
    else:
        named = [step for step in earlier if step.target.noun and not step.same_as]
        same = next((s for s in reversed(named) if s.role != "go"), named[-1] if named else None) if refers else None
        other = next((step.target for step in reversed(named) if step is not same), None)
        if same and _has_no_object(clause, body):
            body = [Token("pronoun", "it", "it"), *body]
        if same and verb.value == "handle":  # "rinse it in the sink" says where to do that
            verb = replace(verb, value="put")
        if verb.value in ("go", "handle"):
            body = _whole(body)
        (front, cut), (body, more) = without_rooms(clause.front, labels), without_rooms(body, labels)
        reading = read_clause(
            [*front, *[COMMA] * bool(front), POINTS, *body], labels, verb, is_reply, other, goal_first or bool(same)
        )
        step = _Step(clause, replace(reading, text=text, of_rooms=(*cut, *more)), is_forbidden, same)
        _refer(step, named)
    odd = [token for token in clause.lead if not is_lead(token)]
    step.doubt(text_of(clause.lead) * bool(odd))
    # A double denial, "don't ... and ...", "this or that" and "but ..." can each be taken two ways.
    opener = clause.lead[0].text if clause.lead and last else ""
    is_unclear = clause.denials + (verb.value == "refrain") > 1 and verb.text != "forget"
    is_unclear |= opener in ("or", "but") and not is_forbidden and not (last and last.is_forbidden)
    is_unclear |= opener == "and" and bool(
        last and last.clause.denials and not is_forbidden and last.clause.body[-1:] != [COMMA]
    )
    step.doubt(f"{opener} {text}".strip() * is_unclear)
    return step


def _refer(step: _Step, named: list[_Step]) -> None:
    """ "The red one" borrows an earlier name, and "the mug" may be the mug of an earlier step."""
    target = step.reading.target
    if step.same_as:
        if not step.is_forbidden:  # "shut the laptop and take it from the bed"
            step.same_as.describe(*target.constraints, room=target.room)
            step.doubt(*target.modifiers)
    elif target.noun is None and named and any(token.text in ("one", "ones") for token in step.clause.body):
        step.reading = replace(step.reading, target=replace(target, noun=named[-1].target.noun))
    elif target.noun and not (target.constraints or target.plural or step.reading.unread):
        same = [s for s in named if s.role != "go" and not s.is_forbidden and may_name(target.noun, s.target.name)]
        step.same_as = same[-1] if same and not same[-1].target.plural else None


def _prepares(step: _Step, steps: list[_Step]) -> bool:
    """Going somewhere, and opening or finding a place for a later step."""
    later = [other for other in steps[steps.index(step) + 1 :] if other.target.noun and other.same_as is not step]
    if step.role == "go" or not (step.target.noun or step.target.constraints):
        return bool(later) or step.target.noun is None
    if not later or not (step.role == "select" or step.clause.verb.text.startswith("open")):
        return False
    next_ = later[0].reading
    places = [*next_.target.walk(), *(next_.destination.referents if next_.destination else ())]
    is_used = any(place.noun == step.target.noun for place in places if place is not next_.target)
    return is_used or (step.role != "select" and bool(next_.destination or _takes_out(later[0])))


def _takes_out(step: _Step) -> bool:
    return any(token.text in ("out", "remove") for token in step.clause.said)


def _locate(step: _Step, earlier: list[_Step]) -> None:
    """A waypoint tells where the next step's object is, unless that step says so itself or puts something down."""
    if step.same_as or step.role == "go" or not earlier:
        return
    last, target = earlier[-1], step.reading.target
    rooms = [one.target.room for one in earlier if one.target.room and (one.role == "go" or one.target.noun is None)]
    step.describe(room=rooms[-1] if rooms and step.role != "put" else None)
    is_placed = any(constraint.referents for constraint in target.constraints) or step.role == "put"
    is_waypoint = last.role == "go" or (last.clause.verb.text.startswith("open") and _takes_out(step))
    if is_waypoint and last.target.noun and not is_placed:
        if target.noun and may_name(target.noun, last.target.noun) and not target.constraints:
            step.same_as = last  # "go to the red chair and move the chair"
        else:
            step.describe(Constraint("relation", "near", last.target.noun, (last.target,)))


def _exclude(step: _Step, ban: _Step) -> None:
    """What one step forbids, another must not pick: "throw away the mugs, but keep the red one"."""
    banned = ban.target
    if step is ban.same_as:
        step.doubt(
            ban.reading.text * (ban.clause.verb.text.split()[0] not in verbs("mishaps") or not ban.clause.denials)
        )
    elif banned.noun is None and not banned.room:
        step.doubt(ban.reading.text)
    elif step.role != "go" and _is_akin(banned, step.target):
        firm = [constraint for constraint in banned.constraints if not constraint.loose]
        if len(firm) == 1 and not (banned.modifiers or ban.reading.unread) and may_name(step.target.name, banned.name):
            step.describe(replace(firm[0], negated=not firm[0].negated))
            step.reading = replace(step.reading, unread=tuple(w for w in step.reading.unread if w != "other"))
        else:
            step.doubt(ban.reading.text)


def _is_akin(one: Mention, other: Mention) -> bool:
    if one.noun is None or other.noun is None:
        return not (one.room and one.noun is None)
    return is_akin(one.noun, other.noun)


def _in_full(step: _Step) -> list[Reading]:
    """A step with its object named, after those that its words imply."""
    target, first = _prepared((step.same_as or step).reading, step.reading)
    implied = [Reading(target, verb=verb, text=f"{verb} the {target.name}") for verb in first * (not step.same_as)]
    return [*implied, replace(step.reading, target=target)]


def _prepared(named: Reading, move: Reading) -> tuple[Mention, list[str]]:
    """ "Put a washed apple in the bowl" asks for an apple to be washed. Gives the apple, and the verbs."""
    target, states = named.target, dict(verbs("preparations"))  # type: ignore[arg-type]
    if move.destination is None:
        return target, []
    kept = tuple(word for word in target.modifiers if word not in states)
    return replace(target, modifiers=kept), [states[word] for word in target.modifiers if word in states]


def _is_contrast(clause: Clause) -> bool:
    return any(token.text in ("but", "alone", "where", "be") for token in (*clause.lead, *clause.body))


def _has_words(tokens: list[Token]) -> bool:
    return any(token.kind not in ("filler", "comma", "stop", "and", "then") for token in tokens)


def _has_no_object(clause: Clause, body: list[Token]) -> bool:
    """ "Wash the apple and place in the bowl"."""
    first = next((token for token in body if token.kind != "filler"), None)
    return first is None or (first.kind in ("relation", "to", "there") and first.value not in ("closest", "farthest"))


def _without_particles(body: list[Token]) -> list[Token]:
    """ "Turn the lamp on" and "put it back on the desk". "Out of" is "from"."""
    kept = []
    for n, token in enumerate(body):
        before, after = token_at(body, n - 1), token_at(body, n + 1)
        follows_object = before.kind in (*NAMES, "pronoun") and not any(t.kind == "relation" for t in body[:n])
        is_last = after.kind in ("stop", "comma", "and", "then") or after.value == "courtesy" or after.text == "a bit"
        is_particle = token.text in ("back", "over") and (
            is_last or after.kind in ("relation", "to", "there") or after.text == "here"
        )
        is_particle |= token.text in ("off", "on", "around", "over") and (
            is_last or (token.text == "off" and after.kind == "relation")
        )
        if token.text == "out" and after.kind == "of":
            kept.append(Token("from", "from", token.text))
        elif not (is_particle and follows_object) and not (token.value == "me" and before.kind == "stop"):
            kept.append(token)
    return kept


def _whole(body: list[Token]) -> list[Token]:
    """ "The top of the table" and "the left of the desk" are acted on as the table and the desk."""
    at = next((n for n, token in enumerate(body) if token.kind not in ("determiner", "place", "side")), 0)
    is_part = (token_at(body, at).kind == "of" and any(t.kind == "place" for t in body[:at])) or token_at(
        body, at
    ).text == "top of"
    is_one = token_at(body, at + 2).kind == "number" or token_at(body, at + 1).kind == "number"  # "the left of the two"
    return body[at + 1 :] if is_part and not is_one else body
