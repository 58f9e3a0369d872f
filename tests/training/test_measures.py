import numpy as np
import pytest

from showcause_training.comparison import change
from showcause_training.measures import (
    bootstrap,
    calibration_error,
    chunk_counts,
    chunk_f1,
    precision_recall_f1,
    reliability,
    semeval_f1,
)
from showcause_training.thresholds import for_precision, for_review_rate


def test_precision_recall_and_f1():
    # Two of three flags are right, and two of four positives are found.
    assert precision_recall_f1([1, 1, 1, 0, 0], [1, 1, 0, 1, 1]) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    assert precision_recall_f1([0], [1]) == (0, 0, 0)


def test_calibration_error_weights_each_bin_by_its_rows():
    # Three rows at 0.9 of which two are true, and one false row at 0.2.
    assert calibration_error([0.9, 0.9, 0.9, 0.2], [1, 1, 0, 0]) == pytest.approx(
        0.75 * (0.9 - 2 / 3) + 0.25 * 0.2
    )


def test_semeval_f1():
    assert semeval_f1({1, 2, 3}, {3, 4}) == pytest.approx(2 * 1 / 5)
    assert semeval_f1(set(), set()) == 1
    assert semeval_f1({1}, set()) == semeval_f1(set(), {1}) == 0


def test_chunk_f1_at_each_size_of_unit():
    # "hate" of "I hate you": 4 of 8 characters, 1 of 3 tokens, and the one segment; all precise.
    figures = chunk_f1([chunk_counts("Well, I hate you", set(range(8, 12)), set(range(6, 16)))])
    mean = (2 / 3 + 1 / 2 + 1) / 3
    variance = ((2 / 3 - mean) ** 2 + (1 / 2 - mean) ** 2 + (1 - mean) ** 2) / 3
    names = ("character_f1", "token_f1", "segment_f1", "variance")
    assert [figures[name] for name in names] == pytest.approx([2 / 3, 1 / 2, 1, variance])


def test_the_papers_f1_of_means_differs_from_the_mean_f1():
    # One post has P 1 and R 1/2, and the other P 1/2 and R 1: the means are 3/4, and each post's F1 is 2/3.
    figures = chunk_f1([chunk_counts("a b", {0}, {0, 2}), chunk_counts("a b", {0, 2}, {0})])
    assert (figures["token_f1"], figures["mean_token_f1"]) == pytest.approx((3 / 4, 2 / 3))


def test_reliability_gives_each_bin_its_mean_score_and_outcome():
    assert reliability([0.11, 0.19, 1.0], [0, 1, 1]) == [pytest.approx((0.15, 0.5)), (1, 1)]


def test_the_bootstrap_interval_of_a_mean_is_two_standard_errors_wide_each_way():
    # 400 fair coins: a standard error of 0.5 / 20.
    coins = np.arange(400) % 2
    assert bootstrap(lambda drawn: coins[drawn].mean(), 400) == pytest.approx((0.451, 0.549), abs=0.006)


def test_a_comparison_counts_what_was_mended_and_broken():
    true, before, after = np.array([[1, 1, 1, 0, 0], [1, 0, 0, 0, 0], [1, 1, 1, 1, 0]], bool)
    figures = change(before, after, true)
    assert (figures["f1_before"], figures["f1_change"]) == pytest.approx((1 / 2, 6 / 7 - 1 / 2))
    assert (figures["mended"], figures["broken"]) == (2, 1)


def test_the_threshold_for_a_precision_is_the_lowest_that_reaches_it():
    # From the top: 12 right, then 4 of which 2 are right (14 of 16), then 4 wrong (14 of 20).
    scores = np.repeat([0.9, 0.6, 0.2], [12, 4, 4])
    true = np.arange(20) < 14
    assert [for_precision(scores, true, wanted) for wanted in (0.9, 0.85, 0.7)] == [0.9, 0.6, 0.2]
    assert for_precision(scores, ~true, 0.5) is None


def test_the_threshold_for_a_review_rate_never_flags_more():
    scores = np.array([[0.9, 0.1], [0.1, 0.5], [0.5, 0.2], [0.3, 0.1]])
    assert [for_review_rate(scores, wanted) for wanted in (0.25, 0.5, 0.75, 1)] == [
        0.5001,
        0.5001,
        0.3001,
        0.3,
    ]


def test_no_proposed_threshold_is_zero_which_a_policy_refuses():
    scores = np.repeat([0.9, 0.0], [12, 4])
    assert for_precision(scores, scores > 0, 0.5) == 0.9
    assert for_review_rate(scores[:, None], 1) == 0.0001
