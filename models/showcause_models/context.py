"""A second look at the doubtful sentences of a long text, this time in context.

Alone, "she finally ended it" or a quoted slur can look harmful. Read only in context, a threat can be drowned
by the talk around it. So both readings count. The context is the whole text if that fits a window. In a
longer text it is only the two neighbours, since a full window of other talk drowns too many threats.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from showcause_models.backend import WindowOutput
from showcause_models.calibration import logit, sigmoid
from showcause_models.manifest import Manifest
from showcause_models.windows import Window

_DOUBT_BEGINS, _FULL_DOUBT = 0.15, 0.35
"""A window's highest score. Context gains weight gradually between them, so that no score jumps."""


class SecondLook(NamedTuple):
    window: int
    start: int
    end: int
    """The tokens to read: the window's own, and those of its context that fit."""
    weight: float


def second_looks(
    windows: Sequence[Window], outputs: Sequence[WindowOutput], manifest: Manifest
) -> Iterator[SecondLook]:
    if len(windows) == 1 or not manifest.context_weight:
        return
    size = manifest.window - len(manifest.control_tokens)
    highest = np.array([output.scores for output in outputs]).max(axis=1)
    weights = np.interp(highest, (_DOUBT_BEGINS, _FULL_DOUBT), (0, manifest.context_weight))
    for index in np.flatnonzero(weights).tolist():
        own = windows[index]
        around = windows if windows[-1].end <= size else windows[max(0, index - 1) : index + 2]
        before, after = around[0], around[-1]
        room = size - (own.end - own.start)
        # Each side gets half of the room, and what the other side leaves.
        start = max(before.start, own.start - max(room // 2, room - (after.end - own.end)))
        if room:
            yield SecondLook(index, start, min(after.end, start + size), float(weights[index]))


def blended(window: Window, alone: WindowOutput, look: SecondLook, in_context: WindowOutput) -> WindowOutput:
    """Scores are averaged as logits, so that the surer reading counts for more."""
    weight, first = look.weight, window.start - look.start
    mean = (1 - weight) * logit(alone.scores) + weight * logit(in_context.scores)
    inside = in_context.inside[first : first + len(alone.inside)]
    return WindowOutput(
        sigmoid(mean).astype(np.float32),
        alone.severities + weight * (in_context.severities - alone.severities),
        alone.inside + weight * (inside - alone.inside),
        alone.begins,
    )
