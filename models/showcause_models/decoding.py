"""From the network's output for each window to one reading a text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showcause_models.backend import WindowOutput
from showcause_models.calibration import Array, any_of, calibrate
from showcause_models.manifest import Manifest
from showcause_models.reading import Evidence, Finding, Reading
from showcause_models.spans import best_passage, marked_spans
from showcause_models.windows import Window


class Inferred(NamedTuple):
    """The network's output for one text that has tokens, before calibration and thresholds."""

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    windows: list[Window]
    outputs: list[WindowOutput]

    def window_scores(self) -> Array:
        """[windows, categories]"""
        return np.array([output.scores for output in self.outputs])


def decode(manifest: Manifest, results: Sequence[Inferred | None]) -> list[Reading]:
    """None stands for a text with no tokens."""
    nothing = Reading(0.0, (Finding(0.0, 0, (), False),) * len(manifest.categories))
    present = list(filter(None, results))
    if not present:
        return [nothing] * len(results)
    by_window = [result.window_scores() for result in present]
    scores = calibrate(
        np.array([each.max(axis=0) for each in by_window]),
        np.array([len(result.windows) for result in present]),
        [category.calibration for category in manifest.categories],
    )
    overall = calibrate(any_of(scores), np.ones(len(scores)), [manifest.any_calibration])
    overall = np.maximum(overall[:, 0], scores.max(axis=1))
    span_thresholds = np.array([category.span_threshold for category in manifest.categories])
    readings = (
        Reading(score, _findings(result, each, windows.argmax(axis=0).tolist(), span_thresholds))
        for result, windows, each, score in zip(
            present, by_window, scores.round(4).tolist(), overall.round(4).tolist(), strict=True
        )
    )
    return [next(readings) if result else nothing for result in results]


def _findings(
    result: Inferred, scores: list[float], best_windows: list[int], span_thresholds: Array
) -> tuple[Finding, ...]:
    text, _, offsets, windows, outputs = result
    # The opening control token stands before each window's own tokens.
    kept = [slice(1 + w.keep_start - w.start, 1 + w.keep_end - w.start) for w in windows]
    inside = np.concatenate([output.inside[keep] for output, keep in zip(outputs, kept, strict=True)])
    begins = np.concatenate([output.begins[keep] for output, keep in zip(outputs, kept, strict=True)])
    marked = inside >= span_thresholds
    marked_counts = marked.sum(axis=0).tolist()

    findings = []
    for index, (score, best, likelihoods) in enumerate(
        zip(scores, best_windows, inside.T.tolist(), strict=True)
    ):
        evidence: tuple[Evidence, ...] = ()
        if marked_counts[index]:
            tokens = np.flatnonzero(marked[:, index]).tolist()
            evidence = marked_spans(text, offsets, tokens, likelihoods, begins[:, index].tolist())
        passage = slice(windows[best].keep_start, windows[best].keep_end)
        shown = evidence or (best_passage(text, offsets[passage], likelihoods[passage]),)
        findings.append(Finding(score, round(float(outputs[best].severities[index])), shown, not evidence))
    return tuple(findings)
