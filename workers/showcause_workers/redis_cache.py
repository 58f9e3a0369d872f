"""The cache that workers share. Whatever goes wrong with Redis, the answer is a miss."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping, Sequence

import msgspec
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, ReadOnlyError, RedisError

from showcause_models.errors import SettingError
from showcause_models.reading import Reading
from showcause_workers import metrics

log = logging.getLogger(__name__)

PREFIX = b"showcause:1:"
"""The number is the version of the stored value, a `Reading` in MessagePack."""
DEADLINE_SECONDS = 1.0
PROBE_SECONDS = 1.0

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Reading).decode


class RedisCache:
    """One round trip a call. After a failure Redis is left alone until a probe in the background succeeds,
    so an outage delays one batch, by `DEADLINE_SECONDS` at most."""

    def __init__(self, url: str, *, ttl_seconds: int, password: str | None = None) -> None:
        try:
            self._redis = Redis.from_url(
                url, password=password, socket_timeout=None, retry=Retry(NoBackoff(), 0)
            )
            # The URL's options are not looked at until a connection is made of them.
            self._redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, RedisError):
            # The library's message may quote the URL, and with it a password.
            raise SettingError(
                "--redis-url: give redis://HOST:PORT/DB, or rediss:// for TLS, with redis-py's options"
            ) from None
        self._ttl_seconds = int(ttl_seconds)
        self._probe: asyncio.Task[None] | None = None

    async def get_many(self, keys: Sequence[bytes]) -> list[Reading | None]:
        if keys and not self._probe:
            try:
                async with asyncio.timeout(DEADLINE_SECONDS):
                    values = await self._redis.mget([PREFIX + key for key in keys])
                return [_reading(value) for value in values]
            except (RedisError, OSError) as error:
                self._rest(error)
        return [None] * len(keys)

    async def put_many(self, items: Mapping[bytes, Reading]) -> None:
        if self._probe or not items:
            return
        pipeline = self._redis.pipeline(transaction=False)
        for key, reading in items.items():
            pipeline.execute_command("SET", PREFIX + key, _encode(reading), "EX", self._ttl_seconds)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await pipeline.execute()
        except (OutOfMemoryError, ReadOnlyError):
            # It refuses at once, and what it already holds is still worth reading.
            metrics.CACHE_ERRORS.inc()
        except (RedisError, OSError) as error:
            self._rest(error)

    async def close(self) -> None:
        if self._probe:
            self._probe.cancel()
        with contextlib.suppress(RedisError, OSError):
            async with asyncio.timeout(DEADLINE_SECONDS):
                await self._redis.aclose()

    def _rest(self, error: Exception) -> None:
        metrics.CACHE_ERRORS.inc()
        if not self._probe:
            log.warning("cache_unavailable", extra={"cause": type(error).__name__})
            self._probe = asyncio.create_task(self._wait_for_recovery())

    async def _wait_for_recovery(self) -> None:
        while self._probe:
            await asyncio.sleep(PROBE_SECONDS)
            try:
                async with asyncio.timeout(DEADLINE_SECONDS):
                    await self._redis.mget([PREFIX])
            except (RedisError, OSError):
                # Probes are the only calls during an outage, so they are all that an alert can see.
                metrics.CACHE_ERRORS.inc()
            else:
                self._probe = None
        log.info("cache_recovered")


def _reading(value: bytes | str | None) -> Reading | None:
    try:
        return _decode(value) if isinstance(value, bytes) else None
    except msgspec.DecodeError:
        return None
