"""CSV and TSV, as spreadsheets and people write them."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from showcause.files.opening import TOO_LONG, Lines
from showcause.files.rows import BadRow, InputError, NoTextColumnError, Record, Row
from showcause.post import MAX_RECORD_BYTES

MAX_TITLE_LINES = 20

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\ud800"
"""A delimiter that no decoded text holds: a table of one column needn't quote its commas."""


def header_delimiter(line: str, text_fields: Sequence[str], preferred: str) -> str | None:
    """The delimiter with which this line names a text column, if there is one."""
    wanted = {name.casefold() for name in text_fields}
    for delimiter in (preferred, *_DELIMITERS):
        names = _names(line, delimiter)
        if wanted.intersection(names):
            return delimiter if len(names) > 1 else _ONE_COLUMN
    return None


def looks_like_a_table(head: Sequence[str]) -> bool:
    """Whether the first line, whatever it names, heads most of the others and is not spaced as prose is."""
    return any(
        2 * sum(_heads(head[0], row, delimiter) for row in head[1:]) >= len(head)
        for delimiter in _DELIMITERS
        if head and delimiter + " " not in head[0]
    )


def table_rows(
    lines: Lines, text_fields: Sequence[str], columns: Sequence[str], preferred: str
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    feed = _Feed(iter(lines))
    delimiter = _find_header(feed, lines, text_fields, preferred)
    if delimiter is None:
        return
    spellings = {name.casefold(): name for name in (*columns, *text_fields)}
    header: list[str] = []
    for number, cells in _cells(feed, lines, delimiter):
        if isinstance(cells, BadRow):
            if not header:
                raise InputError(f"{lines.name}, {cells}")
            yield cells
        elif not header:
            header = _header(cells, spellings, not columns, f"{lines.name}, line {number}")
            header_cells = cells
        elif any(cell.strip() for cell in cells) and (cells != header_cells or len(header) == 1):
            yield _row(number, header, cells, text_fields)


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000].strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip().casefold() for cell in cells]


def _find_header(feed: "_Feed", lines: Lines, text_fields: Sequence[str], preferred: str) -> str | None:
    """Pass over any title, leaving the header next in the feed. None means that the file is empty."""
    above: list[str] = []
    doubt = ""
    for line in islice((line for line in feed if line.strip()), MAX_TITLE_LINES):
        delimiter = header_delimiter(line, text_fields, preferred)
        if delimiter:
            taken = [each for _, each in feed.taken]
            start = _start_of_header(taken, delimiter)
            # Under another header, a cell that says "text" is a value, such as a post's type.
            if not any(_heads(each, "".join(taken[start:]), delimiter) for each in taken[:start]):
                feed.rewind(start)
                return delimiter
            doubt = doubt or f"; line {feed.taken[-1][0]} may be the header: if so, delete the lines above it"
        above.append(line)
    if not above:
        return None
    for number, line in feed.taken:
        if fault := lines.fault(number, line):
            raise InputError(f"{lines.name}, {fault}")
    headers = (_names(a, each) for a, b in pairwise(above) for each in _DELIMITERS if _heads(a, b, each))
    found = ", ".join(repr(name[:30]) for name in next(headers, _names(above[0], preferred))[:20])
    raise NoTextColumnError(
        f"{lines.name} has no column named {' or '.join(map(repr, text_fields))} (found: {found}){doubt}"
    )


def _start_of_header(taken: list[str], delimiter: str) -> int:
    """Where the row that ends on the last line begins, since a column's name can hold line breaks."""
    reader, start = csv.reader(taken, delimiter=delimiter, strict=True, skipinitialspace=True), 0
    with suppress(csv.Error):  # A stray quote in a title, or a header that goes on below.
        for _ in reader:
            if reader.line_num == len(taken):
                return start
            start = reader.line_num
    return len(taken) - 1


def _heads(line: str, row: str, delimiter: str) -> bool:
    """Whether a line looks like the header of a row below it, rather than a title or a date."""
    names = _names(line, delimiter)
    return (
        len(names) == len(_names(row, delimiter)) > 1
        and all(name[:1].isalpha() or name[:1] == "_" for name in names[1:])
        and (delimiter + " " not in line or delimiter + " " in row)
    )


def _header(cells: list[str], spellings: dict[str, str], all_count: bool, where: str) -> list[str]:
    names = [cell.strip().casefold() for cell in cells]
    for name, count in Counter(filter(None, names)).items():
        if count > 1 and (all_count or name in spellings):
            raise InputError(f"{where}: two columns are named {name[:64]!r}; rename one")
    return [spellings.get(name, name) for name in names]


def _cells(feed: "_Feed", lines: Lines, delimiter: str) -> Iterator[tuple[int, list[str] | BadRow]]:
    # After ", " in a header, the spaces that follow delimiters are layout. Otherwise they are text.
    spaced = delimiter != "\t" and delimiter + " " in feed.waiting[0][1]
    reader = csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    while True:
        feed.forget()
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
            feed.rewind(1)  # A stray quote must not swallow the rows below it.
        number, first = feed.taken[0]
        if fault := lines.fault(number, "".join(line for _, line in feed.taken)):
            yield number, fault
        elif cells is not None:
            yield number, cells
        elif delimiter in ("\t", _ONE_COLUMN):  # These are often written with no quoting at all.
            yield number, first.rstrip("\r\n").split(delimiter)
        else:
            yield number, BadRow(number, 'a quote is not closed, or one inside quotes is not doubled ("")')


def _row(number: int, header: list[str], cells: list[str], text_fields: Sequence[str]) -> Row:
    if any(cell.strip() for cell in cells[len(header) :]):
        counts = f"{len(cells)} cells under a header of {len(header)}"
        return BadRow(number, f"there are {counts}; a text that holds the delimiter must be in quotes")
    value = {
        name: cell if name in text_fields else cell.strip()
        for name, cell in zip(header, cells, strict=False)
        if name in text_fields or (name and cell.strip())
    }
    if value.keys().isdisjoint(text_fields):
        return BadRow(number, "the row ends before its text; a text with a line break must be in quotes")
    return Record(number, value)


class _Feed:
    """Lines for the CSV reader, remembered so that a row can be numbered, or read again."""

    def __init__(self, lines: Iterator[tuple[int, str]]) -> None:
        self._lines = lines
        self._size = 0
        self.waiting: deque[tuple[int, str]] = deque()
        self.taken: list[tuple[int, str]] = []

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self._size > MAX_RECORD_BYTES:
            raise csv.Error(TOO_LONG)
        self.taken.append(self.waiting.popleft() if self.waiting else next(self._lines))
        self._size += len(self.taken[-1][1])
        return self.taken[-1][1]

    def forget(self) -> None:
        self.taken, self._size = [], 0

    def rewind(self, keep: int) -> None:
        """Give again all but the first `keep` lines taken."""
        self.waiting.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]
