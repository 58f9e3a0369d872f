"""A file's posts in chunks, with bad rows, progress and a summary on standard error."""

import asyncio
import sys
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from showcause.files import BadRow, FileFormat, read_posts
from showcause.post import Post, PostFormat
from showcause_cli.render import harmless

CHUNK_ROWS = 1_000
"""Enough for the back end to fill its batches with texts of like length."""
CHUNK_CHARACTERS = 500_000
PATIENCE_SECONDS = 0.1
"""How long rows that have arrived wait for more."""

Row = Post | BadRow | None


class ReadAhead:
    """Reads the next chunk in a thread, so that a slow pipe holds back no row that has arrived."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self._changed = threading.Condition()
        self._rows: list[Row] = []
        self._characters = 0
        self._ended = False
        self._failure: Exception | None = None
        threading.Thread(target=self._read, args=(rows,), daemon=True).start()

    def take(self) -> list[Row] | None:
        """Give the rows so far, perhaps none, or None at the end. It never waits long, so Ctrl-C works."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._full(), PATIENCE_SECONDS)
            if self._ended and not self._rows:
                if self._failure:
                    raise self._failure
                return None
            rows, self._rows, self._characters = self._rows, [], 0
            self._changed.notify()
            return rows

    def _full(self) -> bool:
        return len(self._rows) >= CHUNK_ROWS or self._characters >= CHUNK_CHARACTERS

    def _read(self, rows: Iterator[Row]) -> None:
        try:
            for row in rows:
                with self._changed:
                    self._rows.append(row)
                    self._characters += row.size if isinstance(row, Post) else 0
                    if self._full():
                        self._changed.notify()
                        self._changed.wait_for(lambda: not self._full())
        except Exception as error:
            self._failure = error
        with self._changed:
            self._ended = True
            self._changed.notify()


class Scan:
    """Enter it to show progress, which it does only on a terminal that the results don't go to."""

    def __init__(self, file: str, file_format: FileFormat, post_format: PostFormat) -> None:
        self.posts = self.bad = self.skipped = 0
        self._started = time.monotonic()
        self._bytes = 0
        self._rows = read_posts(file, file_format, post_format, progress=self._count_bytes)
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._progress = Progress(
            *columns,
            console=Console(stderr=True),
            disable=sys.stdout.isatty() or not sys.stderr.isatty(),
            transient=True,
            redirect_stdout=False,
        )
        size = None
        with suppress(OSError):  # The reader says what is wrong.
            size = Path(file).stat().st_size if file != "-" and Path(file).is_file() else None
        self._task = self._progress.add_task("0 posts", total=size)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *details: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    async def chunks(self) -> AsyncIterator[list[Post]]:
        """Raises what the reader raises, after the posts that came before it."""
        ahead = ReadAhead(self._rows)
        while (rows := await asyncio.to_thread(ahead.take)) is not None:
            reached = self._bytes
            posts = [row for row in rows if isinstance(row, Post)]
            for row in rows:
                if isinstance(row, BadRow):
                    self.bad += 1
                    print(harmless(str(row)), file=sys.stderr)
            self.skipped += sum(row is None for row in rows)
            if posts:
                yield posts
            self.posts += len(posts)
            self._progress.update(self._task, completed=reached, description=f"{self.posts:,} posts")

    def summarise(self, outcome: str) -> None:
        seconds = time.monotonic() - self._started
        summary = f"{self.posts:,} {'post' if self.posts == 1 else 'posts'} in {seconds:.1f} s: {outcome}."
        for name, count in (("Skipped", self.skipped), ("Bad rows", self.bad)):
            summary += f" {name}: {count:,}." if count else ""
        click.echo(summary, err=True)

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
