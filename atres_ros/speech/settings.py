"""The speech interface's own settings."""

from typing import Literal

from pydantic import Field

from atres_ros.config import Group
from atres_ros.speech.audio import RATE
from atres_ros.speech.detector import PAUSE_S
from atres_ros.speech.voice import DEFAULT_VOICE


class SpeechConfig(Group):
    input: Literal["microphone", "audio", "transcripts"] = "microphone"
    output: Literal["speaker", "topic"] = "speaker"
    microphone: str | int = ""
    speaker: str | int = ""
    audio_topic: str = "audio"
    audio_rate_hz: int = Field(default=RATE, ge=8000, le=192000)
    audio_channels: int = Field(default=1, ge=1, le=64)
    transcript_topic: str = "atres/transcript"
    say_topic: str = "atres/say"
    wake_phrase: str = ""
    voice: str = DEFAULT_VOICE
    pause_s: float = Field(default=PAUSE_S, ge=0.3, le=5)
