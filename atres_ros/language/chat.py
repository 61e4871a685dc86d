"""One chat completion from an OpenAI-compatible endpoint, within a deadline."""

import asyncio
import json
import os
import ssl
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from functools import cache
from threading import Thread
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
from pydantic import BaseModel, Field, ValidationError

from atres_ros.config import LanguageConfig
from atres_ros.errors import AtresError, one_line

KEY_VARIABLE = "ATRES_LLM_KEY"
USER_AGENT = "atres_ros"  # some hosts refuse a library's default one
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


def complete(
    messages: Sequence[Mapping[str, str]], config: LanguageConfig, schema: Mapping[str, Any] | None = None
) -> str:
    """The model's answer to `messages` of "role" and "content", or a `ChatError` that never holds the key.

    `schema` asks for JSON of that form. Not every endpoint obeys it, so check the answer.
    """
    body = {"model": config.llm_model, "messages": list(messages), "temperature": 0, "max_tokens": MAX_TOKENS}
    if schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    answer: Future[str] = Future()

    def ask() -> None:
        try:
            # httpx's own time-outs bound each read, and not bytes that trickle in. Cancelling hangs up.
            answer.set_result(asyncio.run(asyncio.wait_for(_ask(config.llm_url, body), config.llm_timeout_s)))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()  # nothing else bounds a name look-up
    if not wait([answer], config.llm_timeout_s).done or isinstance(answer.exception(), asyncio.TimeoutError):
        raise ChatError(f"no answer in {config.llm_timeout_s:g} s")
    try:
        return answer.result()
    except (
        httpx.HTTPError,
        httpx.InvalidURL,
        OSError,
        ValueError,
        ImportError,
    ) as error:  # the last, for a SOCKS proxy
        raise ChatError(f"the request failed: {_shown(_cause(error))}") from None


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


async def _ask(url: str, body: dict[str, Any]) -> str:
    status, reply = await _post(_endpoint(url), body)
    if status == 200:
        return _content(reply)
    # Ask again without the options that the error names, or else without the schema.
    refused = body.keys() & ([name for name in OPTIONS if name in reply] or ["response_format"])
    if status in (400, 422, 500, 501) and refused:
        return await _ask(url, {name: value for name, value in body.items() if name not in refused})
    raise ChatError(f"HTTP {status} {_shown(_complaint(reply))}".strip())


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ChatError(f"the URL holds a login; put the key in {KEY_VARIABLE}")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions").geturl()


def _headers() -> dict[str, str]:
    headers = {"User-Agent": USER_AGENT, "Content-Type": "application/json", "Accept-Encoding": "identity"}
    if key := _key():
        if not (key.isascii() and key.isprintable()):
            raise ChatError(f"{KEY_VARIABLE} holds a character that a header cannot")
        headers["Authorization"] = f"Bearer {key}"
    return headers


async def _post(url: str, body: dict[str, Any]) -> tuple[int, str]:
    """The status and the body. httpx drops the key on a redirect to another host."""
    data = b""
    async with (
        httpx.AsyncClient(verify=_system_certificates(), timeout=None, follow_redirects=True) as client,
        client.stream("POST", url, content=json.dumps(body), headers=_headers()) as response,
    ):
        async for chunk in response.aiter_raw():
            if len(data := data + chunk) > MAX_BYTES:
                raise ChatError(f"the answer is over {MAX_BYTES} bytes")
        return response.status_code, data.decode(errors="replace")


@cache
def _system_certificates() -> ssl.SSLContext:
    """httpx's own bundle lacks a site's private authority."""
    return ssl.create_default_context()


def _cause(error: BaseException) -> str:
    """httpx says only that all attempts failed; the system's reason is at the bottom."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else one_line(error)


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
