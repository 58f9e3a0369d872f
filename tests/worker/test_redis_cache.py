import asyncio

import pytest
from prometheus_client import REGISTRY
from redis import Redis

from showcause_models.errors import SettingError
from showcause_models.reading import Evidence, Finding, Reading
from showcause_workers import redis_cache
from showcause_workers.redis_cache import RedisCache
from tests.support.certificates import Certificates
from tests.support.redis import RedisServer

READING = Reading(0.75, (Finding(0.5, 3, (Evidence(0, 4, 0.25),), False),))


async def round_trip(cache):
    await cache.put_many({b"known": READING})
    return await cache.get_many([b"unknown", b"known"])


def stores(url, **options):
    async def run():
        cache = RedisCache(url, ttl_seconds=500, **options)
        found = await round_trip(cache)
        await cache.close()
        return found == [None, READING]

    return asyncio.run(run())


def test_readings_come_back_and_expire(redis_server):
    assert stores(redis_server.url)
    with Redis.from_url(redis_server.url) as redis:
        assert 0 < redis.ttl(b"showcause:1:known") <= 500


def test_the_cache_comes_back_into_use_after_a_restart(redis_server):
    async def run():
        cache = RedisCache(redis_server.url, ttl_seconds=500)
        redis_server.kill()
        assert await round_trip(cache) == [None, None]
        redis_server.start()
        async with asyncio.timeout(60):
            while await round_trip(cache) != [None, READING]:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        await cache.close()

    asyncio.run(run())


def test_only_one_batch_waits_for_a_frozen_server(redis_server, monkeypatch):
    monkeypatch.setattr(redis_cache, "PROBE_SECONDS", 3600)

    async def run():
        cache = RedisCache(redis_server.url, ttl_seconds=500)
        redis_server.freeze()
        assert [await round_trip(cache) for _ in range(4)] == 4 * [[None, None]]
        await cache.close()

    before = REGISTRY.get_sample_value("showcause_cache_errors_total")
    asyncio.run(run())
    assert REGISTRY.get_sample_value("showcause_cache_errors_total") == before + 1


def test_tls_and_a_password_work_and_without_either_everything_is_a_miss(tmp_path, caplog):
    files = Certificates(tmp_path)
    with RedisServer(tmp_path, "--requirepass", "open-sesame", certificates=files) as server:
        url = f"{server.url}?ssl_ca_certs={files.ca}&ssl_certfile={files.cert}&ssl_keyfile={files.key}"
        assert stores(url, password="open-sesame")
        assert not stores(url, password="wrong")
        assert not stores(server.url, password="open-sesame")
    assert [record.cause for record in caplog.records] == ["AuthenticationError", "ConnectionError"]


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "redis://:secret@127.0.0.1:port", "redis://:secret@127.0.0.1?a=1"]
)
def test_a_wrong_url_is_refused_without_quoting_it(url):
    with pytest.raises(SettingError, match="--redis-url") as refusal:
        RedisCache(url, ttl_seconds=1)
    assert "secret" not in str(refusal.value)
