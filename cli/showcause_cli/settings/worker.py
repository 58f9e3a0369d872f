"""Settings of the commands that talk to Kafka."""

import re
import ssl
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from showcause_cli.settings import F, setting
from showcause_cli.settings.parts import FILE, grouped, items, read_secret
from showcause_models.errors import SettingError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster, Sasl
    from showcause_workers.history import Moment

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_BROKER = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w-]+(\.[\w-]+)*\.?)(:(?P<port>[0-9]{1,5}))?")


class MomentType(click.ParamType):
    """Gives `earliest`, `latest` or a datetime with a zone."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value in ("earliest", "latest"):
            return value
        try:
            if age := re.fullmatch(r"([0-9]+)([smhd])", value):
                return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
            moment = datetime.fromisoformat(value)
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not {TIME_FORMS}", param, ctx)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


TIME = MomentType()
TIME_FORMS = (
    "earliest, latest, an age such as 90m or 2d, or a time such as 2026-01-31T09:30 (UTC unless it says)"
)


def require_in_order(since: "Moment", until: "Moment | None") -> None:
    """Or a range of ages given the wrong way round would look like one that holds no records."""
    if isinstance(since, datetime) and isinstance(until, datetime) and since >= until:
        raise SettingError("--since must be before --until")


def topic_name(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9._-]{1,249}", name):
        raise click.BadParameter(f"{name!r} is not a topic's name: use letters, digits, '.', '_' and '-'")
    return name


def _topic_names(listed: str) -> tuple[str, ...]:
    return tuple(map(topic_name, items(listed) or [""]))


def _brokers(listed: str) -> tuple[str, ...]:
    for broker in (brokers := tuple(items(listed)) or ("",)):
        if not (parts := _BROKER.fullmatch(broker)) or int(parts["port"] or 0) > 65535:
            raise SettingError("--brokers: give HOST:PORT, or several with commas between")
    return brokers


def _tls(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    if key_file and not cert_file:
        raise SettingError("--kafka-key-file needs --kafka-cert-file")
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (ca_file, cert_file, key_file) if file)
        raise SettingError(
            f"can't use {files} for TLS; they must be PEM, with no pass phrase: {error}"
        ) from None
    return context


def _sasl(
    mechanism: str | None, username: str | None, password: str | None, file: Path | None
) -> "Sasl | None":
    from showcause_workers.cluster import Sasl

    if not (mechanism or username or password or file):
        return None
    if file:
        password = read_secret(file)
    if not (mechanism and username and password):
        raise SettingError("SASL needs --kafka-sasl-mechanism, --kafka-username and a password")
    return Sasl(mechanism, username, password)


def _cluster(brokers: str, kafka_tls: bool, **kafka: Any) -> "Cluster":
    from showcause_workers.cluster import Cluster

    files = [kafka[f"kafka_{name}_file"] for name in ("ca", "cert", "key")]
    login = [kafka[f"kafka_{name}"] for name in ("sasl_mechanism", "username", "password", "password_file")]
    return Cluster(_brokers(brokers), _tls(*files) if kafka_tls or any(files) else None, _sasl(*login))


_KAFKA = (
    "tls",
    "ca_file",
    "cert_file",
    "key_file",
    "sasl_mechanism",
    "username",
    "password",
    "password_file",
)

cluster_settings = grouped(
    "cluster",
    _cluster,
    ["brokers", *(f"kafka_{name}" for name in _KAFKA)],
    setting("--brokers", "Kafka's HOST:PORT, or several, comma-separated.", default="localhost:9092"),
    setting("--kafka-tls", "Use TLS with Kafka, trusting the system's certificates.", is_flag=True),
    setting("--kafka-ca-file", "Use TLS with Kafka, trusting these certificates (PEM).", type=FILE),
    setting("--kafka-cert-file", "A client certificate for Kafka (PEM).", type=FILE),
    setting("--kafka-key-file", "That certificate's private key (PEM).", type=FILE),
    setting(
        "--kafka-sasl-mechanism",
        "Log in to Kafka with SASL.",
        type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]),
    ),
    setting("--kafka-username", "The SASL user."),
    setting("--kafka-password", "The SASL password. Prefer the variable or a file, as flags show in `ps`."),
    setting("--kafka-password-file", "A file that holds the SASL password.", type=FILE),
)
"""Passes `cluster: Cluster`."""

posts_topics_setting = setting(
    "--posts-topics",
    "The topics of posts, comma-separated.",
    default="posts",
    type=_topic_names,
    metavar="NAMES",
)
decisions_topic_setting = setting(
    "--decisions-topic", "The topic of live decisions.", default="decisions", type=topic_name, metavar="NAME"
)
dead_letters_topic_setting = setting(
    "--dead-letters-topic",
    "The topic of records that could not be decided.",
    default="dead-letters",
    type=topic_name,
    metavar="NAME",
)


def time_range(since: str | None) -> Callable[[F], F]:
    """Adds `--since`, with this default or required, and `--until`."""
    default: dict[str, Any] = {"default": since, "show_default": True} if since else {"required": True}
    start = click.option("--since", type=TIME, help=f"From this timestamp on: {TIME_FORMS}.", **default)
    end = click.option(
        "--until",
        type=TIME,
        default="latest",
        show_default=True,
        help="Up to this timestamp, in the forms of --since. Records yet to come are not waited for.",
    )
    return lambda command: start(end(command))
