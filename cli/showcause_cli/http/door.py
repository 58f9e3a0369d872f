"""What happens around every moderation route: the key, limits, metrics, and errors in the API's own shape."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Any, ClassVar, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from showcause.post import BadPostError, parse_json
from showcause_cli.http.refusal import RefusalError, invalid, overloaded
from showcause_cli.http.service import Service
from showcause_models.errors import BackendUnavailableError

log = logging.getLogger(__name__)


class Door(APIRoute):
    """A subclass is one API: its name in the metrics, and its error body.

    The framework only documents a door's endpoint. The door calls it, with `body` and `request`.
    """

    api: ClassVar[str]

    @staticmethod
    def error_body(refusal: RefusalError) -> BaseModel:
        raise NotImplementedError

    def refuse(self, refusal: RefusalError) -> Response:
        problem = self.error_body(refusal).model_dump_json(by_alias=True)
        return Response(problem, refusal.status, refusal.headers, "application/json")

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.respond

    async def respond(self, request: Request) -> Response:
        """While the batcher is full, refuses with the body unread. A wrong key still gets 401."""
        service = Service.of(request)
        try:
            service.authenticate(request)
            response = self._overloaded if service.batcher.full else await self._answer(service, request)
        except (Exception, asyncio.CancelledError) as error:
            response = self.refuse(explain(error))
        service.metrics.requests.labels(self.api, response.status_code).inc()
        return response

    async def _answer(self, service: Service, request: Request) -> Response:
        started = time.perf_counter()
        async with service.body_of(request) as raw:
            reply: Response | BaseModel = await self.endpoint(body=self._read(bytes(raw)), request=request)
        if isinstance(reply, BaseModel):
            message = reply.model_dump_json(by_alias=True, exclude_none=self.response_model_exclude_none)
            reply = Response(message, media_type="application/json")
        service.metrics.seconds.labels(self.api).observe(time.perf_counter() - started)
        return reply

    def _read(self, raw: bytes) -> Any:
        """`curl -d` and much code written for Perspective send JSON under another content type, or none."""
        try:
            return self._body_type.validate_python(parse_json(raw), from_attributes=True)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(str(part)[:64] for part in problem["loc"]) or "the body"
            raise invalid(f"{place}: {problem['msg']}") from None

    @cached_property
    def _body_type(self) -> TypeAdapter[Any]:
        return TypeAdapter(get_type_hints(self.endpoint)["body"])

    @cached_property
    def _overloaded(self) -> Response:
        return self.refuse(overloaded())


def explain(error: BaseException) -> RefusalError:
    match error:
        case RefusalError():
            return error
        case BadPostError():
            return invalid(str(error), error.reason)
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
