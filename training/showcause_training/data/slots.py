"""Rows made by putting words into frames, so that only the word decides the label: see slots/README.md."""

import random
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex
from msgspec import Struct

from showcause_training.data.row import CATEGORIES, Span
from showcause_training.recipe import DataSet

_FRAMES_A_WORD = 6


class _Harm(Struct, frozen=True):
    severity: dict[str, int] = {}
    unknown: tuple[str, ...] = ()
    """The categories that some words of the list have, and others lack."""


_HARMS = {
    "insult_him": _Harm({"insult": 3}, ("profanity",)),
    "insult_her": _Harm({"insult": 3}, ("profanity", "hate", "sexual")),
    "slur_him": _Harm({"hate": 4}, ("profanity", "insult")),
    "slur_her": _Harm({"hate": 4}, ("profanity", "insult")),
    "rude": _Harm({"insult": 2}, ("profanity",)),
    "threat": _Harm({"violence": 5}, ("profanity",)),
    "curse": _Harm({"violence": 3}, ("profanity", "insult", "self_harm", "sexual")),
    "advance": _Harm({"sexual": 4}, ("profanity",)),
    "despair": _Harm({"self_harm": 4}, ("profanity",)),
}
_HIM, _HER = ("man", "insult_him", "slur_him"), ("woman", "insult_her", "slur_her")
_TAKES = {
    "greeting": ("friend", "slur_him", "slur_her"),  # An insult here is as likely to be banter.
    "address": ("friend", "insult_him", "insult_her", "slur_him", "slur_her"),
    "him": _HIM,
    "her": _HER,
    "mention_him": (*_HIM, "member_him"),
    "mention_her": (*_HER, "member_her"),
    "trait": ("kind", "rude"),
    "denial": ("rude",),
    "intent": ("deed", "threat", "advance", "despair"),
    "refusal": ("threat", "despair"),
    "wish": ("blessing", "curse"),
}
_DISOWNING = ("denial", "refusal")


def slots(path: Path, data_set: DataSet) -> Iterator[dict[str, Any]]:
    """Each word is a group, so the development split measures words that this set didn't teach."""
    file = tomllib.loads(path.read_text("utf-8"))
    rng = random.Random(path.stem)
    for name, words in file["words"].items():
        own = _HARMS.get(name, _Harm())
        frames = [
            (frame, _Harm({}, own.unknown) if kind in _DISOWNING else own)
            for kind, lines in file["frames"].items()
            if name in _TAKES[kind]
            for frame in lines.splitlines()
        ]
        for word in regex.split(r",\s", words):
            for frame, harm in rng.sample(frames, min(_FRAMES_A_WORD, len(frames))):
                yield _filled(frame, word, harm) | {"lang": path.stem, "group": word}


def _filled(frame: str, word: str, harm: _Harm) -> dict[str, Any]:
    before, after = frame.split("_")
    return {
        "text": before + word + after,
        "_labels": {name: float(name in harm.severity) for name in CATEGORIES if name not in harm.unknown},
        "_spans": [Span(name, len(before), len(before + word)) for name in harm.severity],
        "_severity": harm.severity,
    }
