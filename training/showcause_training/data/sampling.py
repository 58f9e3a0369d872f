"""An endless, seeded stream of batches that holds each data set and class to its share."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from showcause_models.errors import ShowcauseError
from showcause_training.data.augment import decorate, excerpt, hurried, join, misspell, single_word
from showcause_training.data.emoji import add_emoji
from showcause_training.data.examples import Example, Held, RowEncoder
from showcause_training.data.groups import swap_group
from showcause_training.data.row import Row
from showcause_training.recipe import DataSet, Schedule
from showcause_training.vocabulary import emoji_and_unknown

_BATCHES_SORTED_TOGETHER = 60
_MOST_BOOST = 20
"""No class is drawn more than this many times as often as its size would have it."""
_LONGEST_ADDITION = 120
_MOST_ADDITIONS = 3


def batch_stream(
    rows: Sequence[Row],
    data_sets: Mapping[str, DataSet],
    encoder: RowEncoder,
    schedule: Schedule,
    longest: int,
) -> Iterator[list[Example]]:
    """Batches of similar lengths, each within the token budget once padded."""
    rng = random.Random(schedule.seed)
    examples = _examples(rows, data_sets, encoder, schedule, longest, rng)
    while True:
        pool, tokens = [], 0
        while tokens < _BATCHES_SORTED_TOGETHER * schedule.tokens_per_batch:
            pool.append(next(examples))
            tokens += len(pool[-1].ids)
        batches: list[list[Example]] = [[]]
        for example in sorted(pool, key=lambda example: len(example.ids)):
            if batches[-1] and (len(batches[-1]) + 1) * len(example.ids) > schedule.tokens_per_batch:
                batches.append([])
            batches[-1].append(example)
        rng.shuffle(batches)
        yield from batches


def _positive_share(wanted: float, positives: int, negatives: int) -> float:
    """A few stray rows of a class must not take half of their data set's weight."""
    boost = _MOST_BOOST / (positives + negatives)
    return max(min(wanted, boost * positives), 1 - boost * negatives)


def _varied(row: Row, schedule: Schedule, rng: random.Random) -> Row:
    if rng.random() < schedule.swapped_groups:
        row = swap_group(row, rng)
    if rng.random() < schedule.decorated:
        row = decorate(row, rng)
    if rng.random() < schedule.added_emoji:
        row = add_emoji(row, rng)
    if rng.random() < schedule.typos:
        row = misspell(row, rng)
    return hurried(row) if rng.random() < schedule.hurried else row


def _examples(
    rows: Sequence[Row],
    data_sets: Mapping[str, DataSet],
    encoder: RowEncoder,
    schedule: Schedule,
    longest: int,
    rng: random.Random,
) -> Iterator[Example]:
    classes = defaultdict(list)
    harmless = defaultdict(list)
    learning = set(emoji_and_unknown(encoder.tokenizer)) if schedule.only_emoji else None
    for row in rows:
        classes[row.source, row.positive].append(row)
        known_harmless = not row.harmful and all(row.labels.get(name) == 0 for name in encoder.categories)
        if known_harmless and len(row.text) < _LONGEST_ADDITION:
            harmless[row.language].append(row)

    def encode(row: Row) -> Example | None:
        data_set = data_sets[row.source]
        return encoder.encode(row, min(data_set.max_tokens, longest), data_set.crop)

    def augmented(row: Row) -> Example | None:
        data_set = data_sets[row.source]
        if data_set.everyday and rng.random() < schedule.single_words:
            return encode(single_word(row, rng))
        if rng.random() < schedule.excerpts and not data_set.keep_whole:
            row = excerpt(row, rng)
        varied, limit = _varied(row, schedule, rng), min(data_set.max_tokens, longest)
        if rng.random() < schedule.joined and harmless[row.language]:
            others = rng.choices(harmless[row.language], k=rng.randint(1, _MOST_ADDITIONS))
            varied, limit = join(varied, others, rng), longest
        example = encoder.encode(varied, limit, data_set.crop)
        if example and learning and learning.isdisjoint(example.ids):
            return None
        hold = schedule.hold if data_set.hold is None else data_set.hold
        if not (example and hold):
            return example
        plain = example if varied is row else encoder.encode(row, limit, data_set.crop)
        return plain and example._replace(held=Held(plain, hold))

    def cycle(members: list[Row]) -> Iterator[Example]:
        """Every row once before any comes again."""
        while True:
            rng.shuffle(members)
            yield from filter(None, map(augmented, members))

    streams, weights = [], []
    for (source, positive), members in classes.items():
        data_set = data_sets[source]
        if not any(map(encode, members)):
            continue
        sizes = (len(classes.get((source, each), ())) for each in (True, False))
        share = _positive_share(data_set.positive_share, *sizes)
        streams.append(cycle(members))
        weights.append(data_set.weight * (share if positive else 1 - share))
    if not any(weights):
        raise ShowcauseError("every row is empty or too long to learn from")
    while True:
        yield next(rng.choices(streams, weights)[0])
