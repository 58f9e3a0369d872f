import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from showcause.files import FileFormat
from showcause_training.annotate.alignment import places
from showcause_training.data.labelled import read_labelled
from tests.training.rows import run, write_rows

INSULT = '{"findings": [{"category": "insult", "severity": 3, "chunks": ["idiot", "not there"]}]}'
NOTHING = '{"findings": []}'


class Chat(BaseHTTPRequestHandler):
    """Gives a text's scripted replies in turn: a status, a message, or a message's content."""

    def do_POST(self):
        self.server.request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = self.server.request["messages"][1]["content"]
        self.server.asked.append((text, self.headers["Authorization"]))
        if self.server.barrier:
            self.server.barrier.wait(60)
        reply = self.server.script[text].pop(0)
        self.send_response(reply if isinstance(reply, int) else 200)
        self.end_headers()
        message = reply if isinstance(reply, dict) else {"content": reply}
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr("showcause_training.annotate.endpoint._FIRST_PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        server.asked, server.barrier = [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def annotate(llm, tmp_path):
    def call(rows, *options):
        data, url = write_rows(tmp_path / "rows.jsonl", rows), f"http://127.0.0.1:{llm.server_port}/v1"
        return run(
            "annotate",
            "--data",
            data,
            "--out",
            tmp_path / "out.jsonl",
            "--endpoint",
            url,
            "--llm",
            "m",
            *options,
        )

    return call


def written(tmp_path):
    return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]


def test_rows_get_labels_and_spans_and_those_that_contradict_are_dropped(llm, annotate, tmp_path):
    llm.script = {"😀 an IDIOT": [f"```json\n{INSULT}\n```"], "fine": [NOTHING]}
    rows = [
        {"id": 7, "text": "😀 an IDIOT", "labels": {"spam": 1}},
        {"text": "fine", "labels": {"insult": 1}},
        {"text": "fine"},
    ]
    result = annotate(rows, "--category", "insult", "--category", "rude=bad manners", "--llm-key", "k")
    assert result.exit_code == 0, result.output
    assert written(tmp_path) == [
        {
            "id": 7,
            "text": "😀 an IDIOT",
            "labels": {"insult": 1, "rude": 0, "spam": 1},
            "spans": [{"category": "insult", "start": 5, "end": 10}],
            "severity": {"insult": 3},
        },
        {"text": "fine", "labels": {"insult": 0, "rude": 0}},
    ]
    assert "contradicting a label: 1. Failed: 0. Chunks not found in their text: 1." in result.stderr
    assert sorted(llm.asked) == [("fine", "Bearer k"), ("😀 an IDIOT", "Bearer k")]
    assert len(read_labelled(tmp_path / "out.jsonl", FileFormat())) == 2
    assert "already exists" in annotate(rows).stderr


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("I can't help with secret words", "holds no JSON"),
        ({"content": None, "refusal": "secret"}, "the model refused"),
        ('{"findings": [{"category": "insult", "severity": 9}]}', "malformed"),
        ('{"findings": [{"category": "secret", "severity": 2}]}', "not asked for"),
        (400, "HTTP 400"),
    ],
)
def test_a_bad_reply_is_reported_for_its_row_and_only_that_row_is_asked_again(
    llm, annotate, tmp_path, reply, cause
):
    llm.script = {"one": [NOTHING], "secret": [reply, NOTHING], "three": [NOTHING]}
    rows = [{"text": text} for text in llm.script]
    result = annotate(rows)
    assert (result.exit_code, [row["text"] for row in written(tmp_path)]) == (1, ["one", "three"])
    assert result.stderr.startswith("line 2: ")
    assert cause in result.stderr
    assert "secret" not in result.stderr
    assert annotate(rows).exit_code == 0
    assert ([row["text"] for row in written(tmp_path)], len(llm.asked)) == (["one", "secret", "three"], 4)


def test_another_file_does_not_replace_the_answers_of_a_run_that_left_a_failure(llm, annotate, tmp_path):
    llm.script = {"ok": [NOTHING], "one": [NOTHING], "bad": [400], "other": [NOTHING]}
    assert annotate([{"text": text} for text in ("ok", "one", "bad")]).exit_code == 1
    result = annotate([{"text": "ok"}, {"text": "other"}])
    assert (result.exit_code, "another run" in result.stderr, len(llm.asked)) == (2, True, 3)
    assert [row["text"] for row in written(tmp_path)] == ["ok", "one"]


def test_the_drafts_of_a_reasoning_model_are_not_read(llm, annotate, tmp_path):
    llm.script = {"idiot": [f"<think>Perhaps {NOTHING}? No.</think>\n{INSULT}"]}
    assert annotate([{"text": "idiot"}]).exit_code == 0
    assert written(tmp_path)[0]["labels"]["insult"] == 1


def test_a_row_that_always_fails_does_not_stop_the_others(llm, annotate, tmp_path):
    llm.script = {"one": [500] * 6, "two": [429, 503, NOTHING]}
    result = annotate([{"text": text} for text in llm.script], "--concurrency", 1)
    assert "line 1: the endpoint failed 6 times running: HTTP 500" in result.stderr
    assert [row["text"] for row in written(tmp_path)] == ["two"]


def test_an_outage_ends_the_run_which_then_resumes_past_a_cut_line(llm, annotate, tmp_path):
    llm.script = {"a": [NOTHING], **{text: [*[503] * 6, NOTHING] for text in "bcd"}, "e": [NOTHING]}
    rows = [{"text": text} for text in llm.script]
    result = annotate(rows, "--concurrency", 1)
    assert (result.exit_code, "HTTP 503" in result.stderr, len(llm.asked)) == (1, True, 19)
    with (tmp_path / "out.jsonl.journal").open("a") as journal:
        journal.write('["cut')
    assert annotate(rows).exit_code == 0
    assert (len(written(tmp_path)), len(llm.asked)) == (5, 23)


def test_a_wrong_key_stops_the_run_at_once(llm, annotate):
    llm.script = {"one": [401], "two": [401]}
    result = annotate([{"text": text} for text in llm.script], "--concurrency", 1, "--request", '{"seed": 1}')
    assert llm.request["seed"] == 1
    assert (result.exit_code, "HTTP 401" in result.stderr, len(llm.asked)) == (2, True, 1)


def test_a_category_that_is_found_twice_gets_the_higher_severity(llm, annotate, tmp_path):
    findings = [{"category": "violence", "severity": level} for level in (2, 7, 3)]
    llm.script = {"threats": [json.dumps({"findings": findings})]}
    assert annotate([{"text": "threats"}]).exit_code == 0
    assert written(tmp_path)[0]["severity"] == {"violence": 7}


def test_a_reply_may_capitalise_a_category_and_give_null_for_its_chunks(llm, annotate, tmp_path):
    llm.script = {"idiot": ['{"findings": [{"category": "Insult", "severity": 3, "chunks": null}]}']}
    assert annotate([{"text": "idiot"}]).exit_code == 0
    assert written(tmp_path)[0]["severity"] == {"insult": 3}


def test_requests_overlap(llm, annotate):
    llm.script, llm.barrier = {text: [NOTHING] for text in "abc"}, threading.Barrier(3)
    assert annotate([{"text": text} for text in llm.script], "--concurrency", 3).exit_code == 0


@pytest.mark.parametrize(
    ("chunk", "text", "found"),
    [
        ("ass", "a class ass, Ass", ["ass", "Ass"]),
        ("kill you", "I'll KILL \n you", ["KILL \n you"]),
        ("idiot", "an 1d10t", ["1d10t"]),
        ("バカ", "お前はバカだ", ["バカ"]),
        (" ", "a b", []),
    ],
)
def test_a_chunk_is_found_as_it_was_typed(chunk, text, found):
    assert [text[start:end] for start, end in places(chunk, text)] == found


@given(st.text(max_size=4), st.text(max_size=20), st.text(max_size=20))
def test_every_place_lies_within_the_text(chunk, before, after):
    text = f"{before} {chunk} {after}"
    assert all(0 <= start < end <= len(text) for start, end in places(chunk, text))


def test_rows_that_end_every_run_are_named_and_the_answered_ones_are_written(llm, annotate, tmp_path):
    llm.script = {"a": [NOTHING], **{text: [500] * 6 for text in "bcd"}, "e": []}
    result = annotate([{"text": text} for text in llm.script], "--concurrency", 1)
    assert (result.exit_code, "carries on from here" in result.stderr) == (1, True)
    assert [line[:7] for line in result.stderr.splitlines()[:-1]] == ["line 2:", "line 3:", "line 4:"]
    assert [row["text"] for row in written(tmp_path)] == ["a"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--endpoint", "127.0.0.1:{}/v1"], "give a URL such as"),
        (["--llm-key", "secret\n"], "the key can't be used"),
    ],
)
def test_an_address_or_key_that_no_request_can_carry_is_a_wrong_setting(llm, annotate, options, cause):
    result = annotate([{"text": "one"}], *(each.format(llm.server_port) for each in options))
    assert (result.exit_code, cause in result.stderr, "secret" in result.stderr) == (2, True, False)


def test_the_other_columns_of_an_export_are_named_and_left_out(llm, annotate, tmp_path):
    llm.script = {"one": [NOTHING], "two": [NOTHING]}
    rows = [
        {"id": 1, "text": "one", "author": "ann", "likes": 1, "spam": "yes"},
        {"id": 2, "text": "two", "author": "bob", "likes": 12, "spam": None},
    ]
    result = annotate(rows, "--category", "insult")
    assert "not labels: 'author', 'likes'." in result.stderr
    assert written(tmp_path) == [
        {"id": 1, "text": "one", "labels": {"insult": 0, "spam": 1}},
        {"id": 2, "text": "two", "labels": {"insult": 0}},
    ]


def test_a_bad_label_of_a_category_that_is_asked_for_is_still_refused(llm, annotate):
    result = annotate([{"text": "one", "insult": "maybe"}])
    assert (result.exit_code, "must be 1 or 0" in result.stderr, llm.asked) == (1, True, [])
