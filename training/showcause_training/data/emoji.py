"""Rows that teach what each emoji means, and that most mean no harm: see emoji/README.md."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import regex
from msgspec import Struct

from showcause_training.data.augment import splice
from showcause_training.data.row import CATEGORIES, LANGUAGES, Row, Span
from showcause_training.recipe import DataSet
from showcause_training.vocabulary import all_emoji

_FRAMES = Path(__file__).parents[1] / "emoji" / "frames.toml"
_PLAIN_FRAMES_A_SCENE = 5
_NEVER_ADDED = ("finger", "children")
_EVIDENCE = regex.compile(r"\[.*\]|_")
_SKIN_TONES = "🏻🏼🏽🏾🏿"
_HAS_SKIN = regex.compile(r"\p{Emoji_Modifier_Base}")
_COUNTS = (1, 1, 1, 2, 3)
_AT_THE_END = 0.6
_FOREIGN_SHARE = 0.03


class _Scene(Struct, forbid_unknown_fields=True):
    frames: str
    harmless: tuple[str, ...] = ()
    harmful: tuple[str, ...] = ()
    severity: dict[str, int] = {}


class _File(Struct, forbid_unknown_fields=True):
    kinds: dict[str, str]
    scenes: list[_Scene]


def emoji_rows(path: Path, data_set: DataSet) -> Iterator[dict[str, Any]]:
    """A frame and its translations are a group, so the development split measures frames that are new."""
    file, rng = _read(path), random.Random(0)
    for scene in file.scenes:
        lines = [line.split(" | ") for line in scene.frames.splitlines()]
        frames = [(line[0], *each) for line in lines for each in zip(LANGUAGES, line, strict=True)]
        for kind in (*scene.harmless, *scene.harmful):
            severity = scene.severity if kind in scene.harmful else {}
            for sign in file.kinds[kind]:
                uses = list(product(_tones(sign), frames))
                some = rng.sample(uses, _PLAIN_FRAMES_A_SCENE) if kind == "plain" else uses
                for toned, (group, language, frame) in some:
                    filled = _filled(frame, toned * rng.choice(_COUNTS), severity)
                    yield filled | {"lang": language, "group": group, "kind": kind}


def add_emoji(row: Row, rng: random.Random) -> Row:
    """A few of any kind, at the end or between words. Some stand for what the vocabulary lacks."""
    added, foreign = _addable()
    for _ in range(rng.choice(_COUNTS)):
        sign = rng.choice(foreign if rng.random() < _FOREIGN_SHARE else added)
        sign = rng.choice(_tones(sign)) * rng.choice(_COUNTS)
        if rng.random() < _AT_THE_END:
            row = splice(row, len(row.text), len(row.text), rng.choice(("", " ", " ")) + sign)
        elif gaps := [gap.span() for gap in regex.finditer(" ", row.text)]:
            row = splice(row, *rng.choice(gaps), f" {sign} ")
    return row


def _tones(sign: str) -> list[str]:
    """A tone is never taught alone: as a harmless emoji of its own, it would cancel a rude gesture."""
    return [sign, *(sign + tone for tone in _SKIN_TONES if _HAS_SKIN.match(sign))]


def _filled(frame: str, signs: str, severity: dict[str, int]) -> dict[str, Any]:
    marked = _EVIDENCE.search(frame)
    assert marked, frame
    before, evidence = frame[: marked.start()], marked[0].strip("[]").replace("_", signs)
    return {
        "text": before + evidence + frame[marked.end() :],
        "_labels": {name: float(name in severity) for name in CATEGORIES},
        "_spans": [Span(name, len(before), len(before + evidence)) for name in severity],
        "_severity": severity,
    }


def _read(path: Path) -> _File:
    file = msgspec.toml.decode(path.read_bytes(), type=_File)
    listed = set(_SKIN_TONES).union(*file.kinds.values())
    file.kinds["plain"] = "".join(sign for sign in all_emoji() if sign not in listed)
    return file


@cache
def _addable() -> tuple[str, str]:
    kinds = _read(_FRAMES).kinds
    foreign = kinds.pop("foreign")
    return "".join(signs for kind, signs in kinds.items() if kind not in _NEVER_ADDED), foreign
