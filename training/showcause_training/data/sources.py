"""A recipe's data set, read into rows by its rules."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import get_args

import regex

from showcause_models.errors import SettingError
from showcause_training.data.layouts import LAYOUTS, Record
from showcause_training.data.row import Row, Span
from showcause_training.recipe import DataSet, OwnLayout, Recipe

_PACKAGE = Path(__file__).parents[1]


def files_of(name: str, data_set: DataSet, folder: Path) -> list[Path]:
    patterns = [data_set.files] if isinstance(data_set.files, str) else data_set.files
    root = _PACKAGE if data_set.layout in get_args(OwnLayout) else folder
    paths = sorted(path for pattern in patterns for path in root.glob(pattern))
    if not paths:
        raise SettingError(f"the data set {name} has no files: nothing in {folder} matches {data_set.files}")
    return paths


def read_data_set(name: str, data_set: DataSet, recipe: Recipe, folder: Path) -> Iterator[Row]:
    rules = [{column: regex.compile(value) for column, value in rule.when.items()} for rule in data_set.rules]
    for path in files_of(name, data_set, folder):
        try:
            for record in LAYOUTS[data_set.layout](path, data_set):
                matches = [all(p.fullmatch(str(record[c])) for c, p in when.items()) for when in rules]
                yield from _rows(name, record, matches, data_set, recipe)
        except KeyError as error:
            raise SettingError(f"the data set {name} needs {error}, which {path} lacks") from None
        except ValueError as error:
            raise SettingError(f"the data set {name} can't be read from {path}: {error}") from None


def _rows(name: str, record: Record, matches: list[bool], data_set: DataSet, recipe: Recipe) -> Iterator[Row]:
    labels: dict[str, float] = {}
    severity = dict(record.get("_severity", {}))
    harmful = False
    for rule in (rule for rule, matched in zip(data_set.rules, matches, strict=True) if matched):
        if rule.skip:
            return
        if rule.harmless:
            labels = dict.fromkeys(recipe.categories, 0.0)
        labels = {category: label for category, label in labels.items() if category not in rule.unknown}
        labels |= rule.labels
        severity |= rule.severity
        harmful |= rule.harmful
    low, high = data_set.scale
    for category, column in data_set.scores.items():
        if record.get(column) not in ("", None):
            labels[category] = min(1, max(0, (float(record[column]) - low) / (high - low)))
    labels |= record.get("_labels", {})
    if not labels and not harmful:
        return

    columns = data_set.text
    if isinstance(columns, str):
        columns = {record.get("lang", data_set.language): columns}
    group = f"{name}:{record[data_set.group]}" if data_set.group else ""
    for language, column in columns.items():
        if (text := record[column]).strip():
            spans = _spans(record, text, data_set)
            yield Row(text, dict(labels), harmful, spans, severity, language, name, group)


def _spans(record: Record, text: str, data_set: DataSet) -> tuple[Span, ...]:
    spans = list(record.get("_spans", ()))
    if data_set.span_offsets:
        marks = json.loads(record[data_set.span_offsets] or "[]")
        indexes = sorted({i for mark in marks for i in (range(*mark) if isinstance(mark, list) else [mark])})
        runs = ([index for _, index in run] for _, run in groupby(enumerate(indexes), lambda p: p[1] - p[0]))
        spans += [Span(None, run[0], run[-1] + 1) for run in runs]
    if data_set.span_words:
        for word in filter(None, map(str.strip, record[data_set.span_words].split(","))):
            spans += [
                Span(None, *found.span()) for found in regex.finditer(regex.escape(word), text, regex.I)
            ]
    # One offset past the end means that the others can't be trusted either.
    return tuple(spans) if all(span.end <= len(text) for span in spans) else ()
