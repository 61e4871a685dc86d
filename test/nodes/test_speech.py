"""The speech interface and the grounding node, each in its own process, with the real recogniser."""

import time

import numpy as np
import pytest
from ros_graph import WAIT_S, Graph

# isort: split
from atres_ros.msg import SceneObjectArray
from rooms import DESK_CHAIR, RED_MUG
from std_msgs.msg import Int16MultiArray, String
from voices import hiss, pcm, spoken

from atres_ros.speech.audio import resampled
from atres_ros.speech.turns import LISTENING

TOPIC_RATE = 48000


@pytest.fixture(scope="module")
def ros(office_file):
    with Graph() as graph:
        graph.start("grounding", {"scene": str(office_file)})
        yield graph


def texts(ros, topic):
    """Subscribed before the node starts, so that its first words are not missed."""
    heard = []
    ros.node.create_subscription(String, topic, lambda message: heard.append(message.data), 10)
    return heard


def test_a_whole_spoken_dialogue(ros):
    said, heard = texts(ros, "atres/say"), texts(ros, "atres/heard")
    settings = {"input": "audio", "output": "topic", "audio_rate_hz": TOPIC_RATE, "audio_channels": 2}
    node = ros.start("speech_interface", {"speech": settings, "device": "cpu"})
    boxes = ros.listen(SceneObjectArray, "atres/boxes")
    audio = ros.publisher(Int16MultiArray, "audio", 500)

    def play(samples):
        stereo = pcm(resampled(np.r_[samples, hiss(1, 0.005)], 16000, TOPIC_RATE)).repeat(2)
        for piece in np.array_split(stereo, 21):
            audio.publish(Int16MultiArray(data=piece.tolist()))

    def robot_says(count):
        """The test is its synthesiser, and the microphone picks that up."""
        ros.until(lambda: len(said) >= count)
        play(spoken(said[count - 1]))
        return said[count - 1]

    assert robot_says(1) == "Tell me what I should find."
    play(hiss(2, 0.2))
    play(spoken("Find the chair."))
    assert robot_says(2).startswith("3 objects could be the chair.")
    play(spoken("The black one."))
    assert robot_says(3) == "Found the chair."
    assert [item.id for item in ros.until(lambda: boxes and boxes[-1].objects)] == [DESK_CHAIR]
    assert [text.lower().strip(".") for text in heard] == ["find the chair", "the black one"]
    assert ros.stop(node) == 0


def test_transcripts_answer_another_clients_question_and_requests_need_the_wake_phrase(ros):
    said, heard = texts(ros, "to_my_voice"), texts(ros, "atres/heard")
    settings = {"input": "transcripts", "output": "topic", "say_topic": "to_my_voice", "wake_phrase": "hey robot"}
    node = ros.start("speech_interface", {"speech": settings})
    transcripts = ros.publisher(String, "atres/transcript")

    call = String(data="Well, hey robot")  # the bare phrase is in the greeting, so it may pass for an echo

    def wake():
        """Topics are not in order with each other, so this round trip lets it catch up with `atres/question`."""
        said.clear()
        transcripts.publish(call)
        ros.until(lambda: LISTENING in said)

    # Topics are connected one by one, so the first words may be lost.
    ros.until(lambda: LISTENING in said or transcripts.publish(call) or time.sleep(0.2))
    goal = ros.send("the mug")
    question = goal.question().question
    ros.until(lambda: any(question in text for text in said))
    wake()
    for text in (question, "[BLANK_AUDIO]", "I want red"):
        transcripts.publish(String(data=text))
    assert [item.id for item in goal.result().objects] == [RED_MUG]
    ros.until(lambda: "Found the mug." in said)
    for text in ("what a long day", "Hey robot, where is the coffee table?"):
        transcripts.publish(String(data=text))
    ros.until(lambda: "Found the coffee table." in said and len(heard) > 1)
    assert heard == ["I want red", "where is the coffee table?"]
    assert ros.stop(node) == 0


def test_a_missing_microphone_ends_it_with_a_message():
    with Graph() as ros:
        node = ros.start("speech_interface", {"speech": {"microphone": "no such microphone"}})
        assert node.wait(WAIT_S) == 2
        log = node.log.read_text()
    assert "The microphones here are:" in log or "libportaudio2" in log


def test_an_unknown_parameter_is_refused_by_name():
    with Graph() as ros:
        node = ros.start("speech_interface", {"wake_phrase": "robot", "input.period_s": 1.0, "robot_name": "r1"})
        assert node.wait(WAIT_S) == 2
        assert "wake_phrase: there is no such name" in node.log.read_text()
        assert "ignoring the unknown parameters robot_name\n" in node.log.read_text()
