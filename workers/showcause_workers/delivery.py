"""Writing outcomes to Kafka, until the broker has confirmed each one."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from aiokafka import AIOKafkaProducer, errors

from showcause_models.errors import ShowcauseError
from showcause_workers.aiokafka_fixes import InvalidRecordError
from showcause_workers.cluster import Cluster, explained
from showcause_workers.health import Health, Retries
from showcause_workers.outcomes import DeadLetter, Decided, Outcome

TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
MAX_MESSAGE_BYTES = 16 * 1024**2
"""A broker hangs up on a request over `socket.request.max.bytes`, 100 MiB by default, which looks like an
outage. A record that arrived compressed can be that large."""
CLOSE_SECONDS = 1.0


@contextlib.asynccontextmanager
async def producer_for(cluster: Cluster) -> AsyncIterator[AIOKafkaProducer]:
    """Leaving the block does not wait for messages that the caller has not waited for."""
    # Below this size the limit is left to the broker, which alone knows each topic's.
    producer = AIOKafkaProducer(
        **cluster.client_options(), acks="all", max_batch_size=65_536, max_request_size=MAX_MESSAGE_BYTES
    )
    try:
        with explained():
            await producer.start()
        yield producer
    finally:
        await asyncio.wait([asyncio.create_task(producer.stop())], timeout=CLOSE_SECONDS)


class Delivery:
    """Outcomes of a kind that has no topic are returned, but not written."""

    def __init__(
        self, producer: AIOKafkaProducer, health: Health, decisions: str | None, dead_letters: str | None
    ) -> None:
        self._producer = producer
        self._health = health
        self._decisions = decisions
        self._dead_letters = dead_letters

    async def deliver(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Return what was written, once every in-sync replica has it. Waits out an outage of any length.

        Raises `ShowcauseError` for a refusal that no retry cures, such as a missing permission.
        """
        confirmed: list[Outcome] = []
        with Retries(self._health, "delivery") as retries:
            while outcomes:
                again = []
                for outcome, error in zip(outcomes, await self._send(outcomes), strict=True):
                    if error is None:
                        confirmed.append(outcome)
                    elif error.retriable or isinstance(error, errors.KafkaTimeoutError):
                        again.append(outcome)
                        cause = error
                    elif len(outcomes) > 1:
                        # The broker refuses messages in groups, so only one sent alone is surely at fault.
                        confirmed += await self.deliver([outcome])
                    else:
                        confirmed += await self.deliver([self._substitute(outcome, error)])
                if outcomes := again:
                    await retries.pause(cause)
        return confirmed

    def _substitute(self, outcome: Outcome, error: errors.KafkaError) -> Outcome:
        """What to send in place of a message that the broker will never take."""
        if isinstance(error, TOO_LARGE):
            return outcome.smaller()
        if (
            isinstance(error, InvalidRecordError)
            and isinstance(outcome, Decided)
            and outcome.record.key is None
        ):
            explanation = "the decisions topic refused a decision with no key, as a compacted topic does"
            return DeadLetter(outcome.record, "no_key", explanation)
        raise ShowcauseError(f"Kafka refused a write to {self._topic(outcome)!r}: {error}")

    async def _send(self, outcomes: Sequence[Outcome]) -> list[errors.KafkaError | None]:
        """Try each outcome once, and give the broker's answers in order."""
        receipts = []
        unsent = []
        try:
            for outcome in outcomes:
                receipts.append(await self._enqueue(outcome))
        except errors.KafkaError as error:
            unsent = [error] * (len(outcomes) - len(receipts))
        return [await _answer(receipt) for receipt in receipts] + unsent

    async def _enqueue(self, outcome: Outcome) -> asyncio.Future[object] | None:
        if (topic := self._topic(outcome)) is None:
            return None
        key, value, headers = outcome.message()
        receipt: asyncio.Future[object] = await self._producer.send(topic, value, key, headers=headers)
        self._health.progress()
        return receipt

    def _topic(self, outcome: Outcome) -> str | None:
        return self._decisions if isinstance(outcome, Decided) else self._dead_letters


async def _answer(receipt: asyncio.Future[object] | None) -> errors.KafkaError | None:
    try:
        if receipt is not None:
            await receipt
    except errors.KafkaError as error:
        return error
    return None
