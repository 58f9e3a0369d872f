"""The real application and network in this process, with a back end that can be held up."""

import asyncio

import httpx
import pytest

from showcause.cache import MemoryCache
from showcause.engine import Engine
from showcause.policy import Policy
from showcause.post import Post, PostFormat
from showcause_cli.http import batcher
from showcause_cli.http import service as service_module
from showcause_cli.http.app import create_app
from showcause_cli.http.service import Service
from showcause_cli.settings.http import HttpConfig
from showcause_models.bundle import Bundle
from showcause_models.embedded import EmbeddedBackend
from showcause_models.errors import BackendUnavailableError
from showcause_models.scorer import Scorer
from tests.http.messages import BODIES
from tests.http.server import KEY


class HeldBackend(EmbeddedBackend):
    def __init__(self, bundle):
        super().__init__(bundle, 1)
        self.go = asyncio.Event()
        self.calls = []
        self.fault = None

    async def infer(self, windows, thorough):
        self.calls.append(len(windows))
        await self.go.wait()
        if self.fault:
            raise self.fault
        return await super().infer(windows, thorough=thorough)


class Rig:
    def __init__(self, folder, max_pending):
        bundle = Bundle.load(folder)
        self.backend = HeldBackend(bundle)
        self.engine = Engine(Scorer(bundle, self.backend), MemoryCache(), Policy.load(None, bundle))
        self.service = Service(self.engine, PostFormat(), HttpConfig(max_pending=max_pending, api_key=KEY))
        self.client = httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(self.service)),
            base_url="http://showcause.test",
            headers={"authorization": f"Bearer {KEY}"},
        )

    def pending(self):
        return self.service.metrics.registry.get_sample_value("showcause_http_pending_posts")

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    async def queue(self, *bodies):
        """Send each body once the last is in hand, and the first is in the back end."""
        requests = []
        for body in bodies:
            before = self.pending()
            requests.append(asyncio.create_task(self.client.post("/v1/decisions", json=body)))
            await self.until(lambda before=before: self.pending() > before and self.backend.calls)
        return requests


@pytest.fixture
def run(tiny_bundle):
    async def with_rig(scenario, max_pending):
        rig = Rig(tiny_bundle, max_pending)
        batching = asyncio.create_task(rig.service.batcher.run())
        try:
            await scenario(rig)
            assert rig.pending() == 0
        finally:
            batching.cancel()
            await rig.engine.close()

    return lambda scenario, max_pending=512: asyncio.run(with_rig(scenario, max_pending))


def posts(count, word="post"):
    return [{"id": f"{word}{i}", "text": f"{word} {i}"} for i in range(count)]


def test_concurrent_requests_share_a_batch_and_each_gets_its_own_answer(run):
    async def scenario(rig):
        requests = await rig.queue(*posts(32))
        rig.backend.go.set()
        answers = await asyncio.gather(*requests)
        assert [answer.json()["id"] for answer in answers] == [post["id"] for post in posts(32)]
        assert rig.backend.calls == [1, 31]

    run(scenario)


def test_clients_that_come_straight_back_end_up_in_one_batch(run, monkeypatch):
    monkeypatch.setattr(batcher, "LINGER_SHARE", 1e9)
    monkeypatch.setattr(batcher, "LINGER_SECONDS", 60)

    async def scenario(rig):
        first = await rig.queue(*posts(4))
        rig.backend.go.set()
        await first[0]
        await asyncio.gather(*first, rig.client.post("/v1/decisions", json={"text": "again"}))
        assert rig.backend.calls == [1, 4]

    run(scenario)


def test_a_single_post_overtakes_a_long_list_which_keeps_its_order(run):
    async def scenario(rig):
        many = [Post.from_text(f"many {i}", id=i) for i in range(300)]
        long_list = asyncio.create_task(rig.service.batcher.decide(many))
        await rig.until(lambda: rig.backend.calls)
        single = asyncio.create_task(rig.service.batcher.decide([Post.from_text("one")]))
        rig.backend.go.set()
        await single
        assert not long_list.done()
        assert [decision.id for decision in await long_list] == list(range(300))

    run(scenario, max_pending=100)


@pytest.mark.parametrize("route", BODIES)
def test_overload_gets_429_while_the_model_is_still_busy_and_then_clears(run, route):
    async def scenario(rig):
        requests = await rig.queue(*posts(3))
        refused = await rig.client.post(route, json=BODIES[route])
        assert (refused.status_code, refused.headers["retry-after"], list(refused.json())) == (
            429,
            "1",
            ["error"],
        )
        rig.backend.go.set()
        assert [answer.status_code for answer in await asyncio.gather(*requests)] == [200] * 3
        assert (await rig.client.post(route, json=BODIES[route])).status_code == 200

    run(scenario, max_pending=3)


@pytest.mark.parametrize("route", BODIES)
def test_overload_is_refused_unread_and_counted_but_never_before_the_key_or_for_a_probe(run, route):
    async def unsendable():
        raise AssertionError("the body was read")
        yield

    async def scenario(rig):
        (request,) = await rig.queue({"text": "hello"})
        assert (await rig.client.post(route, content=unsendable())).status_code == 429
        assert (await rig.client.post(route, headers={"authorization": "Bearer wrong"})).status_code == 401
        assert (await rig.client.get(route)).status_code == 405
        assert (await rig.client.get("/healthz")).status_code == 200
        assert (await rig.client.get("/metrics")).text.count('status="429"} 1.0') == 1
        rig.backend.go.set()
        await request

    run(scenario, max_pending=1)


def test_a_long_post_counts_as_several(run):
    async def scenario(rig):
        (request,) = await rig.queue({"text": "word " * 1000})
        assert rig.pending() == 11
        rig.backend.go.set()
        await request

    run(scenario)


def test_bodies_in_hand_are_bounded_however_few_their_posts(run, monkeypatch):
    monkeypatch.setattr(service_module, "SHARED_BODY_BYTES", 500_000)
    padded = {"text": "hello", "unread": "x" * 900_000}

    async def scenario(rig):
        (request,) = await rig.queue(padded)
        assert (await rig.client.post("/v1/decisions", json=padded)).status_code == 429
        rig.backend.go.set()
        await request
        assert (await rig.client.post("/v1/decisions", json=padded)).status_code == 200

    run(scenario)


def test_a_body_that_stops_arriving_gets_408(run, monkeypatch):
    monkeypatch.setattr(service_module, "UPLOAD_SECONDS", 0.01)

    async def trickle():
        yield b"{"
        await asyncio.Event().wait()

    async def scenario(rig):
        assert (await rig.client.post("/v1/decisions", content=trickle())).status_code == 408

    run(scenario)


def test_the_posts_of_a_client_that_hung_up_are_not_read(run):
    async def scenario(rig):
        (first,) = await rig.queue({"text": "first"})
        messages = iter([{"type": "http.request", "body": b'{"text": "gone"}'}, {"type": "http.disconnect"}])
        scope = {
            "type": "http",
            "method": "POST",
            "path": "/v1/decisions",
            "headers": [],
            "query_string": f"key={KEY}".encode(),
        }
        await create_app(rig.service)(
            scope, lambda: asyncio.sleep(0, next(messages)), lambda _: asyncio.sleep(0)
        )
        await rig.until(lambda: rig.pending() == 1)
        rig.backend.go.set()
        await first
        await rig.client.post("/v1/decisions", json={"text": "last"})
        assert rig.backend.calls == [1, 1]

    run(scenario)


def test_a_dead_back_end_fails_the_whole_queue_at_once_with_503(run):
    async def scenario(rig):
        requests = await rig.queue(*posts(3))
        rig.backend.fault = BackendUnavailableError("down")
        rig.backend.go.set()
        assert [answer.status_code for answer in await asyncio.gather(*requests)] == [503] * 3
        assert rig.backend.calls == [1]

    run(scenario)


def test_an_outage_is_logged_with_its_cause_but_not_for_each_request(run, caplog, monkeypatch):
    monkeypatch.setattr("showcause_cli.http.batcher.QUIET_SECONDS", 3_600)

    async def scenario(rig):
        rig.backend.fault = BackendUnavailableError("down")
        rig.backend.go.set()
        for _ in range(3):
            assert (await rig.client.post("/v1/decisions", json={"text": "hello"})).status_code == 503

    run(scenario)
    assert [each.cause for each in caplog.records if each.msg == "unavailable"] == ["down"]


def test_a_bug_in_one_batch_gives_500_and_the_next_is_served(run):
    async def scenario(rig):
        rig.backend.fault = RuntimeError("zanzibar")
        rig.backend.go.set()
        failed = await rig.client.post("/v1/decisions", json={"text": "hello"})
        assert (failed.status_code, "zanzibar" in failed.text) == (500, False)
        rig.backend.fault = None
        assert (await rig.client.post("/v1/decisions", json={"text": "hello"})).status_code == 200

    run(scenario)


@pytest.mark.parametrize("route", BODIES)
def test_a_request_cut_off_at_the_end_of_the_drain_gets_503_in_its_apis_shape(run, route):
    async def scenario(rig):
        request = asyncio.create_task(rig.client.post(route, json=BODIES[route]))
        await rig.until(lambda: rig.backend.calls)
        request.cancel()  # The application runs in this task, and uvicorn cancels its task.
        await asyncio.wait([request])
        assert not request.cancelled()
        assert (request.result().status_code, list(request.result().json())) == (503, ["error"])
        await rig.until(lambda: rig.pending() == 0)

    run(scenario)
