"""What `--data` names: a file of labelled rows, or a feedback topic."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

import click

from showcause.files import FileFormat
from showcause_cli.render import harmless
from showcause_cli.settings.worker import topic_name
from showcause_models.errors import ShowcauseError

if TYPE_CHECKING:
    from showcause_training.data.row import Row
    from showcause_workers.cluster import Cluster

_TOPIC = "kafka:"


class Topic(str):
    """Its name."""


class Source(click.Path):
    """Gives a `Topic` for `kafka:NAME`, and else a path that exists."""

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> Topic | Path:
        if str(value).startswith(_TOPIC):
            return Topic(topic_name(str(value).removeprefix(_TOPIC)))
        return Path(str(super().convert(str(value), param, ctx)))


def labelled_rows(
    source: Topic | Path, file_format: FileFormat, cluster: "Cluster", known: tuple[str, ...]
) -> list["Row"]:
    from showcause_training.data.feedback import Feedback
    from showcause_training.data.labelled import read_labelled
    from showcause_workers import history

    if isinstance(source, Path):
        return read_labelled(source, file_format, known)
    feedback = Feedback()

    async def read() -> None:
        async for records in history.read(cluster, [str(source)], "earliest", "latest"):
            for each in records:
                feedback.add(f"{each.topic}:{each.partition}:{each.offset}", each.key, each.value)

    asyncio.run(read())
    rows, mistakes = feedback.rows()
    for mistake in mistakes:
        click.echo(harmless(f"Left out {mistake}"), err=True)
    if not any(row.labels for row in rows):
        raise ShowcauseError(f"the topic {source} holds no labelled row")
    return rows
