"""The operator's voice: what is heard answers the open question, or else starts a request."""

import logging
import queue
import time
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from typing import NoReturn

from rcl_interfaces.msg import SetParametersResult
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool, String

from atres_ros.config import Config, flatten, nest
from atres_ros.msg import PlaceArray, Question, SceneObjectArray
from atres_ros.nodes.inputs.feed import check_topic
from atres_ros.nodes.interface import Interface
from atres_ros.nodes.process import LATCHED, every, run
from atres_ros.nodes.settings import ROS_OWN, NodeConfig
from atres_ros.nodes.speech_audio import AudioTopic
from atres_ros.speech.audio import PcmStream
from atres_ros.speech.detector import Detector, Utterance
from atres_ros.speech.devices import Microphone, Speaker
from atres_ros.speech.recognizer import Recognizer
from atres_ros.speech.settings import SpeechConfig
from atres_ros.speech.turns import Turn, Turns
from atres_ros.speech.voice import Voice

log = logging.getLogger(__name__)
SHARED = ("device", "models", "speech")  # the rest of a parameter file is the grounding node's
OWN_NAMES = (*SHARED, *SpeechConfig.model_fields)
STALLED_S = 1.5  # with no audio for this long, the utterance is over
STALE_S = 60  # an utterance that has waited this long for the recogniser is dropped


class SpeechNodeConfig(Config):
    speech: SpeechConfig = SpeechConfig()


class SpeechInterface(Interface):
    """Callbacks only queue. One thread listens and another speaks."""

    def __init__(self) -> None:
        super().__init__("atres_speech_interface", automatically_declare_parameters_from_overrides=True)
        config = self._read_settings()
        self._config = speech = config.speech
        self._turns, self._names, self._places = Turns(speech.wake_phrase), list[str](), list[str]()
        self._arrivals: queue.SimpleQueue[tuple[bytes | str, float, Question | None]] = queue.SimpleQueue()
        self._to_say: queue.SimpleQueue[str] = queue.SimpleQueue()
        # The devices come before the models, so that a missing one is reported at once.
        microphone = Microphone(speech.microphone) if speech.input == "microphone" else None
        speaker = Speaker(speech.speaker) if speech.output == "speaker" else None
        threads = ThreadPoolExecutor(2)
        self._workers = []
        if speaker:
            self._workers.append(threads.submit(self._speak, speaker, Voice(speech.voice, config.models.folder)))
        else:
            self._synthesizer = self.create_publisher(String, speech.say_topic, 10)
        self._heard = self.create_publisher(String, "atres/heard", 10)
        self.create_subscription(Bool, "atres/speaking", self._on_speaking, qos_profile_sensor_data)
        self._source: Microphone | AudioTopic | None = microphone
        if speech.input == "transcripts":
            self.create_subscription(String, speech.transcript_topic, lambda text: self._arrive(text.data), 10)
        else:
            self._detector, self._recognizer = Detector(speech.pause_s), Recognizer(config)
            self.create_subscription(SceneObjectArray, "atres/objects", self._on_objects, LATCHED)
            self.create_subscription(PlaceArray, "atres/places", self._on_places, LATCHED)
            if microphone:
                self._pcm = PcmStream(microphone.rate, 1)
                microphone.start(self._arrive)
            else:
                self._pcm = PcmStream(speech.audio_rate_hz, speech.audio_channels)
                self._source = AudioTopic(self, speech.audio_topic, self._arrive)
        self._workers.append(threads.submit(self._listen))
        every(self, 0.25, self._check)

    def present(self, text: str) -> None:
        log.info("robot: %s", text)
        if self._config.output == "speaker":
            self._to_say.put(text)
        else:
            self._turns.echo.said(text, time.monotonic())
            self._synthesizer.publish(String(data=text))

    def _read_settings(self) -> SpeechNodeConfig:
        for name, default in flatten(SpeechNodeConfig().model_dump(include=set(SHARED))).items():
            if not self.has_parameter(name):
                self.declare_parameter(name, default)
        given = {name: p.value for name, p in self.get_parameters_by_prefix("").items() if not name.startswith(ROS_OWN)}
        groups, others = nest(given), NodeConfig.model_fields.keys() - SHARED
        # A misspelt or misplaced name of this node's is refused. Any other may be from a file for the whole robot.
        own = {name for name in groups.keys() - others if get_close_matches(name, OWN_NAMES, cutoff=0.8)}
        if foreign := sorted(groups.keys() - others - own):
            log.warning("ignoring the unknown parameters %s", ", ".join(foreign))
        config = SpeechNodeConfig.checked({name: groups[name] for name in own})
        for name in ("audio_topic", "transcript_topic", "say_topic"):
            check_topic(self, getattr(config.speech, name), f"speech.{name}")
        self.add_on_set_parameters_callback(lambda _: SetParametersResult(reason="parameters are read at the start"))
        return config

    def _check(self) -> None:
        if self._source:
            self._source.check()
        for worker in self._workers:
            if worker.done():
                worker.result()  # its error ends the node

    def _on_objects(self, message: SceneObjectArray) -> None:
        self._names = [name for item in message.objects for name in (*item.names, item.label)]

    def _on_places(self, message: PlaceArray) -> None:
        self._places = [place.name for place in message.places]

    def _on_speaking(self, message: Bool) -> None:
        self._turns.echo.sounding(message.data, time.monotonic())

    def _arrive(self, data: bytes | str) -> None:
        self._arrivals.put((data, time.monotonic(), self.question))

    def _speak(self, speaker: Speaker, voice: Voice) -> NoReturn:
        while True:
            text = self._to_say.get()
            self._turns.echo.said(text, time.monotonic())
            self._turns.echo.sounding(True, time.monotonic())
            speaker.play(voice.sentences(text), voice.rate)
            self._turns.echo.sounding(False, time.monotonic())

    def _listen(self) -> NoReturn:
        wake, question = self._config.wake_phrase, None
        self.greet(f"Tell me what I should find{wake and f' after the words {wake}'}.")
        while True:
            try:
                data, now_s, question = self._arrivals.get(timeout=STALLED_S)
            except queue.Empty:
                utterances = [] if self._config.input == "transcripts" else self._detector.flush()
            else:
                if isinstance(data, str):
                    self._act(self._turns.take_transcript(data, now_s, question.text if question else ""), question)
                    continue
                utterances = self._detector.feed(self._pcm.decode(data), now_s)
            for utterance in utterances:
                self._hear(utterance, question)

    def _hear(self, utterance: Utterance, question: Question | None) -> None:
        if time.monotonic() - utterance.ended_s > STALE_S:
            log.warning("speech from over %d s ago is dropped", STALE_S)
        elif not self._turns.echo.was_speaking_at(utterance.ended_s):
            asked = question.text if question else ""
            # Whisper skips the words that it was primed with, and an echo is known by them.
            primer = "" if self._turns.echo.touches(utterance.began_s, utterance.ended_s) else asked
            heard = self._recognizer.hear(
                utterance.samples, [*self._names, *self._places, self._config.wake_phrase], primer
            )
            self._act(self._turns.take(heard, utterance.began_s, utterance.ended_s, asked), question)

    def _act(self, turn: Turn, question: Question | None) -> None:
        if turn.prompt:
            self.tell(turn.prompt)
        if turn.words:
            log.info("operator: %r", turn.words)
            self._heard.publish(String(data=turn.words))
            self.send(turn.words, question)


def main() -> None:
    run(SpeechInterface)
