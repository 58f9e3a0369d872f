"""All of a run's rows: leaks removed, repeats merged, weak labels added, and a development split cut."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import regex

from showcause_models.normalise import CJK
from showcause_training.data.relabelled import relabel
from showcause_training.data.row import Row, Span
from showcause_training.data.sources import files_of, read_data_set
from showcause_training.recipe import Recipe, Schedule

_NOT_LETTERS = regex.compile(r"\P{L}+")


@dataclass
class Corpus:
    train: list[Row] = field(default_factory=list)
    development: list[Row] = field(default_factory=list)
    leaks: int = 0


def letters(text: str) -> str:
    """What two copies of a text share, however they were cased, spaced or punctuated."""
    return _NOT_LETTERS.sub("", text.lower()) or text


def read_corpus(recipe: Recipe, folder: Path) -> Corpus:
    held_out = {
        letters(row.text)
        for name, data_set in recipe.held_out.items()
        for row in read_data_set(name, data_set, recipe, folder)
    }
    relabelled = {name: each for name, each in recipe.train.items() if each.layout == "relabelled"}
    rows = [
        row
        for name, data_set in recipe.train.items()
        if name not in relabelled
        for row in read_data_set(name, data_set, recipe, folder)
    ]
    kept = [row for row in rows if letters(row.text) not in held_out]
    if recipe.blank:
        placeholder = regex.compile(recipe.blank)
        for row in kept:
            row.text = placeholder.sub(lambda match: " " * len(match[0]), row.text)
    merged = _merge_repeats(kept)
    for category, patterns in recipe.lexicon.items():
        _apply_lexicon(merged, category, patterns, recipe)
    for name, data_set in relabelled.items():
        relabel(merged, name, files_of(name, data_set, folder), recipe.categories)
    corpus = split(merged, recipe.schedule)
    corpus.leaks = len(rows) - len(kept)
    return corpus


def _merge_repeats(rows: Iterable[Row]) -> list[Row]:
    """Some sets have a row for each annotator, and some copy others. The first copy gets the mean labels."""
    copies = defaultdict(list)
    for row in rows:
        copies[" ".join(row.text.lower().split())].append(row)
    for first, *others in (same for same in copies.values() if len(same) > 1):
        same = [first, *others]
        categories = dict.fromkeys(category for row in same for category in row.labels)
        first.labels = {c: fmean(row.labels[c] for row in same if c in row.labels) for c in categories}
        first.harmful = 2 * sum(row.positive for row in same) > len(same)
    return [same[0] for text, same in copies.items() if text]


def _apply_lexicon(rows: Iterable[Row], category: str, patterns: dict[str, str], recipe: Recipe) -> None:
    """Gives a label and spans in the languages whose public data has neither."""
    letter = rf"[^\W{CJK}]"
    edge = rf"(?!(?<={letter}){letter})"
    compiled = {
        language: regex.compile(rf"(?ix){edge}(?:{pattern}){edge}") for language, pattern in patterns.items()
    }
    for row in rows:
        if row.language not in compiled or recipe.train[row.source].layout == "written":
            continue
        found = [
            Span(category, *match.span(), from_lexicon=True)
            for match in compiled[row.language].finditer(row.text)
        ]
        if found:
            row.labels[category] = 1.0
            row.spans += tuple(found)


def split(rows: Iterable[Row], schedule: Schedule) -> Corpus:
    """The side depends on a row's group or letters alone, so no seed or new data moves a row across."""
    corpus = Corpus()
    taken: Counter[tuple[str, str]] = Counter()
    drawn = [(_draw(row.group or letters(row.text)), row) for row in rows]
    for draw, row in sorted(drawn, key=lambda pair: pair[0]):
        if draw >= schedule.development:
            corpus.train.append(row)
        elif taken[row.source, row.language] < schedule.development_rows:
            taken[row.source, row.language] += 1
            corpus.development.append(row)
    return corpus


def _draw(key: str) -> float:
    return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=4).digest()) / 2**32
