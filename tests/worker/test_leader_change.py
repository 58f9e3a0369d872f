import json

from confluent_kafka.admin import NewTopic

from tests.support.kafka import SECONDS, Kafka
from tests.support.processes import wait_until
from tests.support.worker import Site, posts

POSTS, DECISIONS = "replicated-posts", "replicated-decisions"


def test_the_leader_of_both_topics_is_killed_with_a_batch_in_hand_and_no_post_is_lost(tmp_path, tiny_bundle):
    with Kafka(tmp_path) as kafka, Site(kafka, tmp_path, tiny_bundle) as site:
        site.lag()  # Asking makes the offsets topic now, on the node that stays.

        def leaders():
            topics = kafka.admin.list_topics(timeout=SECONDS).topics
            return [topics[name].partitions[0].leader for name in (POSTS, DECISIONS) if name in topics]

        with kafka.second_broker() as leader:
            wanted = [NewTopic(name, 1, replica_assignment=[[2, 1]]) for name in (POSTS, DECISIONS)]
            for creation in kafka.admin.create_topics(wanted).values():
                creation.result()
            wait_until(lambda: leaders() == [2, 2], "the second broker leads")
            kafka.publish(POSTS, posts(range(10_000)))
            worker = site.start(posts_topics=POSTS, decisions_topic=DECISIONS)
            worker.wait_for(lambda: worker.metric("showcause_records_total"), "a batch is done")
            leader.kill()
            assert worker.metric("showcause_records_total") < 10_000

        wait_until(lambda: leaders() == [1, 1], "the first broker takes over")
        kafka.publish(POSTS, posts(range(10_000, 10_100)))
        worker.wait_for(lambda: kafka.lag(site.group, POSTS) == 0, "the lag is 0")
        assert {json.loads(message.value())["id"] for message in kafka.read(DECISIONS)} == set(range(10_100))
        assert not kafka.read(site.dead_letters)
        worker.wait_until_ready()
