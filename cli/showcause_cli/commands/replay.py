"""`showcause replay`."""

import asyncio
import contextlib
import sys
from typing import TYPE_CHECKING

import click

from showcause.post import PostFormat
from showcause_cli.settings import worker as kafka
from showcause_cli.settings.moderation import EngineConfig, engine_settings, format_settings
from showcause_models.errors import SettingError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster
    from showcause_workers.history import Moment


@click.command()
@kafka.time_range(since=None)
@click.option(
    "--to", type=kafka.topic_name, metavar="TOPIC", help="Publish the decisions here. Unset: print them."
)
@kafka.cluster_settings
@kafka.posts_topics_setting
@engine_settings
@format_settings
def command(
    *,
    since: "Moment",
    until: "Moment",
    to: str | None,
    cluster: "Cluster",
    posts_topics: tuple[str, ...],
    engine_config: EngineConfig,
    post_format: PostFormat,
) -> None:
    """Decide the posts of a time range again, with "mode": "replay"."""
    from showcause_cli.assembly import build_engine
    from showcause_workers import logs
    from showcause_workers.outcomes import DeadLetter, source_of
    from showcause_workers.replay import replay

    if to in posts_topics:
        raise SettingError(f"--to: {to!r} is a topic of posts")
    kafka.require_in_order(since, until)

    async def run() -> tuple[int, int]:
        decided = bad = 0
        engine = build_engine(engine_config, mode="replay")
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(engine.close)
            batches = replay(cluster, posts_topics, since, until, post_format, engine, to)
            stack.push_async_callback(batches.aclose)
            async for outcomes in batches:
                for outcome in outcomes:
                    if isinstance(outcome, DeadLetter):
                        bad += 1
                        click.echo(f"{source_of(outcome.record)}: {outcome.explanation}", err=True)
                    else:
                        decided += 1
                        if not to:
                            click.echo(outcome.decision.to_json())
        return decided, bad

    logs.configure("warning")
    decided, bad = asyncio.run(run())
    click.echo(f"{decided:,} decided, {bad:,} bad", err=True)
    sys.exit(1 if bad else 0)
