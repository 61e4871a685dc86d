"""Whole errands through the real node: places, both questions, corrections, points and taught names."""

import json

import pytest
from ros_graph import Graph

# isort: split
import homes
from atres_ros.msg import PlaceArray, SceneObjectArray
from atres_ros.srv import LookUp, MapFile, NameObject, SetPlace
from geometry_msgs.msg import Point, Point32, PointStamped, Polygon, PolygonStamped
from homes import APPLE, BLUE_MUG, COUNTER, KITCHEN_TABLE, RED_MUG, SIDE_TABLE
from nodes.detector import PARAMETERS, Detector
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import Code


def ids(objects):
    return [item.id for item in objects]


def outline(left, right):
    corners = [(left, -2), (right, -2), (right, 2), (left, 2)]
    return PolygonStamped(polygon=Polygon(points=[Point32(x=float(x), y=float(y)) for x, y in corners]))


def x_of(result):
    return [round(item.pose.pose.position.x, 1) for item in result.objects]


def test_a_whole_errand_and_a_name_that_outlasts_a_restart(tmp_path):
    (scene := tmp_path / "home.json").write_text(json.dumps({"objects": homes.OBJECTS}))
    (places := tmp_path / "places.yaml").write_text(json.dumps({"places": homes.PLACES[:1]}))
    with Graph() as ros:
        ros.start("grounding", {"scene": str(scene), "places": str(places)})
        ros.ground("the bed")
        assert ros.call(SetPlace, "atres/set_place", name="Bay 2", outline=outline(4, 8)).success
        replies = ros.publisher(String, "atres/reply_text")

        goal = ros.send("take the mug in the kitchen and put it on the table")
        assert (set(ids(goal.question(1).candidates)), goal.question(1).about_destination) == (
            {RED_MUG, BLUE_MUG},
            False,
        )
        replies.publish(String(data="the red one"))
        asked = goal.question(2)
        assert (asked.about_destination, ids(asked.candidates)) == (True, [KITCHEN_TABLE, SIDE_TABLE])
        assert asked.question == "Which table should it go on? Is it in the kitchen or bay 2?"
        assert ros.call(LookUp, "atres/look_up", sentence="the bed").found
        replies.publish(String(data="bay 2"))
        result = goal.result()
        assert (result.error_code, ids(result.objects), result.rounds) == (Code.NONE, [RED_MUG], 2)
        assert [step.verb for step in result.steps] == ["take", "put"]
        assert ids(result.steps[1].destination) == ids(result.destination) == [SIDE_TABLE]
        (spot,) = result.plan.spot
        assert (spot.header.frame_id, spot.point.x, spot.point.z) == ("map", pytest.approx(7.4, abs=0.25), 0.5)
        assert result.plan.approach and result.plan.spot_approach and not result.plan.note

        goal = ros.send("no, the other one")
        assert goal.question().question.startswith("Do you mean")  # it may have been about the table
        replies.publish(String(data="yes"))
        assert (ids(goal.result().objects), ids(goal.result().destination)) == ([BLUE_MUG], [SIDE_TABLE])
        assert ros.ground("this is Anna's mug").objects[0].names == ["anna's mug"]
        assert ros.call(MapFile, "atres/save_map", path=str(tmp_path / "home.atres")).success

    with Graph() as ros:
        ros.start("grounding", {"scene": str(tmp_path / "home.atres")})
        result = ros.ground("put Anna's mug on the table in bay 2")
        assert (ids(result.objects), ids(result.destination)) == ([BLUE_MUG], [SIDE_TABLE])


def test_a_name_follows_its_object_and_is_kept_in_the_map_file(tmp_path):
    parameters = PARAMETERS | {"pose.fixed_frame": "map", "map_file": str(tmp_path / "home.atres")}
    parameters |= {"map.keep_detections_s": 1e6}
    with Graph() as ros:
        detector, node = Detector(ros), ros.start("grounding", parameters)
        detector.show(("box", 0, "a"), ("box", 5, "b"))
        assert ros.call(SetPlace, "atres/set_place", name="lab", outline=outline(-2, 2)).success
        assert x_of(ros.ground("the box in the lab is Anna's")) == [0]
        detector.show(("box", 0.4, "a"), ("box", 5, "b"))
        assert x_of(ros.ground("bring me Anna's box")) == [0.4]
        assert ros.stop(node) == 0

    with Graph() as ros:
        Detector(ros), ros.start("grounding", parameters)
        assert (x_of(ros.ground("Anna's box")), x_of(ros.ground("the box in the lab"))) == ([0.4], [0.4])


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    (path := tmp_path_factory.mktemp("home") / "home.json").write_text(json.dumps({"objects": homes.OBJECTS}))
    with Graph() as graph:
        graph.start("grounding", {"scene": str(path), "reply_timeout_s": 1.0})
        assert graph.ground("the bed").error_code == Code.NONE
        yield graph


@pytest.mark.parametrize("max_questions", [0, 6])
def test_with_no_reply_about_the_destination_the_goal_succeeds_without_one(flat, max_questions):
    result = flat.ground("put the apple on the table", max_questions=max_questions)
    assert (result.error_code, ids(result.objects), result.destination_name) == (Code.NONE, [APPLE], "table")
    assert not (result.destination or result.plan.spot)


def test_a_point_with_a_sentence_or_just_before_it(flat):
    point = PointStamped(header=Header(frame_id="map"), point=Point(x=1.8, y=0.4, z=1.0))
    assert ids(flat.ground("pick up that mug", point=point).objects) == [BLUE_MUG]
    clicks, point.point.x = flat.publisher(PointStamped, "atres/reply_point"), 0.6

    def pointed():  # a topic and an action have no order between them
        clicks.publish(point)
        return ids(flat.ground("this one").objects) == [RED_MUG]

    flat.until(pointed)
    point.header.frame_id = "nowhere"
    assert flat.ground("this one", point=point).error_code == Code.NO_TRANSFORM


def test_a_look_up_leaves_the_operators_memory_alone(flat):
    flat.ground("the apple")
    with GroundingClient(flat.namespace) as client:
        assert ids(client.look_up("the blue mug").objects) == [BLUE_MUG]
        assert client.look_up(object_id=COUNTER).plan.approach
        several = client.look_up("the table")
        assert (several.found, ids(several.objects), KITCHEN_TABLE in ids(several.candidates)) == (False, [], True)
        assert not any(client.look_up(*words).found for words in ([], ["the blue mug is Anna's"]))
    assert ids(flat.ground("bring it to me").objects) == [APPLE]


def test_services_name_objects_and_places(flat):
    places, objects = flat.listen(PlaceArray, "atres/places"), flat.listen(SceneObjectArray, "atres/objects")
    markers = flat.listen(MarkerArray, "atres/place_markers")
    flat.until(lambda: places and markers)
    assert {(p.name, p.inferred) for p in places[-1].places} == {
        (n, True) for n in ("kitchen", "living room", "bedroom")
    }
    assert flat.call(NameObject, "atres/name_object", object_id=RED_MUG, name="my vase", label="Vase").success
    flat.until(
        lambda: objects and [(o.label, o.names) for o in objects[-1].objects if o.names] == [("vase", ["my vase"])]
    )
    assert not flat.call(NameObject, "atres/name_object", object_id=99, name="Bob").success
    assert flat.call(NameObject, "atres/name_object", object_id=RED_MUG).success
    assert flat.ground("the vase").objects[0].names == []

    assert "no area" in flat.call(SetPlace, "atres/set_place", name="lab", outline=outline(1, 1)).message
    assert flat.call(SetPlace, "atres/set_place", name="lab", outline=outline(0, 4)).success
    flat.until(lambda: [marker.text for marker in markers[-1].markers if marker.text] == ["lab"])
    assert flat.call(Trigger, "atres/clear_map").success  # the places stay
    assert [flat.call(SetPlace, "atres/set_place", name="Lab").success for _ in range(2)] == [True, False]
