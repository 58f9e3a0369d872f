"""The one reader of posts and labelled rows from files, as people save them. It streams."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from showcause.files.json_rows import json_lines, json_values
from showcause.files.opening import FORMATS, FileFormat, Lines, opened
from showcause.files.rows import BadRow, InputError, NoTextColumnError, Record, Row
from showcause.files.sniffing import kind_of, plain_lines
from showcause.files.tables import table_rows
from showcause.post import BadPostError, Post, PostFormat

__all__ = ["FORMATS", "BadRow", "FileFormat", "InputError", "Record", "read_posts", "read_records"]

Progress = Callable[[int], object]
"""Is told the number of bytes just taken from the file."""

_DEFAULT = FileFormat()


def read_records(
    path: str | Path,
    file_format: FileFormat = _DEFAULT,
    *,
    text_fields: Sequence[str] = ("text",),
    columns: Sequence[str] = (),
    progress: Progress | None = None,
    remedy: str = "rename the text's column",
) -> Iterator[Row]:
    """Give each row of a file, or of standard input for `-`. Raises `InputError` if the file can't be read.

    A table's header is the first row that names one of `text_fields`. Its names are case-folded, except
    that those in `text_fields` and `columns` are spelled as they are there. Cells are strings, and an empty
    one is left out unless it is a text. A plain line is the first of `text_fields`. Two columns may share
    a name only if `columns` is given and neither it nor `text_fields` has that name.
    """
    with opened(path, file_format.encoding, progress) as lines:
        try:
            kind = file_format.kind or kind_of(path, lines, text_fields)
            yield from _rows(kind, lines, text_fields, columns, guessed=file_format.kind is None)
        except NoTextColumnError as error:
            raise InputError(f"{error}; {remedy}, or use --format lines if each line is a post") from None


def read_posts(
    path: str | Path, file_format: FileFormat, post_format: PostFormat, *, progress: Progress | None = None
) -> Iterator[Post | BadRow | None]:
    """Give each row as a post, or None if it is filtered out. A post with no id is named for its place."""
    shape = post_format
    columns = [shape.id_field, shape.community_field, shape.author_field, shape.meta_field]
    columns += (condition.path for condition in shape.skip)
    remedy = "name the text's column with --text-fields"
    rows = read_records(
        path, file_format, text_fields=shape.text_fields, columns=columns, progress=progress, remedy=remedy
    )
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            yield shape.from_object(row.value, default_id=row.default_id)
        except BadPostError as error:
            hint = "; name the text's field with --text-fields" if error.reason == "no_text" else ""
            yield row.refused(f"{error}{hint}")


def _rows(
    kind: str, lines: Lines, text_fields: Sequence[str], columns: Sequence[str], *, guessed: bool
) -> Iterator[Row]:
    match kind:
        case "jsonl":
            return json_lines(lines)
        case "json":
            return json_values(lines, text_fields[0])
        case "lines":
            return plain_lines(lines, text_fields[0], guessed=guessed)
        case _:
            return table_rows(lines, text_fields, columns, "\t" if kind == "tsv" else ",")
