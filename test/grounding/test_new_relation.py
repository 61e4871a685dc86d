"""The recipe in docs/reference/language.md: one function, and every part knows the relation."""

import json
from unittest.mock import patch

import numpy as np
import pytest
import rooms as r
from llm_server import scripted_server

from atres_ros import api
from atres_ros.config import Config, LanguageConfig
from atres_ros.grounding.relations import RELATIONS, Pairs, relation
from atres_ros.language.sentence import parse

# Chair 2 is on the table's diagonal, and chair 1 is nearer to it.
ROOM = r.room(
    r.thing(0, "table", [0, 0, 0.4], [1, 1, 0.8]),
    r.thing(1, "chair", [0.9, 0, 0.45], r.CHAIR),
    r.thing(2, "chair", [-0.9, 0.9, 0.45], r.CHAIR),
)


@pytest.fixture(autouse=True)
def diagonal():
    with patch.dict(RELATIONS):

        @relation(said=["diagonal to", "catty-corner from"], inverse="diagonal_to")
        def diagonal_to(p: Pairs) -> np.ndarray:
            across = np.abs(p.offset[..., :2])
            return across.min(-1) / (across.max(-1) + 0.01)

        yield


@pytest.mark.parametrize(
    "text",
    [
        "the chair diagonal to the table",
        "the chair that is Catty-Corner from the table",
        "There is a chair. A table is diagonal to it.",
    ],
)
def test_it_is_read_scored_and_given_as_a_reason(text):
    result = api.ground(ROOM, text)
    assert (result.status, result.selected, result.referents) == ("found", (2,), [0])
    assert result.reasons[1].text == "diagonal to table"


def test_questions_about_the_room_use_it():
    assert api.ask(ROOM, "how many chairs are catty-corner from the table?").text == (
        "I see 1 chair diagonal to the table."
    )
    assert api.ask(ROOM, "what is the table diagonal to?").object_ids == (2, 0)


def test_the_llm_is_offered_it():
    triple = {"target": "chair", "relation": "diagonal_to", "referent": "table"}
    with scripted_server() as server:
        server.script = lambda exchange: exchange.say(json.dumps({"triples": [triple]}))
        config = Config(language=LanguageConfig(llm_url=server.url, llm_timeout_s=120))
        result = api.ground(ROOM, "the chair off the table's corner", config=config)
    assert (result.selected, result.triples[0].relation) == ((2,), "diagonal_to")
    assert "diagonal_to" in server.requests[0].body["messages"][0]["content"]


def test_with_no_phrases_its_name_is_read():
    @relation
    def east_of(p: Pairs) -> np.ndarray:
        return 1.0 * (p.offset[..., 0] > 0.5)

    assert api.ground(ROOM, "the chair east of the table").selected == (1,)


def test_the_reader_knows_only_the_relations_that_it_is_given():
    text = "the chair catty-corner from the table"
    slots = [[c.slot for c in parse(text, (), given).target.constraints] for given in (RELATIONS, {})]
    assert slots[0] == ["diagonal_to"] and "diagonal_to" not in slots[1]
