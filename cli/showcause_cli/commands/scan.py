import asyncio
import sys
from collections import Counter

import click

from showcause.decision import ACTIONS
from showcause.files import FileFormat
from showcause.post import PostFormat
from showcause_cli.settings.moderation import EngineConfig, engine_settings, file_settings, shape_settings


@click.command("scan")
@click.argument("file")
@click.option(
    "--output-format",
    type=click.Choice(["jsonl", "csv"]),
    default="jsonl",
    show_default=True,
    help="Whole decisions, or a table for a spreadsheet.",
)
@file_settings
@shape_settings
@engine_settings
def command(
    file: str,
    output_format: str,
    file_format: FileFormat,
    post_format: PostFormat,
    engine_config: EngineConfig,
) -> None:
    """Decide each post in FILE, or on standard input for `-`, and print the decisions in order.

    FILE is JSON Lines, a JSON array, CSV, TSV or plain lines, gzipped or not. A bad row is reported on
    standard error, the others are decided, and the exit status is 1.
    """
    from showcause_cli.assembly import build_engine
    from showcause_cli.scanning import Scan
    from showcause_cli.spreadsheet import Spreadsheet

    scan = Scan(file, file_format, post_format)
    actions: Counter[str] = Counter()
    flags: Counter[str] = Counter()

    async def run() -> None:
        engine = build_engine(engine_config)
        sheet = Spreadsheet(engine.scorer.bundle.categories) if output_format == "csv" else None
        try:
            async for posts in scan.chunks():
                decisions = await engine.decide(posts)
                lines = sheet.rows(decisions) if sheet else b"".join(d.to_json() + b"\n" for d in decisions)
                click.echo(lines, nl=False)
                actions.update(decision.action for decision in decisions)
                flags.update(each for d in decisions for each in {span.category for span in d.spans})
            if sheet:
                click.echo(sheet.rows([]), nl=False)
        finally:
            await engine.close()

    with scan:
        asyncio.run(run())
    scan.summarise(", ".join(f"{actions[action]:,} {action}" for action in ACTIONS))
    if flags:
        click.echo(
            "Flagged: " + ", ".join(f"{count:,} {name}" for name, count in flags.most_common()), err=True
        )
    sys.exit(1 if scan.bad else 0)
