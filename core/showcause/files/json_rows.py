"""JSON Lines, and JSON arrays of any size."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from showcause.files.opening import Lines
from showcause.files.rows import BadRow, Record, Row
from showcause.post import MAX_RECORD_BYTES, BadPostError, parse_json

_PUNCTUATION = re.compile(r'[\\"\[\]{},\r\n]')


def json_lines(lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        if line.strip():
            yield _row(lines, number, line)


def json_values(lines: Lines, text_field: str) -> Iterator[Row]:
    """The items of an array, which may be bare texts, or objects that follow one another."""
    for _, on_a_line in groupby(_values(lines, text_field), attrgetter("line")):
        yield from (row._replace(item=item) for item, row in enumerate(on_a_line, 1))


def _values(lines: Lines, text_field: str) -> Iterator[Row]:
    splitter, value, number = _Splitter(), _Value(), 1
    for number, piece in lines.pieces():
        for part, ends_a_value in splitter.split(piece):
            value.add(number, part)
            if ends_a_value:
                if value.line:
                    yield _row(lines, value.line, "".join(value.parts), text_field)
                value = _Value()
    if value.line:
        yield _row(lines, value.line, "".join(value.parts), text_field)
    if splitter.in_array:
        yield BadRow(number, "the file ends inside a JSON array, so it may have been cut short")


def _row(lines: Lines, number: int, text: str, text_field: str | None = None) -> Row:
    if fault := lines.fault(number, text):
        return fault
    try:
        value = parse_json(text.encode())
    except BadPostError as error:
        return BadRow(number, str(error))
    if text_field and isinstance(value, str):
        return Record(number, {text_field: value})
    return Record(number, value) if isinstance(value, dict) else BadRow(number, "a row must be a JSON object")


class _Value:
    """One value's text so far, and no more of it than shows that it is too long."""

    def __init__(self) -> None:
        self.line = 0
        self.parts: list[str] = []
        self._size = 0

    def add(self, number: int, part: str) -> None:
        if not self.line and part.strip():
            self.line = number
        if self.line and self._size <= MAX_RECORD_BYTES:
            self.parts.append(part)
            self._size += len(part)


class _Splitter:
    """Finds where values end without parsing them, so that a bad one is reported alone, with its line."""

    def __init__(self) -> None:
        self.in_array = False
        self._depth = 0
        self._in_string = False
        self._escaped = -1  # The position of the character after a backslash.

    def split(self, piece: str) -> Iterator[tuple[str, bool]]:
        """Give the piece in parts, less the outer array's punctuation, and whether each ends a value."""
        start = 0
        for found in _PUNCTUATION.finditer(piece):
            sign, at = found[0], found.start()
            if self._in_string:
                if at != self._escaped:
                    self._escaped = at + 1 if sign == "\\" else -1
                    self._in_string = sign not in '"\r\n'
            elif sign == '"':
                self._in_string = True
            elif not self._depth and (sign in ",]" or (sign == "[" and not self.in_array)):
                self.in_array = sign == "[" or (self.in_array and sign == ",")
                yield piece[start:at], True
                start = at + 1
            elif sign in "[{":
                self._depth += 1
            elif sign in "]}" and self._depth:
                self._depth -= 1
                if not self._depth:
                    yield piece[start : at + 1], True
                    start = at + 1
        self._escaped = 0 if self._escaped == len(piece) else -1
        yield piece[start:], False
