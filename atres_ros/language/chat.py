"""One chat completion from an OpenAI-compatible endpoint, within a deadline."""

import json
import os
import socket
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from http.client import HTTPException
from threading import Thread
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, Request, build_opener

from pydantic import BaseModel, Field, ValidationError

from atres_ros.config import LanguageConfig
from atres_ros.errors import AtresError, one_line

KEY_VARIABLE = "ATRES_LLM_KEY"
MAX_TOKENS = 300
MAX_BYTES = 100_000
OPTIONS = ("response_format", "temperature", "max_tokens")  # some endpoint refuses each of these
Model = TypeVar("Model", bound=BaseModel)


class ChatError(AtresError):
    """The endpoint failed, was too slow, or gave an answer that cannot be used."""


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Line(HTTPHandler, HTTPSHandler):
    """Connections that end at a deadline. A socket's own time-out bounds each read, and not bytes that trickle in."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []

    def left_s(self) -> float:
        if (left_s := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left_s

    def hang_up(self) -> None:
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def do_open(self, http_class: Any, req: Request, **options: Any) -> Any:
        line = self

        class Connection(http_class):
            def connect(self) -> None:
                super().connect()
                line._sockets.append(self.sock)
                line.left_s()  # it may have connected only after the hang-up

        return super().do_open(Connection, req, **options)


def complete(
    messages: Sequence[Mapping[str, str]], config: LanguageConfig, schema: Mapping[str, Any] | None = None
) -> str:
    """The model's answer to `messages` of "role" and "content", or a `ChatError` that never holds the key.

    `schema` asks for JSON of that form. Not every endpoint obeys it, so check the answer.
    """
    body = {"model": config.llm_model, "messages": list(messages), "temperature": 0, "max_tokens": MAX_TOKENS}
    if schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    line = _Line(config.llm_timeout_s)
    answer: Future[str] = Future()

    def ask() -> None:
        try:
            answer.set_result(_ask(config.llm_url, body, line))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()  # nothing else bounds a name look-up
    if not wait([answer], config.llm_timeout_s).done or isinstance(answer.exception(), TimeoutError):
        line.hang_up()
        raise ChatError(f"no answer in {config.llm_timeout_s:g} s")
    try:
        return answer.result()
    except (OSError, HTTPException, ValueError) as error:
        raise ChatError(f"the request failed: {_shown(one_line(error))}") from None


def json_in(content: str, model: type[Model], what: str) -> Model:
    """The first JSON object in an answer. Models like to put a markdown fence or a remark around it."""
    try:
        data, _ = json.JSONDecoder().raw_decode(content, content.index("{"))
        return model.model_validate(data)
    except ValidationError as error:
        raise ChatError(f"the answer is not {what}: {one_line(error)}") from None
    except (ValueError, RecursionError):
        raise ChatError("the answer is not JSON") from None


def printable(text: str) -> str:
    """A server's words as one line, with the key masked: some quote the key that they refuse."""
    text = text.replace(_key(), "***") if _key() else text
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _ask(url: str, body: dict[str, Any], line: _Line) -> str:
    status, reply = _post(_request(url, body), line)
    if status == 200:
        return _content(reply)
    # Ask again without the options that the error names, or else without the schema.
    refused = body.keys() & ([name for name in OPTIONS if name in reply] or ["response_format"])
    if status in (400, 422, 500, 501) and refused:
        return _ask(url, {name: value for name, value in body.items() if name not in refused}, line)
    raise ChatError(f"HTTP {status} {_shown(_complaint(reply))}".strip())


def _request(url: str, body: dict[str, Any]) -> Request:
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ChatError(f"the URL holds a login; put the key in {KEY_VARIABLE}")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    request = Request(
        parts._replace(path=path).geturl(), json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    if key := _key():
        if not (key.isascii() and key.isprintable()):
            raise ChatError(f"{KEY_VARIABLE} holds a character that a header cannot")
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    return request


def _post(request: Request, line: _Line) -> tuple[int, str]:
    """The status and the body."""
    try:
        response = build_opener(line).open(request, timeout=line.left_s())
    except HTTPError as error:
        response = error
    except URLError as error:
        raise error.reason if isinstance(error.reason, OSError) else error from None
    with response:
        if len(data := response.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ChatError(f"the answer is over {MAX_BYTES} bytes")
        return response.status, data.decode(errors="replace")


def _content(reply: str) -> str:
    try:
        choice = _Completion.model_validate_json(reply).choices[0]
    except ValidationError:
        raise ChatError("the answer is not a chat completion") from None
    if choice.finish_reason == "length":
        raise ChatError("the answer was cut off at the token limit")
    # A reasoning model may write its thoughts first.
    if not (content := (choice.message.content or "").rpartition("</think>")[2].strip()):
        raise ChatError("the answer is empty")
    return content


def _complaint(reply: str) -> str:
    """The message of an error in OpenAI's form, or else all of it."""
    try:
        return str(json.loads(reply)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return reply


def _shown(text: str) -> str:
    return printable(text)[:120]


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()
