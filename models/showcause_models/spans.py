"""From one category's token tags to ranges of the normalised text."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

import regex

from showcause_models.normalise import CJK
from showcause_models.reading import MAX_EVIDENCE, Evidence

_LETTER = rf"[^\W{CJK}]"
_REST_OF_WORD = regex.compile(rf"(?<={_LETTER})(?:[*#%^]{{0,4}}{_LETTER}){{1,40}}")
_START_OF_WORD = regex.compile(rf"(?r)(?:{_LETTER}[*#%^]{{0,4}}){{1,40}}{_LETTER}")
_CORE = regex.compile(r"(?s)[^\s\p{P}](?:.*[^\s\p{P}])?")
_BRIDGE = 0.15
"""One unmarked token that is this likely joins the marked ones on each side of it into a phrase."""
_NO_TOKEN = -3

Offsets = Sequence[tuple[int, int]]


def marked_spans(
    text: str, offsets: Offsets, marked: Sequence[int], inside: Sequence[float], begins: Sequence[bool]
) -> tuple[Evidence, ...]:
    """`marked` lists the tokens tagged B or I, in order. A word is evidence if any of its pieces is."""
    spans: list[Evidence] = []
    for previous, token in pairwise([_NO_TOKEN, *marked]):
        start, end = _whole_words(text, *offsets[token])
        score = inside[token]
        gap = text[spans[-1].end : start] if spans else None
        bridged = token == previous + 2 and inside[token - 1] >= _BRIDGE
        if gap == "" or (gap == " " and not begins[token]) or bridged:
            last = spans.pop()
            start, end, score = last.start, max(end, last.end), max(score, last.score)
        spans.append(Evidence(start, end, score))
    trimmed = [
        Evidence(*core.span(), round(min(span.score, 1), 4))
        for span in spans
        if (core := _CORE.search(text, span.start, span.end))
    ]
    if len(trimmed) > MAX_EVIDENCE:
        trimmed = sorted(sorted(trimmed, key=attrgetter("score"))[-MAX_EVIDENCE:], key=attrgetter("start"))
    return tuple(trimmed)


def best_passage(text: str, offsets: Offsets, inside: Sequence[float]) -> Evidence:
    """The likeliest token, with the neighbours that are at least half as likely."""
    first = last = peak = inside.index(max(inside))
    floor = inside[peak] / 2
    while first > 0 and inside[first - 1] > floor:
        first -= 1
    while last + 1 < len(inside) and inside[last + 1] > floor:
        last += 1
    start, end = _whole_words(text, offsets[first][0], offsets[last][1])
    core = _CORE.search(text, start, end)
    return Evidence(*(core.span() if core else (start, end)), round(min(inside[peak], 1), 4))


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Chinese and Japanese have no spaces to go by, so there a token stays as it is."""
    before, after = _START_OF_WORD.match(text, 0, start + 1), _REST_OF_WORD.match(text, end)
    return (before.start() if before else start), (after.end() if after else end)
