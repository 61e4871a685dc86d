"""Read a sentence with the back end that the settings choose."""

import logging
from collections.abc import Collection
from dataclasses import replace

from atres_ros.config import LanguageConfig
from atres_ros.errors import ForbiddenError, NotUnderstoodError
from atres_ros.language.chat import ChatError
from atres_ros.language.llm import read_with_llm
from atres_ros.language.reconciling import reconciled
from atres_ros.language.relation_words import Relations
from atres_ros.language.sentence import check_length, parse
from atres_ros.language.triples import Reading

FALLBACK = "The LLM's reading failed ({}), so the local reader was used."

log = logging.getLogger(__name__)


def read_sentence(text: str, labels: Collection[str], relations: Relations, config: LanguageConfig) -> Reading:
    """The LLM if one is set and answers well, and otherwise the local reader, or a `ChatError` with no fallback."""
    if not config.llm_url:
        return parse(text, labels, relations)
    try:
        local = parse(text, labels, relations)
    except ForbiddenError:
        raise
    except NotUnderstoodError:
        check_length(text)
        local = None
    if local and (local.steps or local.forbidden):  # the triples have no form for these
        return local
    try:
        return reconciled(read_with_llm(text, labels, relations, config), local, text, labels, relations)
    except ChatError as error:
        if not config.llm_fallback:
            raise ChatError(f"the LLM's reading failed: {error}") from None
        note = FALLBACK.format(error)
    log.warning(note)
    try:
        return replace(parse(text, labels, relations), note=note)
    except NotUnderstoodError as error:
        raise NotUnderstoodError(f"{error}. {note.removesuffix('.')}") from None


def reading_of(text: str, labels: Collection[str], relations: Relations, config: LanguageConfig) -> Reading | None:
    """None when it is not understood."""
    try:
        return read_sentence(text, labels, relations, config)
    except NotUnderstoodError:
        return None
