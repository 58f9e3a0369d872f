"""`showcause worker`."""

import asyncio
import sys
from typing import TYPE_CHECKING

import click

from showcause.post import PostFormat
from showcause_cli.settings import setting
from showcause_cli.settings import worker as kafka
from showcause_cli.settings.moderation import EngineConfig, engine_settings, format_settings
from showcause_models.errors import SettingError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster
    from showcause_workers.history import Moment


@click.command()
@kafka.cluster_settings
@kafka.posts_topics_setting
@kafka.decisions_topic_setting
@kafka.dead_letters_topic_setting
@setting("--group", "The consumer group. Its workers share the partitions.", default="showcause")
@setting(
    "--start-from",
    f"Where a group starts in a topic that it has never read: {kafka.TIME_FORMS}.",
    type=kafka.TIME,
    default="earliest",
)
@setting(
    "--shadow-topic",
    "Run in shadow mode: read as the group GROUP.NAME, and write to this topic alone.",
    type=kafka.topic_name,
    metavar="NAME",
)
@setting(
    "--session-timeout",
    "Seconds of silence before Kafka gives a worker's partitions to others.",
    type=click.IntRange(6, 30),
    default=15,
)
@setting(
    "--stall-timeout",
    "Seconds without progress on a batch before /healthz fails. Allow for your longest post.",
    type=click.FloatRange(0, min_open=True),
    default=300.0,
)
@setting("--ops-host", "The address for health and metrics; 0.0.0.0 in a container.", default="127.0.0.1")
@setting("--ops-port", "Their port; 0 picks a free one.", type=click.IntRange(0, 65535), default=9464)
@setting(
    "--log-level", "The least level logged.", type=click.Choice(["info", "warning", "error"]), default="info"
)
@engine_settings
@format_settings
def command(
    *,
    cluster: "Cluster",
    posts_topics: tuple[str, ...],
    decisions_topic: str,
    dead_letters_topic: str,
    group: str,
    start_from: "Moment",
    shadow_topic: str | None,
    session_timeout: int,
    stall_timeout: float,
    ops_host: str,
    ops_port: int,
    log_level: str,
    engine_config: EngineConfig,
    post_format: PostFormat,
) -> None:
    """Read posts from Kafka and publish a decision for each."""
    from showcause_cli.assembly import build_engine
    from showcause_workers import logs
    from showcause_workers.driver import Subscription
    from showcause_workers.metrics import SHADOW, EngineMetrics
    from showcause_workers.worker import Worker, WorkerConfig

    if shadow_topic == decisions_topic:
        raise SettingError(f"shadow mode refuses the live decisions topic, {decisions_topic!r}")
    topics = [*posts_topics, decisions_topic, dead_letters_topic, shadow_topic]
    if twice := next((name for name in topics if topics.count(name) > 1), None):
        raise SettingError(f"the topic {twice!r} is named for two purposes; give each its own")
    if not group:
        raise SettingError("--group: give a name")

    # In the live group a shadow would take partitions, and their posts would get no live decision.
    own_group = f"{group}.{shadow_topic}" if shadow_topic else group
    config = WorkerConfig(
        subscription=Subscription(cluster, own_group, posts_topics, session_timeout),
        decisions_topic=shadow_topic or decisions_topic,
        dead_letters_topic=None if shadow_topic else dead_letters_topic,
        start_from=start_from,
        policy=engine_config.policy,
        ops_host=ops_host,
        ops_port=ops_port,
        stall_seconds=stall_timeout,
    )

    async def work() -> int:
        engine = build_engine(
            engine_config, mode="shadow" if shadow_topic else "live", observer=EngineMetrics()
        )
        return await Worker(config, post_format, engine).run()

    logs.configure(log_level)
    SHADOW.set(bool(shadow_topic))
    sys.exit(asyncio.run(work()))
