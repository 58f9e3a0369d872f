"""What a run will learn from: a recipe's data sets, or a platform's rows beside a reminder of the rest."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex
from msgspec.structs import replace

from showcause_models.bundle import Bundle
from showcause_models.errors import SettingError, ShowcauseError
from showcause_training.data.corpus import Corpus, read_corpus, split
from showcause_training.data.labelled import SOURCE, new_categories
from showcause_training.data.row import Row
from showcause_training.data.sources import read_data_set
from showcause_training.predictions import predict
from showcause_training.recipe import DEFAULT, DataSet, Recipe, load_recipe

_REMINDER = "written"
_FEWEST_ROWS = 10
_TEXTS_FOR_VOCABULARY = 5000


class Plan(NamedTuple):
    recipe: Recipe
    corpus: Corpus
    parent: Bundle | None
    rows_per_epoch: int
    to_calibrate: tuple[str, ...]

    def sample_of_texts(self) -> Iterator[str]:
        """As many from a small set or language as from a large one."""
        seen: dict[tuple[str, str], int] = {}
        for row in self.corpus.train:
            seen[row.source, row.language] = seen.get((row.source, row.language), 0) + 1
            if seen[row.source, row.language] <= _TEXTS_FOR_VOCABULARY:
                yield row.text


def from_data_sets(recipe: Recipe, folder: Path, parent: Bundle | None) -> Plan:
    if not recipe.train or not recipe.categories:
        raise SettingError(f"{folder} is a folder, so --recipe must list categories and the data sets in it")
    try:
        corpus = read_corpus(recipe, folder)
    except regex.error as error:
        pattern = error.pattern  # type: ignore[attr-defined]
        raise SettingError(f"the recipe's pattern {pattern!r} can't be used: {error}") from None
    _check_sides(len(corpus.train), len(corpus.development))
    to_calibrate = () if recipe.schedule.only_emoji else recipe.categories
    return Plan(recipe, corpus, parent, len(corpus.train), to_calibrate)


def from_labelled(recipe: Recipe, rows: list[Row], parent: Bundle | None, threads: int) -> Plan:
    """Two things keep a parent's categories from being forgotten, and neither needs the public data: the
    parent labels what the rows leave unknown, and the model-written rows in this package are mixed in."""
    if len(rows) < _FEWEST_ROWS:
        raise ShowcauseError(f"training needs at least {_FEWEST_ROWS} rows, and there are {len(rows)}")
    known = parent.categories if parent else ()
    added = new_categories(rows, known)
    corpus = split(rows, recipe.schedule)
    rows_per_epoch = len(corpus.train)
    data_sets = {SOURCE: DataSet(files=(), max_tokens=512, crop=True, exact_spans=True)}
    if parent:
        corpus.train = _with_parent_labels(corpus.train, parent, threads)
        default = load_recipe(DEFAULT)
        data_sets[_REMINDER] = replace(default.train[_REMINDER], weight=1)
        written = read_data_set(_REMINDER, data_sets[_REMINDER], default, Path())
        reminder = split((_restricted(row, known) for row in written), default.schedule)
        corpus.train += reminder.train
        corpus.development += reminder.development
        rows_per_epoch *= 2
    _check_sides(rows_per_epoch, len(corpus.development))
    recipe = replace(recipe, categories=(*known, *added), train=data_sets)
    return Plan(recipe, corpus, parent, rows_per_epoch, tuple(added))


def _check_sides(training: int, development: int) -> None:
    if not (training and development):
        side = "the development split" if training else "training"
        raise ShowcauseError(
            f"no row is left for {side}: add labelled rows, or change `development` in the recipe's schedule"
        )


def _with_parent_labels(rows: list[Row], parent: Bundle, threads: int) -> list[Row]:
    labelled = []
    for row, inferred in zip(rows, predict(parent, rows, threads, early_exit=False).inferred, strict=True):
        if inferred:
            # Uncalibrated, as the network must give them, since the parent's calibration is kept.
            scores = inferred.window_scores().max(axis=0).tolist()
            labelled.append(
                replace(row, labels=dict(zip(parent.categories, scores, strict=True)) | row.labels)
            )
    return labelled


def _restricted(row: Row, categories: tuple[str, ...]) -> Row:
    labels = {name: label for name, label in row.labels.items() if name in categories}
    return replace(row, labels=labels, spans=tuple(span for span in row.spans if span.category in categories))
