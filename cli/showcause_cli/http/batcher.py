"""Lets concurrent requests share batches, and refuses work that would wait too long."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from showcause.decision import Decision
from showcause.engine import Engine
from showcause.post import Post
from showcause_cli.http.metrics import Metrics
from showcause_cli.http.refusal import overloaded
from showcause_models.errors import BackendUnavailableError
from showcause_workers.logs import QUIET_SECONDS

log = logging.getLogger(__name__)

WINDOW_CHARACTERS = 500
"""About what the model reads at once: a longer post costs as much as several."""
BATCH_COST = 64
LINGER_SHARE, LINGER_SECONDS = 0.2, 0.05
"""The pause after a batch that had room is at most this share of its time, and at most this long."""


def cost(post: Post) -> int:
    return 1 + post.size // WINDOW_CHARACTERS


@dataclass
class Job:
    """One request's posts, on their way from `waiting` to `decided`."""

    waiting: deque[Post]
    result: asyncio.Future[list[Decision]]
    decided: list[Decision] = field(default_factory=list)


class Batcher:
    """A batch is whatever arrived while the last one ran, so an idle server starts at once."""

    def __init__(self, engine: Engine, max_pending: int, metrics: Metrics) -> None:
        self._engine = engine
        self._max_pending = max_pending
        self._metrics = metrics
        self._pending = 0
        self._jobs: deque[Job] = deque()
        self._arrived = asyncio.Event()
        self._warned_at = -math.inf
        metrics.pending.set_function(lambda: self._pending)

    @property
    def full(self) -> bool:
        return self._pending >= self._max_pending

    async def decide(self, posts: Sequence[Post]) -> list[Decision]:
        """Give a decision for every post, or raise. Cancelling drops the posts that haven't started."""
        if not posts:
            return []
        if self.full:
            raise overloaded()
        # Capped, so that one large request can't shut everyone else out while it runs.
        load = min(sum(map(cost, posts)), (self._max_pending + 1) // 2)
        job = Job(deque(posts), asyncio.get_running_loop().create_future())
        self._pending += load
        self._jobs.append(job)
        self._arrived.set()
        try:
            return await job.result
        finally:
            self._pending -= load

    async def run(self) -> None:
        """Decide batches until cancelled."""
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            while batch := self._fill():
                started = time.monotonic()
                await self._decide(batch)
                if sum(cost(post) for _, post in batch) < BATCH_COST:
                    await self._linger(len(batch), LINGER_SHARE * (time.monotonic() - started))

    async def _linger(self, answered: int, seconds: float) -> None:
        """Busy clients come straight back. Without this pause they settle into two half-size batches."""
        expected = min(len(self._jobs) + answered, BATCH_COST)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, LINGER_SECONDS)):
                while len(self._jobs) < expected:
                    self._arrived.clear()
                    await self._arrived.wait()

    def _fill(self) -> list[tuple[Job, Post]]:
        """Take a post from each request in turn, so that a long list doesn't hold up a single post."""
        batch = []
        room = BATCH_COST
        while self._jobs and room > 0:
            job = self._jobs.popleft()
            if job.result.done():
                continue
            post = job.waiting.popleft()
            batch.append((job, post))
            room -= cost(post)
            if job.waiting:
                self._jobs.append(job)
        return batch

    async def _decide(self, batch: list[tuple[Job, Post]]) -> None:
        self._metrics.batch.observe(len(batch))
        jobs = [job for job, _ in batch]
        try:
            decisions = await self._engine.decide([post for _, post in batch])
        except Exception as error:
            if isinstance(error, BackendUnavailableError):
                # Otherwise each batch in the queue would sit out the back end's deadline in turn.
                jobs.extend(self._jobs)
                if time.monotonic() - self._warned_at > QUIET_SECONDS:
                    self._warned_at = time.monotonic()
                    log.warning("unavailable", extra={"cause": str(error)})
            for job in jobs:
                if not job.result.done():
                    job.result.set_exception(error)
            return
        for job, decision in zip(jobs, decisions, strict=True):
            job.decided.append(decision)
            self._metrics.decisions.labels(decision.action).inc()
        for job in jobs:
            if not job.waiting and not job.result.done():
                job.result.set_result(job.decided)
