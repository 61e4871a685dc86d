"""Audio to words, with Whisper."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from atres_ros.config import Config
from atres_ros.models.device import choose_device
from atres_ros.models.hub import load, locate
from atres_ros.speech.audio import RATE
from atres_ros.speech.lexicon import Lexicon

# Whisper pads all audio to 30 s, and spends its time on the padding. With too little of it, it repeats itself.
PADDING_S, SHORTEST_WINDOW_S, FULL_WINDOW_S = 3, 8, 30
TOKENS_PER_S = 8  # faster than anyone speaks
PROMPT_TOKENS = 120
BEAMS, BRANCHES = 4, 8
UNKNOWN_WORD, PER_TOKEN = 3.0, 0.5  # in nats. Without the latter, a beam search prefers to leave words out
ROOM_NAME = 2.0  # in nats: "the bag" is likelier than "the back" where there is one
STYLE = (
    "Which one? The one closest to the door, on the left. The lower one, farthest from the wall. "
    "The one in the corner, farther from it."
)
SURE = 0.55  # the confidence under which the operator is asked again
NO_SPEECH = 0.45  # Whisper's probability of no speech, over which nothing was said


@dataclass(frozen=True)
class Heard:
    text: str  # empty when it was no speech
    confidence: float = 1.0  # the geometric mean of its tokens' probabilities

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE


@dataclass(frozen=True, order=True)
class _Beam:
    score: float = 0
    log_probability: float = 0
    tokens: tuple[int, ...] = ()
    text: str = ""
    row: int = 0  # of the beam that it grew from


class Recognizer:
    def __init__(self, config: Config) -> None:
        from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

        folder, self._device = locate(config.models.recognizer, config.models), choose_device(config.device)
        self._model = load(WhisperForConditionalGeneration, folder, dtype="float32").to(self._device)
        self._features, self._tokenizer = load(WhisperFeatureExtractor, folder), load(WhisperTokenizer, folder)
        self._ids = ids = self._model.generation_config
        task = [ids.lang_to_id["<|en|>"], ids.task_to_id["transcribe"]] if getattr(ids, "is_multilingual", 0) else []
        self._start = [ids.decoder_start_token_id, *task, ids.no_timestamps_token_id]

    def hear(self, samples: np.ndarray, names: Sequence[str] = (), question: str = "") -> Heard:
        """One utterance, of up to 30 s. The names of things in the room, and the question, prime it for their words."""
        import torch

        length_s = len(samples) / RATE
        window_s = min(max(math.ceil(length_s) + PADDING_S, SHORTEST_WINDOW_S), FULL_WINDOW_S)
        with torch.inference_mode():
            encoded = self._encode(samples / max(np.abs(samples).max(), 1e-3), window_s)
            if self._no_speech(encoded) > NO_SPEECH:
                return Heard("")
            limit = round(TOKENS_PER_S * length_s) + 4
            heard = self._decode(encoded, self._prompt(names, question), Lexicon(names, question), limit)
        # Whisper puts a comma at any pause, which in a request changes what a phrase is said of.
        return heard if question else replace(heard, text=heard.text.replace(",", ""))

    def _prompt(self, names: Sequence[str], question: str) -> list[int]:
        listed = ", ".join(dict.fromkeys(filter(None, names)))
        text = " ".join(re.findall(r"[\w',.?-]+", f"{listed and f'The room has: {listed}.'} {question or STYLE}"))
        tokens = self._tokenizer.encode(f" {text}", add_special_tokens=False)
        return [self._ids.prev_sot_token_id, *tokens[-PROMPT_TOKENS:]] if text else []

    def _encode(self, samples: np.ndarray, window_s: int) -> Any:
        """The encoder's own `forward` takes only the full window."""
        from torch.nn.functional import gelu

        encoder = self._model.get_encoder()
        mel = self._features(samples, sampling_rate=RATE, max_length=window_s * RATE, return_tensors="pt")
        states = gelu(encoder.conv2(gelu(encoder.conv1(mel.input_features.to(self._device))))).transpose(1, 2)
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        return encoder.layer_norm(states)

    def _no_speech(self, encoded: Any) -> float:
        """Its probability, judged with no prompt: given noise, a primed Whisper confidently recites its prompt."""
        import torch

        start = torch.tensor([self._start[:1]], device=self._device)
        states = self._model.get_decoder()(start, None, encoded, use_cache=False).last_hidden_state
        return self._model.proj_out(states[0, 0]).softmax(0)[self._ids.no_timestamps_token_id - 1].item()

    def _decode(self, encoded: Any, prompt: list[int], lexicon: Lexicon, limit: int) -> Heard:
        """A beam search. A text that has not ended after `limit` tokens is a loop, and has no confidence."""
        import torch

        decoder, head, end = self._model.get_decoder(), self._model.proj_out, self._ids.eos_token_id
        output = decoder(torch.tensor([[*prompt, *self._start]], device=self._device), None, encoded, use_cache=True)
        cache, beams, ended = output.past_key_values, [_Beam()], list[_Beam]()
        cache.batch_repeat_interleave(BEAMS)
        for step in range(limit):
            logits = head(output.last_hidden_state[:, -1])[:, : end + 1]  # after the end come languages and times
            logits[:, [n for n in self._ids.suppress_tokens if n < end]] = -math.inf
            logits[:, [] if step else self._ids.begin_suppress_tokens] = -math.inf
            chances, tokens = logits.log_softmax(1).topk(BRANCHES)
            grown: list[_Beam] = []
            for row, beam in enumerate(beams):
                for chance, token in zip(chances[row].tolist(), tokens[row].tolist(), strict=True):
                    said, total = (*beam.tokens, token), beam.log_probability + chance
                    text = self._tokenizer.decode(said[: -1 if token == end else None]).strip()
                    score = total - UNKNOWN_WORD * lexicon.unknown_words(text, token == end) + PER_TOKEN * len(said)
                    score += ROOM_NAME * lexicon.named(text)
                    (ended if token == end else grown).append(_Beam(score, total, said, text, row))
            beams = sorted(grown, reverse=True)[:BEAMS]
            if ended and max(ended) > beams[0]:
                break
            cache.self_attention_cache.reorder_cache(torch.tensor([beam.row for beam in beams], device=self._device))
            last = torch.tensor([beam.tokens[-1:] for beam in beams], device=self._device)
            output = decoder(last, None, encoded.expand(BEAMS, -1, -1), cache, use_cache=True)
        best = max([beams[0], *ended])
        return Heard(best.text, math.exp(best.log_probability / len(best.tokens)) if best in ended else 0.0)
