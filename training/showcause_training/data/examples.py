"""A row as the network's input and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from showcause_models.normalise import normalise
from showcause_models.respelling import tokenise
from showcause_training.data.row import POSITIVE, Row

Floats = NDArray[np.float32]
UNKNOWN = -1.0


class Example(NamedTuple):
    """Arrays over tokens include the control tokens. `UNKNOWN` stands where a row says nothing."""

    ids: NDArray[np.int64]
    labels: Floats
    """[categories]"""
    candidates: Floats
    """[categories] 1 for those of which one applies, in a row that doesn't say which."""
    severities: Floats
    """[categories]"""
    inside: Floats
    """[tokens, categories] the share of labellers who marked the token."""
    begins: Floats
    """[tokens, categories]"""
    untyped: Floats
    """[tokens] like `inside`, for spans of no stated category."""
    held: "Held | None" = None


class Held(NamedTuple):
    plain: Example
    """The row before it was varied."""
    share: float


@dataclass(frozen=True)
class RowEncoder:
    tokenizer: Tokenizer
    control_tokens: tuple[int, int]
    categories: Sequence[str]
    settled_by_lexicon: Sequence[str] = ()
    """Never the unnamed category of a harmful row, since the lexicon would have named it."""

    def encode(self, row: Row, max_tokens: int, crop: bool) -> Example | None:
        """None for a row that has no tokens, or that can't be cut to size with its labels still true."""
        normalised = normalise(row.text)
        ids, offsets = tokenise(self.tokenizer, normalised.text)
        if not ids:
            return None
        inside, begins, untyped = self._tags(row, [normalised.source_range(*pair) for pair in offsets])
        first = 0
        if len(ids) > max_tokens and row.positive:
            strength = np.maximum(inside.max(axis=1), untyped)
            if any(not span.from_lexicon for span in row.spans):
                first = min(max(0, int(strength.argmax()) - max_tokens // 2), len(ids) - max_tokens)
            elif not crop:
                return None
        kept = slice(first, first + max_tokens)

        labels = np.array([row.labels.get(category, UNKNOWN) for category in self.categories], np.float32)
        # A label whose every span was cut off is no longer known to be true.
        labels[(inside.max(axis=0) > 0) & (inside[kept].max(axis=0) <= 0)] = UNKNOWN
        open_categories = np.array([c not in self.settled_by_lexicon for c in self.categories])
        unexplained = row.harmful and not (labels >= POSITIVE).any()
        severities = np.array(
            [row.severity.get(category, UNKNOWN) for category in self.categories], np.float32
        )
        opening, closing = self.control_tokens
        return Example(
            np.array([opening, *ids[kept], closing]),
            labels,
            ((labels == UNKNOWN) & open_categories & unexplained).astype(np.float32),
            np.where(labels >= POSITIVE, severities, np.float32(UNKNOWN)),
            np.pad(inside[kept], ((1, 1), (0, 0))),
            np.pad(begins[kept], ((1, 1), (0, 0))),
            np.pad(untyped[kept], 1),
        )

    def _tags(self, row: Row, ranges: list[tuple[int, int]]) -> tuple[Floats, Floats, Floats]:
        starts, ends = np.array(ranges).T
        inside = np.zeros((len(ranges), len(self.categories)), np.float32)
        untyped = np.zeros(len(ranges), np.float32)
        for span in row.spans:
            covered = (starts < span.end) & (ends > span.start)
            target = untyped if span.category is None else inside[:, self.categories.index(span.category)]
            target[covered] = np.maximum(target[covered], span.agreement)
        marked = inside > 0
        begins = (marked & ~np.pad(marked, ((1, 0), (0, 0)))[:-1]).astype(np.float32)

        # Unmarked tokens are known to be outside only where the row is negative or someone looked for spans.
        negative = np.array([row.labels.get(category) == 0 for category in self.categories])
        known = np.tile(negative | marked.any(axis=0), (len(ranges), 1))
        if any(not span.from_lexicon for span in row.spans):
            known[~marked.any(axis=1)] = True
        known[untyped > 0] = negative | marked[untyped > 0]
        inside[~known] = UNKNOWN
        return inside, begins, untyped
