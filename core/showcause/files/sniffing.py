"""Which format a file is in, and plain lines, which is what is left."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from showcause.files.opening import Lines
from showcause.files.rows import BadRow, InputError, NoTextColumnError, Record, Row
from showcause.files.tables import MAX_TITLE_LINES, header_delimiter, looks_like_a_table

_BY_SUFFIX = {
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
}
_OBJECT = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_DOCUMENT = re.compile(r'\s*(?:\[\s*(?:[{"]|\]?\s*\Z)|\{[ \t]*(?:\n|\Z))')


def kind_of(path: str | Path, lines: Lines, text_fields: Sequence[str]) -> str:
    named = _BY_SUFFIX.get(Path(str(path).lower().removesuffix(".gz")).suffix)
    if named in ("csv", "tsv"):
        return named
    head = [line for line in lines.head if line][:MAX_TITLE_LINES]
    if _DOCUMENT.match("\n".join(head)):
        return "json"
    if named or any(_OBJECT.match(line) for line in head):
        # In JSON Lines a broken row spoils one line; in a document, it may spoil the rows after it.
        spread = head and head[0].endswith((",", "[", "{")) and not any(map(_OBJECT.match, head[1:2]))
        return "json" if spread else "jsonl"
    return _table_or_lines(head, text_fields, lines.name)


def _table_or_lines(head: list[str], text_fields: Sequence[str], name: str) -> str:
    """With no suffix to go by, a header can't always be told from a post such as "call, text, or write"."""
    for index, line in enumerate(head):
        delimiter = header_delimiter(line, text_fields, ",")
        if delimiter is None:
            continue
        like_prose = delimiter + " " in line
        if index == 0 and not like_prose:
            return "tsv" if delimiter == "\t" else "csv"
        if index == 0 or (delimiter in line and not like_prose):
            raise InputError(f"{name} may be a table or one post a line; say which with --format")
    if looks_like_a_table(head):
        wanted = " or ".join(map(repr, text_fields))
        raise NoTextColumnError(f"{name} looks like a table with no column named {wanted}")
    return "lines"


def plain_lines(lines: Lines, text_field: str, *, guessed: bool) -> Iterator[Row]:
    for number, line in lines:
        if fault := lines.fault(number, line):
            yield fault
        elif guessed and _OBJECT.match(line):
            yield BadRow(number, "this is JSON among plain lines; say which the file is with --format")
        elif line.strip():
            yield Record(number, {text_field: line.rstrip("\r\n")})
