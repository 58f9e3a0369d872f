"""`showcause dead-letters`."""

import asyncio
import contextlib
import json
import sys
from typing import TYPE_CHECKING

import click

from showcause_cli.settings import worker as kafka
from showcause_models.errors import SettingError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster
    from showcause_workers.dead_letters import Letter
    from showcause_workers.history import Moment


@click.command()
@kafka.time_range(since="earliest")
@click.option("--reason", help="Only those with this reason, such as no_text.")
@click.option("--values", is_flag=True, help="List each record's bytes too, as UTF-8 with escapes.")
@click.option("--resend", is_flag=True, help="Publish them again, to the topics that they came from.")
@click.option("--to", type=kafka.topic_name, metavar="TOPIC", help="With --resend: to this topic instead.")
@kafka.cluster_settings
@kafka.dead_letters_topic_setting
def command(
    *,
    since: "Moment",
    until: "Moment",
    reason: str | None,
    values: bool,
    resend: bool,
    to: str | None,
    cluster: "Cluster",
    dead_letters_topic: str,
) -> None:
    """List dead letters, one JSON object a line, or send them again."""
    from showcause_workers import dead_letters, logs

    kafka.require_in_order(since, until)
    selection = dead_letters.Selection(dead_letters_topic, since, until, reason)

    async def show() -> None:
        async with contextlib.aclosing(dead_letters.read(cluster, selection)) as batches:
            async for letters in batches:
                for letter in letters:
                    click.echo(_line(letter, values))

    logs.configure("warning")
    if resend:
        sent, left = asyncio.run(dead_letters.resend(cluster, selection, to))
        causes = " because they were cut short or their topic is gone or refuses their size"
        click.echo(f"{sent:,} sent again, {left:,} left{causes if left else ''}")
        sys.exit(1 if left else 0)
    if to:
        raise SettingError("--to needs --resend")
    asyncio.run(show())


def _line(letter: "Letter", with_value: bool) -> str:
    line = letter._asdict()
    record = line.pop("record")
    line |= {"timestamp": record.timestamp, "bytes": len(record.value)}
    if with_value:
        line["value"] = record.value.decode(errors="backslashreplace")
    return json.dumps(line)  # ASCII alone, so that no record can drive the terminal.
