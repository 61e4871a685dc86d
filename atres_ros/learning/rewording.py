"""Have an LLM say a generated sentence more naturally."""

import logging

from atres_ros.config import LanguageConfig
from atres_ros.dialogue.policy import State
from atres_ros.errors import InputError
from atres_ros.language.chat import ChatError, complete
from atres_ros.learning.listener import Listener

PROMPT = (
    "Reword the user's description of an object in a room, as a person would say it to a robot. "
    "Keep every fact, and add none. Answer with the one sentence only."
)
PATIENCE = 3  # failures in a row
SAME_CHANCE = 0.1

log = logging.getLogger(__name__)


class Reworder:
    def __init__(self, config: LanguageConfig) -> None:
        if not config.llm_url:
            raise InputError("--reword needs an endpoint: give --llm URL")
        self._config, self._failures = config, 0
        self._said: dict[str, str] = {}

    def reword(self, text: str, listener: Listener) -> str:
        """The new wording if it grounds as the old one does, and otherwise the old."""
        new = self._ask(text)
        before, after = (_chances(listener.hear(sentence)) for sentence in (text, new))
        same = before and before.keys() == after.keys() and all(abs(before[n] - after[n]) < SAME_CHANCE for n in before)
        return new if same else text

    def _ask(self, text: str) -> str:
        if text not in self._said and self._failures < PATIENCE:
            try:
                answer = complete(
                    [{"role": "system", "content": PROMPT}, {"role": "user", "content": text}], self._config
                )
                self._said[text], self._failures = " ".join(answer.split()).strip('"'), 0
            except ChatError as error:
                self._failures += 1
                kept = "the sentence is" if self._failures < PATIENCE else "this and all further sentences are"
                log.warning("rewording failed (%s), so %s kept as written", error, kept)
        return self._said.get(text, text)


def _chances(state: State | None) -> dict[int, float]:
    return {state.prior.rows[n]: state.prior.probabilities[n] for n in state.prior.plausible()} if state else {}
