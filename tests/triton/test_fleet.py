"""Several clients and several servers. The counts are Triton's own."""

import asyncio

import pytest

from showcause_models import triton_pool
from showcause_models.errors import BackendUnavailableError
from showcause_models.triton_server import Address
from showcause_training.triton.repository import export
from tests.triton.support import assert_same, connected, edit, make_windows, work_until


def windows_run(server, bundle):
    return server.statistics(bundle.folder).inference_count


@pytest.fixture
def pods(monkeypatch):
    """The servers behind a name, as a headless Service lists its ready pods."""
    listed = []

    async def look_up(name, port):
        return {Address(name, "127.0.0.1", server.grpc_port) for server in listed}

    monkeypatch.setattr(triton_pool, "look_up", look_up)
    monkeypatch.setattr(triton_pool, "SURVEY_SECONDS", 0.1)
    return listed


def test_requests_are_split_to_the_servers_max_batch_size(start_triton, bundle, run):
    triton = start_triton()
    export(bundle, triton.repository, "python", instances=1, max_batch_size=3)
    triton.load(bundle.folder)

    async def scenario():
        async with connected(bundle, triton.url) as backend:
            assert len(await backend.infer(make_windows(bundle, [8] * 50))) == 50

    run(scenario())
    assert max(each.batch_size for each in triton.statistics(bundle.folder).batch_stats) == 3


def test_one_call_has_several_requests_in_flight(start_triton, bundle, run):
    triton = start_triton()
    folder = export(bundle, triton.repository, "python", instances=1)
    edit(folder / "config.pbtxt", "max_queue_delay_microseconds: 0", "max_queue_delay_microseconds: 2000000")
    triton.load(bundle.folder)

    async def scenario():
        async with connected(bundle, triton.url) as backend:
            await backend.infer(make_windows(bundle, [128] * 64))

    run(scenario())
    # A request holds 16 such windows, so a larger batch was merged from requests that waited together.
    assert max(each.batch_size for each in triton.statistics(bundle.folder).batch_stats) > 16


def test_two_servers_share_the_load(start_triton, bundle, run):
    servers = [start_triton(bundle.folder), start_triton(bundle.folder)]
    windows = make_windows(bundle, [128] * 32)

    async def scenario():
        async with connected(bundle, ",".join(server.url for server in servers)) as backend:
            await work_until(
                backend, windows, lambda: all(windows_run(each, bundle) > 16 for each in servers)
            )
            before = [windows_run(server, bundle) for server in servers]
            for _ in range(20):
                await backend.infer(windows)
            return [windows_run(server, bundle) - old for server, old in zip(servers, before, strict=True)]

    shares = run(scenario())
    assert sum(shares) == 20 * 32
    assert min(shares) >= sum(shares) / 3


def test_a_new_pod_gets_work_and_one_that_left_gets_none(start_triton, pods, bundle, run):
    old, new = start_triton(bundle.folder), start_triton(bundle.folder)
    windows = make_windows(bundle, [8] * 10)

    async def scenario():
        pods.append(old)
        async with connected(bundle, "pods:8001") as backend:
            await backend.infer(windows)
            warm_up = windows_run(new, bundle)
            pods.append(new)
            await work_until(backend, windows, lambda: windows_run(new, bundle) > warm_up + len(windows))
            pods.remove(old)
            for _ in range(2):  # the first may join a survey that began before the change
                await backend.check()
            await asyncio.to_thread(old.freeze)
            before = windows_run(new, bundle)
            for _ in range(10):
                await asyncio.wait_for(backend.infer(windows), 60)
            assert windows_run(new, bundle) >= before + 10 * len(windows)

    run(scenario())


def test_a_call_after_a_pause_finds_the_pod_that_replaced_the_last_one(
    triton, shared_triton, pods, bundle, run
):
    windows = make_windows(bundle, [8, 20, 40, 100])

    async def scenario():
        pods.append(triton)
        async with connected(bundle, "pods:8001") as backend:
            before = await backend.infer(windows)
            pods[:] = [shared_triton]
            triton.stop()
            await asyncio.sleep(2 * triton_pool.SURVEY_SECONDS)
            assert_same(await backend.infer(windows), before)

    run(scenario())


@pytest.mark.parametrize("fault", ["stop", "freeze", "unload"])
def test_when_one_of_two_servers_fails_no_call_does(start_triton, shared_triton, bundle, run, fault):
    failing = start_triton(bundle.folder)
    windows = make_windows(bundle, [8, 20, 40, 100] * 5)

    async def scenario():
        async with connected(bundle, f"{failing.url},{shared_triton.url}", deadline=5) as backend:
            await work_until(backend, windows, lambda: windows_run(failing, bundle) > 30)
            expected = await backend.infer(windows)
            getattr(failing, fault)(*([bundle.folder] if fault == "unload" else []))
            for _ in range(5):
                assert_same(await backend.infer(windows), expected)
            await backend.check()

    run(scenario())


def test_a_server_in_another_precision_gets_no_work(start_triton, shared_triton, pods, bundle, run):
    other = start_triton()
    edit(export(bundle, other.repository, "python", instances=1) / "config.pbtxt", '"int8"', '"fp16"')
    other.load(bundle.folder)

    async def scenario():
        pods.append(shared_triton)
        async with connected(bundle, "pods:8001") as backend:
            await backend.check()
            pods[:] = [other]
            with pytest.raises(BackendUnavailableError, match="in fp16, and this process began with int8"):
                await backend.check()
            with pytest.raises(BackendUnavailableError):
                await backend.infer(make_windows(bundle, [8]))
            assert backend.precision == "int8"

    run(scenario())
