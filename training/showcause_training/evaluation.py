"""How well a bundle does on labelled rows, at its own thresholds."""

from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import average_precision_score

from showcause_training.data.row import Row
from showcause_training.measures import (
    calibration_error,
    chunk_counts,
    chunk_f1,
    precision_recall_f1,
    semeval_f1,
)
from showcause_training.predictions import Predictions

Figures = dict[str, Any]
_SEVERITY_CUTS = (2, 4)


def evaluate(predictions: Predictions) -> Figures:
    """A measure that the rows can't support, such as recall with no positive row, is left out."""
    languages = sorted({row.language for row in predictions.rows} - {""})
    in_language = {
        language: predictions.only([i for i, row in enumerate(predictions.rows) if row.language == language])
        for language in languages
    }
    return {
        "model": predictions.bundle.label,
        "rows": len(predictions.rows),
        "categories": category_figures(predictions),
        "languages": {language: category_figures(some) for language, some in in_language.items()},
        "severity": _severity(predictions),
        "spans": _spans(predictions),
    }


def category_figures(predictions: Predictions) -> dict[str, Figures]:
    figures = {}
    for index, name in enumerate(predictions.bundle.categories):
        known = ~np.isnan(predictions.labels[:, index])
        if not known.any():
            continue
        true = predictions.labels[known, index] == 1
        scores, flagged = predictions.scores[known, index], predictions.flagged[known, index]
        figures[name] = {
            "rows": int(known.sum()),
            "positives": int(true.sum()),
            "calibration_error": calibration_error(scores, true),
        }
        if true.any():
            figures[name] |= precision_recall_f1(flagged, true)._asdict()
            figures[name]["auprc"] = float(average_precision_score(true, scores))
    return figures


def _severity(predictions: Predictions) -> Figures:
    """Over each graded label. A category that isn't flagged counts as severity 0."""
    pairs = [
        (finding.severity * flagged, row.severity[name])
        for row, reading, flags in zip(
            predictions.rows, predictions.readings, predictions.flagged, strict=True
        )
        for name, finding, flagged in zip(predictions.bundle.categories, reading.findings, flags, strict=True)
        if name in row.severity and row.labels.get(name)
    ]
    given, true = np.array(pairs).reshape(-1, 2).T
    cuts = [cut for cut in _SEVERITY_CUTS if (true > cut).any()]
    return {f"f1_above_{cut}": precision_recall_f1(given > cut, true > cut).f1 for cut in cuts}


def _spans(predictions: Predictions) -> Figures:
    figures: Figures = {}
    posts = [
        (row.text, _judged_evidence(predictions, index), gold)
        for index, row in enumerate(predictions.rows)
        if (gold := _findable_marks(row, predictions.bundle.categories))
    ]
    if posts:
        figures = chunk_f1([chunk_counts(*post) for post in posts])
        figures["semeval_f1"] = fmean(semeval_f1(predicted, gold) for _, predicted, gold in posts)
    harmless = (predictions.labels == 0).all(axis=1)
    if harmless.any():
        figures["harmless_with_a_span"] = float(predictions.flagged[harmless].any(axis=1).mean())
    return figures


def _findable_marks(row: Row, categories: tuple[str, ...]) -> set[int]:
    spans = tuple(span for span in row.spans if span.category in (None, *categories))
    return replace(row, spans=spans).marked_characters()


def _judged_evidence(predictions: Predictions, index: int) -> set[int]:
    """Evidence for a category that the row leaves unknown isn't wrong, unless it marks harm of any kind."""
    row = predictions.rows[index]
    if row.harmful or not all(span.category for span in row.spans):
        return predictions.marked_characters(index)
    known = (at for at, name in enumerate(predictions.bundle.categories) if name in row.labels)
    return {offset for at in known for offset in predictions.marked_characters(index, at)}
