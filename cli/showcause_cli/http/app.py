"""The application: the three APIs, the page, the API's own documents, health and metrics."""

import html
from importlib.metadata import version
from pathlib import Path
from string import Template

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from showcause_cli.http import decisions, discovery, moderations, perspective
from showcause_cli.http.door import Door
from showcause_cli.http.service import Service
from showcause_cli.http.shortcut import Shortcut
from showcause_models.errors import BackendUnavailableError

PAGE = Path(__file__).with_name("page")
PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
KEYS = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "key": {"type": "apiKey", "in": "query", "name": "key"},
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page(request: Request) -> Response:
    field = html.escape(Service.of(request).post_format.text_fields[0])
    document = Template((PAGE / "index.html").read_text("utf-8")).substitute(field=field)
    return HTMLResponse(document, headers={"Content-Security-Policy": PAGE_POLICY})


@router.get("/healthz")
async def alive() -> Response:
    return PlainTextResponse("ok\n")


@router.get("/readyz")
async def ready(request: Request) -> Response:
    try:
        await Service.of(request).engine.scorer.backend.check()
    except BackendUnavailableError:
        return PlainTextResponse("the model can't be reached\n", 503)
    return PlainTextResponse("ok\n")


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    return Response(generate_latest(Service.of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)


def create_app(service: Service) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="showcause",
        summary="Text moderation that shows its evidence.",
        version=version("showcause"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        # The framework's telemetry records exceptions' messages, which can quote a post.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    apis = (decisions.router, moderations.router, perspective.router)
    for routes in (*apis, discovery.router, router):
        app.include_router(routes)
    doors = [route for api in apis for route in api.routes if isinstance(route, Door)]
    app.add_middleware(Shortcut, doors)
    app.mount("/page", StaticFiles(directory=PAGE))
    document = app.openapi()  # The application keeps this object, and serves it from now on.
    document["components"]["schemas"] |= decisions.SCHEMAS
    if service.config.api_key is not None:
        document["components"]["securitySchemes"] = KEYS
        document["security"] = [{name: []} for name in KEYS]
    return app
