"""Fitting the bars below which a window leaves the network early."""

import numpy as np
from msgspec.structs import replace

from showcause_models.bundle import Bundle
from showcause_models.calibration import Array, logit, sigmoid
from showcause_models.manifest import Manifest
from showcause_training.predictions import Predictions, predict

_NEAR = 1 / 12
"""A window is near a flag from this share of the threshold on. Such windows decide how scores rank."""
_BELOW_THE_BAR = 0.005
"""The share of a category's near windows that its own bar would let go. Other bars hold most of them back."""
_LOWEST_BAR = 0.05
"""As a share of near. Without this floor, a few odd windows could hold back most harmless text."""
_FEWEST_FLAGS = 50
"""In each category. Fewer can't show that 99% are kept, so then the bundle gets no early exit."""


def with_exit_bars(full: Predictions, threads: int) -> Manifest:
    """`full` holds the calibrated bundle's answers with every layer."""
    manifest = full.bundle.manifest
    if not manifest.heads.exit_layers or full.flagged.sum(axis=0).min() < _FEWEST_FLAGS:
        return manifest
    near = _NEAR * _uncalibrated_thresholds(manifest)
    full = full.only(
        [i for i, each in enumerate(full.inferred) if each and (each.window_scores() >= near).any()]
    )
    stops = range(len(manifest.heads.exit_layers))
    guesses = [np.concatenate(_scores_at(stop, full, threads)) for stop in stops]
    return _with_bars(manifest, highest_bars(np.array(guesses), _last_scores(full, threads), near))


def highest_bars(guesses: Array, scores: Array, near: Array) -> Array:
    """[exits, categories], from `guesses` [exits, windows, categories] at the last layer's `scores`.

    Each category has bars of its own, since the exits guess a rare category far worse than a common one.
    """
    own = np.nanquantile(np.where(scores >= near, guesses, np.nan), _BELOW_THE_BAR, axis=1)
    bars: Array = np.clip(own, _LOWEST_BAR * near, near)
    return bars


def _uncalibrated_thresholds(manifest: Manifest) -> Array:
    threshold, slope, bias = np.array(
        [(each.threshold, each.calibration.slope, each.calibration.bias) for each in manifest.categories]
    ).T
    return sigmoid((logit(threshold) - bias) / slope)


def _last_scores(full: Predictions, threads: int) -> Array:
    """[windows, categories] without context. A row of one window had none, so it isn't inferred again."""
    scores = {i: each.window_scores() for i, each in enumerate(full.inferred) if each}
    long = [i for i, windows in scores.items() if len(windows) > 1]
    alone = _scores_at(len(full.bundle.manifest.heads.exit_layers), full.only(long), threads)
    scores.update(zip(long, alone, strict=True))
    return np.concatenate(list(scores.values()))


def _scores_at(stop: int, full: Predictions, threads: int) -> list[Array]:
    """For each row, its windows' scores at one exit or, past the last exit, at the last layer.

    Without context: a second reading gives a window its neighbours' categories, which no exit could guess.
    """
    manifest = replace(full.bundle.manifest, context_weight=0)
    bars = np.zeros((len(manifest.heads.exit_layers), len(manifest.categories)))
    bars[stop:] = 2  # Every window leaves here.
    alone = predict(Bundle(full.bundle.folder, _with_bars(manifest, bars)), full.rows, threads)
    return [each.window_scores() for each in alone.inferred if each]


def _with_bars(manifest: Manifest, bars: Array) -> Manifest:
    """`bars` is [exits, categories]."""
    columns = zip(manifest.categories, bars.T.round(5).tolist(), strict=True)
    return replace(manifest, categories=tuple(replace(each, exit_below=tuple(bar)) for each, bar in columns))
