"""A bundle's answers on labelled rows, from the same int8 graph and decoding that serve it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from showcause_models.bundle import Bundle
from showcause_models.calibration import Array
from showcause_models.decoding import Inferred, decode
from showcause_models.embedded import EmbeddedBackend
from showcause_models.normalise import Normalised, normalise
from showcause_models.reading import Reading
from showcause_models.scorer import Scorer
from showcause_training.data.row import POSITIVE, Row
from showcause_training.measures import semeval_f1


@dataclass(frozen=True)
class Predictions:
    """Inference is done once; another calibration of the same weights only decodes again."""

    bundle: Bundle
    rows: Sequence[Row]
    normalised: Sequence[Normalised]
    inferred: Sequence[Inferred | None]

    @cached_property
    def readings(self) -> list[Reading]:
        return decode(self.bundle.manifest, self.inferred)

    @cached_property
    def scores(self) -> Array:
        """[rows, categories]"""
        return np.array([[finding.score for finding in reading.findings] for reading in self.readings])

    @cached_property
    def flagged(self) -> Array:
        flagged: Array = self.scores >= list(self.bundle.thresholds.values())
        return flagged

    @cached_property
    def labels(self) -> Array:
        """[rows, categories] 1, 0, or NaN for unknown."""
        shares = np.array(
            [[row.labels.get(name, np.nan) for name in self.bundle.categories] for row in self.rows]
        )
        return np.where(np.isnan(shares), np.nan, shares >= POSITIVE)

    def of(self, bundle: Bundle) -> "Predictions":
        """`bundle` has the same weights."""
        return Predictions(bundle, self.rows, self.normalised, self.inferred)

    def only(self, indexes: Sequence[int]) -> "Predictions":
        rows, normalised, inferred = self.rows, self.normalised, self.inferred
        return Predictions(
            self.bundle,
            [rows[i] for i in indexes],
            [normalised[i] for i in indexes],
            [inferred[i] for i in indexes],
        )

    def marked_characters(self, index: int, only: int | None = None) -> set[int]:
        """The evidence of one row's flagged categories, or of `only` that one, as offsets into its text."""
        flagged = (each for each in np.flatnonzero(self.flagged[index]) if only in (None, each))
        evidence = (span for each in flagged for span in self.readings[index].findings[each].evidence)
        return {
            i for span in evidence for i in range(*self.normalised[index].source_range(span.start, span.end))
        }

    def span_f1(self) -> float:
        """SemEval's measure, over all the rows."""
        return fmean(
            semeval_f1(self.marked_characters(i), row.marked_characters()) for i, row in enumerate(self.rows)
        )


def predict(
    bundle: Bundle, rows: Sequence[Row], threads: int | None = None, *, early_exit: bool = True
) -> Predictions:
    normalised = [normalise(row.text) for row in rows]

    async def infer() -> list[Inferred | None]:
        backend = EmbeddedBackend(bundle, threads, early_exit=early_exit)
        try:
            return await Scorer(bundle, backend).infer([each.text for each in normalised])
        finally:
            await backend.close()

    return Predictions(bundle, rows, normalised, asyncio.run(infer()))
