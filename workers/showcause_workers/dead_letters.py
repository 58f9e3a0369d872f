"""Reading dead letters back, and sending them round again."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, ConsumerRecord

from showcause_workers import history
from showcause_workers.cluster import Cluster, explained
from showcause_workers.delivery import TOO_LARGE, producer_for
from showcause_workers.outcomes import MESSAGE, REASON, SOURCE, TRUNCATED


class Selection(NamedTuple):
    topic: str
    since: history.Moment
    until: history.Moment
    reason: str | None


class Letter(NamedTuple):
    record: ConsumerRecord
    reason: str
    message: str
    source: str
    truncated: bool

    @classmethod
    def of(cls, record: ConsumerRecord) -> "Letter":
        headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        reason, message, source = (headers.get(name, "") for name in (REASON, MESSAGE, SOURCE))
        return cls(record, reason, message, source, TRUNCATED in headers)


async def read(cluster: Cluster, selection: Selection) -> AsyncGenerator[list[Letter]]:
    """Stops at the topic's end as it was at the start, so a letter that fails again is not met again."""
    topic, since, until, reason = selection
    async with contextlib.aclosing(history.read(cluster, [topic], since, until)) as batches:
        async for records in batches:
            letters = (Letter.of(record) for record in records if record.value is not None)
            yield [letter for letter in letters if reason in (None, letter.reason)]


async def resend(cluster: Cluster, selection: Selection, destination: str | None) -> tuple[int, int]:
    """Publish each letter's key and bytes to `destination`, or to the topic that it came from.

    Counts those that the broker confirmed, and those left: cut, too large, or of a topic that is gone.
    """
    sent = left = 0
    known = (await cluster.require_topics([selection.topic, *filter(None, [destination])])).topics()
    async with producer_for(cluster) as producer, contextlib.aclosing(read(cluster, selection)) as batches:
        async for letters in batches:
            routed = ((destination or letter.source.partition(":")[0], letter) for letter in letters)
            whole = [
                (topic, letter.record.value, letter.record.key)
                for topic, letter in routed
                if topic in known and not letter.truncated
            ]
            with explained():
                taken = await _publish(producer, whole)
            sent, left = sent + taken, left + len(letters) - taken
    return sent, left


async def _publish(producer: AIOKafkaProducer, messages: list[tuple[str, bytes, bytes | None]]) -> int:
    """Count those confirmed. The broker refuses in groups, so only one sent alone is surely too large."""
    receipts = [await producer.send(*message) for message in messages]
    taken = 0
    for message, accepted in zip(messages, await asyncio.gather(*map(_taken, receipts)), strict=True):
        taken += accepted or await _taken(await producer.send(*message))
    return taken


async def _taken(receipt: Awaitable[object]) -> bool:
    """A record that its topic took compressed can be too large for it on its own."""
    try:
        await receipt
    except TOO_LARGE:
        return False
    return True
