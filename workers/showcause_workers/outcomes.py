"""What can come of a record, and the message that says so."""

import sys
from typing import NamedTuple

from aiokafka import ConsumerRecord

from showcause.decision import Decision
from showcause.post import Source
from showcause_models.errors import ShowcauseError

REASON = "showcause-reason"
MESSAGE = "showcause-message"
SOURCE = "showcause-source"
TRUNCATED = "showcause-truncated"

FIRST_CUT_BYTES = 1_047_000
"""Of a refused dead letter's key and value: a broker's default limit, less room for the headers."""
MAX_MESSAGE_CHARACTERS = 200


class Message(NamedTuple):
    key: bytes | None
    value: bytes
    headers: list[tuple[str, bytes]]


def source_of(record: ConsumerRecord) -> Source:
    return Source(record.topic, record.partition, record.offset, record.timestamp)


class DeadLetter(NamedTuple):
    record: ConsumerRecord
    reason: str
    explanation: str
    limit: int = sys.maxsize

    def message(self) -> Message:
        headers = [
            (REASON, self.reason.encode()),
            (MESSAGE, self.explanation[:MAX_MESSAGE_CHARACTERS].encode()),
            (SOURCE, str(source_of(self.record)).encode()),
        ]
        key, value = self.record.key, self.record.value
        if self._size > self.limit:
            key = key and key[: self.limit // 2]
            value = value[: self.limit - len(key or b"")]
            headers.append((TRUNCATED, b"true"))
        return Message(key, value, headers)

    def smaller(self) -> "DeadLetter":
        """What to send if the broker finds the message too large."""
        if self.limit == 0:
            raise ShowcauseError("the dead-letter topic's max.message.bytes is too small for any message")
        refused = min(self.limit, self._size)
        return self._replace(limit=FIRST_CUT_BYTES if refused > FIRST_CUT_BYTES else refused // 2)

    @property
    def _size(self) -> int:
        return len(self.record.key or b"") + len(self.record.value)


class Decided(NamedTuple):
    record: ConsumerRecord
    decision: Decision

    def message(self) -> Message:
        return Message(self.record.key, self.decision.to_json(), [])

    def smaller(self) -> DeadLetter:
        """What to send if the broker finds the message too large."""
        explanation = "the decision, with the record's key, is over the decisions topic's max.message.bytes"
        return DeadLetter(self.record, "decision_too_large", explanation)


Outcome = Decided | DeadLetter
