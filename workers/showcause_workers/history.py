"""Finding a time in a topic: where a new group starts, and the records of a time range."""

import contextlib
from collections.abc import AsyncGenerator, Sequence
from datetime import datetime
from typing import Literal

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from showcause_workers.cluster import Cluster

Moment = Literal["earliest", "latest"] | datetime

POLL_RECORDS = 256


async def offsets_at(
    consumer: AIOKafkaConsumer, partitions: Sequence[TopicPartition], moment: Moment
) -> dict[TopicPartition, int]:
    """The first offset at or after `moment` in each partition, or its end if it has none."""
    ends = consumer.beginning_offsets if moment == "earliest" else consumer.end_offsets
    offsets: dict[TopicPartition, int] = await ends(partitions)
    if isinstance(moment, datetime):
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, _milliseconds(moment)))
        offsets |= {partition: first.offset for partition, first in found.items() if first}
    return offsets


async def place_group(cluster: Cluster, group: str, topics: Sequence[str], start: Moment) -> None:
    """Commit `start` for the group in each topic that it has never read.

    Doing this once, in place of a reset rule, means that a restart before the first commit skips nothing,
    and that a partition added later is read from its beginning.
    """
    partitions = await cluster.partitions(topics)
    async with cluster.reader(group) as consumer:
        consumer.assign(partitions)
        known = {each.topic for each in partitions if await consumer.committed(each) is not None}
        if new := [each for each in partitions if each.topic not in known]:
            # Kafka refuses if the group has members, and then one of them has placed it already.
            with contextlib.suppress(errors.CommitFailedError):
                await consumer.commit(await offsets_at(consumer, new, start))


async def read(
    cluster: Cluster, topics: Sequence[str], since: Moment, until: Moment | None
) -> AsyncGenerator[list[ConsumerRecord]]:
    """Give the records stamped from `since` and before `until`; with no `until`, go on for ever."""
    first = _milliseconds(since) if isinstance(since, datetime) else None
    last = _milliseconds(until) if isinstance(until, datetime) else None

    def wanted(record: ConsumerRecord) -> bool:
        stamp = record.timestamp or 0
        return (first is None or stamp >= first) and (last is None or stamp < last)

    partitions = await cluster.partitions(topics)
    async with cluster.reader() as consumer:
        consumer.assign(partitions)
        for partition, offset in (await offsets_at(consumer, partitions, since)).items():
            consumer.seek(partition, offset)
        # Producers set the timestamps, so a record in the range can lie beyond one that is past it.
        ends = await offsets_at(consumer, partitions, "earliest" if until == "earliest" else "latest")
        while until is None or (
            partitions := [p for p in partitions if await consumer.position(p) < ends[p]]
        ):
            if until is None:
                partitions = await _with_new_partitions(consumer, topics)
            fetched = await consumer.getmany(*partitions, timeout_ms=200, max_records=POLL_RECORDS)
            yield [
                record
                for partition, records in fetched.items()
                for record in records
                if wanted(record) and (until is None or record.offset < ends[partition])
            ]


async def _with_new_partitions(consumer: AIOKafkaConsumer, topics: Sequence[str]) -> list[TopicPartition]:
    """They are read from their beginning. A new assignment forgets the others' positions."""
    assigned = consumer.assignment()
    known = {TopicPartition(name, n) for name in topics for n in consumer.partitions_for_topic(name) or ()}
    if known - assigned:
        positions = {each: await consumer.position(each) for each in assigned}
        consumer.assign(list(assigned | known))
        for partition, offset in positions.items():
            consumer.seek(partition, offset)
    return list(assigned | known)


def _milliseconds(moment: datetime) -> int:
    return max(0, round(moment.timestamp() * 1000))
