"""What the routes share."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from showcause.decision import Decision
from showcause.engine import Engine
from showcause.post import MAX_CHARACTERS, Post, PostFormat
from showcause_cli.http.batcher import Batcher
from showcause_cli.http.metrics import Metrics
from showcause_cli.http.refusal import RefusalError, invalid, overloaded
from showcause_cli.settings.http import HttpConfig

UPLOAD_SECONDS = 30
SHARED_BODY_BYTES = 32 << 20
"""The bodies of all unanswered requests may hold this much, beside one of the largest size."""
COMPRESSIONS = {"br", "deflate", "gzip", "zstd"}
"""Not every `Content-Encoding` is one: much Java code puts its charset there."""


class Service:
    def __init__(self, engine: Engine, post_format: PostFormat, config: HttpConfig) -> None:
        self.engine = engine
        self.post_format = post_format
        self.config = config
        self.metrics = Metrics()
        self.batcher = Batcher(engine, config.max_pending, self.metrics)
        self._body_bytes = 0

    @staticmethod
    def of(request: Request) -> "Service":
        service: Service = request.app.state.service
        return service

    def authenticate(self, request: Request) -> None:
        if self.config.api_key is None:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = (
            token.strip() if scheme.lower() == "bearer" else "",
            request.headers.get("x-goog-api-key", ""),
            request.query_params.get("key", ""),
        )
        if not any(hmac.compare_digest(key.encode(), self.config.api_key.encode()) for key in offered):
            message = "the API key is missing or wrong; send it as `Authorization: Bearer KEY` or `?key=KEY`"
            raise RefusalError(401, "invalid_api_key", message)

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytearray]:
        """Hold a body within limits of size, time and total memory."""
        if request.headers.get("content-encoding", "").lower() in COMPRESSIONS:
            message = "the body is compressed; send it with no Content-Encoding"
            raise RefusalError(415, "compressed_body", message)
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            await self._read(request, body)
            yield body
        finally:
            self._body_bytes -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._body_bytes += len(chunk)
                    self._check_size(len(body))
                    if self._body_bytes > SHARED_BODY_BYTES + self.config.max_body_bytes:
                        raise overloaded()
        except TimeoutError:
            raise RefusalError(408, "timeout", f"the body took over {UPLOAD_SECONDS} s to arrive") from None

    def _check_size(self, size: int) -> None:
        if size > self.config.max_body_bytes:
            raise RefusalError(
                413, "body_too_large", f"the body is over {self.config.max_body_bytes:,} bytes"
            )

    def check_length(self, items: Sequence[object]) -> None:
        if len(items) > self.config.max_posts:
            message = f"the list has {len(items):,} items, and the limit is {self.config.max_posts:,}"
            raise invalid(message, "too_many_posts")

    async def decide(self, request: Request, posts: Sequence[Post]) -> list[Decision]:
        """Stop when the client hangs up: under load, work for nobody would crowd out its retry."""
        work = asyncio.ensure_future(self.batcher.decide(posts))
        # The body has been read, so the only message left to receive is the disconnection.
        gone = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait((work, gone), return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise ClientDisconnect
            return work.result()
        finally:
            work.cancel()
            gone.cancel()


def whole_post(text: str, community: str | None = None) -> Post:
    """For the APIs whose replies can't say that only the start of a text was read."""
    post = Post.from_text(text, community=community)
    if post.truncated:
        raise invalid(f"Comment text too long: the limit is {MAX_CHARACTERS:,} characters.", "text_too_long")
    return post
