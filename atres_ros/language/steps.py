"""Read one clause of a command, in the light of the steps before it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from atres_ros.language.clauses import BREAKS, Clause, is_lead
from atres_ros.language.nouns import may_name
from atres_ros.language.outcomes import without_outcome
from atres_ros.language.parser import POINTS, read_clause
from atres_ros.language.phrases import NAMES
from atres_ros.language.relation_words import Relations
from atres_ros.language.rooms import room_at, without_rooms
from atres_ros.language.tagger import IT, Token, text_of, token_at
from atres_ros.language.triples import Constraint, Mention, Reading

COMMA = Token("comma", "comma", ",")
PASSING = (" out of", " past", " around")  # such a way does not end in its room
CONDITIONS = ("if", "unless", "tomorrow", "later")


@dataclass(eq=False)
class Step:
    clause: Clause
    reading: Reading
    is_forbidden: bool = False
    same_as: "Step | None" = None  # the step whose object "it" is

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


def read_step(
    clause: Clause, earlier: list[Step], labels: Collection[str], relations: Relations, is_reply: bool, goal_first: bool
) -> Step:
    last, body = earlier[-1] if earlier else None, _without_particles(clause.body)
    is_carried = last is not None and last.role != "go" and _refers_back(body)
    if clause.verb.text == "leave" and is_carried and not _is_contrast(clause):
        clause = replace(clause, verb=replace(clause.verb, value="put"))  # "take the mug and leave it on the desk"
    opener = clause.lead[0].text if clause.lead and last else ""
    is_forbidden = (clause.verb.value == "refrain") != bool(clause.denials)
    is_forbidden |= opener in ("or", "nor") and last is not None and last.is_forbidden
    denial = [token for token in clause.lead if clause.denials and token.kind not in BREAKS]
    step = Step(
        clause, Reading(Mention(None), verb=clause.verb.text, text=text_of([*denial, *clause.said])), is_forbidden
    )
    room = room_at(whole := _whole(body), 0, labels)
    if room and (step.role == "go" or token_at(whole, room[1] - 1).kind != "noun"):
        # What is said of the room only describes the way there, unless it denies the step or sets a condition.
        step.describe(room=None if clause.verb.text.endswith(PASSING) else room[0])
        said = text_of(token for token in body if token.value != "courtesy" and token.kind not in ("and", "then"))
        step.reading = replace(step.reading, of_rooms=(said,) * (said.removeprefix("the ") != room[0]))
        step.doubt(*(text_of(body[n : n + 4]) for n, t in enumerate(body) if t.kind == "not" or t.text in CONDITIONS))
    else:
        _read_object(step, body, earlier, labels, relations, is_reply, goal_first)
    if not all(map(is_lead, clause.lead)):
        step.doubt(text_of(clause.lead))
    if _is_unclear(step, opener, last):
        step.doubt(f"{opener} {step.reading.text}".strip())
    return step


def _read_object(
    step: Step,
    body: list[Token],
    earlier: list[Step],
    labels: Collection[str],
    relations: Relations,
    is_reply: bool,
    goal_first: bool,
) -> None:
    verb, named = step.clause.verb, [one for one in earlier if one.target.noun and not one.same_as]
    is_sent = any(one.target.room for one in earlier)
    body, outcome = without_outcome(verb, body)
    if named and _refers_back(body):
        step.same_as, goal_first = next((one for one in reversed(named) if one.role != "go"), named[-1]), True
        body = [IT, *body] if _has_no_object(body) else body
        verb = replace(verb, value="put") if verb.value == "handle" else verb  # "rinse it in the sink" says where
    front, of_front = without_rooms(step.clause.front, labels, is_sent)
    body, of_body = without_rooms(_whole(body) if verb.value in ("go", "handle") else body, labels, is_sent)
    antecedent = next((one.target for one in reversed(named) if one is not step.same_as), None)
    words = [*front, *([COMMA] if front else []), POINTS, *body]
    reading = read_clause(words, labels, relations, verb, is_reply, antecedent, goal_first)
    step.reading = replace(reading, text=step.reading.text, of_rooms=(*of_front, *of_body))
    step.doubt(outcome)
    _refer(step, named)


def _is_unclear(step: Step, opener: str, last: Step | None) -> bool:
    """A double denial, "this or that", "but ..." and "don't ... and ..." can each be taken two ways."""
    if step.clause.denials + (step.role == "refrain") > 1:
        return step.clause.verb.text != "forget"
    if last is None or step.is_forbidden:
        return False
    if opener == "and":
        return bool(last.clause.denials) and last.clause.body[-1:] != [COMMA]
    return opener in ("or", "but") and not last.is_forbidden


def _refers_back(body: list[Token]) -> bool:
    return (
        not has_words(body) or _has_no_object(body) or (body[0].kind == "pronoun" and body[0].value in ("it", "this"))
    )


def _refer(step: Step, named: list[Step]) -> None:
    """ "The red one" borrows an earlier name, and "the mug" may be the mug of an earlier step."""
    target = step.reading.target
    if step.same_as:
        if not step.is_forbidden:  # "shut the laptop and take it from the bed"
            step.same_as.describe(*target.constraints, room=target.room)
            step.doubt(*target.modifiers)
    elif target.noun is None and named and any(token.text in ("one", "ones") for token in step.clause.body):
        step.reading = replace(step.reading, target=replace(target, noun=named[-1].target.noun))
    elif target.noun and not (target.constraints or target.plural or step.reading.unread or _has_owner(target)):
        same = [s for s in named if s.role != "go" and not s.is_forbidden and may_name(target.noun, s.target.name)]
        step.same_as = same[-1] if same and not same[-1].target.plural else None


def _has_owner(target: Mention) -> bool:
    return any(word.endswith("'s") for word in target.modifiers)


def _is_contrast(clause: Clause) -> bool:
    return any(token.text in ("but", "alone", "where", "be") for token in (*clause.lead, *clause.body))


def has_words(tokens: list[Token]) -> bool:
    return any(token.kind not in ("filler", "comma", "stop", "and", "then") for token in tokens)


def _has_no_object(body: list[Token]) -> bool:
    """ "Wash the apple and place in the bowl"."""
    first = next((token for token in body if token.kind != "filler"), None)
    return first is None or (first.kind in ("relation", "to", "there") and first.value not in ("closest", "farthest"))


def _without_particles(body: list[Token]) -> list[Token]:
    """ "Turn the lamp on" and "put it back on the desk". "Out of" is "from"."""
    kept = []
    for n, token in enumerate(body):
        before, after = token_at(body, n - 1), token_at(body, n + 1)
        follows_object = before.kind in (*NAMES, "pronoun") and not any(t.kind == "relation" for t in body[:n])
        follows_object |= token.text == "over" and after.kind == "to"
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
