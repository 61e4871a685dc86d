"""Exact match on ScanQA, and what giving the commonest answer would score."""

from collections import Counter

from atres_ros.datasets.referring import Query
from atres_ros.evaluation.report import Scores
from atres_ros.language.tagger import words_of
from atres_ros.room_qa.answer import Answer


def score_answer(answer: Answer, query: Query) -> Scores:
    matches = answer.answered and _plain(answer.short) in _accepted(query)
    return {"answered": float(answer.answered), "exact_match": float(matches)}


class Guesses:
    """The one answer that matches most of these very rows, and the one for each split. No constant does better."""

    def __init__(self, queries: list[Query]) -> None:
        self._overall = _commonest(queries)
        splits = {query.splits for query in queries}
        self._by_split = {split: _commonest([q for q in queries if q.splits == split]) for split in splits}

    def scores(self, query: Query) -> Scores:
        guesses = {"commonest": self._overall, "commonest_by_split": self._by_split[query.splits]}
        return {name: float(guess in _accepted(query)) for name, guess in guesses.items()}


def _commonest(queries: list[Query]) -> str:
    return Counter(text for query in queries for text in sorted(_accepted(query))).most_common(1)[0][0]


def _accepted(query: Query) -> set[str]:
    return {_plain(text) for text in query.answers}


def _plain(text: str) -> str:
    """ScanQA's answers are in lower case and have no articles."""
    return " ".join(word for word in words_of(text) if word.isalnum() and word not in ("a", "an", "the"))
