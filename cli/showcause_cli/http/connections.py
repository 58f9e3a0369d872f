"""A cap on open connections, since each holds memory and a client that has vanished never closes its own.

Uvicorn's `limit_concurrency` won't do: it keeps the silent connections, and refuses everyone else.
"""

import asyncio
from collections import OrderedDict

from showcause_cli.http.metrics import Metrics
from showcause_cli.http.upgrades import DecliningUpgrades


def capped(limit: int, metrics: Metrics) -> type[asyncio.Protocol]:
    """Past `limit`, the connection that has been longest without a request in hand is closed.

    If all the others have one, that is the new connection itself.
    """
    idle: OrderedDict[DecliningUpgrades, None] = OrderedDict()

    class Connection(DecliningUpgrades):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            idle[self] = None
            if len(self.connections) > limit:
                oldest, _ = idle.popitem(last=False)
                self.connections.discard(oldest)
                oldest.transport.abort()  # `close` would wait for a client that doesn't read.
                metrics.dropped.inc()

        def on_headers_complete(self) -> None:
            super().on_headers_complete()
            idle.pop(self, None)

        def on_response_complete(self) -> None:
            super().on_response_complete()
            if self.cycle.response_complete and self in self.connections:
                idle[self] = None

        def connection_lost(self, exc: Exception | None) -> None:
            idle.pop(self, None)
            super().connection_lost(exc)

    return Connection
