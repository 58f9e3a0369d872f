"""`showcause tail`."""

import asyncio
import contextlib
from typing import TYPE_CHECKING

import click

from showcause.decision import ACTIONS, Decision
from showcause_cli.settings import worker as kafka
from showcause_models.errors import SettingError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster
    from showcause_workers.history import Moment


@click.command()
@click.option(
    "--since",
    type=kafka.TIME,
    default="latest",
    show_default=True,
    help=f"Where to start: {kafka.TIME_FORMS}.",
)
@click.option(
    "--until",
    type=kafka.TIME,
    help="Where to stop, at most the present end. Unset: follow the topic until interrupted.",
)
@click.option("--action", "actions", type=click.Choice(ACTIONS), multiple=True, help="Show only these.")
@click.option("--json", "as_json", is_flag=True, help="Print each decision as it was published.")
@kafka.cluster_settings
@kafka.decisions_topic_setting
def command(
    *,
    since: "Moment",
    until: "Moment | None",
    actions: tuple[str, ...],
    as_json: bool,
    cluster: "Cluster",
    decisions_topic: str,
) -> None:
    """Print decisions as they are published."""
    from showcause_workers import history, logs
    from showcause_workers.outcomes import source_of

    kafka.require_in_order(since, until)
    if until and since == "latest":
        raise SettingError("--until needs an earlier --since, such as 2h or earliest")

    async def follow() -> None:
        async with contextlib.aclosing(history.read(cluster, [decisions_topic], since, until)) as batches:
            async for records in batches:
                for record in records:
                    try:
                        decision = Decision.from_json(record.value or b"")
                    except ValueError:
                        click.echo(f"{source_of(record)}: not a decision", err=True)
                        continue
                    if not actions or decision.action in actions:
                        click.echo(record.value if as_json else _line(decision))

    logs.configure("warning")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(follow())


def _line(decision: Decision) -> str:
    from showcause_cli.render import harmless

    evidence = (
        f"{span.category}: {span.text!r}" if span.text else f"{span.category}: {span.start}-{span.end}"
        for span in decision.spans
    )
    parts = [
        decision.decided_at,
        f"{decision.action:6}",
        f"{decision.score:.2f}",
        repr(decision.id),
        *evidence,
    ]
    return harmless("  ".join(parts))
