"""Repairs to aiokafka, for every client in the process. Each has a test that fails without it."""

from collections.abc import Iterator
from typing import Any

from aiokafka import errors
from aiokafka.consumer import consumer, fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy


def install() -> None:
    consumer.GroupCoordinator = _Coordinator
    fetcher.MemoryRecords = _Records
    fetcher.PartitionRecords = _PartitionRecords
    errors.kafka_errors[InvalidRecordError.errno] = InvalidRecordError


class InvalidRecordError(errors.BrokerResponseError):  # type: ignore[misc]
    """aiokafka has no name for this refusal of a message, and reports it as a fault inside the broker."""

    errno = 87
    message = "INVALID_RECORD"


class _Coordinator(GroupCoordinator):  # type: ignore[misc]
    """Heeds an error that comes in place of a group's offsets, as one does while a broker starts.

    aiokafka takes it for a group with no commits. The worker would read the topic again from its start or,
    told to start a new group at the latest offset, skip its backlog.
    """

    async def _send_req(self, request: Any) -> Any:
        response = await super()._send_req(request)
        if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
            error = errors.for_code(code)(self.group_id)
            if isinstance(
                error, errors.NotCoordinatorForGroupError | errors.GroupCoordinatorNotAvailableError
            ):
                self.coordinator_dead()
            raise error
        return response


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    """Passes a transaction's marker that compaction has emptied, as Kafka's own client does.

    aiokafka raises on each try at reading one, which would stop its partition for good.
    """

    def _contains_abort_marker(self, next_batch: "_Batch") -> bool:
        marker = next(next_batch, None)
        return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


class _Records(_MemoryRecordsPy):  # type: ignore[misc]
    """Reads a record whose header has a name that isn't UTF-8.

    librdkafka writes such names and brokers store them, but aiokafka raises on each try at reading one, so a
    single record would stop its partition for good.
    """

    def next_batch(self) -> "_Batch":
        raw = self._next_slice
        return _Batch(super().next_batch(), raw)


class _Batch:
    """The compiled reader, and the Python one, which can be made lenient, if that fails."""

    def __init__(self, compiled: Any, raw: memoryview) -> None:
        self._compiled = compiled
        self._raw = raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def __next__(self) -> Any:
        return next(self._compiled)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._compiled
        except UnicodeDecodeError:
            # This starts the batch again. The fetcher skips the offsets that it has had.
            records = iter(_DefaultRecordBatchPy(self._raw))
            records._buffer = _LenientBytes(records._buffer)
            yield from records


class _LenientBytes(bytearray):
    def __getitem__(self, where: Any) -> Any:
        part = super().__getitem__(where)
        return _LenientBytes(part) if isinstance(where, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
