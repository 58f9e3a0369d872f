"""From a language model's findings to a labelled row."""

from collections.abc import Iterable, Sequence

import regex
from msgspec.structs import replace

from showcause_models.normalise import CJK, normalise
from showcause_training.annotate.prompt import Finding
from showcause_training.data.row import Row, Span

_WORD_EDGE = rf"(?!(?<=[^\W{CJK}])[^\W{CJK}])"


def places(chunk: str, text: str) -> list[tuple[int, int]]:
    """Each whole-word occurrence. Both are normalised, since models mend case, spacing and disguises."""
    wanted, normalised = normalise(chunk).text.split(), normalise(text)
    if not wanted:
        return []
    pattern = _WORD_EDGE + r"\s".join(map(regex.escape, wanted)) + _WORD_EDGE
    return [normalised.source_range(*match.span()) for match in regex.finditer(pattern, normalised.text)]


def annotated(row: Row, findings: Sequence[Finding], asked: Iterable[str]) -> Row | None:
    """None if the findings contradict a label that the row has. Its own spans and severities stay."""
    labels = dict.fromkeys(asked, 0.0) | {finding.category: 1.0 for finding in findings}
    if any(row.labels.get(name, label) != label for name, label in labels.items()):
        return None
    marked = {span.category for span in row.spans}
    spans = {
        Span(finding.category, *place)
        for finding in findings
        if finding.category not in marked
        for chunk in finding.chunks or ()
        for place in places(chunk, row.text)
    }
    # A model may give a category one finding for each phrase. The gravest comes last, and so stays.
    graded = {each.category: each.severity for each in sorted(findings, key=lambda each: each.severity)}
    return replace(
        row,
        labels=labels | row.labels,
        severity=graded | row.severity,
        spans=tuple(sorted([*row.spans, *spans], key=lambda span: (span.start, span.end, span.category))),
    )
