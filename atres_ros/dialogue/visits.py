"""A command that only sends the robot to a place: "go to the kitchen"."""

from atres_ros.config import RobotConfig
from atres_ros.dialogue.references import References
from atres_ros.dialogue.result import Destination, Result
from atres_ros.dialogue.wording import joined
from atres_ros.errors import NotUnderstoodError
from atres_ros.floorplan.plan import Plan
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.rooms import middle_of, places_called, with_article
from atres_ros.language.clauses import split
from atres_ros.language.sentence import check_length
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Mention

CROSSING = (" through", " across", " along")  # these do not say where to stop


def visit(grounder: Grounder, text: str, robot: RobotConfig) -> Result | None:
    """A result with no object, whose plan has poses in the place. None for any other sentence."""
    layout = grounder.layout
    try:
        check_length(text)
        _, clauses = split(tag(text, layout.labels), set(layout.labels))
        if [clause.verb.value for clause in clauses] != ["go"] or clauses[0].verb.text.endswith(CROSSING):
            return None
        reading = References(grounder).read(text, about="place")
    except NotUnderstoodError:
        return None
    if not (room := reading.target.room) or reading.target != Mention(None, room=room) or reading.forbidden:
        return None
    places = [layout.places[n] for n in places_called(layout, room)]
    unchecked = [words for words in (*reading.unread, *reading.of_rooms) if words.removeprefix("the ") != room]
    if not places:
        return Result("not_found", f"I do not know where {with_article(room)} is.", verb=reading.verb)
    if unchecked:
        return Result(
            "ambiguous", f"I know {with_article(room)}, but cannot check '{unchecked[0]}'.", verb=reading.verb
        )
    if len(places) > 1:
        names = dict.fromkeys(with_article(place.name) for place in places)
        message = f"{len(places)} places could be {with_article(room)}: {joined(names, 'or')}."
        return Result("ambiguous", message, verb=reading.verb)
    [place], middle = places, middle_of(layout, room)
    plan = Plan(layout.space, robot, None, near=middle, viewpoint=layout.scene.viewpoint, place=place)
    if not plan.approach:
        return Result("not_found", f"I see no free floor in {with_article(place.name)}.", verb=reading.verb)
    goal = Destination("in", place.name, None)
    return Result("found", f"Found {with_article(place.name)}.", verb=reading.verb, destination=goal, plan=plan)


def is_going(verb: str | None) -> bool:
    return [clause.verb.value for clause in split(tag(verb or ""), ())[1]] == ["go"]
