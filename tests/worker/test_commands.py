"""The operator's commands: topics, tail, replay and dead-letters."""

import json
import time
from contextlib import contextmanager
from datetime import date, datetime, timedelta

import pytest
from confluent_kafka.admin import NewPartitions

from tests.support.processes import Process
from tests.support.worker import SHOWCAUSE, environment, posts

HOUR = 3_600_000


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextmanager
def tailing(site, tmp_path):
    tail = Process([*SHOWCAUSE, "tail", "--since", "1h"], tmp_path / "tail", environment(site.settings))
    tail.launch()
    try:
        yield tail
    finally:
        tail.kill()


def test_topics_creates_what_is_missing_and_leaves_the_rest(site, kafka, showcause):
    new = f"{site.group}-new"
    result = showcause("topics", "--partitions", 3, posts_topics=f"{site.posts},{new}")
    assert result.stdout.splitlines()[:2] == [f"{site.posts}: exists", f"{new}: created"]
    kafka.wait_for(lambda: kafka.partitions(new) == [0, 1, 2], "the new topic shows")
    assert kafka.partitions(site.posts) == [0]

    refusal = showcause("topics", f"{new}-2", "--replicas", 3)
    assert (refusal.returncode, "replication factor" in refusal.stderr.lower()) == (1, True)


def test_replay_decides_a_time_range_even_if_timestamps_are_out_of_order(site, kafka, showcause):
    # Kafka refuses records from the future, and retention removes those from long ago.
    day = date.today() - timedelta(days=2)
    midnight = int(datetime.fromisoformat(f"{day}T00:00Z").timestamp()) * 1000
    for hour, record in zip([1, 2, 4, 2, 1, 2], [*posts(range(5)), b"bad"], strict=True):
        site.publish([record], timestamp=midnight + hour * HOUR)
    hours = ["--since", f"{day}T02:00", "--until", f"{day}T05:00+01:00"]

    printed = showcause("replay", *hours)
    assert [(each["id"], each["mode"]) for each in lines(printed)] == [(1, "replay"), (3, "replay")]
    assert (printed.returncode, printed.stderr.startswith(f"{site.posts}:0:5: not valid JSON")) == (1, True)
    assert kafka.read(site.decisions) == []

    assert showcause("replay", *hours, "--to", site.decisions).stdout == ""
    published = [json.loads(message.value()) for message in kafka.read(site.decisions)]
    assert [each["decision_id"] for each in published] == [each["decision_id"] for each in lines(printed)]
    assert (site.lag(), kafka.read(site.dead_letters)) == (6, [])


@pytest.mark.parametrize("command", ["replay", "dead-letters", "tail"])
def test_a_time_range_the_wrong_way_round_is_refused(command, showcause):
    refusal = showcause(command, "--since", "1h", "--until", "2h")
    assert (refusal.returncode, refusal.stderr) == (2, "Error: --since must be before --until\n")


def test_tail_refuses_an_end_with_no_start(showcause):
    refusal = showcause("tail", "--until", "1h")
    assert (refusal.returncode, "--until needs" in refusal.stderr) == (2, True)


def test_tail_follows_decisions_and_lets_no_post_drive_the_terminal(site, showcause, tmp_path):
    site.publish(posts([1]))
    site.start()
    site.settle()
    with tailing(site, tmp_path) as tail:
        tail.wait_for(tail.output, "it prints the first")
        site.publish([json.dumps({"id": "\x1b[2Jsecond\x9b", "text": ""}).encode()])
        tail.wait_for(lambda: "second" in tail.output(), "it prints the second")
    assert all(line.isprintable() for line in tail.output().split("\n"))

    allowed = showcause("tail", "--since", "earliest", "--until", "latest", "--action", "allow", "--json")
    assert lines(allowed) == [decision for decision in site.settle() if decision["action"] == "allow"] != []


def test_tail_follows_a_partition_that_is_added_and_repeats_nothing(site, kafka, tmp_path):
    kafka.publish(site.decisions, [b"first"])
    with tailing(site, tmp_path) as tail:
        tail.wait_for(tail.output, "it reads the first")
        kafka.admin.create_partitions([NewPartitions(site.decisions, 2)])[site.decisions].result()
        kafka.wait_for(lambda: kafka.partitions(site.decisions) == [0, 1], "the new partition shows")
        for partition, place in (1, ":1:0"), (0, ":0:1"):
            kafka.publish(site.decisions, [b"later"], partition=partition)
            tail.wait_for(lambda place=place: place in tail.output(), f"it reads {place}")
    places = [line.split(": ")[0].removeprefix(site.decisions) for line in tail.output().splitlines()]
    assert places == [":0:0", ":1:0", ":0:1"]


def test_tail_outlasts_a_broker_restart_without_flooding_the_terminal(site, kafka, tmp_path):
    kafka.publish(site.decisions, [b"first"])
    with tailing(site, tmp_path) as tail:
        tail.wait_for(tail.output, "it reads the first")
        kafka.terminate()
        began = time.monotonic()
        kafka.start()
        kafka.publish(site.decisions, [b"later"])
        tail.wait_for(lambda: ":0:1" in tail.output(), "it reads the second")
    assert len(tail.output().splitlines()) < 10 + time.monotonic() - began


def test_dead_letters_are_listed_and_resent_once_the_cause_is_mended(site, kafka, showcause):
    site.publish([b'{"id": 1, "body": "hello"}', b"\xff"], key=b"thread")
    first = site.start()
    site.settle()
    first.stop_in_time()
    listed = lines(showcause("dead-letters", "--values"))
    assert [(each["reason"], each["source"], each["value"]) for each in listed] == [
        ("no_text", f"{site.posts}:0:0", '{"id": 1, "body": "hello"}'),
        ("not_json", f"{site.posts}:0:1", "\\xff"),
    ]

    cut = {
        "showcause-reason": "no_text",
        "showcause-source": f"{site.posts}:0:9",
        "showcause-truncated": "true",
    }
    kafka.publish(site.dead_letters, [b'{"id": 2, "bo'], headers=cut)
    resent = showcause("dead-letters", "--resend", "--reason", "no_text")
    assert (resent.returncode, resent.stdout.startswith("1 sent again, 1 left")) == (1, True)
    site.start(text_fields="body")
    assert [decision["id"] for decision in site.settle()] == [1]
    assert [message.key() for message in kafka.read(site.decisions)] == [b"thread"]


def test_a_dead_letter_too_large_for_its_topic_is_left_and_the_rest_are_resent(site, kafka, showcause):
    kafka.create_topic(roomy := f"{site.group}-roomy", config={"max.message.bytes": 10_000_000})
    kafka.publish(roomy, [bytes(2_000_000), *posts([1])], headers={"showcause-source": f"{site.posts}:0:0"})
    resent = showcause("dead-letters", "--resend", dead_letters_topic=roomy)
    assert (resent.returncode, resent.stdout.startswith("1 sent again, 1 left")) == (1, True)
    assert [message.value() for message in kafka.read(site.posts)] == posts([1])


def test_dead_letters_that_fit_their_topic_only_one_at_a_time_are_all_resent(make_site, kafka, showcause):
    small = make_site(posts_config={"max.message.bytes": 20_000})
    letters = [bytes([number]) * 5_000 for number in range(10)]
    kafka.publish(small.dead_letters, letters, headers={"showcause-source": f"{small.posts}:0:0"})
    resent = showcause("dead-letters", "--resend", dead_letters_topic=small.dead_letters)
    assert (resent.returncode, resent.stdout.startswith("10 sent again, 0 left")) == (0, True)
    assert sorted(message.value() for message in kafka.read(small.posts)) == letters
