"""The toxic-spans paper's weak labeller: spans for rows that have only labels."""

import random
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from showcause_models.normalise import normalise
from showcause_models.respelling import tokenise
from showcause_training.data.examples import UNKNOWN, RowEncoder
from showcause_training.data.row import POSITIVE, Row, Span

_GRU_SIZE = 32
_LAMBDA = 0.01
_EPOCHS = 5
_STEPS = 400, 2000
"""The fewest and the most, whatever the number of rows."""
_BATCH_ROWS = 32
_LONGEST = 64
"""Tokens. In a longer row the reason for its label is too hard to find, so it stays as it is."""
_FAINTEST = 0.05


class _Labeller(nn.Module):
    """A word's score comes from its static embedding alone, and its context gives only the attention."""

    def __init__(self, words: Tensor, columns: int) -> None:
        super().__init__()
        self.words = nn.functional.layer_norm(words, words.shape[1:])
        self.scores = nn.Linear(words.shape[1], columns)
        nn.init.zeros_(self.scores.weight)
        nn.init.constant_(self.scores.bias, -2)
        self.context = nn.GRU(words.shape[1], _GRU_SIZE, bidirectional=True)
        self.attention = nn.GRU(2 * _GRU_SIZE, columns, bidirectional=True)

    def forward(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Scores [rows, columns]; scores [rows, tokens, columns]; and which tokens are padding."""
        lengths = torch.tensor([len(ids) for ids in rows])
        embedded = self.words[pad_sequence(list(rows), batch_first=True)]
        padding = (torch.arange(embedded.shape[1]) >= lengths[:, None]).unsqueeze(-1)
        context, _ = self.context(pack_padded_sequence(embedded, lengths, True, enforce_sorted=False))
        forwards, backwards = pad_packed_sequence(self.attention(context)[0], True)[0].chunk(2, -1)
        attention = (forwards + backwards).sigmoid().masked_fill(padding, 0)
        by_token = self.scores(embedded).sigmoid()
        return (attention * by_token).sum(1) / attention.sum(1), by_token, padding

    def loss(self, rows: Sequence[Tensor], labels: Tensor) -> Tensor:
        """The paper's equation 9, with cross-entropy for the sentence as in its authors' code."""
        by_row, by_token, padding = self(rows)
        known, labels = labels != UNKNOWN, labels.clamp(min=0)
        lowest, highest = by_token.masked_fill(padding, 1).amin(1), by_token.masked_fill(padding, 0).amax(1)
        sentence = binary_cross_entropy(by_row.clamp(max=1), labels, reduction="none")
        total: Tensor = ((sentence + _LAMBDA * (lowest**2 + (highest - labels) ** 2)) * known).mean()
        return total


def with_weak_spans(rows: Sequence[Row], encoder: RowEncoder, words: Tensor, seed: int) -> list[Row]:
    """A positive row with no spans gets a soft one for each token, if the labeller finds the row positive."""
    tokens = {
        index: torch.from_numpy(example.ids[1:-1])
        for index, row in enumerate(rows)
        if not row.has_given_spans
        and (example := encoder.encode(row, _LONGEST + 1, crop=True))
        and len(example.ids) <= _LONGEST + 2
    }
    wanting = [index for index in tokens if rows[index].positive]
    if not wanting:
        return list(rows)
    columns = [*encoder.categories, None]
    labels = {index: torch.tensor([_label(rows[index], name) for name in columns]) for index in tokens}
    labeller = _Labeller(words.detach().cpu(), len(columns))
    _fit(labeller, tokens, labels, random.Random(seed))

    found: dict[int, dict[str | None, list[float]]] = {}
    for first in range(0, len(wanting), _BATCH_ROWS):
        batch = wanting[first : first + _BATCH_ROWS]
        with torch.no_grad():
            by_row, by_token, _ = labeller([tokens[index] for index in batch])
        for index, scores, each in zip(batch, by_row, by_token, strict=True):
            agreed = ((scores >= POSITIVE) & (labels[index] >= POSITIVE)).nonzero()[:, 0].tolist()
            typed = [column for column in agreed if columns[column]] or agreed
            if typed:
                found[index] = {columns[c]: each[: len(tokens[index]), c].tolist() for c in typed}
    shift = _shift([scores for each in found.values() for scores in each.values()], rows, encoder)
    return [_marked(row, found[i], shift, encoder) if i in found else row for i, row in enumerate(rows)]


def _label(row: Row, category: str | None) -> float:
    """None stands for harm of any category."""
    if category:
        return row.labels.get(category, UNKNOWN)
    return float(row.positive)


def _fit(
    labeller: _Labeller, tokens: dict[int, Tensor], labels: dict[int, Tensor], rng: random.Random
) -> None:
    optimiser = torch.optim.AdamW(labeller.parameters(), lr=3e-3)
    by_length = sorted(tokens, key=lambda index: (len(tokens[index]) // 8, rng.random()))
    for _ in range(int(np.clip(_EPOCHS * len(tokens) / _BATCH_ROWS, *_STEPS))):
        first = rng.randrange(1 - _BATCH_ROWS, len(by_length))
        batch = by_length[max(0, first) : first + _BATCH_ROWS]
        optimiser.zero_grad()
        loss = labeller.loss([tokens[index] for index in batch], torch.stack([labels[i] for i in batch]))
        torch.autograd.backward(loss)
        optimiser.step()


def _shift(weak: Sequence[list[float]], rows: Sequence[Row], encoder: RowEncoder) -> float:
    """What brings the weak labels' mean down to that of the given spans. With none given, nothing."""
    examples = (encoder.encode(row, 10_000, crop=True) for row in rows if row.has_given_spans)
    given = [np.maximum(each.inside.max(axis=1), each.untyped)[1:-1] for each in examples if each]
    if not given or not weak:
        return 0.0
    return max(0.0, fmean(score for row in weak for score in row) - float(np.concatenate(given).mean()))


def _marked(row: Row, scores: dict[str | None, list[float]], shift: float, encoder: RowEncoder) -> Row:
    normalised = normalise(row.text)
    offsets = tokenise(encoder.tokenizer, normalised.text).offsets
    spans = tuple(
        Span(category, *normalised.source_range(*place), score - shift, weak=True)
        for category, each in scores.items()
        for place, score in zip(offsets, each, strict=True)
        if score - shift >= _FAINTEST
    )
    return replace(row, spans=row.spans + spans)
