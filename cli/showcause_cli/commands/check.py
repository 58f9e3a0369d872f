import asyncio
import atexit
import gc
import io
import sys

import click

from showcause.decision import Decision
from showcause.post import MAX_RECORD_BYTES, Markup, Post, parse_json
from showcause_cli.settings.moderation import MARKUP, EngineConfig, engine_settings
from showcause_models.errors import ShowcauseError


@click.command("check")
@click.argument("text")
@click.option("--json", "as_json", is_flag=True, help="Print the decision as JSON.")
@click.option("--community", help="Apply this community's rules.")
@click.option("--meta", metavar="JSON", help="The post's `meta`, for rules that test it.")
@click.option(
    "--markup", type=click.Choice(MARKUP), default="plain", show_default=True, help="TEXT's markup."
)
@engine_settings
def command(
    text: str,
    as_json: bool,
    community: str | None,
    meta: str | None,
    markup: Markup,
    engine_config: EngineConfig,
) -> None:
    """Decide one TEXT, and highlight the evidence. `-` reads it from standard input."""
    if text == "-":
        text = sys.stdin.buffer.read(MAX_RECORD_BYTES).decode("utf-8-sig", "replace")
    try:
        details = None if meta is None else parse_json(meta.encode(errors="replace"))
    except ShowcauseError as error:
        raise click.BadParameter(str(error), param_hint="--meta") from None
    post = Post.from_text(text, community=community, meta=details, markup=markup)
    atexit.register(gc.freeze)  # Collecting garbage on the way out would take a tenth of the run.
    decision = asyncio.run(_decide(post, engine_config))
    if as_json:
        click.echo(decision.to_json())
        return

    from rich.console import Console

    from showcause_cli.render import render

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has every character.
    Console().print(render(decision, post.fields))


async def _decide(post: Post, config: EngineConfig) -> Decision:
    from showcause_cli.assembly import build_engine

    engine = build_engine(config)
    try:
        return (await engine.decide([post]))[0]
    finally:
        await engine.close()
