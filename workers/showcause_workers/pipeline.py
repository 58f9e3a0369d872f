"""The agent's work on its batches. The order of its steps is the delivery guarantee."""

import asyncio
import collections
import logging
from collections.abc import AsyncIterator, Sequence

from showcause_workers import metrics
from showcause_workers.deciding import Decider
from showcause_workers.delivery import Delivery
from showcause_workers.health import Health
from showcause_workers.inbox import Batch
from showcause_workers.outcomes import DeadLetter, Decided, Outcome, source_of

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, decider: Decider, delivery: Delivery, health: Health) -> None:
        self._decider = decider
        self._delivery = delivery
        self._health = health

    async def handle(self, batches: AsyncIterator[Batch]) -> None:
        """Decide each batch while the one before it is delivered.

        Safe to cancel or kill at any point: whatever was not acknowledged is read again.
        """
        delivering = None
        try:
            async with asyncio.TaskGroup() as group:
                async for batch in batches:
                    with self._health.working():
                        outcomes = await self._decider.decide(batch.records)
                    # An offset stands for all before it, so a batch must never overtake an unconfirmed one.
                    if delivering:
                        await delivering
                    delivering = group.create_task(self._deliver(batch, outcomes))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _deliver(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        with self._health.working(), metrics.STAGE_SECONDS.labels("deliver").time():
            confirmed = await self._delivery.deliver(outcomes)
        batch.acknowledge()
        if batch.records:
            _report(batch, confirmed)


def _report(batch: Batch, outcomes: Sequence[Outcome]) -> None:
    tombstones = sum(record.value is None for record in batch.records)
    metrics.SKIPPED.labels("tombstone").inc(tombstones)
    metrics.SKIPPED.labels("filtered").inc(len(batch.records) - len(outcomes) - tombstones)
    metrics.BATCH_RECORDS.observe(len(batch.records))

    decisions = [outcome.decision for outcome in outcomes if isinstance(outcome, Decided)]
    for action, count in collections.Counter(decision.action for decision in decisions).items():
        metrics.DECISIONS.labels(action).inc(count)
    flags = (name for decision in decisions for name, label in decision.labels.items() if label.flagged)
    for category, count in collections.Counter(flags).items():
        metrics.FLAGS.labels(category).inc(count)

    for outcome in outcomes:
        if isinstance(outcome, DeadLetter):
            metrics.DEAD_LETTERS.labels(outcome.reason).inc()
            log.warning(
                "dead_letter", extra={"reason": outcome.reason, "source": str(source_of(outcome.record))}
            )
    metrics.RECORDS.inc(len(batch.records))
