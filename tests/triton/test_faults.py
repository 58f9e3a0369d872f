"""Whatever goes wrong with Triton, the client raises BackendUnavailableError, and recovers by itself."""

import asyncio
import contextlib
import math
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from showcause_models import triton_pool
from showcause_models.bundle import Bundle
from showcause_models.errors import BackendUnavailableError, SettingError, ShowcauseError
from showcause_models.triton import TritonBackend
from showcause_models.triton_contract import model_name
from showcause_training.triton.local import LocalTriton
from showcause_training.triton.repository import export
from tests.support.processes import wait_until
from tests.support.triton import require_triton
from tests.triton.support import assert_same, connected, edit, make_windows


def group_members(leader):
    """The live processes of a process group."""
    members = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            state, _, group = (process / "stat").read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(group) == leader and state != "Z":
            members.append(int(process.name))
    return members


async def until_it_answers(backend):
    """For a short deadline, which a busy test machine may miss with a healthy server."""
    for _ in range(20):
        with contextlib.suppress(BackendUnavailableError):
            return await backend.check()
    return await backend.check()


def test_a_killed_server_is_unavailable_and_the_first_call_after_its_restart_works(triton, bundle, run):
    windows = make_windows(bundle, [8, 100])

    async def scenario():
        async with connected(bundle, triton.url) as backend:
            before = await backend.infer(windows)
            triton.stop()
            for _ in range(5):
                with pytest.raises(BackendUnavailableError, match=f"Triton at {triton.url} is unavailable"):
                    await backend.infer(windows)
            triton.start()
            assert_same(await backend.infer(windows), before)

    run(scenario())


def test_a_frozen_server_fails_at_the_deadline_and_works_when_thawed(triton, bundle, run):
    windows = make_windows(bundle, [128] * 300)

    async def scenario():
        async with connected(bundle, triton.url, deadline=3) as backend:
            await until_it_answers(backend)
            triton.freeze()
            for call in (backend.infer(windows), backend.check()):
                with pytest.raises(BackendUnavailableError, match="did not answer within 3 s"):
                    await call
            triton.thaw()
            await until_it_answers(backend)

    run(scenario())


def test_a_deadline_without_end_is_not_missed_at_once(shared_triton, bundle, run):
    async def scenario():
        async with connected(bundle, shared_triton.url, deadline=math.inf) as backend:
            assert len(await backend.infer(make_windows(bundle, [8]))) == 1

    run(scenario())


def test_a_slow_server_is_sent_less_at_once_so_that_the_work_finishes(start_triton, bundle, run):
    triton = start_triton()
    folder = export(bundle, triton.repository, "python", instances=1, max_batch_size=1)
    edit(folder / "1" / "model.py", "cuts =", "__import__('time').sleep(1.25)\n        cuts =")
    (folder / "config.pbtxt").write_text((folder / "config.pbtxt").read_text().partition("model_warmup")[0])
    triton.load(bundle.folder)

    async def scenario():
        # Sent together, the last four would miss the deadline.
        async with connected(bundle, triton.url, deadline=5) as backend:
            assert len(await backend.infer(make_windows(bundle, [8] * 7))) == 7

    run(scenario())


def test_a_server_that_says_ready_but_cannot_run_the_model_fails_the_check(triton, bundle, run):
    for member in set(group_members(triton.pid)) - {triton.pid}:
        os.kill(member, signal.SIGSTOP)
    with triton.client() as client:
        assert client.is_model_ready(model_name(bundle))

    async def scenario():
        async with connected(bundle, triton.url, deadline=1) as backend:
            with pytest.raises(BackendUnavailableError):
                await backend.check()

    run(scenario())


def test_a_missing_model_is_named_and_is_used_once_it_is_loaded(triton, other_tiny_bundle, run):
    other = Bundle.load(other_tiny_bundle)
    windows = make_windows(other, [8])

    async def scenario():
        async with connected(other, triton.url) as backend:
            with pytest.raises(BackendUnavailableError, match=f"does not serve showcause-{other.digest}"):
                await backend.check()
            triton.load(other_tiny_bundle)
            assert len(await backend.infer(windows)) == 1

    run(scenario())


def test_another_bundle_under_our_name_is_refused(start_triton, bundle, other_tiny_bundle, run):
    triton, other = start_triton(), Bundle.load(other_tiny_bundle)
    folder = export(other, triton.repository, "python", instances=1)
    edit(folder / "config.pbtxt", model_name(other), model_name(bundle))
    shutil.move(folder, triton.repository / model_name(bundle))
    triton.load(bundle.folder)

    async def scenario():
        async with connected(bundle, triton.url) as backend:
            with pytest.raises(BackendUnavailableError, match=f"digest is '{other.digest}'"):
                await backend.infer(make_windows(bundle, [8]))

    run(scenario())


@pytest.mark.parametrize(
    ("when", "blamed"),
    [
        ("parts['ids'][0].shape[1] == 128", BackendUnavailableError),
        ("parts['length'][0][0] == 99", ShowcauseError),
    ],
    ids=["on any input the server is blamed", "on one text the text is"],
)
def test_scores_that_are_not_numbers_are_never_an_answer(start_triton, bundle, run, when, blamed):
    triton = start_triton()
    folder = export(bundle, triton.repository, "python", instances=1)
    edit(folder / "1" / "model.py", "cuts =", f"if {when}: results[0][:] = np.nan\n        cuts =")
    triton.load(bundle.folder)

    async def scenario():
        async with connected(bundle, triton.url) as backend:
            await backend.check()
            with pytest.raises(ShowcauseError, match=r"not finite|overflowed") as raised:
                await backend.infer(make_windows(bundle, [8, 99]))
            assert raised.type is blamed

    run(scenario())


def test_a_failure_of_dns_is_named_but_does_not_drop_known_servers(shared_triton, bundle, run, monkeypatch):
    async def fail(name, port):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    async def scenario():
        async with connected(bundle, shared_triton.url) as old, connected(bundle, shared_triton.url) as new:
            await old.check()
            monkeypatch.setattr(triton_pool, "look_up", fail)
            await old.check()
            with pytest.raises(BackendUnavailableError, match="can't be looked up: Temporary failure"):
                await new.check()

    run(scenario())


def test_closing_during_a_check_leaves_no_task_behind(triton, bundle, run):
    async def scenario():
        triton.freeze()
        async with connected(bundle, triton.url) as backend:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(backend.check(), 0.3)
        await asyncio.sleep(0)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    run(scenario())


@pytest.mark.parametrize(
    "url",
    ["", "http://triton:8000", "triton:grpc", "triton:70000", "a:1,", "me:secret@triton:8001", "a..b:1"],
)
def test_a_url_that_is_not_host_and_port_is_a_wrong_setting(bundle, url):
    with pytest.raises(SettingError, match="HOST:PORT"):
        TritonBackend(bundle, url)


def test_a_local_server_leaves_no_process_or_file_behind(bundle):
    require_triton()
    with LocalTriton(bundle) as triton:
        leader, regions = triton.pid, f"{triton.repository.parent.name}*"
        assert len(group_members(leader)) > 1
        assert list(Path("/dev/shm").glob(regions))
    wait_until(lambda: not group_members(leader), "the killed processes to end")
    assert not list(Path("/dev/shm").glob(regions))
    assert not triton.repository.parent.exists()


def test_a_local_server_that_cannot_load_its_model_says_why(bundle):
    require_triton()
    triton = LocalTriton(bundle)
    (triton.repository / model_name(bundle) / "1" / "model.onnx").unlink()
    with pytest.raises(ShowcauseError, match=r"did not start: .*model\.onnx"), triton:
        pass


def test_a_failed_call_leaves_its_caller_able_to_time_out(bundle, run, start_triton, tiny_bundle):
    server = start_triton(tiny_bundle)

    async def scenario():
        async with connected(bundle, server.url) as backend, asyncio.timeout(None) as limit:
            await backend.check()
            server.stop()
            with pytest.raises(BackendUnavailableError):
                await backend.infer(make_windows(bundle, [8]))
            limit.reschedule(0)  # As a rebalance gives up a batch.
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        run(scenario())
