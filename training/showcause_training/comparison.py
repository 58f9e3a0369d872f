"""Two bundles on the same rows."""

from collections.abc import Callable

import numpy as np

from showcause_models.calibration import Array
from showcause_training.evaluation import Figures
from showcause_training.measures import bootstrap, precision_recall_f1
from showcause_training.predictions import Predictions


def f1_change(before: Array, after: Array, true: Array) -> Figures:
    f1_before, f1_after = (precision_recall_f1(flags, true).f1 for flags in (before, after))
    return {"f1_before": f1_before, "f1_change": f1_after - f1_before}


def change(before: Array, after: Array, true: Array) -> Figures:
    def gain(rows: Array) -> float:
        return float(f1_change(before[rows], after[rows], true[rows])["f1_change"])

    return f1_change(before, after, true) | {
        "interval": bootstrap(gain, len(true)),
        "mended": int(((before != true) & (after == true)).sum()),
        "broken": int(((before == true) & (after != true)).sum()),
    }


def compare(
    ours: Predictions, other: Predictions, measure: Callable[[Array, Array, Array], Figures] = change
) -> Figures:
    """For each category that both have and the rows label. Changes are from `other` to `ours`."""
    categories = {}
    for index, name in enumerate(ours.bundle.categories):
        known = ~np.isnan(ours.labels[:, index])
        if name in other.bundle.categories and ours.labels[known, index].any():
            before = other.flagged[known, other.bundle.categories.index(name)]
            categories[name] = measure(before, ours.flagged[known, index], ours.labels[known, index] == 1)
    return {"model": other.bundle.label, "categories": categories}
