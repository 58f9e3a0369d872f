"""Records between the consumer and the agent: bounded, in order, and handed out a batch at a time.

An acknowledged offset stands for everything before it in its partition. So a record is only ever dropped
together with all that follow it, in `revoke`, after which the consumer starts again from the last commit.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import NamedTuple, TypeAlias

from aiokafka import ConsumerRecord, TopicPartition

log = logging.getLogger(__name__)

BATCH_RECORDS = 512
BATCH_BYTES = 128 * 1024
"""The model's work follows a text's length, so this bounds a batch's time. A larger record goes alone."""


class Position(NamedTuple):
    """Where the consumer stands, which is beyond its last record after aborted ones or a commit marker."""

    partition: TopicPartition
    offset: int


Entry: TypeAlias = ConsumerRecord | Position


def weight(entry: Entry) -> int:
    if isinstance(entry, Position):
        return 0
    headers = sum(len(name) + len(value or b"") for name, value in entry.headers)
    return len(entry.key or b"") + len(entry.value or b"") + headers


class Batch(NamedTuple):
    records: list[ConsumerRecord]
    acknowledge: Callable[[], None]
    """Allows the offsets to be committed. Does not block, and does not promise that they will be."""


Handler: TypeAlias = Callable[[AsyncIterator[Batch]], Awaitable[None]]
"""It must acknowledge the batches in their order, and leave nothing running when it ends."""


class Inbox:
    def __init__(self) -> None:
        self.acknowledged: dict[TopicPartition, int] = {}
        """The next offset to read in each partition."""
        self._entries: deque[Entry] = deque()
        self._bytes = 0
        self._in_hand = 0
        self._changed = asyncio.Event()
        self._taken = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()
        self._deadline: asyncio.Timeout | None = None

    @property
    def full(self) -> bool:
        return len(self._entries) >= BATCH_RECORDS or self._bytes >= BATCH_BYTES

    async def room(self) -> None:
        """Wait until less than a batch is waiting."""
        while self.full:
            self._taken.clear()
            await self._taken.wait()

    def put(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._entries.append(entry)
            self._bytes += weight(entry)
        self._changed.set()

    async def hand_out(self, handle: Handler) -> None:
        """Call `handle` with the batches that come before the next revocation, again and again, for ever."""
        while True:
            while not self._entries:
                await self._change()
            self._idle.clear()
            self._deadline = deadline = asyncio.timeout(None)
            try:
                async with deadline:
                    await handle(self._batches(deadline))
            except TimeoutError:
                if not deadline.expired():
                    raise
            finally:
                if self._in_hand:
                    log.warning("batch_given_up", extra={"records": self._in_hand})
                self._deadline, self._in_hand = None, 0
                self._idle.set()

    async def revoke(self, grace_seconds: float) -> None:
        """Drop what is waiting, and return once the batches in hand are finished or given up."""
        self._entries.clear()
        self._bytes = 0
        self._taken.set()
        if self._deadline and self._deadline.when() is None:
            self._deadline.reschedule(asyncio.get_running_loop().time() + grace_seconds)
            self._changed.set()
        await self._idle.wait()

    async def _batches(self, deadline: asyncio.Timeout) -> AsyncIterator[Batch]:
        """Each holds whatever is waiting when it is asked for, without lingering for more."""
        while deadline.when() is None:
            if self._entries:
                yield self._take()
            else:
                await self._change()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _take(self) -> Batch:
        records: list[ConsumerRecord] = []
        offsets = {}
        size = 0
        while self._entries and len(records) < BATCH_RECORDS:
            entry = self._entries[0]
            extra = weight(entry)
            if records and size + extra > BATCH_BYTES:
                break
            self._entries.popleft()
            size += extra
            if isinstance(entry, Position):
                offsets[entry.partition] = entry.offset
            else:
                records.append(entry)
                offsets[TopicPartition(entry.topic, entry.partition)] = entry.offset + 1
        self._bytes -= size
        self._in_hand += len(records)
        self._taken.set()

        def acknowledge() -> None:
            self.acknowledged.update(offsets)
            self._in_hand -= len(records)

        return Batch(records, acknowledge)
