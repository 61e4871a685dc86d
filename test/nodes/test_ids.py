"""An id names its own object or nothing: after a restart, a renumbering, or a question."""

from ros_graph import Graph

# isort: split
from atres_ros.msg import SceneObjectArray
from atres_ros.srv import MapFile, NameObject
from nodes.detector import PARAMETERS, Detector
from std_msgs.msg import String
from std_srvs.srv import Trigger

from atres_ros.nodes.goals.outcome import Code
from atres_ros.scene.archive import load_scene

FIXED = PARAMETERS | {"pose.fixed_frame": "map"}


def place(ros, object_id):
    """The label and x of the object with this id, or the error code."""
    result = ros.ground(object_id=object_id)
    return result.error_code or (result.objects[0].label, round(result.objects[0].pose.pose.position.x, 2))


def labels(path):
    return sorted(item.label for item in load_scene(path).objects) if path.exists() else None


def restart(ros, node, parameters):
    assert ros.stop(node) == 0
    ros.until(lambda: not ros.action.server_is_ready())
    return ros.start("grounding", parameters)


def test_an_id_from_before_a_restart_or_a_cleanup_names_nothing(ros):
    detector, node = Detector(ros, ("chair", 0), ("table", 2)), ros.start("grounding", FIXED)
    chair = ros.ground("the chair").objects[0].id
    detector.boxes = ("table", 2), ("chair", 0)
    restart(ros, node, FIXED)
    assert place(ros, chair) == Code.NOT_FOUND
    table = ros.ground("the table").objects[0].id
    detector.boxes = ("chair", 0), ("table", 2)
    assert ros.change("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE")
    assert place(ros, table) == Code.NOT_FOUND


def test_a_detector_renumbers_its_tracks(ros):
    detector = Detector(ros, ("sofa", 0, "1"), ("table", 2, "2"), ("chair", 4, "3"), ("chair", 5, "4"))
    ros.start("grounding", FIXED)
    sofa, table = (ros.ground(name).objects[0].id for name in ("the sofa", "the table"))
    chairs = [item.id for item in ros.ground("the chairs").objects]
    detector.show(("sofa", 0, "2"), ("table", 2, "1"), ("chair", 4, "4"), ("chair", 5, "3"))
    assert [place(ros, n) for n in (sofa, table, *chairs)] == [("sofa", 0), ("table", 2), *[Code.NOT_FOUND] * 2]
    detector.show(("lamp", 1, "2"), ("table", 2, "1"))
    assert place(ros, sofa) == Code.NOT_FOUND


def test_with_no_fixed_frame_an_object_leaves_during_a_question(ros):
    detector = Detector(ros, ("chair", 1), ("chair", 4), ("table", 4.7), frame="base_link")
    ros.start("grounding", PARAMETERS)
    replies, goal = ros.publisher(String, "atres/reply_text"), ros.send("the chair")
    number = 1 + [item.pose.pose.position.x > 3 for item in goal.question().candidates].index(True)
    detector.show(("chair", 1), ("table", 4.7))
    replies.publish(String(data=str(number)))
    assert (goal.result().error_code, goal.result().error_msg) == (Code.NOT_FOUND, "The chair is no longer there.")

    assert ros.ground("the table").objects
    boxes = ros.listen(SceneObjectArray, "atres/boxes")
    ros.until(lambda: boxes and boxes[-1].objects)
    detector.show(("chair", 1))
    ros.until(lambda: not boxes[-1].objects)


def test_the_map_file_outlasts_a_kill_a_signal_and_a_clear(ros, tmp_path):
    parameters = FIXED | {"map_file": str(path := tmp_path / "lab.atres"), "map.keep_detections_s": 1e6}
    with Graph() as before:  # a killed node lingers in its graph
        _, node = Detector(before, ("chair", 0), ("table", 2)), before.start("grounding", parameters)
        chair = before.ground("the chair").objects[0].id
        before.until(lambda: labels(path) == ["chair", "table"])
        before.kill(node)

    detector, node = Detector(ros, ("lamp", 4)), ros.start("grounding", parameters)
    assert place(ros, chair) == ("chair", 0)
    detector.show(("sofa", 6))
    node = restart(ros, node, parameters)
    assert labels(path) == ["chair", "lamp", "sofa", "table"]

    detector.boxes = ()
    assert place(ros, chair) == ("chair", 0)
    assert ros.call(Trigger, "atres/clear_map").success
    ros.until(lambda: labels(path) == [])
    assert labels(tmp_path / "lab.1.atres") == ["chair", "lamp", "sofa", "table"]
    restart(ros, node, parameters)
    assert place(ros, chair) == Code.NOT_FOUND


def test_save_map_keeps_the_file_that_it_replaces(ros, tmp_path):
    detector, node = Detector(ros, ("chair", 0), ("table", 2)), ros.start("grounding", FIXED)
    path = tmp_path / "lab.atres"
    assert ros.ground("the chair").objects
    assert ros.call(MapFile, "atres/save_map", path=str(path)).success
    detector.boxes = (("lamp", 4),)
    restart(ros, node, FIXED)
    assert ros.ground("the lamp").objects
    said = [ros.call(MapFile, "atres/save_map", path=str(path)).message for _ in range(3)]
    assert said[0].endswith(f"the earlier file is now {tmp_path / 'lab.1.atres'}")
    assert {file.name: labels(file) for file in tmp_path.iterdir()} == {
        "lab.atres": ["lamp"],
        "lab.previous.atres": ["lamp"],
        "lab.1.atres": ["chair", "table"],
    }


def test_a_map_file_that_cannot_be_used_is_refused_and_left_alone(ros, tmp_path):
    (path := tmp_path / "lab.atres").write_text("not a map")
    Detector(ros)
    for parameters, cause in [(FIXED, "not a valid saved scene"), (PARAMETERS, "pose.fixed_frame")]:
        node = ros.start("grounding", parameters | {"map_file": str(path)})
        assert (node.wait(120), cause in node.log.read_text()) == (2, True)
    assert path.read_text() == "not a map"


def test_a_name_outlasts_a_restart_while_its_object_is_out_of_the_map(ros, tmp_path):
    parameters = FIXED | {"map_file": str(path := tmp_path / "lab.atres"), "map.keep_detections_s": 0.2}
    detector, node = Detector(ros, ("chair", 0), ("table", 2)), ros.start("grounding", parameters)
    chair = ros.ground("the chair").objects[0].id
    assert ros.call(NameObject, "atres/name_object", object_id=chair, name="Anna's chair").success
    detector.show(("table", 2))
    ros.until(lambda: labels(path) == ["table"])
    restart(ros, node, parameters)
    assert ros.ground("Anna's chair").error_code == Code.NOT_FOUND
    detector.show(("chair", 0), ("table", 2))
    assert [item.id for item in ros.ground("Anna's chair").objects] == [chair]


def test_a_map_of_another_frame_is_refused(ros, tmp_path):
    _, node = Detector(ros, ("chair", 0), frame="odom"), ros.start("grounding", FIXED | {"pose.fixed_frame": "odom"})
    assert ros.ground("the chair").objects
    path = str(tmp_path / "lab.atres")
    assert ros.call(MapFile, "atres/save_map", path=path).success
    node = restart(ros, node, {"scene": path})
    assert ros.ground("the chair").objects[0].pose.header.frame_id == "odom"
    node = restart(ros, node, FIXED)
    cause, response = (
        "saved in the frame 'odom', and the map is in 'map'",
        ros.call(MapFile, "atres/load_map", path=path),
    )
    assert (response.success, cause in response.message) == (False, True)
    for parameters in (FIXED | {"map_file": path}, {"scene": path, "pose.fixed_frame": "map"}):
        node = ros.start("grounding", parameters)
        assert (node.wait(120), cause in node.log.read_text()) == (2, True)
