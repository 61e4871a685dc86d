"""The services, on a node that serves an object list."""

import pytest
from ros_graph import Graph

# isort: split
from atres_ros.msg import MapStatus, SceneObjectArray
from atres_ros.srv import Ask, Forget, MapFile, SetPlace
from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from rooms import DESK, DESK_CHAIR, DOOR_CHAIR, OFFICE, RED_MUG, WINDOW_CHAIR
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from atres_ros import api
from atres_ros.nodes.goals.outcome import Code


@pytest.fixture(scope="module")
def ros(office_file):
    with Graph() as graph:
        graph.start("grounding", {"scene": str(office_file)})
        assert graph.ground("the desk").error_code == Code.NONE
        yield graph


@pytest.fixture
def saved(ros, tmp_path):
    """The path of the saved map, which is loaded again after the test has changed the node's."""
    path = str(tmp_path / "office.atres")
    assert ros.call(MapFile, "atres/save_map", path=path).success
    yield path
    assert ros.call(MapFile, "atres/load_map", path=path).success


def test_ask_answers_and_marks_the_objects(ros):
    answer = ros.call(Ask, "atres/ask", question="how many chairs are there?")
    assert (answer.answered, answer.short_answer) == (True, "3")
    assert {item.id for item in answer.objects} == {WINDOW_CHAIR, DESK_CHAIR, DOOR_CHAIR}
    markers = ros.listen(MarkerArray, "atres/answer_markers")
    assert [m.text for m in ros.until(lambda: markers)[-1].markers if m.text] == [*["chair"] * 3, answer.text]


@pytest.mark.parametrize("question", ["", "why is the sky blue?"])
def test_ask_says_when_it_cannot_answer(ros, question):
    answer = ros.call(Ask, "atres/ask", question=question)
    assert (answer.answered, answer.short_answer, bool(answer.text)) == (False, "", True)


def test_ask_leaves_an_open_question_open(ros):
    goal = ros.send("the chair")
    goal.question()
    assert ros.call(Ask, "atres/ask", question="is there a desk?").short_answer == "yes"
    goal.handle.cancel_goal_async()
    assert goal.result().error_code == Code.CANCELLED


def test_save_forget_clear_and_load(ros, tmp_path):
    maps, statuses = ros.listen(SceneObjectArray, "atres/objects"), ros.listen(MapStatus, "atres/map_status")
    path, count = tmp_path / "my office.atres", len(OFFICE["objects"])
    assert ros.call(MapFile, "atres/save_map", path=str(path)).success
    assert len(api.scan(path).objects) == count

    assert ros.call(Forget, "atres/forget_object", object_id=DESK).success
    assert ros.ground(object_id=DESK).error_code == Code.NOT_FOUND
    ros.until(lambda: maps and len(maps[-1].objects) == count - 1)
    assert ros.call(Trigger, "atres/clear_map").success
    ros.until(lambda: statuses and statuses[-1].objects == 0)
    assert ros.ground("the chair").error_code == Code.NOT_FOUND
    assert ros.call(MapFile, "atres/load_map", path=str(path)).success
    assert ros.ground("the desk").objects[0].id == DESK


def test_an_object_that_is_forgotten_during_a_dialogue_is_not_delivered(ros, saved):
    replies, goal = ros.publisher(String, "atres/reply_text"), ros.send("the chair")
    goal.question()
    assert ros.call(Forget, "atres/forget_object", object_id=DESK_CHAIR).success
    replies.publish(String(data="the black one"))
    assert (goal.result().error_code, goal.result().error_msg) == (Code.NOT_FOUND, "The chair is no longer there.")


def test_a_destination_that_is_forgotten_during_a_dialogue_is_left_out(ros, saved):
    replies, goal = ros.publisher(String, "atres/reply_text"), ros.send("bring the mug to the desk")
    goal.question()
    assert ros.call(Forget, "atres/forget_object", object_id=DESK).success
    replies.publish(String(data="the red one"))
    result = goal.result()
    assert ([item.id for item in result.objects], result.destination_name, result.destination) == (
        [RED_MUG],
        "desk",
        [],
    )


@pytest.mark.parametrize("service", ["forget_object", "clear_map", "load_map"])
def test_the_latched_answers_go_with_their_object(ros, saved, service):
    assert ros.ground("the desk").objects
    assert ros.call(Ask, "atres/ask", question="is there a desk?").objects
    assert ros.call(Forget, "atres/forget_object", object_id=DOOR_CHAIR).success

    def latched():
        kinds = {"boxes": SceneObjectArray, "markers": MarkerArray, "answer_markers": MarkerArray}
        heard = [ros.listen(kind, f"atres/{topic}") for topic, kind in kinds.items()]
        ros.until(lambda: all(heard))
        return [bool(heard[0][-1].objects), *(len(drawn[-1].markers) > 1 for drawn in heard[1:])]

    assert latched() == [True] * 3
    calls = {"forget_object": (Forget, {"object_id": DESK}), "clear_map": (Trigger, {})}
    kind, fields = calls.get(service, (MapFile, {"path": saved}))
    assert ros.call(kind, f"atres/{service}", **fields).success
    assert latched() == [False] * 3


def test_bad_requests_name_their_cause_and_lose_nothing(ros, tmp_path):
    (damaged := tmp_path / "damaged.atres").write_text("not a map")
    for service, path, cause in [
        ("save_map", "", "empty"),
        ("save_map", tmp_path / "map.txt", "must end in .atres"),
        ("save_map", tmp_path / "missing" / "map.atres", "does not exist"),
        ("load_map", tmp_path / "missing.atres", "No such file"),
        ("load_map", damaged, "not a valid saved scene"),
    ]:
        response = ros.call(MapFile, f"atres/{service}", path=str(path))
        assert (response.success, cause in response.message) == (False, True), response.message
    response = ros.call(Forget, "atres/forget_object", object_id=99)
    assert (response.success, "id 99" in response.message) == (False, True)
    assert ros.ground("the desk").objects[0].id == DESK


def test_a_place_is_a_goal_with_poses_and_no_object(ros):
    corners = [Point32(x=x, y=y) for x, y in ((1.0, 1.0), (4.0, 1.0), (4.0, 4.0), (1.0, 4.0))]
    assert ros.call(
        SetPlace, "atres/set_place", name="bay 2", outline=PolygonStamped(polygon=Polygon(points=corners))
    ).success
    result = ros.ground("go to bay 2")
    assert (result.error_code, result.objects, result.destination_name) == (Code.NONE, [], "bay 2")
    assert 1 < result.plan.approach[0].pose.position.x < 4
