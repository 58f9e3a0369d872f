"""The gate: no bundle is written that is worse than its parent."""

from statistics import fmean
from typing import NamedTuple

from showcause_models.errors import ShowcauseError
from showcause_training.comparison import compare, f1_change
from showcause_training.data.labelled import SOURCE
from showcause_training.evaluation import Figures
from showcause_training.predictions import Predictions

_TOLERATED_FALL = 0.03
"""In F1. A development split of a few hundred rows moves this much by chance."""


class Gains(NamedTuple):
    """On the platform's own rows, which the model-written ones of the split may far outnumber."""

    rows: int
    changes: Figures


def refuse_if_worse(child: Predictions, parent: Predictions) -> Gains | None:
    """Both hold the same rows. Own rows may be few, so there a fall counts only if it is beyond chance."""
    overall = compare(child, parent, f1_change)["categories"]
    if overall and fmean(each["f1_change"] for each in overall.values()) < -_TOLERATED_FALL:
        raise _refusal("F1", overall)
    if not (own := [index for index, row in enumerate(child.rows) if row.source == SOURCE]):
        return None
    changes = compare(child.only(own), parent.only(own))
    categories = changes["categories"]
    if fallen := {name: each for name, each in categories.items() if each["interval"][1] < -_TOLERATED_FALL}:
        raise _refusal("F1 on your own rows", fallen)
    return Gains(len(own), changes) if categories else None


def _refusal(measure: str, changes: Figures) -> ShowcauseError:
    listed = ", ".join(
        f"{name} {each['f1_before']:.2f} to {each['f1_before'] + each['f1_change']:.2f}"
        for name, each in changes.items()
    )
    return ShowcauseError(
        f"the new bundle is worse than its parent, so it was not written. {measure}: {listed}"
    )
