import json

from tests.support.worker import posts


def test_lost_writes_are_not_committed_and_are_sent_again(site, proxy):
    worker = site.start(brokers=proxy.address)
    proxy.losing_writes = True
    site.publish(posts(range(20)))
    proxy.wait_for_a_chance_to_commit()
    assert site.lag() == 20

    worker.wait_until_held_up_by("delivery")
    proxy.losing_writes = False
    assert sorted(decision["id"] for decision in site.settle()) == list(range(20))


def test_sigterm_while_writes_are_lost_gives_up_the_batch_uncommitted(site, proxy):
    worker = site.start(brokers=proxy.address)
    proxy.losing_writes = True
    site.publish(posts(range(20)))
    proxy.wait_for_a_chance_to_commit()
    worker.stop_in_time()
    assert worker.events("batch_given_up")
    assert site.lag() == 20


def test_a_broker_that_goes_down_is_waited_for_and_sigterm_still_works(site, make_site, kafka):
    survivor, leaver = site.start(), make_site().start()
    site.publish(posts(range(1000)))
    kafka.terminate()
    try:
        survivor.wait_until_held_up_by("kafka")
        assert survivor.get("/healthz")[0] == 200
        leaver.stop_in_time()
    finally:
        kafka.start()
    site.publish(posts(range(1000, 1100)))
    assert {decision["id"] for decision in site.settle()} == set(range(1100))
    survivor.wait_until_ready()


def test_sigterm_with_the_broker_frozen_ends_the_worker(site, kafka):
    worker = site.start()
    site.publish(posts(range(3000)))
    kafka.freeze()
    try:
        worker.stop_in_time()
    finally:
        kafka.thaw()
    assert set(range(3000 - site.lag())) <= {json.loads(m.value())["id"] for m in kafka.read(site.decisions)}


def test_a_rebalance_and_sigterm_under_load_finish_the_batch_so_nothing_repeats(make_site):
    site = make_site(partitions=4)
    first = site.start(session_timeout=30)
    second = site.launch(session_timeout=30)
    sent = 0
    while not second.events("ready"):
        assert second.running
        site.publish(posts(range(sent, sent := sent + 50)))
    site.publish(posts(range(sent, sent := sent + 2000)))
    first.stop_in_time()
    assert sorted(decision["id"] for decision in site.settle()) == list(range(sent))


def test_a_decision_too_large_for_its_topic_becomes_a_dead_letter_cut_to_fit(site, kafka):
    limit = 20_000
    small = {name: f"{site.group}-small-{name}" for name in ("decisions_topic", "dead_letters_topic")}
    for topic in small.values():
        kafka.create_topic(topic, config={"max.message.bytes": limit})
    large = json.dumps({"id": "large", "text": "hello", "meta": "x" * 2 * limit}).encode()
    site.publish([*posts(range(60)), large, *posts(range(60, 100))])
    site.start(**small)
    site.settle()

    decided = [json.loads(message.value())["id"] for message in kafka.read(small["decisions_topic"])]
    assert sorted(decided) == list(range(100))
    (letter,) = kafka.read(small["dead_letters_topic"])
    headers = dict(letter.headers())
    assert (headers["showcause-reason"], headers["showcause-truncated"]) == (b"decision_too_large", b"true")
    assert len(letter.value()) > limit / 4
    assert large.startswith(letter.value())


def test_a_compacted_decisions_topic_turns_only_the_keyless_post_into_a_dead_letter(site, kafka):
    compacted = f"{site.group}-compacted"
    kafka.create_topic(compacted, config={"cleanup.policy": "compact"})
    for number, key in enumerate([b"first", None, b"last"]):
        site.publish(posts([number]), key=key)
    site.start(decisions_topic=compacted)
    site.settle()
    assert [message.key() for message in kafka.read(compacted)] == [b"first", b"last"]
    assert [dict(letter.headers())["showcause-reason"] for letter in kafka.read(site.dead_letters)] == [
        b"no_key"
    ]


def test_a_brokers_own_error_makes_no_dead_letter_of_a_keyless_post(site, kafka, proxy):
    worker = site.start(brokers=proxy.address)
    proxy.failing_writes = True
    site.publish(posts([1]))
    assert site.decisions in worker.wait_for_event("failed")["cause"]
    assert (site.lag(), kafka.read(site.dead_letters)) == (1, [])


def test_a_coordinator_that_is_still_loading_does_not_make_the_group_look_new(site, proxy):
    site.publish(posts(range(3)))
    first = site.start()
    site.settle()
    first.stop_in_time()
    site.publish(posts(range(3, 6)))
    proxy.loading = 3
    site.start(brokers=proxy.address, start_from="latest")
    assert [decision["id"] for decision in site.settle()] == list(range(6))
    assert proxy.loading == 0
