"""The CAL paper's table 4: its spans beside those that other methods get from the single-task model."""

import random
from functools import partial
from typing import NamedTuple

import numpy as np
import shap
import torch

from benchmarks.papers.arms import table, with_interval
from showcause_models.normalise import Normalised, normalise
from showcause_models.respelling import tokenise
from showcause_models.spans import marked_spans
from showcause_training.draft import from_bundle
from showcause_training.measures import bootstrap, chunk_counts, chunk_f1

TUNING_POSTS, TEST_POSTS = 80, 240
GRADIENT_STEPS = 16
SHAP_SAMPLES = 96
THRESHOLDS = np.arange(0.05, 1, 0.05)
UNITS = ("character_f1", "token_f1", "segment_f1")


class Post(NamedTuple):
    text: str
    category: int
    gold: set[int]
    normalised: Normalised
    ids: torch.Tensor
    offsets: list[tuple[int, int]]


def compare(single_task, cal, tuning_rows, test_rows):
    manifest, tokenizer, baseline = from_bundle(single_task, "baseline", ())
    tuning, test = (
        _posts(rows, count, single_task.categories, tokenizer, manifest.control_tokens)
        for rows, count in ((tuning_rows, TUNING_POSTS), (test_rows, TEST_POSTS))
    )
    methods = {
        "SHAP": partial(_shap, baseline),
        "integrated gradients": partial(_integrated_gradients, baseline),
        "the untrained token head": lambda post: _of_the_highest(_token_head(baseline, post), centred=True),
        "cal-standard": partial(_token_head, from_bundle(cal, "cal", ()).network),
    }
    lines = [[name, *_cells(method, tuning, test)] for name, method in methods.items()]
    table(f"Chunk F1 on {len(test)} posts", ["method", "character", "token", "segment", "variance"], lines)


def _posts(rows, count, categories, tokenizer, control_tokens):
    posts = []
    for row in rows:
        normalised = normalise(row.text)
        encoding = tokenise(tokenizer, normalised.text)
        if row.spans and 3 <= len(encoding.ids) <= 40:
            name = row.spans[0].category
            gold = {at for span in row.spans if span.category == name for at in range(span.start, span.end)}
            ids = torch.tensor([control_tokens[0], *encoding.ids, control_tokens[1]])
            posts.append(Post(row.text, categories.index(name), gold, normalised, ids, encoding.offsets))
    return random.Random(0).sample(posts, count)


def _cells(method, tuning, test):
    scores = list(map(method, tuning))
    threshold = max(THRESHOLDS, key=lambda each: chunk_f1(_counts(tuning, scores, each))["token_f1"])
    counts = _counts(test, list(map(method, test)), threshold)
    figures = chunk_f1(counts)
    intervals = (
        bootstrap(lambda drawn, unit=unit: chunk_f1(counts[drawn])[unit], len(test)) for unit in UNITS
    )
    return [*map(with_interval, map(figures.get, UNITS), intervals), f"{figures['variance']:.3f}"]


def _counts(posts, scores, threshold):
    """Every method's tokens become whole words in the same way."""
    counts = []
    for post, each in zip(posts, scores, strict=True):
        tokens = np.flatnonzero(each >= threshold).tolist()
        # With no likelihoods, no gap is bridged: the methods' scores are on different scales.
        spans = marked_spans(post.normalised.text, post.offsets, tokens, [0] * len(each), [False] * len(each))
        marked = {at for span in spans for at in range(*post.normalised.source_range(span.start, span.end))}
        counts.append(chunk_counts(post.text, marked, post.gold))
    return np.array(counts)


def _of_the_highest(scores, *, centred=False):
    scores = scores - scores.min() * centred
    return scores / max(scores.max(), 1e-9)


@torch.no_grad()
def _token_head(network, post):
    tags = network(post.ids[None], torch.ones(1, len(post.ids), dtype=torch.bool)).tags
    return 1 - tags[0, 1:-1, post.category].softmax(-1)[:, 0].numpy()


def _integrated_gradients(network, post):
    """Along the line from zero word embeddings, with the control tokens kept."""
    words = network.bert.embeddings.word_embeddings(post.ids).detach()
    shares = ((torch.arange(GRADIENT_STEPS) + 0.5) / GRADIENT_STEPS)[:, None].repeat(1, len(words))
    shares[:, [0, -1]] = 1
    path = (shares[..., None] * words).requires_grad_()
    logits = network.labels(network.bert(inputs_embeds=path).last_hidden_state[:, 0])
    (gradients,) = torch.autograd.grad(logits[:, post.category].sum(), path)
    return _of_the_highest((gradients.mean(0) * words).sum(-1)[1:-1].numpy())


def _shap(network, post):
    """Kernel SHAP, where an absent token is hidden from attention."""

    @torch.no_grad()
    def logits(present):
        mask = torch.nn.functional.pad(torch.tensor(present), (1, 1), value=1).bool()
        return network(post.ids.expand(len(mask), -1), mask).labels[:, post.category].numpy()

    np.random.seed(0)
    explainer = shap.KernelExplainer(logits, np.zeros((1, len(post.offsets))))
    return _of_the_highest(
        explainer.shap_values(np.ones(len(post.offsets)), nsamples=SHAP_SAMPLES, l1_reg=False)
    )
