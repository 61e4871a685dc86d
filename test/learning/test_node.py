from ros_graph import Graph

# isort: split
from atres_ros.msg import Question, Reply
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from atres_ros import api
from atres_ros.config import Config


def test_the_node_refuses_a_bad_checkpoint_and_serves_a_good_one(checkpoint, office, office_file, tmp_path):
    expected = api.start(office, "the mug", Config(checkpoint=str(checkpoint)))
    assert expected.result.question != api.ground(office, "the mug").question
    with Graph() as ros:

        def change(transition):
            return ros.call(ChangeState, "atres/change_state", transition=Transition(id=transition)).success

        link = tmp_path / "model"
        node = ros.start("grounding", {"autostart": False, "scene": str(office_file), "checkpoint": str(link)})
        assert not change(Transition.TRANSITION_CONFIGURE)
        assert ros.until(lambda: f"{link}: not a checkpoint" in node.log.read_text())
        link.symlink_to(checkpoint)
        assert change(Transition.TRANSITION_CONFIGURE) and change(Transition.TRANSITION_ACTIVATE)

        questions, replies = ros.listen(Question, "atres/question"), ros.publisher(Reply, "atres/reply")
        goal = ros.send("the mug")
        while expected.question:
            number = expected.result.rounds + 1
            asked = ros.until(lambda number=number: next((q for q in questions if q.question_id == number), None))
            assert asked.text == expected.question.text
            replies.publish(Reply(goal_id=asked.goal_id, question_id=number, text="yes"))
            expected.reply("yes")
        assert (goal.result().error_code, goal.result().objects[0].id) == (0, *expected.result.selected)
