"""The settings of `showcause serve`."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from showcause_cli.settings import setting
from showcause_cli.settings.parts import FILE, grouped, read_secret
from showcause_models.errors import SettingError


@dataclass(frozen=True)
class HttpConfig:
    host: str = "127.0.0.1"
    port: int = 8080
    public_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    no_auth: bool = False
    max_body_bytes: int = 1_000_000
    max_posts: int = 100
    max_pending: int = 256
    max_connections: int = 4000


def _config(api_key: str | None, api_key_file: Path | None, **others: Any) -> HttpConfig:
    if api_key is not None and api_key_file:
        raise SettingError("give --api-key or --api-key-file, not both")
    if api_key_file:
        api_key = read_secret(api_key_file)
    if api_key is not None and not re.fullmatch("[!-~]+", api_key):
        raise SettingError("the API key must be one or more ASCII characters, with no spaces")
    config = HttpConfig(api_key=api_key, **others)
    if config.api_key and config.no_auth:
        raise SettingError("give an API key or --no-auth, not both")
    if config.public_url and not config.public_url.startswith(("http://", "https://")):
        raise SettingError("--public-url must start with http:// or https://")
    return config


def _address(flag: str, help: str, **details: Any) -> Any:
    """Kubernetes sets SHOWCAUSE_PORT for a Service named showcause, so these variables have HTTP in them."""
    variable = f"SHOWCAUSE_HTTP_{flag.removeprefix('--').upper()}"
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, help=help, **details)


http_settings = grouped(
    "http_config",
    _config,
    ["api_key_file", *(each.name for each in fields(HttpConfig))],
    _address("--host", "The address to listen on. Off loopback it needs a key.", default=HttpConfig.host),
    _address(
        "--port", "The port; 0 picks a free one.", type=click.IntRange(0, 65535), default=HttpConfig.port
    ),
    setting(
        "--public-url",
        "The address that clients use, for Perspective's discovery document. Unset: the request's.",
        metavar="URL",
    ),
    setting("--api-key", "The key that clients must send. Prefer the variable, which `ps` doesn't show."),
    setting("--api-key-file", "A file that holds the key.", type=FILE),
    setting("--no-auth", "Listen off loopback with no key.", is_flag=True),
    setting(
        "--max-body-bytes",
        "The largest request body.",
        type=click.IntRange(1),
        default=HttpConfig.max_body_bytes,
    ),
    setting(
        "--max-posts", "The longest list in a request.", type=click.IntRange(1), default=HttpConfig.max_posts
    ),
    setting(
        "--max-pending",
        "Posts in hand at which new requests get 429. A long post counts once for each 500 characters.",
        type=click.IntRange(1),
        default=HttpConfig.max_pending,
    ),
    setting(
        "--max-connections",
        "Open connections past which the longest idle one is closed. Keep it below `ulimit -n`.",
        type=click.IntRange(1),
        default=HttpConfig.max_connections,
    ),
)
"""Passes `http_config: HttpConfig`."""
