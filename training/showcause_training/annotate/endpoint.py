"""One question to an OpenAI-compatible chat endpoint, with retries."""

import asyncio
import random
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Annotated

import aiohttp
import msgspec
from msgspec import Meta, Struct

from showcause_models.errors import SettingError
from showcause_training.annotate.prompt import RowError

_ATTEMPTS = 6
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 120
_WRONG_SETTING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class OutageError(RowError):
    """The endpoint may be down, or may fail on this text alone."""


class _BusyError(Exception):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.seconds = min(int(retry_after), _LONGEST_PAUSE_SECONDS) if retry_after.isdecimal() else 0


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str | None = field(repr=False)
    seconds: float
    extra_fields: dict[str, object]

    async def ask(self, session: aiohttp.ClientSession, instructions: str, text: str) -> str:
        """Raises `RowError` if this text is at fault, or may be, and `SettingError` if the settings are."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        request, attempt = self.extra_fields | {"model": self.model, "messages": messages}, 0
        while True:
            try:
                return _content(await self._post(request, session))
            except _BusyError as busy:
                if (attempt := attempt + 1) == _ATTEMPTS:
                    raise OutageError(f"the endpoint failed {attempt} times running: {busy}") from None
                pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.25, 0.5)
                await asyncio.sleep(max(pause, busy.seconds))

    async def _post(self, request: object, session: aiohttp.ClientSession) -> bytes:
        try:
            async with session.post(
                self.url.rstrip("/") + "/chat/completions",
                json=request,
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                timeout=aiohttp.ClientTimeout(total=self.seconds),
                allow_redirects=False,
            ) as reply:
                body = await reply.read()
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise SettingError("--endpoint: give a URL such as http://127.0.0.1:8000/v1") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _BusyError(str(error) or f"no answer in {self.seconds:g} s") from None
        except ValueError as error:
            raise SettingError(f"--endpoint or the key can't be used: {error}") from None
        status = f"HTTP {reply.status}"
        if reply.status == HTTPStatus.OK:
            return body
        if reply.status in _WRONG_SETTING or reply.status < HTTPStatus.BAD_REQUEST:
            raise SettingError(f"the endpoint answers {status}: check --endpoint, --llm and the key")
        if reply.status in _PASSING or reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise _BusyError(status, reply.headers.get("Retry-After", ""))
        raise RowError(f"the endpoint refused it with {status}")


def _content(body: bytes) -> str:
    try:
        choice = msgspec.json.decode(body, type=_Completion).choices[0]
    except msgspec.MsgspecError as error:
        raise RowError(f"the reply is no chat completion: {error}") from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise RowError("the model refused")
    if choice.finish_reason == "length":
        raise RowError("the reply was cut off at the model's limit")
    return choice.message.content or ""
