"""Proposing thresholds for a wanted precision or review rate."""

import math

import numpy as np

from showcause_models.calibration import Array
from showcause_training.evaluation import Figures
from showcause_training.measures import precision_recall_f1
from showcause_training.predictions import Predictions

_FEWEST_FLAGS = 10
"""The precision of fewer says little."""
_STEP = 1e-4
"""Scores have four decimals. It is also the lowest threshold, since a policy refuses 0."""


def for_precision(scores: Array, true: Array, wanted: float) -> float | None:
    """The lowest threshold at which precision is at least `wanted`, so the one with most recall."""
    order = np.argsort(-scores)
    scores, flags = scores[order], np.arange(1, len(scores) + 1)
    last_of_its_score = np.diff(scores, append=-1) < 0
    enough = (np.cumsum(true[order]) / flags >= wanted) & (flags >= _FEWEST_FLAGS) & last_of_its_score
    enough &= scores >= _STEP
    return float(scores[enough][-1]) if enough.any() else None


def for_review_rate(scores: Array, wanted: float) -> float:
    """The lowest threshold that, shared by the columns, flags at most that share of the rows."""
    highest = np.sort(scores.max(axis=1))[::-1]
    allowed = math.floor(wanted * len(highest) + 1e-9)
    if allowed == len(highest):
        return max(float(highest[-1]), _STEP)
    return round(float(highest[allowed]) + _STEP, 4)


def propose(predictions: Predictions, precision: float | None, review_rate: float | None) -> Figures:
    """For each category, a threshold and what it gives on these rows; None where none will do.

    Scores are calibrated, so for a review rate one shared threshold sends the likeliest posts to review.
    """
    proposals: Figures = {}
    for index, name in enumerate(predictions.bundle.categories):
        known = ~np.isnan(predictions.labels[:, index])
        scores, true = predictions.scores[:, index], predictions.labels[known, index] == 1
        if precision is not None and known.any():
            threshold = for_precision(scores[known], true, precision)
        elif review_rate is not None:
            threshold = for_review_rate(predictions.scores, review_rate)
        else:
            continue
        if threshold is None or threshold > 1:
            proposals[name] = None
            continue
        proposals[name] = {"threshold": threshold, "flagged": float((scores >= threshold).mean())}
        if true.any():
            proposals[name] |= precision_recall_f1(scores[known] >= threshold, true)._asdict()
    return proposals
