"""Audio to words, with Whisper."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from atres_ros.config import Config
from atres_ros.perception.models import choose_device, load, locate
from atres_ros.speech.audio import RATE

# Whisper pads all audio to 30 s, and spends its time on the padding. With too little of it, it repeats itself.
PADDING_S, SHORTEST_WINDOW_S, FULL_WINDOW_S = 3, 8, 30
TOKENS_PER_S = 8  # faster than anyone speaks
PROMPT_TOKENS = 120
SURE = 0.55
NO_SPEECH = 0.6


@dataclass(frozen=True)
class Heard:
    text: str  # empty when it was no speech
    confidence: float = 1.0  # the geometric mean of its tokens' probabilities

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE


class Recognizer:
    def __init__(self, config: Config) -> None:
        from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

        folder, self._device = locate(config.models.recognizer, config.models), choose_device(config.device)
        self._model = load(WhisperForConditionalGeneration, folder, dtype="float32").to(self._device)
        self._features, self._tokenizer = load(WhisperFeatureExtractor, folder), load(WhisperTokenizer, folder)
        self._ids = ids = self._model.generation_config
        task = [ids.lang_to_id["<|en|>"], ids.task_to_id["transcribe"]] if getattr(ids, "is_multilingual", 0) else []
        self._start = [ids.decoder_start_token_id, *task, ids.no_timestamps_token_id]

    def hear(self, samples: np.ndarray, names: Iterable[str] = (), question: str = "") -> Heard:
        """One utterance, of up to 30 s. The names of things in the room, and the question, prime it for their words."""
        import torch

        length_s = len(samples) / RATE
        window_s = min(max(math.ceil(length_s) + PADDING_S, SHORTEST_WINDOW_S), FULL_WINDOW_S)
        with torch.inference_mode():
            encoded = self._encode(samples / max(np.abs(samples).max(), 1e-3), window_s)
            return self._decode(encoded, self._prompt(names, question), round(TOKENS_PER_S * length_s) + 4)

    def _prompt(self, names: Iterable[str], question: str) -> list[int]:
        listed = ", ".join(dict.fromkeys(names))
        text = " ".join(re.findall(r"[\w',.?-]+", f"{listed and f'The room has: {listed}.'} {question}"))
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

    def _decode(self, encoded: Any, prompt: list[int], limit: int) -> Heard:
        """Greedily. A text that has not ended after `limit` tokens is a loop, and has no confidence."""
        import torch

        decoder, head, end = self._model.get_decoder(), self._model.proj_out, self._ids.eos_token_id
        tokens, log_probabilities, cache, step = [], [], None, [*prompt, *self._start]
        for _ in range(limit):
            ids = torch.tensor([step], device=self._device)
            output = decoder(ids, None, encoded, cache, use_cache=True)  # the cache's keyword differs by version
            states, cache = output.last_hidden_state[0], output.past_key_values
            logits = head(states[-1])[: end + 1]  # the tokens after the end are languages and times
            logits[[n for n in self._ids.suppress_tokens if n < end]] = -math.inf
            if not tokens:
                silence = head(states[len(prompt)]).softmax(0)[self._ids.no_timestamps_token_id - 1].item()
                logits[self._ids.begin_suppress_tokens] = -math.inf
            best, token = logits.log_softmax(0).max(0)
            log_probabilities.append(best.item())
            if token == end:
                break
            step = [token.item()]
            tokens += step
        confidence = math.exp(np.mean(log_probabilities)) if token == end else 0.0
        heard = Heard(self._tokenizer.decode(tokens).strip(), confidence)
        return heard if heard.is_sure or silence < NO_SPEECH else Heard("")
