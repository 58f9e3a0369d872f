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
    item: int = 1
    """Its number among the rows that start on that line. A JSON array may have all of them on one."""

    @property
    def default_id(self) -> str:
        return f"line:{self.line}" + (f":{self.item}" if self.item > 1 else "")

    def refused(self, message: str) -> "BadRow":
        return BadRow(self.line, message, self.item)


class BadRow(NamedTuple):
    """A row that can't be read. The rows after it can."""

    line: int
    message: str
    item: int = 1

    def __str__(self) -> str:
        item = f", item {self.item}" if self.item > 1 else ""
        return f"line {self.line}{item}: {self.message}"


Row = Record | BadRow
