"""Our own API: the posts and decisions that Kafka carries."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel, Field

from showcause.decision import Decision
from showcause.post import BadPostError, Post, PostFormat
from showcause_cli.http.door import Door, refusals
from showcause_cli.http.refusal import RefusalError, invalid
from showcause_cli.http.service import Service

POST = {
    "description": "In the default format; the server's field settings can move any part.",
    "type": "object",
    "required": ["text"],
    "properties": {
        "text": {"type": "string"},
        "id": {"type": ["string", "integer"]},
        "community": {"type": ["string", "integer"]},
        "author": {},
        "meta": {},
    },
    "examples": [{"id": "p-17", "text": "You are an idiot", "community": "news"}],
}
SCHEMAS = {
    "Post": POST,
    **msgspec.json.schema_components([Decision], ref_template="#/components/schemas/{name}")[1],
}
"""The core checks and writes these messages, so the framework has to be told of them."""


class Problem(BaseModel):
    code: str = Field(description="Stable, such as `no_text` or `overloaded`.")
    message: str


class Error(BaseModel):
    error: Problem


class DecisionsDoor(Door):
    api = "decisions"

    @staticmethod
    def error_body(refusal: RefusalError) -> Error:
        return Error(error=Problem(code=refusal.code, message=refusal.message))


def one_or_many(name: str) -> dict[str, Any]:
    one = {"$ref": f"#/components/schemas/{name}"}
    return {"content": {"application/json": {"schema": {"oneOf": [one, {"type": "array", "items": one}]}}}}


router = APIRouter(route_class=DecisionsDoor, responses=refusals(Error), tags=["Decisions"])


@router.post(
    "/v1/decisions",
    summary="Decide a post, or a list of posts",
    responses={200: {"description": "A decision, or a list in the posts' order.", **one_or_many("Decision")}},
    openapi_extra={"requestBody": {"required": True, **one_or_many("Post")}},
)
async def decide(body: Annotated[Any, Body()], request: Request) -> Response:
    """One bad post refuses the whole list, and the error gives its index."""
    service = Service.of(request)
    if not isinstance(body, list):
        (decision,) = await service.decide(request, [read(body, service.post_format, "")])
        return Response(decision.to_json(), media_type="application/json")
    service.check_length(body)
    posts = [read(event, service.post_format, f"post {index}: ") for index, event in enumerate(body)]
    decisions = await service.decide(request, posts)
    return Response(msgspec.json.encode(decisions), media_type="application/json")


def read(event: Any, post_format: PostFormat, place: str) -> Post:
    """Nothing is filtered out, as it is from a topic: a caller who asks is owed an answer."""
    if not isinstance(event, dict):
        raise invalid(f'{place}a post is an object, such as {{"text": "..."}}', "not_an_object")
    try:
        return post_format.extract(event)
    except BadPostError as error:
        raise invalid(f"{place}{error}", error.reason) from None
