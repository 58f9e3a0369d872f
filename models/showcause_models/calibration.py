"""From the scores of a text's windows to calibrated probabilities for the text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showcause_models.manifest import Calibration

Array = NDArray[Any]
_EDGE = 1e-6


def logit(probabilities: Array) -> Array:
    clipped = np.clip(probabilities.astype(np.float64), _EDGE, 1 - _EDGE)
    return np.log(clipped / (1 - clipped))


def sigmoid(logits: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-logits))
    return probabilities


def calibrate(scores: Array, window_counts: Array, calibrations: Sequence[Calibration]) -> Array:
    """`scores` is [texts, columns], each from its best window, with one calibration a column."""
    slope, bias, penalty = np.array([(c.slope, c.bias, c.length_penalty) for c in calibrations]).T
    return sigmoid(slope * logit(scores) + bias - penalty * np.log(window_counts)[:, None])


def any_of(calibrated: Array) -> Array:
    """[texts, 1] as if the categories were independent; its own calibration corrects for that."""
    result: Array = 1 - np.prod(1 - calibrated, axis=1, keepdims=True)
    return result
