"""All that reaches into the private parts of Faust and its consumer. tests/worker/test_driver.py pins them.

Faust runs the agent, the consumer's thread and the commit timer. Its path from consumer to agent is replaced
here, because that path spends several tasks on each record, counts its buffer in records rather than bytes,
stops committing at a gap in the offsets, waits without limit in a rebalance, and can't read only what is
committed.
"""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from faust.transport.drivers import aiokafka as stock
from mode import Service

from showcause_workers import metrics
from showcause_workers.cluster import Cluster, explained
from showcause_workers.health import Health
from showcause_workers.inbox import BATCH_BYTES, BATCH_RECORDS, Entry, Handler, Inbox, Position, weight

log = logging.getLogger(__name__)
faust_log = logging.getLogger("faust.services")
"""Or Faust's chatter would be logged as this module's, since our classes inherit it."""
T = TypeVar("T")

BATCH_GRACE_SECONDS = 10.0
REQUEST_SECONDS = 5.0
LAG_SECONDS = 2.0
REBALANCE_SECONDS = 30
POLL_RECORDS = 32
"""Records unpacked between looks at their size, since a compressed fetch can hold many large ones."""


@dataclass(frozen=True)
class Subscription:
    cluster: Cluster
    group: str
    topics: tuple[str, ...]
    session_seconds: float


class ConsumerThread(stock.AIOKafkaConsumerThread):
    """Its coroutines run on the thread's own loop, so heartbeats go on however busy the agent is."""

    consumer: "Consumer"
    logger = faust_log

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        subscription = self.consumer.subscription
        self.revocations = 0
        self._positions: dict[TopicPartition, int] = {}
        self.client = AIOKafkaConsumer(
            **subscription.cluster.client_options(REBALANCE_SECONDS + 5),
            group_id=subscription.group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # So that `_reset` can count what retention took.
            isolation_level="read_committed",
            max_partition_fetch_bytes=256 * 1024,
            session_timeout_ms=int(subscription.session_seconds * 1000),
            rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=sys.maxsize,  # A full inbox is no sign of a stuck worker; liveness judges.
            metadata_max_age_ms=10_000,  # How soon new partitions are noticed.
        )
        return self.client

    async def join(self) -> None:
        self.client.subscribe(self.consumer.subscription.topics, listener=Listener(self))

    def revoked(self) -> None:
        self.revocations += 1
        self._positions.clear()

    def hurry(self, hurried: bool) -> None:
        """How long a broker may hold an empty fetch. Some answer no sooner, and each fetch costs CPU."""
        self.client._fetcher._fetch_max_wait_ms = 10 if hurried else 200

    async def poll(self) -> tuple[int, list[Entry]]:
        """Wait a second at most for about a batch, and say how many revocations came before it."""
        fetcher, state = self.client._fetcher, self.client._subscription
        if fetcher.error_future.done():
            raise errors.KafkaError("the client stopped fetching")
        self.client._coordinator.check_errors()
        entries: list[Entry] = []
        unplaced = None
        with state.fetch_context():
            try:
                await self._unpack(entries)
            except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError) as error:
                unplaced = error.args[0]
        # Only the first fetch of `_unpack` can suspend, so all these entries belong to one assignment.
        polled = self.revocations, entries + self._moved()
        if unplaced:
            await self._reset(unplaced)
        return polled

    async def _unpack(self, entries: list[Entry]) -> None:
        size = 0
        while len(entries) < BATCH_RECORDS and size < BATCH_BYTES:
            fetched = await self.client._fetcher.fetched_records((), 0 if entries else 1, POLL_RECORDS)
            for records in fetched.values():
                entries += records
                size += sum(map(weight, records))
            if not fetched:
                return

    def _moved(self) -> list[Entry]:
        state = self.client._subscription
        if state.reassignment_in_progress:
            return []
        moved: list[Entry] = []
        for partition in state.assigned_partitions():
            place = state.subscription.assignment.state_value(partition)
            if place.has_valid_position and place.position != self._positions.get(partition):
                self._positions[partition] = place.position
                moved.append(Position(partition, place.position))
        return moved

    async def _reset(self, unplaced: TopicPartition | dict[TopicPartition, int]) -> None:
        """Go to the oldest record of a partition that has no commit, or whose commit is no longer in it."""
        ((partition, wanted),) = unplaced.items() if isinstance(unplaced, dict) else [(unplaced, None)]
        if partition not in self.client.assignment() or not await self.client.seek_to_beginning(partition):
            return
        if wanted is not None:
            oldest = await self.client.position(partition)
            metrics.EXPIRED.inc(max(0, oldest - wanted))
            log.error("offsets_expired", extra={**partition._asdict(), "wanted": wanted, "oldest": oldest})

    async def lags(self) -> dict[TopicPartition, int]:
        await self.client._coordinator.ensure_coordinator_known()  # For a worker that has no partitions.
        partitions = list(self.client.assignment())
        committed = await self.client._coordinator.fetch_committed_offsets(partitions)
        starts = await self.client.beginning_offsets([p for p in partitions if p not in committed])
        starts |= {partition: commit.offset for partition, commit in committed.items()}
        ends = await self.client.end_offsets(partitions)
        return {partition: max(0, end - starts[partition]) for partition, end in ends.items()}


class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, thread: ConsumerThread) -> None:
        self._thread = thread

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._thread.revoked()
        await _on(self._thread.parent_loop, self._thread.consumer.release())

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._thread.parent_loop.call_soon_threadsafe(self._thread.consumer.accept, assigned)


class Consumer(stock.Consumer):
    """Fills the inbox and commits what was acknowledged. Its methods run on the agent's loop."""

    _thread: ConsumerThread
    logger = faust_log

    def __init__(self, app: faust.App, subscription: Subscription, health: Health) -> None:
        self.subscription = subscription
        self.inbox = Inbox()
        self.joined = asyncio.Event()
        self._health = health
        self._committed: dict[TopicPartition, int] = {}
        self._committing = asyncio.Lock()
        self._leaving = False
        hooks = {"on_partitions_revoked": None, "on_partitions_assigned": None}
        super().__init__(app.transport, self.inbox.put, **hooks, loop=app.loop, beacon=app.beacon)

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def fill_inbox(self) -> None:
        with explained():
            await _on(self._thread.thread_loop, self._thread.join())
            while not self._leaving:
                revocations, entries = await _on(self._thread.thread_loop, self._thread.poll())
                if revocations == self._thread.revocations and not self._leaving:
                    self.inbox.put(entries)
                self._thread.hurry(bool(entries) and not self.inbox.full)
                await self.inbox.room()

    async def watch_lag(self) -> None:
        """Asking for the lag also shows whether the brokers answer."""
        await self.joined.wait()
        while True:
            try:
                async with asyncio.timeout(REQUEST_SECONDS):
                    lags = await _on(self._thread.thread_loop, self._thread.lags())
            except (TimeoutError, errors.KafkaError) as error:
                self._health.wait_for("kafka", str(error) or f"no answer in {REQUEST_SECONDS:g} s")
            else:
                self._health.resume("kafka")
                metrics.LAG.clear()
                for partition, lag in lags.items():
                    metrics.LAG.labels(*partition).set(lag)
            await asyncio.sleep(LAG_SECONDS)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """A commit that fails costs duplicates at worst, so it is left for the next one."""
        try:
            async with asyncio.timeout(REQUEST_SECONDS), self._committing:
                offsets = dict(self.inbox.acknowledged.items() - self._committed.items())
                if offsets:
                    await _on(self._thread.thread_loop, self._thread.client.commit(offsets))
                    self._committed |= offsets
        except (TimeoutError, errors.KafkaError) as error:
            log.warning("commit_failed", extra={"cause": type(error).__name__})
            return False
        return True

    def accept(self, partitions: Iterable[TopicPartition]) -> None:
        metrics.REBALANCES.inc()
        log.info(
            "assigned", extra={"partitions": [f"{topic}:{number}" for topic, number in sorted(partitions)]}
        )
        self._health.waiting.pop("group", None)
        self.joined.set()

    async def release(self) -> None:
        """Finish or give up the batches in hand, and commit, within the two deadlines."""
        self._health.waiting["group"] = "rebalancing"
        held_up = self._health.waiting.keys() & {"deciding", "delivery"}
        await self.inbox.revoke(0 if held_up else BATCH_GRACE_SECONDS)
        await self.commit()
        self.inbox.acknowledged.clear()
        self._committed.clear()

    async def leave(self) -> None:
        self._leaving = True
        await self.release()

    async def verify_all_partitions_active(self) -> None:
        """Faust's check reads state that only its own path keeps. `Health` does the job."""


class Stream(faust.Stream[bytes]):
    logger = faust_log

    async def each_batch(self, handle: Handler) -> None:
        """Stands in for `noack_take`, which acknowledges nothing either. It never returns."""
        await cast(App, self.app).source.inbox.hand_out(handle)


class App(faust.App):
    """An app of one consumer and its agent: no tables, web server, producer or data folder."""

    logger = faust_log

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        def server(self) -> list[Service]:
            return [self.app.consumer, *self.agents()]

    def __init__(self, subscription: Subscription, health: Health) -> None:
        super().__init__(
            "showcause",
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{broker}" for broker in subscription.cluster.brokers],
            broker_commit_interval=1.0,
            env_prefix="SHOWCAUSE_FAUST_",  # Or it would obey another program's BROKER_URL.
            Stream=Stream,
        )
        self.consumer = self.source = Consumer(self, subscription, health)

    def _create_directories(self) -> None:
        pass

    async def on_stop(self) -> None:
        await self.source.leave()


def _on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    """Run on another thread's loop. Unlike with Faust's `call_thread`, cancelling reaches the work."""
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))
