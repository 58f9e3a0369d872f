"""What the demo prints. With --json, standard output holds the decisions and nothing else."""

import io
import sys
from collections import Counter
from contextlib import AbstractContextManager

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from showcause.decision import ACTIONS
from showcause_cli.demo.broker import DEAD_LETTERS, DECISIONS, POSTS
from showcause_cli.demo.exchange import DeadLetter, Decided
from showcause_cli.demo.stack import Stack
from showcause_cli.render import ACTION_STYLES, harmless, render


class Screen:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.dead_letters = 0
        self._actions: Counter[str] = Counter()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every terminal has every character.
        self._console = Console(stderr=as_json, highlight=False, markup=False, emoji=False)

    def starting(self) -> AbstractContextManager[object]:
        self._console.print(Text.assemble(("showcause", "bold"), "  moderation that shows its evidence\n"))
        return self._console.status("Starting a broker, a cache and a worker")

    def started(self, stack: Stack, model: str, policy: str, source: str | None) -> None:
        runner = f"on Triton at {stack.triton_url}" if stack.triton_url else "on ONNX Runtime, in the worker"
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold")
        table.add_column(overflow="fold")
        for part, what, note in (
            ("broker", stack.broker.address, "librdkafka's mock Kafka cluster"),
            ("worker", f"{POSTS} -> {DECISIONS}", f"{stack.ops_url}/metrics"),
            (
                "cache",
                stack.redis_url or "in the worker",
                "" if stack.redis_url else "no redis-server on PATH",
            ),
            ("model", model, runner),
            ("policy", policy, ""),
        ):
            table.add_row(part, Text.assemble(harmless(what), (f"  {note}", "dim")))
        self._console.print(Padding(table, (0, 0, 1, 2), expand=False))
        self._heading(f"Decisions on {harmless(source or 'model-written samples')}, read back from Kafka")

    def show(self, result: Decided | DeadLetter) -> None:
        if isinstance(result, DeadLetter):
            self.dead_letters += 1
            print(harmless(f"{result.place}: sent to {DEAD_LETTERS}: {result.explanation}"), file=sys.stderr)
            return
        self._actions[result.decision.action] += 1
        if self.as_json:
            click.echo(result.message)
        else:
            self._console.print(render(result.decision, result.fields))
            self._console.line()

    def summarise(self, *, bad: int, skipped: int) -> None:
        total = self._actions.total()
        counts = (Text(f"{self._actions[action]:,} {action}", ACTION_STYLES[action]) for action in ACTIONS)
        line = Text.assemble(
            f"{total:,} post{'s' * (total != 1)} went through Kafka: ", Text(", ").join(counts), "."
        )
        for name, count in (("Skipped", skipped), ("Bad rows", bad + self.dead_letters)):
            line.append(f" {name}: {count:,}." if count else "")
        self._console.print(line, soft_wrap=True)

    def suggest(self) -> None:
        self._console.print("\nNext:")
        for command, purpose in (
            ('showcause check "any text"', "one post of your own"),
            ("showcause demo --input posts.csv", "a file of them"),
            ("showcause demo --stay", "keep the broker up, and publish to it"),
        ):
            self._console.print(Text.assemble((f"  {command:<34}", "cyan"), (purpose, "dim")))

    def staying(self, stack: Stack) -> None:
        address = stack.broker.address
        self._console.line()
        self._heading("Waiting for your posts; Ctrl-C stops everything")
        self._console.print(
            f"The broker is at {address}. Publish to `{POSTS}` with any Kafka client:", soft_wrap=True
        )
        example = f"""  echo '{{"text": "You are an idiot"}}' | kcat -P -b {address} -t {POSTS}\n"""
        self._console.print(example, style="cyan", soft_wrap=True)

    def _heading(self, words: str) -> None:
        self._console.rule(Text(words, "bold"), align="left", style="dim")
        self._console.line()
