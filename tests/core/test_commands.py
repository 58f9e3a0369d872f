import csv
import io
import json
import os
import pty
import select
import signal
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from showcause.post import Post
from showcause_cli.main import main
from showcause_cli.scanning import CHUNK_CHARACTERS, CHUNK_ROWS, ReadAhead
from tests.support.worker import SHOWCAUSE, environment

ONLY_ZORK = """
    inherit = false
    lists = [{id = "zork", category = "own", terms = ["zork"], patterns = ['=\\w+'], action = "block"}]
"""


@pytest.fixture
def run(tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"SHOWCAUSE_MODEL": str(tiny_bundle)})
    return lambda *arguments, **options: runner.invoke(main, arguments, catch_exceptions=False, **options)


@pytest.fixture
def scan_process(tiny_bundle):
    children = []

    def start(**streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        settings = environment({"model": tiny_bundle}) | {"TERM": "xterm", "PYTHONUTF8": "1"}
        children.append(subprocess.Popen([*SHOWCAUSE, "scan", "-"], env=settings, bufsize=0, **pipes))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()


def answer(child, line):
    child.stdin.write(line)
    assert select.select([child.stdout], [], [], 120)[0]
    return json.loads(child.stdout.readline())


def test_check_quotes_the_evidence_and_passes_no_control_character_to_the_terminal(run, policy_file):
    result = run("check", "[red]zork \x1b[2J\u202e", "--policy", str(policy_file(ONLY_ZORK)), color=True)
    assert result.exit_code == 0
    assert result.stdout.startswith("BLOCK")
    assert "[red]zork \ufffd[2J\ufffd" in result.stdout
    assert 'own 1.00, severity 3: "zork"' in result.stdout


def test_check_reads_standard_input_and_prints_json(run):
    decision = json.loads(run("check", "-", "--json", "--meta", '{"a": 1}', input="hello").stdout)
    assert (decision["meta"], decision["model"][:5], "source" in decision) == ({"a": 1}, "tiny@", False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "a", "--model", "gone"], "gone"),
        (["check", "a", "--policy", "gone.toml"], "gone.toml"),
        (["check", "a", "--meta", "{"], "--meta"),
        (["check", "a", "--threads", "0"], "--threads"),
        (["scan", "gone.csv"], "gone.csv"),
        (["scan", "a post, not a file " * 20], "name too long"),
        (["scan", "."], "directory"),
        (["scan", "a.csv", "--markup", "body=html"], "--text-fields"),
        (["scan", "a.csv", "--markup", "bbcode"], "plain, html, markdown"),
        (["scan", "a.csv", "--skip", "op"], "PATH=VALUE"),
        (["scan", "a.csv", "--text-fields", ","], "--text-fields"),
        (["worker", "--decoder", "no_such_module:decode"], "PYTHONPATH"),
        (["policy", "check", "gone.toml"], "gone.toml"),
    ],
)
def test_a_wrong_setting_gives_one_line_and_status_2(run, arguments, cause):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_scan_keeps_the_order_reports_bad_rows_and_exits_with_1(run, tmp_path):
    lines = [json.dumps({"id": number, "text": "word " * (number % 9)}) for number in range(2_500)]
    lines[1_200:1_200] = ["oops", '{"body": "x"}', '{"text": "x", "op": "d"}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    result = run("scan", "a.jsonl", "--skip", "op=d")
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == list(range(2_500))
    first, second, summary = result.stderr.splitlines()[:3]
    assert first.startswith("line 1201: not valid JSON")
    assert second == "line 1202: there is no 'text' field; name the text's field with --text-fields"
    assert summary.startswith("2,500 posts")
    assert summary.endswith("Skipped: 1. Bad rows: 2.")
    assert result.exit_code == 1


def test_no_cell_of_the_csv_becomes_a_formula(run, policy_file, tmp_path):
    ids = ["=1+1", " +1", "\t-1", "@a", "＝1", "a;=1", "a\n=1", "007", -5]
    (tmp_path / "a.json").write_text(json.dumps([{"id": id, "text": "=cmd"} for id in ids]))
    result = run("scan", "a.json", "--output-format", "csv", "--policy", str(policy_file(ONLY_ZORK)))
    rows = list(csv.DictReader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"))))
    assert [row["id"] for row in rows] == [
        "'=1+1",
        "' +1",
        "' -1",
        "'@a",
        "'＝1",
        "a;'=1",
        "a =1",
        "007",
        "-5",
    ]
    assert all(row["evidence"].startswith("'=") and row["action"] == "block" for row in rows)


def test_policy_diff_shows_only_the_decisions_that_change(run, policy_file, tmp_path):
    (tmp_path / "a.txt").write_text("hello\nzork\nworld\n")
    old, new = policy_file("inherit = false", "old.toml"), policy_file(ONLY_ZORK)
    result = run("policy", "diff", str(new), "a.txt", "--policy", str(old))
    assert result.stdout == "line:2: allow -> block  +rule zork, +flag own\n  zork\n"
    assert "1 would change, 1 allow -> block" in result.stderr
    change = json.loads(run("policy", "diff", str(old), "a.txt", "--policy", str(new), "--json").stdout)
    assert (change["id"], change["before"]["action"], change["after"]["action"]) == (
        "line:2",
        "block",
        "allow",
    )


@pytest.mark.parametrize(("size", "most"), [(1, CHUNK_ROWS), (100_000, CHUNK_CHARACTERS // 100_000)])
def test_reading_ahead_is_bounded_by_rows_and_by_characters(size, most):
    post = Post.from_text("a" * size)
    chunks = [len(chunk) for chunk in iter(ReadAhead(iter([post] * 3 * most)).take, None)]
    assert (sum(chunks), max(chunks) <= most) == (3 * most, True)


def test_scan_answers_a_slow_pipe_at_once_and_stops_on_ctrl_c(scan_process):
    child = scan_process()
    assert [answer(child, b'{"id": %d, "text": "a"}\n' % number)["id"] for number in (1, 2)] == [1, 2]
    child.send_signal(signal.SIGINT)
    assert child.wait(120) == 1
    assert child.stderr.read().strip() == b"Aborted!"


def test_scan_ends_quietly_when_its_reader_goes(scan_process):
    child = scan_process()
    answer(child, b"first\n")
    child.stdout.close()
    child.stdin.write(b"second\n")
    assert (child.wait(120), child.stderr.read()) == (1, b"")


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_scan_says_in_one_line_that_the_disk_is_full(scan_process):
    with io.FileIO("/dev/full", "w") as full:
        child = scan_process(stdout=full)
    _, errors = child.communicate(b"first\n", 120)
    assert (child.returncode, errors) == (1, b"Error: can't write the results: No space left on device\n")


def test_scan_shows_progress_on_a_terminal(scan_process):
    terminal, its_end = pty.openpty()
    child = scan_process(stderr=its_end)
    os.close(its_end)
    answer(child, b"first\n")
    child.stdin.close()
    shown = b""
    with io.FileIO(terminal) as screen, suppress(OSError):  # Linux's sign that it was closed.
        while more := screen.read(4_096):
            shown += more
    assert "━" in shown.decode()
    assert b"1 post in" in shown
