"""Read a sentence with the back end that the settings choose."""

import logging
from collections.abc import Collection
from dataclasses import replace

from atres_ros.config import LanguageConfig
from atres_ros.errors import one_line
from atres_ros.language.parser import check_length, parse
from atres_ros.language.triples import Reading

log = logging.getLogger(__name__)


def read_sentence(text: str, labels: Collection[str], relations: Collection[str], config: LanguageConfig) -> Reading:
    """The LLM if one is set and answers well, and otherwise the local reader."""
    if not config.llm_url:
        return parse(text, labels, relations)
    from atres_ros.language.llm import read_with_llm

    check_length(text)
    try:
        return read_with_llm(text, relations, config)
    except (OSError, ValueError) as error:
        note = f"The LLM's reading failed ({one_line(error)}), so the local reader was used."
    log.warning(note)
    return replace(parse(text, labels, relations), note=note)
