"""Reaching a Kafka cluster, and saying in one line why it can't be reached."""

import contextlib
import ssl
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.cluster import ClusterMetadata
from aiokafka.conn import collect_hosts, create_conn

from showcause_models.errors import SettingError, ShowcauseError
from showcause_workers import aiokafka_fixes

REQUEST_SECONDS = 10

aiokafka_fixes.install()


@dataclass(frozen=True)
class Sasl:
    mechanism: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Cluster:
    brokers: tuple[str, ...]
    tls: ssl.SSLContext | None = None
    sasl: Sasl | None = None

    def client_options(self, request_seconds: float = REQUEST_SECONDS) -> dict[str, Any]:
        """What each of aiokafka's clients needs to reach this cluster."""
        return {"bootstrap_servers": list(self.brokers), **self._connection_options(request_seconds)}

    def _connection_options(self, request_seconds: float) -> dict[str, Any]:
        options = {
            "client_id": "showcause",
            "request_timeout_ms": int(request_seconds * 1000),
            "security_protocol": ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT"),
            "ssl_context": self.tls,
        }
        if self.sasl:
            options["sasl_mechanism"] = self.sasl.mechanism
            options["sasl_plain_username"] = self.sasl.username
            options["sasl_plain_password"] = self.sasl.password
        return options

    @contextlib.asynccontextmanager
    async def reader(self, group: str | None = None) -> AsyncIterator[AIOKafkaConsumer]:
        """A connected consumer that joins no group and commits only when told to."""
        consumer = AIOKafkaConsumer(
            **self.client_options(),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            metadata_max_age_ms=5_000,
        )
        with explained():
            async with consumer:
                yield consumer

    async def _reach(self) -> None:
        """Raise unless a broker accepts a connection. aiokafka's own start logs the cause and drops it."""
        causes = []
        for host, port, _ in collect_hosts(list(self.brokers), randomize=False):
            try:
                connection = await create_conn(host, port, **self._connection_options(REQUEST_SECONDS))
            except (OSError, errors.KafkaError) as error:
                causes.append(f"{host}:{port}: {_connection_failure(error)}")
            else:
                connection.close()
                return
        raise ShowcauseError(f"can't reach Kafka at {'; '.join(causes)}")

    async def require_topics(self, names: Iterable[str]) -> ClusterMetadata:
        """Give all that the cluster says of its topics, or raise if one of these is not among them."""
        await self._reach()
        client = AIOKafkaClient(**self.client_options())
        with explained():
            try:
                await client.bootstrap()
                # Asking about a topic by name would make some brokers create it, and so hide a misspelling.
                metadata = await client.fetch_all_metadata()
            finally:
                await client.close()
        if missing := sorted(set(names) - metadata.topics()):
            raise SettingError(
                f"Kafka has no topic {' or '.join(map(repr, missing))} that this user can see; "
                "`showcause topics` creates the topics"
            )
        return metadata

    async def partitions(self, topics: Sequence[str]) -> list[TopicPartition]:
        metadata = await self.require_topics(topics)
        return [
            TopicPartition(name, number) for name in topics for number in metadata.partitions_for_topic(name)
        ]

    async def create_topics(
        self, names: Iterable[str], partitions: int, replicas: int | None
    ) -> dict[str, bool]:
        """Create the topics that are missing, and say of each name whether it is new."""
        brokers = (await self.require_topics([])).brokers()
        replicas = replicas or min(3, len(brokers))
        admin = AIOKafkaAdminClient(**self.client_options())
        with explained():
            try:
                await admin.start()
                reply = await admin.create_topics([NewTopic(name, partitions, replicas) for name in names])
            finally:
                await admin.close()
        for name, code, message in reply.topic_errors:
            if code not in (errors.NoError.errno, errors.TopicAlreadyExistsError.errno):
                raise ShowcauseError(f"can't create {name!r}: {message or errors.for_code(code).__name__}")
        return {name: code == errors.NoError.errno for name, code, _ in reply.topic_errors}


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn the client's errors, which hold no record, into one line."""
    try:
        yield
    except errors.KafkaError as error:
        raise ShowcauseError(f"Kafka failed: {error}") from error


def _connection_failure(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason})"
        case TimeoutError():
            return f"no answer in {REQUEST_SECONDS} s"
        case ConnectionRefusedError():
            return "connection refused"
        case errors.KafkaConnectionError() | ConnectionError():
            return "it closed the connection; check the TLS and SASL settings"
    return str(error)
