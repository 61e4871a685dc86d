"""Files and streams of audio, through the real detector and recogniser."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from rooms import WINDOW_CHAIR
from voices import hiss, pcm, spoken

from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.speech.audio import RATE, PcmStream, read_audio, resampled
from atres_ros.speech.detector import Detector
from atres_ros.speech.lexicon import Lexicon
from atres_ros.speech.recognizer import Recognizer
from atres_ros.speech.recording import read_speech

SENTENCE = "The blue chair by the window."


def test_ground_takes_the_sentence_from_a_recording(office_file, tmp_path, capsys):
    speech = resampled(spoken(SENTENCE), RATE, 44100)
    soundfile.write(tmp_path / "a.wav", np.c_[0 * speech, speech], 44100)
    assert main(["ground", str(office_file), "--audio", str(tmp_path / "a.wav"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["status"], result["selected"], result["heard"]) == ("found", [WINDOW_CHAIR], SENTENCE)


@pytest.mark.parametrize(
    ("name", "rate", "gains", "subtype"),
    [
        ("a.wav", 8000, [1], "ULAW"),
        ("a.wav", 22050, [1], "PCM_U8"),
        ("a.WAV", 48000, [1, -1], "PCM_24"),
        ("a.wav", 96000, [0, 0, 0.01, 0, 0, 0], "FLOAT"),
        ("a.flac", 44100, [1, 1], "PCM_16"),
    ],
)
def test_any_rate_and_channel_count_gives_the_same_sound(tmp_path, name, rate, gains, subtype):
    speech = spoken(SENTENCE)
    soundfile.write(tmp_path / name, np.outer(resampled(speech, RATE, rate), gains), rate, subtype)
    samples = read_audio(tmp_path / name)
    assert abs(np.corrcoef(samples[: len(speech) - 2], speech[:-2])[0, 1]) > 0.9  # either of two opposite channels


def test_an_offset_and_a_humming_channel_do_not_hide_a_quiet_voice(tmp_path):
    speech = spoken(SENTENCE)
    hum = 0.3 * np.sin(2 * np.pi * 50 * np.arange(len(speech)) / RATE)
    soundfile.write(tmp_path / "a.wav", np.c_[hum, 0.05 * speech + 0.5], RATE)
    assert read_audio(tmp_path / "a.wav") == pytest.approx(speech / np.abs(speech).max(), abs=0.01)


def test_a_recording_may_come_through_a_pipe(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", spoken(SENTENCE), RATE)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as recorder:
        assert np.array_equal(read_audio(Path(f"/dev/fd/{recorder.stdout.fileno()}")), read_audio(path))


def test_a_short_recording_that_is_trimmed_to_its_words_is_not_taken_for_chatter(tmp_path):
    speech = spoken("The chair.")
    first, *_, last = np.flatnonzero(np.abs(speech) > 0.04)
    soundfile.write(tmp_path / "a.wav", speech[first:last], RATE)
    (samples,) = read_speech(tmp_path / "a.wav")
    assert len(samples) > 0.8 * (last - first)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (np.zeros(RATE), "no speech"),
        (np.zeros(0), "counts no samples"),
        (hiss(3, 0.2), "no speech"),
        (0.5 * np.sin(np.arange(2 * RATE) / 5), "no speech"),
        (np.zeros(121 * RATE), "longer than"),
        (b"the chair", "not a WAV"),
        (None, "a.wav"),
    ],
)
def test_a_recording_without_speech_gets_one_line_and_exit_2(office_file, tmp_path, capsys, content, named):
    path = tmp_path / "a.wav"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        soundfile.write(path, content, RATE)
    assert main(["ground", str(office_file), "--audio", str(path)]) == 2
    out, error = capsys.readouterr()
    assert (out, len(error.splitlines()), named in error) == ("", 1, True)


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(Config())


def test_a_pause_is_a_comma_only_in_a_reply(recognizer):
    samples = spoken("The chair, the red one, by the door.")
    assert recognizer.hear(samples, ["door"]).text == "The chair the red one by the door."
    assert recognizer.hear(samples, ["door"], "Is it blue?").text.startswith("The chair, the red one")


def test_the_recogniser_itself_invents_nothing_from_noise(recognizer):
    noise = hiss(2, 0.1)
    for samples in (noise, noise * np.exp(-np.arange(len(noise), dtype=np.float32) / 3000)):
        assert recognizer.hear(samples, ["chair"]).text == ""


def test_a_stream_cut_anywhere_gives_each_utterance_with_its_times():
    speech = spoken(SENTENCE)
    data = pcm(np.r_[speech, hiss(1, 0.005), speech, hiss(1, 0.005)]).repeat(2).tobytes()
    stream, detector, utterances = PcmStream(RATE, 2), Detector(), []
    for end in range(3333, len(data), 3333):
        utterances += detector.feed(stream.decode(data[end - 3333 : end]), end / 4 / RATE)
    length_s = len(speech) / RATE
    assert [u.began_s for u in utterances] == pytest.approx([0.5, length_s + 1.5], abs=0.25)
    assert [u.ended_s for u in utterances] == pytest.approx([length_s - 0.8, 2 * length_s + 0.2], abs=0.3)


def test_a_rooms_chatter_neither_starts_an_utterance_nor_keeps_one_going():
    speech, rng = spoken(SENTENCE), np.random.default_rng(0)
    talk = [resampled(speech[RATE // 2 : -RATE * 3 // 4], RATE, RATE * rng.uniform(0.8, 1.4)) for _ in range(8)]
    samples = sum(np.resize(np.roll(voice, rng.integers(len(voice))), 10 * RATE) for voice in talk) * 0.05
    samples[5 * RATE :][: len(speech)] += speech
    (utterance,) = Detector().feed(samples, 10)
    assert (utterance.began_s, utterance.ended_s) == pytest.approx((5.5, 4.2 + len(speech) / RATE), abs=0.4)


def test_the_lexicon_holds_the_grammar_the_replies_and_the_rooms_names():
    lexicon = Lexicon(["Theremin"])
    assert lexicon.unknown_words("Nope, the theremins farther from the bookcase.", True) == 0
    assert lexicon.unknown_words("the suitcase father from the vocase", True) == 2
    assert (lexicon.unknown_words("the bookc", False), lexicon.unknown_words("the bookc", True)) == (0, 1)


def test_a_request_gains_once_by_each_thing_of_the_room_and_a_reply_by_none():
    names, text = ["paper bag", "chair", ""], "The bag by the chairs, the chair at the back."
    assert (Lexicon(names).named(text), Lexicon(names, "Is it red?").named(text)) == (2, 0)
