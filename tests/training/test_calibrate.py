"""Thresholds, on scores whose true chances are known."""

import numpy as np
import pytest

from showcause_training.calibrate import fitted_threshold

ROWS = 3000
NONE = np.zeros(ROWS, bool)


def rare_category(seed):
    """Calibrated scores, and labels of which about a tenth are positive."""
    rng = np.random.default_rng(seed)
    scores = rng.beta(0.03, 0.27, ROWS)
    return scores, (rng.random(ROWS) < scores).astype(float)


def test_a_threshold_hardly_moves_from_one_sample_to_the_next():
    thresholds = [fitted_threshold(*rare_category(seed), NONE, 1) for seed in range(20)]
    assert 0.37 < min(thresholds) < max(thresholds) < 0.45


@pytest.mark.parametrize("lowest", [0.05, 0.7])
def test_scores_that_are_far_from_calibrated_are_still_parted(lowest):
    labels = np.arange(ROWS) % 2.0
    scores = lowest + 0.1 * labels
    assert np.array_equal(scores >= fitted_threshold(scores, labels, NONE, 1), labels == 1)


def test_a_threshold_rises_until_everyday_rows_are_seldom_flagged():
    scores, labels = rare_category(0)
    everyday = labels == 0
    free, held = (fitted_threshold(scores, labels, everyday, share) for share in (1, 0.005))
    assert (scores[everyday] >= held).mean() < 0.006 < (scores[everyday] >= free).mean()
