"""Topics as they really are. Each test ends at a lag of 0, so the commits pass every gap."""

import contextlib
import json
import random

from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.support.processes import wait_until
from tests.support.worker import posts


def ids(decisions):
    return [decision["id"] for decision in decisions]


def test_gzip_lz4_snappy_and_zstd_batches_are_read(site):
    for index, codec in enumerate(["gzip", "lz4", "snappy", "zstd"]):
        site.publish(posts(range(100 * index, 100 * index + 100)), config={"compression.type": codec})
    site.start()
    assert ids(site.settle()) == list(range(400))


def test_aborted_transactions_get_no_decision(site, kafka):
    site.start()
    producer = Producer(kafka.config(**{"transactional.id": site.group}))
    producer.init_transactions()
    for number, post in enumerate(posts(range(40))):
        producer.begin_transaction()
        producer.produce(site.posts, post)
        producer.flush()
        producer.abort_transaction() if number % 2 else producer.commit_transaction()
    wait_until(lambda: kafka.committed(site.group, site.posts) == {0: 80}, "a commit past the last marker")
    assert ids(site.settle()) == list(range(0, 40, 2))


def test_a_compacted_topic_is_read_across_its_gaps(make_site, kafka):
    config = {"cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0}
    site = make_site(posts_config=config)
    site.publish(posts([0]), key=b"kept")
    site.publish(posts(range(1, 400)), key=b"rewritten")
    site.publish(posts([400]), key=b"last")
    wait_until(lambda: len(kafka.read(site.posts)) == 3, "the log cleaner")
    site.start()
    assert ids(site.settle()) == [0, 399, 400]


def test_a_transaction_marker_that_compaction_emptied_stops_no_partition(make_site, kafka, showcause):
    eager = {"segment.ms": 1, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 0}
    site = make_site(posts_config={"cleanup.policy": "compact", **eager})
    crashed, successor = (Producer(kafka.config(**{"transactional.id": site.group})) for _ in range(2))
    crashed.init_transactions()
    crashed.begin_transaction()
    crashed.produce(site.posts, *posts(["aborted"]), key=b"thread")
    crashed.flush()
    successor.init_transactions()

    def emptied():
        """No client shows markers, so this reads the first batch's header from the broker's disk."""
        site.publish(posts(["committed"]), key=b"thread")  # The cleaner needs new records for each pass.
        header = b""
        with contextlib.suppress(FileNotFoundError):
            header = (kafka.log.parent / "data" / f"{site.posts}-0" / f"{0:020}.log").read_bytes()
        is_marker, count = int.from_bytes(header[21:23]) & 0x20, int.from_bytes(header[57:61])
        return is_marker and count == 0

    wait_until(emptied, "the log cleaner", interval=0.5)
    site.start()
    assert set(ids(site.settle())) == {"committed"}
    assert showcause("replay", "--since", "earliest").returncode == 0


def test_tombstones_and_filtered_events_are_skipped_and_counted(site):
    site.publish([None, *posts([1]), b'{"type": "like"}', None], key=b"thread")
    worker = site.start(skip="type=like")
    assert ids(site.settle()) == [1]
    assert [worker.metric("showcause_skipped_total", kind=kind) for kind in ("tombstone", "filtered")] == [
        2,
        1,
    ]
    assert site.broker.read(site.dead_letters) == []


def test_several_topics_and_a_partition_added_while_running_are_read(site, kafka):
    other = f"{site.posts}-2"
    kafka.create_topic(other)
    site.publish(posts(["before the start"]))
    site.start(posts_topics=f"{site.posts}, {other}", start_from="latest")
    kafka.admin.create_partitions([NewPartitions(site.posts, 2)])[site.posts].result()
    wait_until(lambda: len(kafka.partitions(site.posts)) == 2, "the new partition")
    site.publish(posts([1]), partition=1)
    kafka.publish(other, posts([2]))
    site.wait_for_ids([1, 2])
    assert {(each["id"], each["source"]["topic"]) for each in site.settle()} == {(1, site.posts), (2, other)}


def test_retention_past_the_commit_is_reported_and_reading_goes_on_from_the_oldest(site, kafka):
    site.publish(posts(range(5)))
    first = site.start()
    site.settle()
    first.stop_in_time()
    site.publish(posts(range(5, 20)))
    for request in kafka.admin.delete_records([TopicPartition(site.posts, 0, 12)]).values():
        request.result()
    second = site.start(start_from="latest")
    assert ids(site.settle()) == [*range(5), *range(12, 20)]
    assert second.metric("showcause_expired_offsets_total") == 7
    assert [(event["wanted"], event["oldest"]) for event in second.events("offsets_expired")] == [(5, 12)]


def test_records_larger_than_a_fetch_or_the_output_topics_stop_no_partition(make_site, kafka):
    site = make_site(partitions=3, posts_config={"max.message.bytes": 10_000_000})
    noise = random.Random(1).randbytes(3_000_000)
    for partition in range(3):
        padded = json.dumps({"id": f"padded {partition}", "text": "hello", "other": "x" * 2_000_000})
        site.publish([noise, padded.encode(), *posts([partition])], partition=partition)
    site.publish(posts(["huge key"]), key=noise)
    site.start()
    assert set(ids(site.settle())) == {0, 1, 2, "padded 0", "padded 1", "padded 2"}
    letters = kafka.read(site.dead_letters)
    assert [dict(letter.headers())["showcause-truncated"] for letter in letters] == [b"true"] * 4
    assert sum(letter.value() == noise[:1_047_000] for letter in letters) == 3


def test_a_large_dead_letter_is_kept_whole_by_a_topic_that_takes_it(make_site, kafka):
    roomy = {"max.message.bytes": 10_000_000}
    site = make_site(posts_config=roomy)
    kafka.create_topic(dead_letters := f"{site.group}-roomy", config=roomy)
    record = json.dumps({"body": "x" * 2_000_000}).encode()
    site.publish([record])
    site.start(dead_letters_topic=dead_letters)
    site.settle()
    (letter,) = kafka.read(dead_letters)
    assert (len(letter.value()), "showcause-truncated" in dict(letter.headers())) == (len(record), False)


def test_a_key_that_expands_past_the_largest_request_stops_no_partition(site, kafka):
    compressed = {"compression.type": "zstd", "message.max.bytes": 200_000_000}
    site.publish(posts([1]), key=bytes(105_000_000), config=compressed)
    site.publish(posts([2]))
    site.start()
    assert ids(site.settle()) == [2]
    assert [letter.value() for letter in kafka.read(site.dead_letters)] == posts([1])


def test_a_run_of_very_long_posts_goes_one_at_a_time_and_causes_no_rebalance(site):
    texts = [f"post {number} " + "hello world " * 12_000 for number in range(6)]
    site.publish([json.dumps({"text": text}).encode() for text in texts])
    worker = site.start()
    assert [(each["truncated"], each["action"] != "allow") for each in site.settle()] == [(True, True)] * 6
    assert worker.metric("showcause_batch_records_count") == 6
    assert worker.metric("showcause_rebalances_total") == 1


def test_a_header_whose_name_is_not_utf_8_stops_no_partition(site, kafka):
    for start, codec in [(0, "none"), (3, "zstd")]:
        producer = Producer(kafka.config(**{"compression.type": codec, "linger.ms": 1000}))
        for post, name in zip(posts(range(start, start + 3)), [b"fine", b"\xff", b"fine"], strict=True):
            producer.produce(site.posts, post, headers=[(name, 200 * b"value")])
        producer.flush()
    site.start()
    assert ids(site.settle()) == list(range(6))
