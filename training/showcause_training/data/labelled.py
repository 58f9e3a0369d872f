"""A platform's own labelled rows, checked line by line before any of them is used."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from showcause.files import BadRow, FileFormat, Record, read_records
from showcause_models.errors import ShowcauseError
from showcause_models.manifest import CategoryName
from showcause_models.reading import Offset
from showcause_training.data.row import POSITIVE, Row, Span

SOURCE = "labelled"
FEWEST_OF_A_CLASS = 10
_MOST_SHOWN = 20
_ANSWERS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}


class _Span(Struct):
    category: str
    start: Offset
    end: Offset


class _Row(Struct, forbid_unknown_fields=True):
    text: str
    labels: dict[str, Any] = {}
    spans: list[_Span] = []
    severity: dict[str, Annotated[int, Meta(ge=0, le=7)] | None] = {}
    language: str = ""
    decision_id: str = ""
    id: str | int = ""


class Numbered(NamedTuple):
    record: Record
    row: Row

    @property
    def identifiers(self) -> dict[str, Any]:
        return {name: value for name, value in self.record.value.items() if name in ("id", "decision_id")}


def read_export(
    path: str | Path, file_format: FileFormat, known: Collection[str]
) -> tuple[list[Numbered], list[str]]:
    """Rows that need no labels, and the columns that were left out for holding none, such as an author."""
    records = list(read_records(path, file_format))
    flat = [each.value for each in records if isinstance(each, Record) and "labels" not in each.value]
    kept = {*_Row.__struct_fields__, *known, *map(str.casefold, known)}
    others = {
        name: None
        for fields in flat
        for name, value in fields.items()
        if name not in kept and value is not None and not _is_label(name, value)
    }
    for fields in flat:
        for name in others.keys() & fields.keys():
            del fields[name]
    return _numbered(path, records, known), list(others)


def _numbered(path: str | Path, records: Iterable[Record | BadRow], known: Collection[str]) -> list[Numbered]:
    """Raises `ShowcauseError` that lists the bad lines, if there are any."""
    rows, mistakes = [], []
    for record in records:
        if isinstance(record, BadRow):
            mistakes.append(record)
            continue
        try:
            rows.append(Numbered(record, parse_row(record.value, known)))
        except ValueError as error:
            mistakes.append(record.refused(str(error)))
    if mistakes:
        listed = "\n".join(map(str, mistakes[:_MOST_SHOWN]))
        raise ShowcauseError(f"{path} has bad rows, {len(mistakes)} in all:\n{listed}")
    return rows


def read_labelled(path: str | Path, file_format: FileFormat, known: Collection[str] = ()) -> list[Row]:
    rows = [each.row for each in _numbered(path, read_records(path, file_format), known)]
    if not any(row.labels for row in rows):
        raise ShowcauseError(f'{path} has no labels: give rows a "labels" object, or a column a category')
    return rows


def as_record(row: Row) -> dict[str, Any]:
    """What `parse_row` reads."""
    spans = [{"category": span.category, "start": span.start, "end": span.end} for span in row.spans]
    optional = {"spans": spans, "severity": row.severity, "language": row.language}
    labels = {name: int(label) for name, label in row.labels.items()}
    return {"text": row.text, "labels": labels} | {name: it for name, it in optional.items() if it}


def parse_row(record: dict[str, Any], known: Collection[str] = ()) -> Row:
    """Raises `ValueError`, whose message quotes no text.

    A table's header has lost its capitals, so a column gets them back from the `known` categories.
    """
    if "labels" not in record:
        # In a table, each column that isn't a field of a row is a category.
        columns = {name: value for name, value in record.items() if name not in _Row.__struct_fields__}
        spellings = {name.casefold(): name for name in known}
        record = {name: value for name, value in record.items() if name not in columns}
        record["labels"] = {spellings.get(name, name): value for name, value in columns.items()}
    # Data frames and many serialisers write null for what is absent, and 3.0 for 3.
    given = {name: value for name, value in record.items() if value is not None or name == "text"}
    if not isinstance(given.get("severity", {}), dict):
        raise ValueError('a severity is given for each category, in JSON: "severity": {"insult": 3}')
    try:
        row = msgspec.convert(given, _Row, strict=False)
    except msgspec.ValidationError as error:
        # It repeats an unknown field's name, which may hold control characters.
        raise ValueError(repr(str(error))[1:-1]) from None
    if not row.text.strip():
        raise ValueError("the text is empty")
    labels = {name: _label(name, value) for name, value in row.labels.items() if value is not None}
    for span in row.spans:
        if not span.start < span.end <= len(row.text):
            raise ValueError(
                f"the span {span.start}-{span.end} is not within the text's {len(row.text)} characters"
            )
        if labels.get(span.category) != 1:
            raise ValueError(f"a span's category, {span.category!r}, is not labelled 1")
    spans = tuple(Span(span.category, span.start, span.end) for span in row.spans)
    severity = {name: level for name, level in row.severity.items() if level is not None}
    return Row(row.text, labels, False, spans, severity, row.language.strip().lower(), SOURCE)


def _label(name: str, value: object) -> float:
    try:
        msgspec.convert(name, CategoryName)
    except msgspec.ValidationError:
        raise ValueError(
            f"{name!r} is read as a category, so its name must be up to 64 ASCII letters, digits, "
            "'_' and '-'; if it is no category, remove it"
        ) from None
    answer = _ANSWERS.get(str(value).strip().lower())
    if answer is None:
        raise ValueError(
            f"{name!r} is read as a category, so it must be 1 or 0 (or true, false, yes, no); "
            "if it is no category, remove it"
        )
    return float(answer)


def _is_label(name: str, value: object) -> bool:
    try:
        _label(name, value)
    except ValueError:
        return False
    return True


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def new_categories(rows: Sequence[Row], known: Sequence[str]) -> list[str]:
    """The categories that a bundle lacks. Raises if one has too few rows of either class to be learned."""
    counts = Counter((name, label >= POSITIVE) for row in rows for name, label in row.labels.items())
    added = [name for name in dict.fromkeys(name for name, _ in counts) if name not in known]
    for name in added:
        if alike := [other for other in (*known, *added) if other != name and _plain(other) == _plain(name)]:
            raise ShowcauseError(f"{name!r} would be a new category beside {alike[0]!r}: spell them alike")
        if min(counts[name, True], counts[name, False]) < FEWEST_OF_A_CLASS:
            raise ShowcauseError(
                f"the new category {name!r} has {counts[name, True]} rows labelled 1 and "
                f"{counts[name, False]} labelled 0, and needs {FEWEST_OF_A_CLASS} of each; "
                f"the bundle knows {', '.join(known)}"
            )
    return added
