"""The grounding node, with the operator's interface, RViz and a player if they are wanted."""

import os
import sys
from itertools import pairwise
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import Parameter, ParameterValue

from launch import LaunchDescription

CONFIG = Path(get_package_share_directory("atres_ros"), "config")
# Arguments that set a parameter. One left empty leaves the parameter file's value.
PARAMETERS = {
    "cloud_topic": ("input.cloud_topic", "sensor_msgs/PointCloud2"),
    "depth_topic": (
        "input.depth_topic",
        "a depth image, in place of the cloud; for several cameras, a list with commas",
    ),
    "color_topic": ("input.color_topic", "the colour image, raw or compressed"),
    "info_topic": ("input.info_topic", "the depth image's camera info; by default camera_info beside it"),
    "color_info_topic": ("input.color_info_topic", "the colour image's camera info; by default camera_info beside it"),
    "camera_names": ("input.camera_names", "of several cameras, with commas; by default their namespaces"),
    "detections_topic": ("input.detections_topic", "a vision_msgs/Detection3DArray, in place of a sensor"),
    "labels_file": ("input.labels_file", "a name on each line, for a detector whose classes are numbers"),
    "fixed_frame": ("pose.fixed_frame", "the frame to build the map in, such as map or odom"),
    "pose_topic": ("pose.topic", "the sensor's PoseStamped or the robot's Odometry, in place of tf2"),
    "scene": ("scene", "serve this SCENE, in place of a sensor"),
    "map_file": ("map_file", "an .atres file that the live map is loaded from, and saved to as it changes"),
    "unit": ("perception.unit", "m, cm or mm: of the clouds, the detections or the SCENE"),
    "depth_scale": ("perception.depth_scale", "depth values a metre, if not 1000 for integers and 1 for floats"),
    "pose_axes": ("perception.pose_axes", "of the camera's frame: optical, body or opengl"),
    "lens": ("perception.lens", "raw or rectified, where the topics' names do not say"),
    "scale": ("perception.scale", "auto, room or tabletop"),
    "device": ("device", "auto, cpu or cuda"),
    "models": ("models.folder", "a folder that `atres fetch` filled"),
}
SPEECH_PARAMETERS = {
    "speech_input": ("speech.input", "microphone, audio or transcripts"),
    "speech_output": ("speech.output", "speaker, or topic for a synthesiser of your own"),
    "microphone": ("speech.microphone", "a device's number, or a part of its name"),
    "speaker": ("speech.speaker", "a device's number, or a part of its name"),
    "audio_topic": ("speech.audio_topic", "for speech_input:=audio"),
    "transcript_topic": ("speech.transcript_topic", "for speech_input:=transcripts"),
    "say_topic": ("speech.say_topic", "for speech_output:=topic"),
    "wake_phrase": ("speech.wake_phrase", "what a spoken request must start with"),
    "voice": ("speech.voice", "a Piper voice's name, or its .onnx file"),
}
SWITCH = ["true", "false", "True", "False"]
LAUNCH_OWN = ("launch-prefix", "launch-prefix-filter", "sigterm_timeout", "sigkill_timeout", "emulate_tty")


def refuse_unknown(context):
    """`ros2 launch` ignores a misspelt argument. Under another launch file, the arguments are that file's."""
    here = Path(__file__).resolve()
    if ("atres_ros", here.name) not in pairwise(sys.argv) and here.as_posix() not in map(os.path.realpath, sys.argv):
        return
    known = {*LAUNCH_OWN, *(argument.name for argument in generate_launch_description().get_launch_arguments())}
    if unknown := sorted({word.partition(":=")[0] for word in context.argv} - known):
        raise ValueError(f"there is no launch argument {', '.join(unknown)}; --show-args lists them")


def nodes(context):
    given = context.launch_configurations
    shared = {"use_sim_time": given["use_sim_time"].lower() == "true"}
    values, speech = (
        {name: given[argument] for argument, (name, _) in table.items() if given[argument]}
        for table in (PARAMETERS, SPEECH_PARAMETERS)
    )

    def node(executable, texts, files=(), **options):
        # As typed values, so that a frame named "1" or "no" stays text.
        texts = {name: ParameterValue(value, value_type=str) for name, value in texts.items()}
        own = texts | options.pop("more", {})
        # As a `Parameter` it goes under `/**`, so that its default leaves a node's own section alone.
        parameters = [*files, Parameter("use_sim_time", shared["use_sim_time"]), *([own] if own else [])]
        return Node(
            package="atres_ros",
            executable=executable,
            # With a name, these values outrank a node's own section of the parameter file.
            name="atres" if executable == "grounding" else f"atres_{executable}",
            namespace=given["namespace"],
            parameters=parameters,
            output="screen",
            **options,
        )

    actions, lenient = [], {}
    on_exit = [Shutdown()] if given["required"].lower() == "true" else None  # launch raises on an empty list
    if given["play"]:
        images = bool(given["depth_topic"])
        values = {"pose.fixed_frame": "map", "input.cloud_topic": "points", "pose.topic": "pose"} | values
        # The player shares this computer with the models, and its camera leaps back to the start of each loop.
        lenient = {"input.max_age_s": 60.0, "pose.max_speed_m_s": 1000.0}
        topics = {
            "points": "cloud_topic",
            "depth": "depth_topic",
            "color": "color_topic",
            "camera_info": "info_topic",
            "pose": "pose_topic",
        }
        remappings = [(topic, given[argument]) for topic, argument in topics.items() if given[argument]]
        if images and not given["info_topic"]:
            values["input.info_topic"] = "camera_info"
        texts = {"scene": given["play"], "fixed_frame": values["pose.fixed_frame"], "unit": given["unit"] or "auto"}
        texts |= {name: given[name] for name in ("depth_scale", "pose_axes", "lens") if given[name]}
        # The player publishes rectified pictures in metres, in an optical frame.
        values |= {"perception.unit": "auto", "perception.depth_scale": "0", "perception.pose_axes": "optical"}
        actions.append(node("player", texts, more={"images": images}, remappings=remappings, on_exit=on_exit))
    if not Path(given["params_file"]).is_file():
        raise FileNotFoundError(f"params_file: {given['params_file']} is not a file")
    actions.append(node("grounding", values, [given["params_file"]], more=lenient, on_exit=on_exit))
    if given["interface"] == "text":
        actions.append(node("text_interface", {}))
    elif given["interface"] == "speech":
        actions.append(node("speech_interface", values | speech, [given["params_file"]]))
    if given["rviz"].lower() == "true":
        actions.append(rviz(given["namespace"], given["rviz_frame"] or values.get("pose.fixed_frame", "map"), shared))
    return actions


def rviz(namespace, frame, parameters):
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:
        return LogInfo(msg="rviz2 is not installed, so it is not started")
    arguments = ["--display-config", str(CONFIG / "grounding.rviz"), "--fixed-frame", frame]
    return Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=arguments, parameters=[parameters])


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, (_, text) in (PARAMETERS | SPEECH_PARAMETERS).items()
            ),
            DeclareLaunchArgument(
                "play", default_value="", description="publish this SCENE as the sensor, such as example"
            ),
            DeclareLaunchArgument("namespace", default_value="", description="of every node and relative topic"),
            DeclareLaunchArgument(
                "params_file", default_value=str(CONFIG / "grounding.yaml"), description="the node's parameters"
            ),
            DeclareLaunchArgument("use_sim_time", default_value="false", choices=SWITCH),
            DeclareLaunchArgument(
                "interface",
                default_value="text",
                choices=["text", "speech", "none"],
                description="how the operator talks to it",
            ),
            DeclareLaunchArgument(
                "required",
                default_value="true",
                choices=SWITCH,
                description="end the launch if the node or the player does",
            ),
            DeclareLaunchArgument("rviz", default_value="true", choices=SWITCH),
            DeclareLaunchArgument(
                "rviz_frame", default_value="", description="RViz's fixed frame; by default fixed_frame, or map"
            ),
            OpaqueFunction(function=refuse_unknown),
            OpaqueFunction(function=nodes),
        ]
    )
