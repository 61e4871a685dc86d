"""Whose words they are, and what is done about them. The times are given, not measured."""

import pytest

from atres_ros.speech.recognizer import Heard
from atres_ros.speech.turns import AGAIN, LISTENING, Turn, Turns

QUESTION = "Is it closer to the door or to the window?"
SAID = f"3 objects could be the chair. {QUESTION}"


def after_speaking(wake_phrase=""):
    """The loudspeaker was on from 0 to 5 s."""
    turns = Turns(wake_phrase)
    turns.echo.said(SAID, 0)
    turns.echo.sounding(True, 0)
    turns.echo.sounding(False, 5)
    return turns


@pytest.mark.parametrize(
    ("text", "began_s", "ended_s", "words"),
    [
        ("the window", 4, 5.1, ""),
        ("anything at all", 1, 3, ""),
        (f"Three objects could be the chair. {QUESTION}", 1, 6, ""),
        (f"Three objects could be the chair. {QUESTION} The door.", 0.1, 6.5, "The door."),
        ("Is it close to the door or the window?", 7, 10, ""),
        ("The window.", 5.1, 5.8, "The window."),
        ("It is closer to the door.", 6, 8, "It is closer to the door."),
    ],
)
def test_its_own_voice_is_no_reply_but_the_same_words_after_it_are(text, began_s, ended_s, words):
    assert after_speaking().take(Heard(text), began_s, ended_s, QUESTION) == Turn(words=words)


@pytest.mark.parametrize("lag_s", [1, 5, 9])
@pytest.mark.parametrize(
    "text", [SAID, QUESTION, "three objects could be the chair", "closer to the door or the window"]
)
def test_a_late_transcript_of_its_own_words_is_no_reply(text, lag_s):
    turns = Turns()
    turns.echo.said(SAID, 0)
    assert turns.take_transcript(text, 4 + lag_s, QUESTION) == Turn()


def test_repeated_prompts_do_not_make_it_forget_its_question():
    turns = Turns()
    turns.echo.said(SAID, 0)
    for n in range(20):
        turns.echo.said(LISTENING, 0.2 * n)
    assert turns.take_transcript(QUESTION, 5, QUESTION) == Turn()


def test_words_begun_under_its_voice_are_asked_for_again_but_only_once():
    turns = after_speaking()
    assert turns.take(Heard("the red one"), 4.5, 6, QUESTION) == Turn(prompt=f"{AGAIN} {QUESTION}")
    turns.echo.sounding(True, 7)
    turns.echo.sounding(False, 10)
    assert turns.take(Heard("a garbled echo"), 7.5, 10.5, QUESTION) == Turn()


def test_it_asks_again_when_unsure():
    assert Turns().take(Heard("the share", 0.2), 0, 1) == Turn(prompt=f"{AGAIN} Please say it again.")
    assert Turns().take(Heard("the share", 0.2), 0, 1, QUESTION) == Turn(prompt=f"{AGAIN} {QUESTION}")


@pytest.mark.parametrize("text", ["", " ", "...", "[BLANK_AUDIO]", "(music)", "<unk>"])
def test_a_recognisers_marks_for_noise_are_no_words(text):
    assert Turns().take_transcript(text, 0) == Turn()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hey robot, find the mug.", "find the mug."),
        ("Um, hey, Robo. The mug", "The mug"),
        ("heyrobot the mug", "the mug"),
        ("find the mug", ""),
        ("I told him to say hey robot find the mug", ""),
    ],
)
def test_a_request_needs_the_wake_phrase(text, words):
    assert Turns("Hey robot").take(Heard(text), 0, 1) == Turn(words=words)


def test_a_reply_needs_none_nor_does_a_request_soon_after_it():
    turns = Turns("hey robot")
    assert turns.take(Heard("the door"), 0, 1, QUESTION) == Turn(words="the door")
    assert turns.take(Heard("mumble", 0.2), 2, 3) == Turn()
    assert turns.take(Heard("Hey robot."), 4, 5) == Turn(prompt=LISTENING)
    assert turns.take(Heard("the mug"), 7, 8) == Turn(words="the mug")
    assert turns.take(Heard("nice weather"), 9, 10) == Turn()
