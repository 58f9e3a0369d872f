"""The CAL paper's tables 1 to 3: does learning spans help the labels, on short and on long text?"""

import random
from collections import defaultdict
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from benchmarks.papers.arms import set_aside, table, with_interval
from showcause_training.data.augment import join
from showcause_training.data.corpus import Corpus
from showcause_training.measures import bootstrap, precision_recall_f1
from showcause_training.predictions import predict

CATEGORIES = ("hate", "sexual", "violence")
METHODS = ("single-task", "cal-standard", "cal-advanced", "cal-advanced-predicted", "cal-advanced-adaptive")
LONG_ROWS = 1500
LONG_BYTES = 350
"""About 90 tokens, so a long text is still one window, and the sentence head must find the phrase itself."""


def compare(arms, rows):
    """Like the paper's, the rows have a language model's labels and chunks."""
    sets = {
        name: replace(each, weight=1, positive_share=0.5, max_tokens=96)
        for name, each in arms.default.train.items()
        if each.layout in ("written", "relabelled")
    }
    whole = set_aside([_three_categories(row) for row in rows if row.source in sets], 0.12)
    held = set_aside(whole.development, 0.04)
    # One row of each group, since translations would make the intervals too narrow.
    tuning, test = (
        list({row.group or row.text: row for row in part}.values()) for part in (held.development, held.train)
    )
    corpus = Corpus(whole.train, tuning)
    bundles = {
        name: arms.trained(name, corpus, CATEGORIES, sets, method=name, joined=0.2) for name in METHODS
    }

    columns = [_column(bundles, some) for some in (test, lengthened(test))]
    header = ["method", f"short, {len(test)} rows", "gain", f"long, {LONG_ROWS} rows", "gain"]
    table(
        "Mean F1 of hate, sexual and violence",
        header,
        [[name, *columns[0][name], *columns[1][name]] for name in METHODS],
    )
    return bundles, tuning, test


def _three_categories(row):
    labels = {name: float(row.labels.get(name, 0) >= 0.5) for name in CATEGORIES}
    spans = tuple(replace(span, agreement=1.0) for span in row.spans if labels.get(span.category))
    return replace(row, labels=labels, spans=spans, harmful=False)


def lengthened(rows):
    rng, harmless, longer = random.Random(0), defaultdict(list), []
    for row in rows:
        if not row.positive and len(row.text.encode()) < LONG_BYTES / 3:
            harmless[row.language].append(row)
    for row in rng.sample(rows, LONG_ROWS):
        while len(row.text.encode()) < LONG_BYTES - 60:
            row = join(row, [rng.choice(harmless[row.language])], rng)
        longer.append(row)
    return longer


def _column(bundles, rows):
    flags = {name: predict(bundle, rows).flagged for name, bundle in bundles.items()}
    true = np.array([[row.labels[name] for name in CATEGORIES] for row in rows])

    def cells(name):
        def f1(drawn, of=name):
            return fmean(
                precision_recall_f1(*pair).f1 for pair in zip(flags[of][drawn].T, true[drawn].T, strict=True)
            )

        def gain(drawn):
            return f1(drawn) - f1(drawn, METHODS[0])

        every = np.arange(len(rows))
        return [with_interval(f(every), bootstrap(f, len(rows)), sign) for f, sign in ((f1, ""), (gain, "+"))]

    return {name: cells(name) for name in bundles}
