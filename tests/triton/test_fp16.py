"""The short form of benchmarks/agreement.py, on the default bundle."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.agreement import FloatBackend, largest_fp16_value, real_posts, scores
from showcause_models.bundle import Bundle
from showcause_models.embedded import EmbeddedBackend
from showcause_training.triton.gpu_forms import REFERENCE_TEXTS

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture(scope="module")
def gaps(run):
    """How far the FP16 graph's scores of real posts are from each other form's."""
    if not DATA.is_dir():
        pytest.skip(f"the test sets are not in {DATA}")
    bundle, texts = Bundle.load(), real_posts(DATA, 100)
    half = run(scores(bundle, FloatBackend(bundle, "fp16"), texts))
    others = {"fp32": FloatBackend(bundle, "fp32"), "embedded": EmbeddedBackend(bundle, early_exit=False)}
    return {name: np.abs(half - run(scores(bundle, backend, texts))) for name, backend in others.items()}


def test_half_precision_barely_moves_a_score(gaps):
    assert gaps["fp32"].max() <= 0.005


def test_fp16_scores_are_close_to_the_embedded_back_ends_on_average(gaps):
    assert gaps["embedded"].mean() <= 0.003


def test_every_fp16_score_is_close_to_the_embedded_back_ends(gaps):
    assert gaps["embedded"].max() <= 0.03


def test_no_fp16_tensor_overflows_at_the_longest_window():
    assert np.isfinite(largest_fp16_value(Bundle.load(), REFERENCE_TEXTS * 5))
