"""However it ends, no process is left. `finish` checks that."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.demo.running import Demo
from tests.support.processes import wait_until
from tests.support.triton import require_triton


@pytest.fixture
def demo(tmp_path, tiny_bundle):
    """Its worker has just been launched, and it will wait for posts on standard input."""
    with Demo(tmp_path, "--input", "-", "--json", "--model", tiny_bundle) as started:
        started.wait_for(lambda: started.running("--brokers="), "the worker is launched")
        yield started


def send(demo):
    demo.child.stdin.write(b'{"text": "hello"}\n')
    demo.child.stdin.flush()


def decide_one(demo):
    send(demo)
    demo.wait_for(demo.decisions, "a post is decided while its pipe is still open")


def test_ctrl_c_in_the_middle_of_the_input_leaves_nothing(demo):
    decide_one(demo)
    os.killpg(demo.child.pid, signal.SIGINT)
    assert demo.finish() == 1


def test_sigterm_while_it_starts_leaves_nothing(demo):
    demo.child.terminate()
    assert demo.finish() == 1


def test_kill_9_takes_the_worker_and_the_cache_with_it(demo):
    assert len(demo.processes()) >= 2 + bool(shutil.which("redis-server"))
    demo.child.kill()
    wait_until(lambda: not demo.processes(), "its children end")


def test_kill_9_takes_triton_with_it(tmp_path, tiny_bundle):
    require_triton()
    with Demo(tmp_path, "--triton", "--input", "-", "--model", tiny_bundle) as demo:
        demo.wait_for(lambda: demo.running("--triton-url="), "the worker is launched")
        assert demo.running("tritonserver")
        demo.child.kill()
        wait_until(lambda: not demo.processes(), "Triton and its model process end")


def test_a_worker_that_dies_ends_the_demo_with_one_line(demo):
    decide_one(demo)
    demo.running("--brokers=")[0].kill()
    send(demo)
    assert demo.finish() == 1
    assert demo.err.splitlines()[-1] == "Error: the worker was killed by signal 9"


@pytest.mark.parametrize("flags", [["--json"], []])
def test_a_full_disk_ends_the_demo_with_one_line(tmp_path, tiny_bundle, flags):
    with (
        Path("/dev/full").open("wb") as full,
        Demo(tmp_path, *flags, "--model", tiny_bundle, stdout=full, PYTHONUNBUFFERED="") as demo,
    ):
        assert demo.finish() == 1
    assert demo.err.splitlines()[-1] == "Error: can't write the results: No space left on device"


def test_a_closed_pipe_leaves_nothing_and_no_traceback(tmp_path, tiny_bundle):
    with Demo(tmp_path, "--input", "-", "--model", tiny_bundle, stdout=subprocess.PIPE) as demo:
        demo.wait_for(lambda: demo.running("--brokers="), "the worker is launched")
        demo.child.stdout.close()
        send(demo)
        assert demo.finish() == 1
    assert "Exception" not in demo.err
