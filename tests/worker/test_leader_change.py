import json

import pytest
from confluent_kafka.admin import NewTopic

from tests.support.kafka import SECONDS, Kafka
from tests.support.processes import wait_until
from tests.support.worker import Site, posts

POSTS, DECISIONS, DEAD_LETTERS = "replicated-posts", "replicated-decisions", "replicated-dead-letters"
TOPICS = (POSTS, DECISIONS, DEAD_LETTERS, "__consumer_offsets")
"""Whichever broker leads the last is the group's coordinator."""


def wait_until_led_by(kafka, broker):
    def leaders():
        topics = kafka.admin.list_topics(timeout=SECONDS).topics
        return [topics[name].partitions[0].leader for name in TOPICS if name in topics]

    wait_until(lambda: leaders() == [broker] * len(TOPICS), f"broker {broker} leads")


@pytest.fixture
def cluster(tmp_path):
    """Two brokers, and the one of them that leads every topic."""
    with Kafka(tmp_path) as kafka, kafka.second_broker() as leader:
        wanted = [NewTopic(name, 1, replica_assignment=[[2, 1]]) for name in TOPICS]
        for creation in kafka.admin.create_topics(wanted).values():
            creation.result()
        wait_until_led_by(kafka, 2)
        yield kafka, leader


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_the_leader_and_coordinator_fails_under_load_and_no_post_is_lost(
    cluster, tmp_path, tiny_bundle, fault
):
    kafka, leader = cluster
    with Site(kafka, tmp_path, tiny_bundle) as site:
        worker = site.start(posts_topics=POSTS, decisions_topic=DECISIONS, dead_letters_topic=DEAD_LETTERS)
        kafka.publish(POSTS, posts(range(100)))
        worker.wait_for(lambda: kafka.lag(site.group, POSTS) == 0, "the first posts are committed")

        kafka.publish(POSTS, posts(range(100, 8000)))
        worker.wait_for(lambda: worker.metric("showcause_records_total") > 100, "a batch is done")
        getattr(leader, fault)()
        assert worker.metric("showcause_records_total") < 8000

        wait_until_led_by(kafka, 1)
        kafka.publish(POSTS, posts(range(8000, 8100)))
        worker.wait_for(lambda: kafka.lag(site.group, POSTS) == 0, "the lag is 0", timeout=300)
        ids = [json.loads(message.value())["id"] for message in kafka.read(DECISIONS)]
        assert set(ids) == set(range(8100))
        assert [each for each in ids if each < 100] == list(range(100)), "committed posts were read again"
        assert not kafka.read(DEAD_LETTERS)
        worker.wait_until_ready()
