import collections
import json
import re
import socket
import time
from pathlib import Path

import pytest
from prometheus_client.metrics import MetricWrapperBase

from showcause_workers import metrics
from tests.support.processes import free_port
from tests.support.worker import posts

POLICY = """
schema = 1
name = "{name}"

[[lists]]
id = "pills"
category = "spam"
terms = ["cheap pills"]
action = "review"
"""


def test_metrics_agree_with_the_decisions_and_no_text_is_in_them_or_the_logs(site):
    texts = ["hello zanzibar", "you are an idiot zanzibar", "", "hello zanzibar", "zanzibar " * 20_000]
    site.publish([*(json.dumps({"text": text}).encode() for text in texts), b'{"zanzibar": 1}', b"zanzibar"])
    worker = site.start()
    decisions = site.settle()
    worker.wait_until_ready()

    for action, count in collections.Counter(each["action"] for each in decisions).items():
        assert worker.metric("showcause_decisions_total", action=action) == count
    flags = [name for each in decisions for name, label in each["labels"].items() if label["flagged"]]
    assert worker.metric("showcause_flags_total") == len(flags) > 0
    assert worker.metric("showcause_records_total") == 7
    assert worker.metric("showcause_dead_letters_total", reason="no_text") == 1
    assert (worker.metric("showcause_cache_lookups_total"), worker.metric("showcause_inferences_total")) == (
        5,
        4,
    )
    for stage in ("decode", "normalise", "cache", "model", "policy", "deliver"):
        assert worker.metric("showcause_stage_seconds_count", stage=stage) > 0
    assert "zanzibar" not in worker.get("/metrics")[1] + worker.output()


def test_the_docs_list_every_metric_as_it_is_declared():
    rows = [
        f"| `{metric._name}{'_total' * (metric._type == 'counter')}` | {metric._type} "
        f"| {', '.join(metric._labelnames)} | {metric._documentation} |"
        for metric in vars(metrics).values()
        if isinstance(metric, MetricWrapperBase)
    ]
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    assert re.findall(r"^\| `showcause_.*", page, re.MULTILINE) == list(dict.fromkeys(rows))


def test_a_changed_policy_takes_effect_and_span_text_can_be_left_out(site, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(POLICY.format(name="first"))
    worker = site.start(policy=policy, span_text="false")
    policy.write_text(POLICY.format(name="second"))
    worker.wait_for(lambda: worker.metric("showcause_policy_reloads_total", result="ok"), "the reload")
    site.publish([b'{"text": "buy cheap pills"}'])
    (decision,) = site.settle()
    assert decision["policy"].startswith("second@")
    assert (4, 15) in [(span["start"], span["end"]) for span in decision["spans"]]
    assert not any("text" in span for span in decision["spans"])


def test_start_from_places_a_new_group_only(site):
    site.publish(posts(["old"]), timestamp=int(time.time() - 7200) * 1000)
    site.publish(posts(["new"]))
    first = site.start(start_from="1h")
    site.settle()
    first.stop_in_time()
    site.publish(posts(["while stopped"]))
    site.start(start_from="latest")
    assert [decision["id"] for decision in site.settle()] == ["new", "while stopped"]


def test_a_shadow_takes_nothing_from_the_live_group_and_writes_only_to_its_own_topic(site, kafka):
    shadow = f"{site.group}-shadow"
    kafka.create_topic(shadow)
    site.publish([b"bad", *posts(range(3))])
    worker = site.start(shadow_topic=shadow)
    worker.wait_for(lambda: kafka.lag(f"{site.group}.{shadow}", site.posts) == 0, "the shadow catches up")
    assert [json.loads(message.value())["mode"] for message in kafka.read(shadow)] == ["shadow"] * 3
    assert (site.lag(), kafka.read(site.decisions), kafka.read(site.dead_letters)) == (4, [], [])
    assert (worker.metric("showcause_shadow"), site.start().metric("showcause_shadow")) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "status", "cause"),
    [
        ({"decisions_topic": "live", "shadow_topic": "live"}, 2, "refuses the live decisions topic"),
        ({"posts_topics": "loop", "decisions_topic": "loop"}, 2, "'loop' is named for two purposes"),
        ({"posts_topics": "psots"}, 2, "no topic 'psots'"),
        ({"posts_topics": "a b"}, 2, "not a topic's name"),
        ({"brokers": "kafka://127.0.0.1"}, 2, "HOST:PORT"),
        ({"brokers": f"127.0.0.1:{free_port()}"}, 1, "connection refused"),
        ({"start_from": "yesterday"}, 2, "'yesterday' is not earliest"),
        ({"kafka_username": "moderator"}, 2, "SASL needs"),
        ({"kafka_ca_file": __file__}, 2, "must be PEM"),
        ({"model": "no-such-bundle"}, 2, "no-such-bundle"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_worker_that_cannot_start_says_why_in_one_line(settings, status, cause, showcause):
    result = showcause("worker", **settings)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (status, True), line


def test_an_ops_port_in_use_is_one_line(showcause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = showcause("worker", ops_port=taken.getsockname()[1])
    (line,) = result.stderr.splitlines()
    assert (result.returncode, "can't open the ops port" in line) == (2, True)
