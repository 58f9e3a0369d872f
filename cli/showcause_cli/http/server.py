"""Starting and stopping the server."""

import asyncio
import ipaddress
import logging
import signal
import socket

import uvicorn

from showcause.policy import PolicyWatcher
from showcause.post import PostFormat
from showcause_cli.assembly import build_engine
from showcause_cli.http.app import create_app
from showcause_cli.http.connections import capped
from showcause_cli.http.service import Service
from showcause_cli.settings.http import HttpConfig
from showcause_cli.settings.moderation import EngineConfig
from showcause_models.errors import SettingError, ShowcauseError

DRAIN_SECONDS = 20
IDLE_SECONDS = 75
"""Over the minute for which many load balancers keep a connection, so that they close it first."""

log = logging.getLogger(__name__)


def serve(config: HttpConfig, engine_config: EngineConfig, post_format: PostFormat) -> None:
    """Block until SIGTERM or SIGINT, then answer the requests in hand and return."""
    with listen(config) as listener:
        # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Not uvloop: under overload it is slow to accept, and new clients wait seconds for their 429.
        asyncio.run(_serve(listener, config, engine_config, post_format))


def listen(config: HttpConfig) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise SettingError(f"--host: {config.host!r} is not an address or a known name") from None
    if config.api_key is None and not config.no_auth and not ipaddress.ip_address(address[0]).is_loopback:
        raise SettingError(
            f"other machines can reach {config.host}: set SHOWCAUSE_API_KEY or --api-key-file, "
            "or pass --no-auth to let anyone in"
        )
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        raise ShowcauseError(f"can't listen on {config.host}, port {config.port}: {error.strerror}") from None


async def _serve(
    listener: socket.socket, config: HttpConfig, engine_config: EngineConfig, post_format: PostFormat
) -> None:
    engine = build_engine(engine_config)
    try:
        await engine.scorer.backend.check()
        service = Service(engine, post_format, config)
        server = _server(service)
        async with asyncio.TaskGroup() as group:
            helpers = [group.create_task(service.batcher.run())]
            if engine_config.policy:
                watcher = PolicyWatcher(engine_config.policy, engine, on_reload=service.metrics.reloaded)
                helpers.append(group.create_task(watcher.run()))
            log.info("ready", extra={"url": _url(listener), "model": engine.scorer.bundle.label})
            await server.serve([listener])
            for helper in helpers:
                helper.cancel()
    finally:
        await engine.close()


def _server(service: Service) -> uvicorn.Server:
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(service),
            http=capped(service.config.max_connections, service.metrics),
            # An access log would hold `?key=`.
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
    )
    # Uvicorn raises the signal again once it has drained. With its own handler left in place, we exit with 0.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    return server


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
