"""What happens around every moderation route: the key, limits, metrics, and errors in the API's own shape."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from showcause.post import BadPostError, parse_json
from showcause_cli.http.refusal import RefusalError, invalid
from showcause_cli.http.service import Service
from showcause_models.errors import BackendUnavailableError

log = logging.getLogger(__name__)


class JsonRequest(Request):
    """A request whose body has been read, and is JSON whatever its client called it.

    `curl -d` and much code written for Perspective send JSON under another content type, or none.
    """

    def __init__(self, request: Request, body: bytes) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._raw = body
        self._parsed = parse_json(body)

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> Any:
        return self._parsed


class Door(APIRoute):
    """A subclass is one API: its name in the metrics, and its error body."""

    api: ClassVar[str]

    @staticmethod
    def error_body(refusal: RefusalError) -> BaseModel:
        raise NotImplementedError

    def refuse(self, refusal: RefusalError) -> Response:
        problem = self.error_body(refusal).model_dump_json(by_alias=True)
        return Response(problem, refusal.status, refusal.headers, "application/json")

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(request: Request) -> Response:
            service = Service.of(request)
            started = time.perf_counter()
            try:
                service.authenticate(request)
                async with service.body_of(request) as body:
                    response = await answer(JsonRequest(request, bytes(body)))
                service.metrics.seconds.labels(self.api).observe(time.perf_counter() - started)
            except (Exception, asyncio.CancelledError) as error:
                response = self.refuse(explain(error))
            service.metrics.requests.labels(self.api, response.status_code).inc()
            return response

        return handle


def explain(error: BaseException) -> RefusalError:
    match error:
        case RefusalError():
            return error
        case BadPostError():
            return invalid(str(error), error.reason)
        case RequestValidationError():
            problem = error.errors()[0]
            place = ".".join(str(part)[:64] for part in problem["loc"][1:]) or "the body"
            return invalid(f"{place}: {problem['msg']}")
        case BackendUnavailableError():
            return RefusalError(503, "unavailable", "the model can't be reached; nothing was checked")
        case asyncio.CancelledError():
            # Uvicorn cancels a request only when the time to drain is up, and would answer a bare 500.
            return RefusalError(503, "unavailable", "the server is stopping; nothing was checked")
        case ClientDisconnect():
            return RefusalError(499, "client_gone", "the client hung up")
    log.error("request_failed", exc_info=error)
    return RefusalError(500, "internal_error", "the server failed; nothing was checked")


def refusals(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """A route's failures, for the OpenAPI document."""
    meanings: dict[int | str, str] = {
        401: "The API key is missing or wrong.",
        413: "The body is too large.",
        429: "Overloaded. Nothing was checked: try again.",
        "4XX": "The request is wrong, and the message says how.",
        503: "The model can't be reached, or the server is stopping. Nothing was checked: try again.",
    }
    return {status: {"model": model, "description": meaning} for status, meaning in meanings.items()}
