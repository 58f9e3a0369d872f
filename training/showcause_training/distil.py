"""Distillation: a teacher's answers as targets, which hold even where a text has been changed."""

import copy

import numpy as np
import regex
import torch
from msgspec.structs import replace
from numpy.typing import NDArray

from showcause_training.data.examples import UNKNOWN, Example, Floats
from showcause_training.draft import Draft
from showcause_training.loss import answers
from showcause_training.methods import Stage
from showcause_training.network import Network
from showcause_training.recipe import Teacher
from showcause_training.vocabulary import pieces_of

_OWN_LABELS = 0.25
"""The share of rows that stay as they are. Only they teach severities."""
_NEIGHBOURS = 12
_SWAPPABLE = regex.compile(r"\S{4,}|\p{Han}{2,}")
"""Shorter pieces are endings and function words, whose neighbours would only garble a text."""


def for_teacher(stage: Stage, settings: Teacher) -> Stage:
    """Its embeddings stay as pretrained, so that words which no row has keep their place among the rest."""
    schedule = replace(stage.schedule, learning_rate=settings.learning_rate, embedding_learning_rate=0)
    return Stage(stage.rows, schedule)


class Lesson:
    """Rewrites a batch, with a blend of the teacher and the student as it is now: the two err differently."""

    def __init__(self, teacher: Network, student: Draft, settings: Teacher) -> None:
        self._teacher, self._student, self._settings = teacher, copy.deepcopy(student.network), settings
        self._swappable = np.array(
            [bool(_SWAPPABLE.fullmatch(piece)) for piece in pieces_of(student.tokenizer)]
        )
        words = teacher.bert.embeddings.word_embeddings.weight.detach()
        self._directions = torch.nn.functional.normalize(words - words.mean(0))

    def __call__(self, batch: list[Example]) -> list[Example]:
        # Seeded by the batch, so that a run resumes to the same weights.
        rng = np.random.default_rng(np.concatenate([example.ids for example in batch]))
        own = rng.random(len(batch)) < _OWN_LABELS
        kept = [example for example, stays in zip(batch, own, strict=True) if stays]
        others = [example for example, stays in zip(batch, own, strict=True) if not stays]
        return kept + self._answered(self._varied(others, rng)) if others else kept

    def _varied(self, examples: list[Example], rng: np.random.Generator) -> list[Example]:
        """All rows at once, since a search for neighbours reads the whole embedding table."""
        ids = np.concatenate([example.ids for example in examples])
        starts = np.cumsum([0, *(len(example.ids) for example in examples[:-1])])
        chosen = self._swappable[ids] & (rng.random(len(ids)) < self._settings.swaps)
        chosen[starts] = chosen[starts - 1] = False  # The control tokens.
        ids[chosen] = [rng.choice(each) for each in self._neighbours(ids[chosen])]
        rows = np.split(ids, starts[1:])
        return [example._replace(ids=row) for example, row in zip(examples, rows, strict=True)]

    def _neighbours(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        likeness = (self._directions[ids] @ self._directions.T).float().cpu().numpy()
        likeness[:, ~self._swappable] = -np.inf
        likeness[np.arange(len(ids)), ids] = -np.inf
        count = max(1, min(_NEIGHBOURS, int(self._swappable.sum()) - 1))
        return np.argpartition(-likeness, count)[:, :count]

    @torch.no_grad()
    def _answered(self, examples: list[Example]) -> list[Example]:
        both = zip(answers(self._student, examples), answers(self._teacher, examples), strict=True)
        labels, inside, begins = (
            own.lerp(taught, self._settings.trust).sigmoid().cpu().numpy() for own, taught in both
        )
        return [
            Example(
                example.ids,
                labels[row],
                candidates=np.zeros_like(example.candidates),
                severities=np.full_like(example.severities, UNKNOWN),
                inside=_on_words(inside[row], example),
                begins=_on_words(begins[row], example),
                untyped=np.zeros_like(example.untyped),
            )
            for row, example in enumerate(examples)
        ]


def _on_words(shares: Floats, example: Example) -> Floats:
    """Without the padding, and 0 at the control tokens."""
    return np.pad(shares[1 : len(example.ids) - 1], ((1, 1), (0, 0)))
