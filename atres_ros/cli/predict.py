"""`atres predict`"""

import json
from argparse import Namespace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError, field_validator
from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.errors import InputError, one_line
from atres_ros.readers.read import Bag
from atres_ros.scene.files import read_text, reading


class Row(BaseModel):
    id: JsonValue = None

    @field_validator("id")
    @classmethod
    def _printable(cls, value: JsonValue) -> JsonValue:
        json.dumps(value, allow_nan=False)
        return value


class Query(Row):
    scene: str
    text: str
    replies: list[str] | None = None


def run(args: Namespace, config: Config) -> int:
    with reading(args.queries, "file of queries"):
        lines = read_text(args.queries).split("\n")
    scan = lru_cache(8)(lambda name: api.scan(Bag(name, args.topic, args.fixed_frame), config))
    failures = []
    for number, line in enumerate(tqdm(lines, "answering", delay=5, disable=None), 1):
        if not line.strip():
            continue
        answer: dict[str, Any] = {"id": None}
        try:
            answer["id"] = Row.model_validate_json(line).id
            query = Query.model_validate_json(line)
            answer |= api.ground(scan(query.scene), query.text, query.replies or (), config=config).to_json(
                args.explain
            )
        except (InputError, ValidationError) as error:
            answer["error"] = f"line {number}: {one_line(error)}"
            failures.append(answer["error"])
        print(json.dumps(answer), flush=True)
    if failures:
        raise InputError(f"{args.queries}: {failures[0]}" + f" (and {len(failures) - 1} more)" * (len(failures) > 1))
    return 0
