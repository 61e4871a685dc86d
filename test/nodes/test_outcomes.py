"""Each way that a goal can end, on a node that serves an object list."""

import pytest
from ros_graph import Graph

# isort: split
from action_msgs.msg import GoalStatus
from atres_ros.action import Ground
from atres_ros.msg import Question, Reply, SceneObjectArray
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, PointStamped
from rooms import DESK, DESK_CHAIR, DOOR_CHAIR, RED_MUG, WINDOW, WINDOW_CHAIR
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import Code


@pytest.fixture(scope="module")
def ros(office_file):
    with Graph() as graph:
        graph.start("grounding", {"scene": str(office_file)})
        yield graph


def ids(objects):
    return [item.id for item in objects]


def test_found_succeeds_with_the_box_the_referents_and_the_reasons(ros):
    goal = ros.send("the blue chair by the window")
    result = goal.result()
    assert (goal.status, result.error_code, ids(result.objects)) == (GoalStatus.STATUS_SUCCEEDED, 0, [WINDOW_CHAIR])
    chair = result.objects[0]
    assert (chair.pose.header.frame_id, chair.pose.pose.position.y, chair.size.z) == ("map", 4.4, pytest.approx(0.9))
    assert ids(result.referents) == [WINDOW]
    assert [(t.target, t.attributes, t.relation, t.referent) for t in result.triples] == [
        ("chair", ["blue"], "near", "window")
    ]
    assert {r.slot for r in result.reasons if r.object_id == WINDOW_CHAIR and r.score > 0.5} == {
        "name",
        "color",
        "near",
    }
    boxes = ros.listen(SceneObjectArray, "atres/boxes")
    assert ids(ros.until(lambda: boxes)[-1].objects) == [WINDOW_CHAIR]


def test_found_is_published_as_detections(ros):
    vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
    chair = ros.ground("the black chair").objects[0]
    heard = ros.listen(vision.Detection3DArray, "atres/detections")
    (detection,) = ros.until(lambda: heard)[-1].detections
    assert (detection.id, detection.results[0].hypothesis.class_id) == (str(DESK_CHAIR), "chair")
    assert (detection.bbox.center, detection.bbox.size) == (chair.pose.pose, chair.size)


@pytest.mark.parametrize(
    ("goal", "code", "said"),
    [
        ({"sentence": "the chair", "max_questions": 0}, Code.AMBIGUOUS, "3 objects"),
        ({"sentence": "the piano"}, Code.NOT_FOUND, "no piano"),
        ({"sentence": "xqzt blrg"}, Code.NOT_UNDERSTOOD, "did not understand"),
        ({}, Code.NOT_UNDERSTOOD, "empty"),
        ({"object_id": 99}, Code.NOT_FOUND, "id 99"),
        ({"sentence": "the desk", "object_id": DESK}, Code.INVALID_GOAL, "not both"),
        ({"sentence": "the chair", "timeout": Duration(sec=1)}, Code.NO_ANSWER, "no answer"),
        ({"sentence": "the desk", "target_frame": "moon"}, Code.NO_TRANSFORM, "'map' to 'moon'"),
    ],
)
def test_all_else_aborts_and_clears_the_boxes(ros, goal, code, said):
    assert ids(ros.ground(object_id=DESK).objects) == [DESK]
    sent = ros.send(**goal)
    result = sent.result()
    assert (sent.status, result.error_code, ids(result.objects)) == (GoalStatus.STATUS_ABORTED, code, [])
    assert said in result.error_msg
    boxes = ros.listen(SceneObjectArray, "atres/boxes")
    assert not ros.until(lambda: boxes)[-1].objects


def test_a_question_is_shown_and_only_its_own_reply_counts(ros):
    replies, goal = ros.publisher(Reply, "atres/reply"), ros.send("the chair")
    feedback = goal.question()
    questions, markers = ros.listen(Question, "atres/question"), ros.listen(MarkerArray, "atres/markers")
    question = ros.until(lambda: questions)[-1]
    assert (question.goal_id, question.text) == (goal.handle.goal_id, feedback.question)
    drawn = ros.until(lambda: markers and [m.text for m in markers[-1].markers if m.text])
    assert drawn == ["1", "2", "3", question.text, "window", "desk", "door"]
    replies.publish(Reply(question_id=1, text="the black one"))
    replies.publish(Reply(goal_id=question.goal_id, question_id=7, text="the black one"))
    replies.publish(Reply(goal_id=question.goal_id, question_id=1, text="3"))
    result = goal.result()
    assert (ids(result.objects), result.rounds) == ([question.candidates[2].id], 1)
    ros.until(lambda: not questions[-1].text)


def test_a_clicked_point_answers(ros):
    clicks, goal = ros.publisher(PointStamped, "atres/reply_point"), ros.send("the chair")
    goal.question()
    clicks.publish(PointStamped(header=Header(frame_id="map"), point=Point(x=5.3, y=1.9, z=0.9)))
    assert ids(goal.result().objects) == [DOOR_CHAIR]


def test_the_client_cancels(ros):
    goal = ros.send("the chair")
    goal.question()
    goal.handle.cancel_goal_async()
    assert (goal.result().error_code, goal.status) == (Code.CANCELLED, GoalStatus.STATUS_CANCELED)


def test_an_accepted_cancel_never_succeeds_or_publishes(ros):
    ros.ground("the piano")
    boxes, accepted = ros.listen(SceneObjectArray, "atres/boxes"), 0
    for _ in range(40):
        goal = ros.send("the desk")
        cancel = goal.handle.cancel_goal_async()
        ros.until(cancel.done)
        result, is_accepted = goal.result(), bool(cancel.result().goals_canceling)
        accepted += is_accepted
        assert (goal.status, result.error_code, ids(result.objects)) == (
            (GoalStatus.STATUS_CANCELED, Code.CANCELLED, [])
            if is_accepted
            else (GoalStatus.STATUS_SUCCEEDED, 0, [DESK])
        )
    assert accepted
    assert sum(bool(message.objects) for message in boxes) <= 40 - accepted


def test_each_of_a_burst_of_goals_gets_a_response_and_a_result(ros):
    ros.until(ros.action.server_is_ready)
    sent = [ros.action.send_goal_async(Ground.Goal(sentence="the desk")) for _ in range(40)]
    ros.until(lambda: all(goal.done() for goal in sent))
    answers = [goal.result().get_result_async() for goal in sent]
    ros.until(lambda: all(answer.done() for answer in answers))
    codes = [answer.result().result.error_code for answer in answers]
    assert (set(codes) <= {Code.NONE, Code.PREEMPTED}, codes[-1]) == (True, Code.NONE)


def test_the_operator_cancels(ros):
    replies, goal = ros.publisher(String, "atres/reply_text"), ros.send("the chair")
    goal.question()
    replies.publish(String(data="never mind"))
    assert (goal.result().error_code, goal.status) == (Code.CANCELLED, GoalStatus.STATUS_ABORTED)


def test_a_second_goal_preempts_the_first(ros):
    first = ros.send("the chair")
    first.question()
    second = ros.send("the desk")
    assert (first.result().error_code, first.status) == (Code.PREEMPTED, GoalStatus.STATUS_ABORTED)
    assert ids(second.result().objects) == [DESK]


def test_a_command_gives_its_verb_and_destination(ros):
    result = ros.ground("put the red mug on the desk")
    assert (ids(result.objects), result.verb, result.destination_relation) == ([RED_MUG], "put", "on")
    assert ids(result.destination) == [DESK]


def test_the_python_client_holds_a_dialogue(ros):
    replies = iter(["a blue one", "it is by the door"])
    with GroundingClient(ros.namespace) as client:
        result = client.ground("the chair", lambda _: next(replies), timeout_s=60)
        assert (ids(result.objects), result.rounds) == ([DOOR_CHAIR], 2)
        assert (
            client.ground("the chair", lambda _: "no idea", max_questions=1, timeout_s=60).error_code == Code.AMBIGUOUS
        )
    with pytest.raises(TimeoutError, match="/nobody/atres/ground"):
        GroundingClient("/nobody", wait_s=0.2)


def test_the_text_interface_asks_and_serves_any_clients_question(ros):
    goal = ros.send("the mug")
    question = goal.question().question
    terminal = ros.start("text_interface")

    def say(line, after):
        ros.until(lambda: after in terminal.log.read_text())
        print(line, file=terminal.stdin, flush=True)

    say("the red one", after=question)
    assert ids(goal.result().objects) == [RED_MUG]
    say("the chair", after="Found the mug.")
    say("the black one", after="3 objects could be the chair.")
    ros.until(lambda: "Found the chair." in terminal.log.read_text())
    assert ros.stop(terminal) == 0


def test_a_reply_after_its_question_has_closed_is_told_so(ros):
    terminal = ros.start("text_interface")
    ros.until(lambda: "Type what" in terminal.log.read_text())
    assert ros.ground("the chair", timeout=Duration(sec=1)).error_code == Code.NO_ANSWER
    ros.until(lambda: "no answer in time" in terminal.log.read_text())
    print("the door", file=terminal.stdin, flush=True)
    ros.until(lambda: "That question has closed." in terminal.log.read_text())
    ros.publisher(String, "atres/reply_text").publish(String(data="the door"))
    ros.until(lambda: terminal.log.read_text().count("That question has closed.") == 2)
    print("the desk", file=terminal.stdin, flush=True)
    ros.until(lambda: "Found the desk." in terminal.log.read_text())
    assert "Found the door" not in terminal.log.read_text()
    assert ros.stop(terminal) == 0
