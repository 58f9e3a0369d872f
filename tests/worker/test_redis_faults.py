import pytest
from redis import Redis

from tests.support.worker import posts


def publish_and_wait(site, worker, numbers):
    """Gives the number of inferences that the posts caused."""
    inferred, settled = (worker.metric(f"showcause_{name}_total") for name in ("inferences", "records"))
    site.publish(posts(numbers))
    worker.wait_for(lambda: worker.metric("showcause_records_total") == settled + len(numbers), "they settle")
    return worker.metric("showcause_inferences_total") - inferred


def test_another_worker_finds_the_results_in_redis_and_infers_nothing(site, redis_server):
    first = site.start(redis_url=redis_server.url)
    assert publish_and_wait(site, first, [*range(20), 7, 7]) == 20
    first.stop_in_time()
    second = site.start(redis_url=redis_server.url)
    assert publish_and_wait(site, second, range(20)) == 0
    decisions = site.settle()
    assert [each["labels"] for each in decisions[:20]] == [each["labels"] for each in decisions[22:]]


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_redis_out_of_reach_is_a_miss_and_counts_errors_for_as_long_as_it_lasts(fault, site, redis_server):
    worker = site.start(redis_url=redis_server.url)
    publish_and_wait(site, worker, [0])
    redis_server.kill() if fault == "down" else redis_server.freeze()
    assert [publish_and_wait(site, worker, [0]) for _ in range(4)] == [1, 1, 1, 1]
    errors = worker.metric("showcause_cache_errors_total")
    worker.wait_for(lambda: worker.metric("showcause_cache_errors_total") > errors, "it counts another error")
    worker.wait_until_ready()
    worker.stop_in_time()
    assert len(site.broker.read(site.decisions)) == 5


def test_redis_full_or_holding_garbage_is_a_miss(site, redis_server):
    worker = site.start(redis_url=redis_server.url)
    publish_and_wait(site, worker, range(4))
    with Redis.from_url(redis_server.url) as redis:
        nonsense, other_type, *_ = redis.keys()
        redis.set(nonsense, b"\xc1 not a reading")
        redis.delete(other_type)
        redis.rpush(other_type, "a list")
        redis.config_set("maxmemory", 1)
    assert [publish_and_wait(site, worker, range(4)) for _ in range(2)] == [2, 2]
    worker.stop_in_time()
    labels = [decision["labels"] for decision in site.settle()]
    assert labels == 3 * labels[:4]
