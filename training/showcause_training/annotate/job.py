"""Annotating a file's rows. A journal keeps each answer, so that none is paid for twice."""

import asyncio
import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import aiohttp
import msgspec
from tqdm import tqdm

from showcause.files import BadRow
from showcause_models.errors import SettingError, ShowcauseError
from showcause_training.annotate.alignment import annotated, places
from showcause_training.annotate.endpoint import Endpoint, OutageError
from showcause_training.annotate.prompt import Finding, RowError, findings_in, instructions
from showcause_training.data.labelled import Numbered, as_record

_OUTAGE_ROWS = 3
"""When this many rows in a row run out of retries, the fault is not theirs."""
_Entry = tuple[str, list[Finding]]


class Job:
    def __init__(self, endpoint: Endpoint, definitions: Mapping[str, str], out: Path) -> None:
        self._endpoint, self._definitions, self._out = endpoint, definitions, out
        self._instructions = instructions(definitions)
        self._journal = out.with_name(out.name + ".journal")
        self._answers: dict[str, list[Finding]] = {}
        self._failures: dict[str, str] = {}
        if out.exists() and not self._journal.exists():
            raise SettingError(f"{out} already exists: give --out a new file")

    def run(self, rows: list[Numbered], concurrency: int, report: Callable[[BadRow], None]) -> Counter[str]:
        """Write the rows that got a usable answer, in order, and count what became of all."""
        try:
            journal = self._journal.open("a+b", buffering=0)
        except OSError as error:
            raise SettingError(f"can't write beside {self._out}: {error.strerror}") from None
        with journal:
            self._resume(journal)
            self._check_out(rows)
            texts = {self._key(each.row.text): each.row.text for each in rows}
            asked = {key: text for key, text in texts.items() if key not in self._answers}
            try:
                asyncio.run(self._ask_all(asked, concurrency, journal))
            except OutageError as error:
                # A few texts that always fail would end every run, and keep the answers in the journal.
                self._write(rows, report)
                raise ShowcauseError(f"{error}; the same command carries on from here") from None
        counts = self._write(rows, report)
        if not counts["failed"]:
            self._journal.unlink()
        return counts

    def _check_out(self, rows: list[Numbered]) -> None:
        """A run that left failures may be repeated, but another one must not replace what it wrote."""
        answered = sum(self._key(each.row.text) in self._answers for each in rows)
        if self._out.exists() and self._out.read_bytes().count(b"\n") > answered:
            raise SettingError(f"{self._out} holds answers of another run: move it, or give --out a new file")

    def _write(self, rows: list[Numbered], report: Callable[[BadRow], None]) -> Counter[str]:
        counts: Counter[str] = Counter()
        with self._out.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(self._lines(rows, counts, report))
        return counts

    def _key(self, text: str) -> str:
        return hashlib.sha256(
            json.dumps([self._endpoint.model, self._instructions, text]).encode()
        ).hexdigest()

    def _resume(self, journal: BinaryIO) -> None:
        for line in self._journal.read_bytes().splitlines():
            with contextlib.suppress(msgspec.DecodeError):  # A kill can cut a line short.
                key, findings = msgspec.json.decode(line, type=_Entry)
                self._answers[key] = findings
        journal.write(b"\n")

    async def _ask_all(self, texts: dict[str, str], concurrency: int, journal: BinaryIO) -> None:
        pending = iter(texts.items())
        unanswered = 0

        async def lane() -> None:
            nonlocal unanswered
            for key, text in pending:
                try:
                    reply = await self._endpoint.ask(session, self._instructions, text)
                    unanswered = 0
                    self._answers[key] = findings_in(reply, self._definitions)
                    journal.write(msgspec.json.encode((key, self._answers[key])) + b"\n")
                except RowError as error:
                    self._failures[key] = str(error)
                    unanswered += isinstance(error, OutageError)
                    if unanswered >= _OUTAGE_ROWS:
                        raise OutageError(str(error)) from None
                bar.update()

        with tqdm(total=len(texts), desc="annotating", unit="row", disable=None) as bar:
            try:
                async with (
                    aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session,
                    asyncio.TaskGroup() as group,
                ):
                    for _ in range(concurrency):
                        group.create_task(lane())
            except* (OutageError, SettingError) as failures:
                raise failures.exceptions[0] from None

    def _lines(
        self, rows: list[Numbered], counts: Counter[str], report: Callable[[BadRow], None]
    ) -> Iterator[str]:
        for each in rows:
            row = each.row
            key = self._key(row.text)
            if key in self._failures:
                counts["failed"] += 1
                report(each.record.refused(self._failures[key]))
            elif key not in self._answers:
                continue  # An outage came before its turn.
            elif result := annotated(row, self._answers[key], self._definitions):
                counts["written"] += 1
                chunks = (chunk for finding in self._answers[key] for chunk in finding.chunks or ())
                counts["unaligned"] += sum(not places(chunk, row.text) for chunk in chunks)
                yield json.dumps(each.identifiers | as_record(result), ensure_ascii=False) + "\n"
            else:
                counts["contradicted"] += 1
