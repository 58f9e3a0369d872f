"""Substitution that remembers where each character came from."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import regex

Edit = tuple[int, int, int, int]
"""A range of the new text, then the range of the old text that it replaced."""

_NEW_START = itemgetter(0)


class Rewritten(NamedTuple):
    text: str
    edits: Sequence[Edit]
    """In order. Between edits, new and old characters correspond one to one."""

    def source_range(self, start: int, end: int) -> tuple[int, int]:
        """The smallest range of the old text that produced this non-empty range."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _origin(self, position: int) -> tuple[int, int]:
        index = bisect_right(self.edits, position, key=_NEW_START)
        if index:
            _, new_end, old_start, old_end = self.edits[index - 1]
            if position < new_end:
                return old_start, old_end
            position += old_end - new_end
        return position, position + 1


def rewrite(text: str, pattern: regex.Pattern[str], replace: Callable[[regex.Match[str]], str]) -> Rewritten:
    edits: list[Edit] = []
    growth = 0

    def record(match: regex.Match[str]) -> str:
        nonlocal growth
        new = replace(match)
        if new != match[0]:
            start, end = match.span()
            edits.append((start + growth, start + growth + len(new), start, end))
            growth += len(new) - (end - start)
        return new

    return Rewritten(pattern.sub(record, text), edits)


class Rewriting:
    """A text that is rewritten in steps, with the way back through them."""

    __slots__ = ("steps", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        """Assign to it only a text whose characters correspond one to one."""
        self.steps: list[Rewritten] = []

    def sub(self, pattern: regex.Pattern[str], replace: Callable[[regex.Match[str]], str]) -> None:
        if pattern.search(self.text):
            self.steps.append(rewrite(self.text, pattern, replace))
            self.text = self.steps[-1].text

    def source_range(self, start: int, end: int) -> tuple[int, int]:
        """The code points of the first text that produced this non-empty range."""
        for step in reversed(self.steps):
            start, end = step.source_range(start, end)
        return start, end
