"""Posts in, decisions out: the one path that the worker, the command line, HTTP and Python share."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol

from showcause.cache import Cache
from showcause.decision import SCHEMA, Decision, Mode
from showcause.passage import Passage
from showcause.policy import Policy
from showcause.policy.judge import judge
from showcause.post import Post
from showcause.spans import spans
from showcause_models import normalise
from showcause_models.offloading import compute
from showcause_models.reading import Reading

if TYPE_CHECKING:
    from showcause_models.scorer import Scorer

_CHARACTERS_ON_THE_LOOP = 50_000
"""More than this is handled in a thread, so that health checks and other callers get their turn."""


class Observer(Protocol):
    """Called on the event loop, once a batch. It must not block."""

    def stage(self, name: str, seconds: float) -> None:
        """`name` is `normalise`, `cache`, `model` or `policy`. A batch may report `cache` twice."""

    def looked_up(self, hits: int, misses: int, inferred: int) -> None:
        """Hits and misses count text fields. `inferred` counts the distinct texts sent to the model."""


class Engine:
    """For use from one event loop, on which calls may overlap."""

    def __init__(
        self,
        scorer: "Scorer",
        cache: Cache,
        policy: Policy,
        *,
        mode: Mode = "live",
        span_text: bool = True,
        observer: Observer | None = None,
    ) -> None:
        self.scorer = scorer
        self.policy = policy
        """May be replaced at any time. One call of `decide` uses one policy throughout."""
        self._cache = cache
        self._mode = mode
        self._span_text = span_text
        self._observer = observer
        self._checked = False

    async def decide(self, posts: Sequence[Post]) -> list[Decision]:
        """Give one decision a post, in order, or raise `BackendUnavailableError` and give none."""
        if not posts:
            return []
        policy = self.policy
        large = sum(post.size for post in posts) > _CHARACTERS_ON_THE_LOOP
        with self._timed("normalise"):
            passages = await compute(lambda: [_passages(post) for post in posts], large)
        texts = [each.normalised.text for own in passages for each in own]
        # An early exit is only known to keep the flags at the bundle's own thresholds.
        readings = await self._read(texts, thorough=policy.lowers_a_threshold)
        with self._timed("policy"):
            return await compute(lambda: self._conclude(policy, posts, passages, readings), large)

    async def close(self) -> None:
        try:
            await self.scorer.backend.close()
        finally:
            await self._cache.close()

    async def _read(self, texts: list[str], *, thorough: bool) -> dict[str, Reading]:
        """One cache lookup, then the model for each distinct text that is left."""
        backend, bundle = self.scorer.backend, self.scorer.bundle
        if not self._checked:
            await backend.check()  # Only then is its precision known.
            self._checked = True
        exits = "-early-exit" if backend.has_early_exit and not thorough else ""
        prefix = f"{bundle.digest}\n{backend.precision}{exits}\n{normalise.VERSION}\n"
        keys = {text: hashlib.sha256((prefix + text).encode()).digest() for text in texts}
        with self._timed("cache"):
            cached = await self._cache.get_many(list(keys.values()))
        readings = {
            text: reading
            for text, reading in zip(keys, cached, strict=True)
            if reading is not None and _fits(reading, len(text), len(bundle.categories))
        }
        hits = sum(text in readings for text in texts)
        if missing := [text for text in keys if text not in readings]:
            with self._timed("model"):
                readings.update(zip(missing, await self.scorer.read(missing, thorough=thorough), strict=True))
            with self._timed("cache"):
                await self._cache.put_many({keys[text]: readings[text] for text in missing})
        if self._observer:
            self._observer.looked_up(hits, len(texts) - hits, len(missing))
        return readings

    def _conclude(
        self,
        policy: Policy,
        posts: Sequence[Post],
        passages: list[list[Passage]],
        readings: Mapping[str, Reading],
    ) -> list[Decision]:
        bundle = self.scorer.bundle
        versions = f"{bundle.digest}\n{policy.digest}".encode()
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        decisions = []
        for post, own in zip(posts, passages, strict=True):
            read = [(passage, readings[passage.normalised.text]) for passage in own]
            verdict = judge(policy.rulebook(post.community), post, read)
            decision = Decision(
                schema=SCHEMA,
                id=post.id,
                decision_id=hashlib.sha256(post.fingerprint + versions).hexdigest()[:32],
                mode=self._mode,
                community=post.community,
                author=post.author,
                meta=post.meta,
                action=verdict.action,
                rules=verdict.rules,
                tags=verdict.tags,
                reasons=verdict.reasons,
                score=max([reading.score for _, reading in read]),
                truncated=post.truncated,
                labels=verdict.labels,
                spans=spans(verdict.marks, post.fields, quoted=self._span_text) if verdict.marks else [],
                model=bundle.label,
                policy=policy.label,
                decided_at=now,
                source=post.source,
            )
            decisions.append(decision)
        return decisions

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._observer:
            self._observer.stage(stage, time.perf_counter() - started)


def _passages(post: Post) -> list[Passage]:
    return [Passage(name, text, post.markup.get(name, "plain")) for name, text in post.fields.items()]


def _fits(reading: Reading, length: int, categories: int) -> bool:
    """A shared cache can hold anything, and a wrong offset must not reach a decision."""
    for finding in reading.findings:
        if not finding.evidence and (length or finding.score):
            return False
        for evidence in finding.evidence:
            if not evidence.start < evidence.end <= length:
                return False
    return len(reading.findings) == categories
