"""Posts into Kafka, and what the worker made of them back out."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import msgspec
from confluent_kafka import Message

from showcause.decision import Decision
from showcause.post import Post, PostFormat
from showcause_cli.demo.broker import DECISIONS
from showcause_cli.demo.stack import Stack
from showcause_models.errors import ShowcauseError
from showcause_workers.outcomes import MESSAGE, REASON, SOURCE

BYTES_IN_FLIGHT = 4_000_000
"""The mock keeps 5 MB a partition, and drops the oldest records without a word, read or not."""
LARGEST_DECISION = 900_000
STALL_SECONDS = 300


class Decided(NamedTuple):
    message: bytes
    """As it stands in the topic."""
    decision: Decision
    fields: Mapping[str, str]


class DeadLetter(NamedTuple):
    place: str
    explanation: str


class Sent(NamedTuple):
    key: bytes
    post: Post
    room: int


class Exchange:
    def __init__(self, stack: Stack, post_format: PostFormat) -> None:
        self._broker = stack.broker
        self._worker = stack.worker
        self._format = post_format
        self._keys = (b"showcause-demo-%d" % number for number in itertools.count(1))
        self._strays: deque[Message] = deque()

    def round_trip(self, posts: Sequence[Post]) -> Iterator[Decided | DeadLetter]:
        """Give each post's result in the posts' order, publishing no faster than the results are read."""
        sent: deque[Sent] = deque()
        results: dict[bytes | None, Message | None] = {}
        in_flight = 0
        for post in posts:
            key, record = next(self._keys), self._record(post)
            # Each span of evidence is some 150 bytes, and a short word can be one.
            room = min(2_000 + len(record) + 50 * post.size, LARGEST_DECISION)
            while in_flight + room > BYTES_IN_FLIGHT:
                in_flight -= sent[0].room
                yield self._result_of(sent.popleft(), results)
            self._broker.publish(key, record)
            sent.append(Sent(key, post, room))
            results[key] = None
            in_flight += room
        for each in sent:
            yield self._result_of(each, results)

    def follow(self, *, with_text: bool) -> Iterator[Decided | DeadLetter]:
        """Give, for ever, the results of the posts that others publish."""
        while True:
            self._receive({})
            while self._strays:
                try:
                    result = _read(self._strays.popleft(), {})
                except (KeyError, ValueError):
                    continue  # Published to the wrong topic by hand, and not by the worker.
                if with_text and isinstance(result, Decided):
                    result = result._replace(fields=self._fields_behind(result.decision))
                yield result

    def _record(self, post: Post) -> bytes:
        """The row as JSON, whatever its file's format was. A dotted path serves as a plain key."""
        shape, fields = self._format, dict(post.fields)
        if post.truncated:
            # The reader has cut it at the limit, and the worker must see that there was more.
            fields[next(reversed(fields))] += " "
        parts = {
            shape.id_field: post.id,
            shape.community_field: post.community,
            shape.author_field: post.author,
            shape.meta_field: post.meta,
        }
        event = {path: part for path, part in parts.items() if part is not None} | fields
        if any(condition.applies(event) for condition in shape.skip):
            # The row passed the filter, but the id that the reader gave it doesn't: no decision would come.
            event.pop(shape.id_field, None)
        return msgspec.json.encode(event)

    def _result_of(self, sent: Sent, results: dict[bytes | None, Message | None]) -> Decided | DeadLetter:
        give_up = time.monotonic() + STALL_SECONDS
        while (message := results[sent.key]) is None:
            if time.monotonic() > give_up:
                raise ShowcauseError(f"no decision came in {STALL_SECONDS} s: {self._worker.last_words()}")
            self._receive(results)
        del results[sent.key]
        result = _read(message, sent.post.fields)
        return result._replace(place=f"post {sent.post.id}") if isinstance(result, DeadLetter) else result

    def _receive(self, results: dict[bytes | None, Message | None]) -> None:
        self._worker.check()
        for message in self._broker.results():
            if message.key() in results:
                results[message.key()] = message
            else:
                self._strays.append(message)

    def _fields_behind(self, decision: Decision) -> Mapping[str, str]:
        record = decision.source and self._broker.record_at(decision.source)
        post = self._format.decode(record) if record else None
        return post.fields if post else {}


def _read(message: Message, fields: Mapping[str, str]) -> Decided | DeadLetter:
    if message.topic() == DECISIONS:
        value = message.value() or b""
        return Decided(value, Decision.from_json(value), fields)
    headers = {name: value.decode() for name, value in cast(list[tuple[str, bytes]], message.headers() or [])}
    return DeadLetter(headers[SOURCE], f"{headers[MESSAGE]} ({headers[REASON]})")
