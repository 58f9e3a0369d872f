"""What the worker is waiting for, and whether its work loop still moves."""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import Iterator

from showcause_workers import metrics

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0


class Health:
    """Waiting on something outside makes the worker not ready. Only silence makes it not alive,
    since a restart would not bring back a broker or a model server."""

    def __init__(self, stall_seconds: float = math.inf) -> None:
        self.waiting = {"group": "not joined yet"}
        self._stall_seconds = stall_seconds
        self._at_work = 0
        self._last_progress = 0.0

    @property
    def ready(self) -> bool:
        return not self.waiting and self.alive

    @property
    def alive(self) -> bool:
        return not self._at_work or time.monotonic() - self._last_progress < self._stall_seconds

    def wait_for(self, what: str, cause: str) -> None:
        if what not in self.waiting:
            log.warning("waiting", extra={"for": what, "cause": cause})
        self.waiting[what] = cause

    def resume(self, what: str) -> None:
        if self.waiting.pop(what, None) is not None:
            log.info("resumed", extra={"after": what})

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Inside, the work loop owes a call to `progress` every `stall_seconds`. Blocks may overlap."""
        self._at_work += 1
        self.progress()
        try:
            yield
        finally:
            self._at_work -= 1

    def progress(self) -> None:
        self._last_progress = time.monotonic()


class Retries:
    """The pauses between tries of one step. Leaving the block ends the wait, however the step ended."""

    def __init__(self, health: Health, step: str) -> None:
        self._health = health
        self._step = step
        self._pause = FIRST_PAUSE_SECONDS

    def __enter__(self) -> "Retries":
        return self

    def __exit__(self, *_: object) -> None:
        self._health.resume(self._step)

    async def pause(self, cause: Exception) -> None:
        metrics.RETRIES.labels(self._step).inc()
        self._health.wait_for(self._step, str(cause))
        self._health.progress()
        # The jitter keeps a fleet of workers from coming back to a server all at once.
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
