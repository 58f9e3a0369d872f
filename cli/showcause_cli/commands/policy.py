import asyncio
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from showcause.decision import Decision
from showcause.files import FileFormat
from showcause.post import Post, PostFormat
from showcause_cli.settings.moderation import (
    EngineConfig,
    engine_settings,
    file_settings,
    model_setting,
    shape_settings,
)


@click.group("policy")
def command() -> None:
    """Write a policy, check it, and see what it would change."""


@command.command()
@click.option("--default", is_flag=True, help="Print the default rules instead.")
def example(default: bool) -> None:
    """Print a commented policy to start from."""
    from showcause.policy.loading import DEFAULT, EXAMPLE

    click.echo((DEFAULT if default else EXAMPLE).read_bytes(), nl=False)


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@model_setting
def check(file: Path, model: Path | None) -> None:
    """Name the line and the mistake in a policy FILE, or say what it holds."""
    from showcause.policy import Policy
    from showcause_models.bundle import Bundle

    policy = Policy.load(file, Bundle.load(model))
    books = (policy.base, *policy.communities.values())
    terms = {rule.terms for book in books for rule in book.lists}
    click.echo(f"{file} is valid: {policy.label}")
    summary = {
        "rules": ", ".join(rule.id for rule in policy.base.rules),
        "lists": f"{len(terms)} ({sum(map(len, terms)):,} terms and patterns)" if terms else "",
        "categories of its own": ", ".join(policy.base.own_categories),
        "communities": len(policy.communities),
    }
    for name, value in summary.items():
        click.echo(f"  {name}: {value or 'none'}")


@command.command()
@click.argument("new", type=click.Path(path_type=Path))
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print each change as a line: id, before and after.")
@file_settings
@shape_settings
@engine_settings
def diff(
    new: Path,
    file: str,
    as_json: bool,
    file_format: FileFormat,
    post_format: PostFormat,
    engine_config: EngineConfig,
) -> None:
    """Show the posts in FILE that the policy NEW would decide differently from --policy.

    A decision differs if its action, rules, tags or flagged categories do.
    """
    from showcause.policy import Policy
    from showcause_cli.assembly import build_engine
    from showcause_cli.scanning import Scan

    scan = Scan(file, file_format, post_format)
    changes: Counter[str] = Counter()

    async def run() -> None:
        # The second policy finds the first one's readings in the cache, so there must be one.
        engine = build_engine(replace(engine_config, cache_size=max(engine_config.cache_size, 8)))
        try:
            current, proposed = engine.policy, Policy.load(new, engine.scorer.bundle)
            async for posts in scan.chunks():
                engine.policy = current
                befores = await engine.decide(posts)
                engine.policy = proposed
                for post, before, after in zip(posts, befores, await engine.decide(posts), strict=True):
                    if _outcome(before) != _outcome(after):
                        changes[_move(before, after)] += 1
                        shown = _as_json(before, after) if as_json else _as_text(post, before, after)
                        click.echo(shown, nl=False)
        finally:
            await engine.close()

    with scan:
        asyncio.run(run())
    moves = "".join(f", {count:,} {move}" for move, count in changes.most_common())
    scan.summarise(f"{changes.total():,} would change{moves}")
    sys.exit(1 if scan.bad else 0)


def _outcome(decision: Decision) -> dict[str, Any]:
    flagged = {category for category, label in decision.labels.items() if label.flagged}
    return {
        "action": {decision.action},
        "rule": set(decision.rules),
        "tag": set(decision.tags),
        "flag": flagged,
    }


def _move(before: Decision, after: Decision) -> str:
    return f"still {after.action}" if before.action == after.action else f"{before.action} -> {after.action}"


def _as_json(before: Decision, after: Decision) -> bytes:
    return msgspec.json.encode({"id": after.id, "before": before, "after": after}) + b"\n"


def _as_text(post: Post, before: Decision, after: Decision) -> bytes:
    from showcause_cli.render import harmless

    old, new = _outcome(before), _outcome(after)
    details = [
        f"{sign}{kind} {name}"
        for kind in ("rule", "tag", "flag")
        for sign, names in (("-", old[kind] - new[kind]), ("+", new[kind] - old[kind]))
        for name in sorted(names)
    ]
    text = " | ".join(post.fields.values())
    heading = harmless(f"{post.id}: {_move(before, after)}  {', '.join(details)}")
    return f"{heading}\n  {harmless(text[:200])}{'…' if len(text) > 200 else ''}\n".encode()
