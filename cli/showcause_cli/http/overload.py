"""Refusing overload before the framework routes it.

In a flood, routing alone would fill the event loop: refusals would queue up, and the requests that were
accepted would starve.
"""

from collections.abc import Iterable
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from showcause_cli.http.door import Door
from showcause_cli.http.refusal import RefusalError, overloaded
from showcause_cli.http.service import Service


class EarlyRefusal:
    """While the batcher is full, answers for each door with the body unread. A wrong key still gets 401."""

    def __init__(self, app: ASGIApp, service: Service, doors: Iterable[Door]) -> None:
        self._app = app
        self._service = service
        self._replies = {door.path: (door.api, door.refuse(overloaded())) for door in doors}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answerer(scope)(scope, receive, send)

    def _answerer(self, scope: Scope) -> ASGIApp:
        if self._service.batcher.full and scope.get("method") == "POST" and scope["path"] in self._replies:
            with suppress(RefusalError):
                self._service.authenticate(Request(scope))
                api, reply = self._replies[scope["path"]]
                self._service.metrics.requests.labels(api, reply.status_code).inc()
                return reply
        return self._app
