"""The demo from start to end."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from showcause.files import FileFormat
from showcause.policy import Policy
from showcause.post import PostFormat
from showcause_cli.demo.exchange import Exchange
from showcause_cli.demo.screen import Screen
from showcause_cli.demo.stack import running
from showcause_cli.scanning import Scan
from showcause_models.bundle import Bundle

SAMPLES = Path(__file__).with_name("samples.jsonl")


@dataclass(frozen=True)
class Demo:
    file: str | None
    file_format: FileFormat
    post_format: PostFormat
    model: Path | None
    policy: Path | None
    worker_settings: Mapping[str, str]
    as_json: bool
    triton: bool
    stay: bool

    def run(self) -> bool:
        """Give whether every row was decided."""
        # Loaded here too, so that a wrong setting is reported before anything starts.
        bundle = Bundle.load(self.model)
        policy = Policy.load(self.policy, bundle)
        scan = Scan(self.file or str(SAMPLES), self.file_format, self.post_format)
        screen = Screen(self.as_json)
        with ExitStack() as until_the_end:
            with screen.starting():
                stack = until_the_end.enter_context(running(bundle, self.worker_settings, triton=self.triton))
            screen.started(
                stack, bundle.label, policy.label, "standard input" if self.file == "-" else self.file
            )
            exchange = Exchange(stack, self.post_format)
            with scan:
                asyncio.run(_publish(scan, exchange, screen))
            screen.summarise(bad=scan.bad, skipped=scan.skipped)
            complete = not (scan.bad or screen.dead_letters)
            if self.stay:
                with suppress(KeyboardInterrupt):
                    screen.staying(stack)
                    for result in exchange.follow(with_text=not self.as_json):
                        screen.show(result)
            elif not (self.file or self.as_json):
                screen.suggest()
        return complete


async def _publish(scan: Scan, exchange: Exchange, screen: Screen) -> None:
    async for posts in scan.chunks():
        for result in exchange.round_trip(posts):
            screen.show(result)
