"""What goes in, and what comes out."""

import json
import re
import select
import signal
import socket

import pytest
from confluent_kafka import Producer

from tests.demo.running import Demo
from tests.support.triton import require_triton


def test_the_samples_are_shown_in_eight_languages_with_their_evidence(tmp_path):
    # The default model. A user's own Kafka, cache and field names must not be taken up.
    with socket.create_server(("127.0.0.1", 0)) as production:
        address = f"127.0.0.1:{production.getsockname()[1]}"
        variables = {"SHOWCAUSE_BROKERS": address, "SHOWCAUSE_TRITON_URL": address}
        with Demo(tmp_path, SHOWCAUSE_TEXT_FIELDS="body", **variables) as demo:
            assert demo.finish() == 0
        assert select.select([production], [], [], 0)[0] == []
    actions = {name: action for action, name in re.findall(r"^(ALLOW|REVIEW|BLOCK) +(\S+)", demo.out, re.M)}
    assert {name[:2] for name in actions} == {"en", "es", "fr", "de", "it", "pt", "ja", "zh"}
    assert actions["en-thanks"] == "ALLOW"
    assert actions["en-insult"] != "ALLOW"
    assert re.search(r'insult .*"[^"]*idiot', demo.out)
    assert f"{len(actions)} posts went through Kafka" in demo.out


def test_bad_rows_are_reported_by_line_and_the_rest_are_decided_in_order(tmp_path, tiny_bundle):
    rows = [
        '{"id": 1, "text": "hello", "community": "news", "meta": {"a": [1]}}',
        "{not json",
        '{"id": 1, "text": "\\ud83d the same id"}',
        '{"title": "no text"}',
        json.dumps({"text": "\u0001" * 1_500_000}),
    ]
    with Demo(tmp_path, "--input", "-", "--json", "--model", tiny_bundle, PATH="") as demo:
        demo.child.communicate("\n".join(rows).encode())
        assert demo.finish() == 1
    first, second, long = demo.decisions()
    assert (first["id"], first["community"], first["meta"], second["id"]) == (1, "news", {"a": [1]}, 1)
    assert (long["id"], long["truncated"], long["source"]["topic"]) == ("line:5", True, "posts")
    assert re.findall(r"^line (\d+):", demo.err, re.M) == ["2", "4"]
    assert "no redis-server on PATH" in demo.err


def test_a_row_with_no_id_is_decided_though_a_filter_tests_the_id(tmp_path, tiny_bundle):
    rows = ['{"text": "no id"}', '{"id": 7, "text": "kept"}', '{"id": 8, "text": "skipped"}']
    (tmp_path / "posts.jsonl").write_text("\n".join(rows))
    with Demo(
        tmp_path, "--input", "posts.jsonl", "--skip", "id!=7", "--json", "--model", tiny_bundle
    ) as demo:
        assert demo.finish() == 0
    _, kept = demo.decisions()
    assert kept["id"] == 7


def test_an_input_larger_than_the_broker_keeps_loses_no_post(tmp_path, tiny_bundle):
    # 48 MB in one of the reader's chunks, for a topic that keeps 20.
    posts = ({"id": i, "post": {"body": "hello"}, "meta": "x" * 60_000} for i in range(800))
    (tmp_path / "big.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    flags = ["--input", "big.jsonl", "--text-fields", "post.body", "--json"]
    with Demo(tmp_path, *flags, SHOWCAUSE_MODEL=str(tiny_bundle)) as demo:
        assert demo.finish() == 0
    decisions = demo.decisions()
    assert [decision["id"] for decision in decisions] == list(range(800))
    assert decisions[0]["model"].startswith("tiny@")


def test_with_stay_it_names_the_broker_and_shows_what_others_publish(tmp_path, tiny_bundle):
    (tmp_path / "posts.csv").write_text("id,text\nrow-1,[red]from a table :smile:\n")
    with Demo(tmp_path, "--stay", "--input", "posts.csv", "--model", tiny_bundle) as demo:
        address = demo.wait_for(lambda: re.search(r"broker is at (\S+)\. ", demo.out), "it stays")[1]
        producer = Producer({"bootstrap.servers": address})
        producer.produce("decisions", b"to the wrong topic")
        producer.produce("posts", b'{"id": "mine", "text": "clear \\u001b[2J the screen"}')
        producer.produce("posts", b"not a post")
        assert producer.flush(120) == 0
        del producer
        demo.wait_for(
            lambda: "clear \ufffd[2J the screen" in demo.out and "not_json" in demo.err, "both show"
        )
        demo.child.send_signal(signal.SIGINT)
        assert demo.finish() == 0
    assert "[red]from a table :smile:" in demo.out
    assert "\x1b" not in demo.out


def test_with_triton_the_decisions_come_from_a_real_server_that_is_then_stopped(tmp_path, tiny_bundle):
    require_triton()
    with Demo(tmp_path, "--triton", "--json", "--stay", "--model", tiny_bundle) as demo:
        demo.wait_for(lambda: "broker is at" in demo.err, "it stays")
        assert demo.running("tritonserver")
        assert demo.running("--triton-url=127.0.0.1:")
        demo.child.terminate()
        assert demo.finish() == 0
    assert len(demo.decisions()) >= 8


@pytest.mark.parametrize("flag", ["--input", "--model", "--policy"])
def test_a_missing_file_gives_one_line_and_status_2(tmp_path, tiny_bundle, flag):
    with Demo(tmp_path, flag, "absent", SHOWCAUSE_MODEL=str(tiny_bundle)) as demo:
        assert demo.finish() == 2
    (line,) = demo.err.splitlines()
    assert "absent" in line


def test_a_terminal_that_lacks_a_character_gets_a_question_mark(tmp_path, tiny_bundle):
    with Demo(tmp_path, "--model", tiny_bundle, PYTHONIOENCODING="latin-1") as demo:
        assert demo.finish() == 0
    assert "???" in demo.out
