"""The production back end: Triton over async gRPC."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from showcause_models.backend import TokenIds, WindowOutput, batches
from showcause_models.bundle import Bundle
from showcause_models.errors import BackendUnavailableError
from showcause_models.triton_contract import padded_length, padded_lengths
from showcause_models.triton_pool import Pool
from showcause_models.triton_server import Server, Tls

TOKENS_A_REQUEST = 2048
"""Small enough for one CPU core to answer well within the deadline. A GPU server merges requests."""
LANES = 32
"""The most requests that one call has in flight, over all servers."""
LONGEST_DEADLINE = 1e9
"""Seconds. gRPC's clock overflows not far above, and then every deadline has already passed."""


class TritonBackend:
    """A `Backend` on every server that `url` names or resolves to.

    `deadline` is in seconds, for each request. Giving any of the files turns TLS on.
    """

    has_early_exit = False

    def __init__(
        self,
        bundle: Bundle,
        url: str,
        *,
        deadline: float = 10.0,
        ca_file: Path | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
    ) -> None:
        tls = Tls(ca_file, cert_file, key_file) if ca_file or cert_file or key_file else None
        deadline = min(deadline, LONGEST_DEADLINE)
        self._padded_length = partial(padded_length, padded_lengths(bundle))
        self._pool = Pool(url, deadline, lambda address: Server(address, bundle, deadline, tls))

    @property
    def precision(self) -> str:
        if self._pool.precision is None:
            raise BackendUnavailableError("Triton has not been reached yet")
        return self._pool.precision

    async def check(self) -> None:
        await self._pool.check()

    async def infer(self, windows: Sequence[TokenIds], *, thorough: bool = False) -> list[WindowOutput]:
        if not windows:
            return []
        await self._pool.prepare()
        pending = batches(windows, self._padded_length, TOKENS_A_REQUEST, self._pool.max_batch_size)
        outputs: dict[int, WindowOutput] = {}

        async def lane() -> None:
            for batch in pending:
                outputs.update(batch.split(await self._pool.run(batch.inputs)))

        # Before Python 3.13, a TaskGroup whose child fails leaves the caller marked as cancelled. A timeout
        # around the caller then ends it with CancelledError, in place of TimeoutError.
        lanes = [asyncio.create_task(lane()) for _ in range(min(LANES, len(windows)))]
        try:
            done, _ = await asyncio.wait(lanes, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            for each in lanes:
                each.cancel()
            await asyncio.gather(*lanes, return_exceptions=True)
        for each in done:
            each.result()
        return [outputs[row] for row in range(len(windows))]

    async def close(self) -> None:
        await self._pool.close()
