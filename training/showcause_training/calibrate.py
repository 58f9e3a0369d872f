"""Fitting a quantised bundle's calibration and thresholds on its development split."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from showcause_models.bundle import Bundle
from showcause_models.calibration import Array, any_of, logit
from showcause_models.manifest import Calibration, Manifest
from showcause_training.predictions import Predictions
from showcause_training.recipe import Recipe

_FEWEST_OF_A_CLASS = 10
"""With fewer development rows than this, a fit would be noise, and what the bundle has is kept."""
_NEAR_BEST_F1 = 0.03
_SPAN_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)


def calibrated(predictions: Predictions, categories: Collection[str], recipe: Recipe) -> Predictions:
    """The same predictions under a manifest fitted for these categories. Nothing is written."""
    chosen = [i for i, name in enumerate(predictions.bundle.categories) if name in categories]
    chosen = [i for i in chosen if _enough(predictions.labels[:, i])]
    for index in chosen:
        calibration = _fit_category(predictions, index, recipe.schedule.length_penalty)
        predictions = _with_category(predictions, index, calibration=calibration)
    ordinary = np.array([recipe.train[row.source].everyday and not row.positive for row in predictions.rows])
    scores, labels = predictions.scores, predictions.labels
    for index in chosen:
        threshold = fitted_threshold(
            scores[:, index], labels[:, index], ordinary, recipe.schedule.false_flags
        )
        predictions = _with_category(predictions, index, threshold=threshold)
    if len(chosen) == len(predictions.bundle.categories):
        predictions = _fit_span_thresholds(_fit_any(predictions), recipe)
    return predictions


def _enough(labels: Array) -> bool:
    return bool(min((labels == 0).sum(), (labels == 1).sum()) >= _FEWEST_OF_A_CLASS)


def _with_manifest(predictions: Predictions, manifest: Manifest) -> Predictions:
    return predictions.of(Bundle(predictions.bundle.folder, manifest))


def _with_category(predictions: Predictions, index: int, **changes: object) -> Predictions:
    categories = list(predictions.bundle.manifest.categories)
    categories[index] = replace(categories[index], **changes)
    return _with_manifest(predictions, replace(predictions.bundle.manifest, categories=tuple(categories)))


def _platt(scores: Array, labels: Array) -> Calibration:
    known = ~np.isnan(labels)
    fit = LogisticRegression().fit(logit(scores[known])[:, None], labels[known])
    return Calibration(round(float(fit.coef_[0, 0]), 4), round(float(fit.intercept_[0]), 4))


def _fit_category(predictions: Predictions, index: int, length_penalty: float) -> Calibration:
    raw = np.array([each.window_scores()[:, index].max() if each else 0 for each in predictions.inferred])
    return replace(_platt(raw, predictions.labels[:, index]), length_penalty=length_penalty)


def fitted_threshold(scores: Array, labels: Array, ordinary: Array, false_flags: float) -> float:
    """Half the best F1, raised until ordinary talk is flagged seldom enough.

    That is where calibrated scores give their best F1. The peak itself is flat, and a
    few rows would move it far. It only bounds the threshold, for scores that calibrating could not mend.
    """
    known = ~np.isnan(labels)
    precision, recall, thresholds = precision_recall_curve(labels[known], scores[known])
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-9))[:-1]
    near_best = np.flatnonzero(f1 >= f1.max() - _NEAR_BEST_F1)
    lowest = (thresholds[max(0, near_best[0] - 1)] + thresholds[near_best[0]]) / 2
    threshold = np.clip(f1.max() / 2, lowest, thresholds[near_best[-1]])
    if ordinary.any() and false_flags < 1:
        threshold = max(threshold, np.quantile(scores[ordinary], 1 - false_flags))
    return round(float(threshold), 3)


def _fit_any(predictions: Predictions) -> Predictions:
    positive = np.array([row.positive for row in predictions.rows])
    labels = np.where(positive | (predictions.labels == 0).all(axis=1), positive, np.nan)
    if not _enough(labels):
        return predictions
    calibration = _platt(any_of(predictions.scores)[:, 0], labels)
    return _with_manifest(predictions, replace(predictions.bundle.manifest, any_calibration=calibration))


def _fit_span_thresholds(predictions: Predictions, recipe: Recipe) -> Predictions:
    """One category at a time, for the F1 of all evidence together: most marked rows name no category."""
    rows = enumerate(predictions.rows)
    marked = [index for index, row in rows if row.spans and recipe.train[row.source].exact_spans]
    if len(marked) < _FEWEST_OF_A_CLASS:
        return predictions
    flagged = predictions.flagged
    for category in range(len(predictions.bundle.categories)):
        if affected := [index for index in marked if flagged[index, category]]:
            trials = [_with_category(predictions, category, span_threshold=t) for t in _SPAN_THRESHOLDS]
            predictions = max(trials, key=lambda trial: _span_f1_by_source(trial.only(affected)))
    return predictions


def _span_f1_by_source(predictions: Predictions) -> float:
    """Each data set counts the same, so that a large model-labelled one doesn't outvote people's marks."""
    sources = defaultdict(list)
    for index, row in enumerate(predictions.rows):
        sources[row.source].append(index)
    return fmean(predictions.only(indexes).span_f1() for indexes in sources.values())
