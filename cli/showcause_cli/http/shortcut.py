"""Taking posts to their door ahead of the framework's routing, which is much of what a request costs.

In a flood, routing alone would fill the event loop: refusals would queue up, and the requests that were
accepted would starve.
"""

from collections.abc import Iterable

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from showcause_cli.http.door import Door


class Shortcut:
    def __init__(self, app: ASGIApp, doors: Iterable[Door]) -> None:
        self._app = app
        self._doors = {door.path: door for door in doors}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (door := self._doors.get(scope["path"])):
            response = await door.respond(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)
