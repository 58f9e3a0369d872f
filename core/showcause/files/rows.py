"""What reading a file gives."""

from typing import Any, NamedTuple

from showcause_models.errors import SettingError


class InputError(SettingError):
    """The file as a whole can't be read. The message says what would settle it."""


class NoTextColumnError(InputError):
    """A table lacks the text's column. Only some commands can be told another name for it."""


class Record(NamedTuple):
    line: int
    """Where the row starts, counting from 1."""
    value: dict[str, Any]


class BadRow(NamedTuple):
    """A row that can't be read. The rows after it can."""

    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


Row = Record | BadRow
