"""CAL's joint loss, over whatever each row happens to know."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from torch.nn.utils.rnn import pad_sequence

from showcause_training.data.examples import UNKNOWN, Example
from showcause_training.data.row import POSITIVE
from showcause_training.network import Network, words_of
from showcause_training.recipe import Schedule
from showcause_training.weights import LEVELS

_TOKENS_PER_ROW = 32
"""Sums are divided by constants, so that a row counts the same in a batch of short or of long rows."""
_SEVERITY_WEIGHT = 0.15
_BEST_TOKEN_WEIGHT = 0.15
_EXIT_WEIGHT = 0.15
_COST_OF_A_MISS = 8.0
"""To an exit, against a false alarm. It makes the exits sharpest at low scores, where their bars are."""
_NEVER = -1e4


def _bce(logits: Tensor, targets: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets.clamp(min=0), reduction="none")


def _exit_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The shift undoes the weight's bias, so that the best guess is still the target."""
    shifted = logits + math.log(_COST_OF_A_MISS)
    return (_COST_OF_A_MISS * targets * softplus(-shifted) + (1 - targets) * softplus(shifted)).sum()


def padded(examples: Sequence[Example], device: torch.device) -> list[Tensor]:
    """The mask of real tokens, then each array of the examples."""
    fields = [
        pad_sequence([torch.from_numpy(values) for values in column], batch_first=True).to(device)
        for column in zip(*(example[:-1] for example in examples), strict=True)
    ]
    lengths = torch.tensor([len(example.ids) for example in examples], device=device)
    return [torch.arange(fields[0].shape[1], device=device) < lengths[:, None], *fields]


def inside_and_begins(tags: Tensor) -> tuple[Tensor, Tensor]:
    """O, B and I as two logits, "inside or not" and "B or I", so that their targets can be shares."""
    outside, begins, continues = tags.unbind(-1)
    return torch.logaddexp(begins, continues) - outside, begins - continues


def answers(network: Network, examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """The logits of `labels`, `inside` and `begins`."""
    mask, ids, *_ = padded(examples, network.labels.weight.device)
    logits = network(ids, mask)
    inside, begins = inside_and_begins(logits.tags)
    return logits.labels.float(), inside.float(), begins.float()


def batch_loss(network: Network, examples: Sequence[Example], schedule: Schedule) -> Tensor:
    device = network.labels.weight.device
    mask, ids, labels, candidates, severities, inside, begins, untyped = padded(examples, device)
    logits = network(ids, mask, inside if schedule.method == "cal-advanced" else None)
    words = words_of(mask)

    # A row known only as harmful pushes the likeliest of the categories that it leaves open.
    likeliest = logits.labels.detach().masked_fill(candidates == 0, _NEVER).argmax(1, keepdim=True)
    labels = labels.scatter(1, likeliest, 1.0).where(candidates > 0, labels)
    sentence = _bce(logits.labels, labels) * torch.where(labels == UNKNOWN, schedule.unknown_weight, 1)

    above = severities.unsqueeze(-1) > torch.arange(1, LEVELS + 1, device=device)
    severity = _bce(logits.severities, above.float()).sum(-1) * (severities != UNKNOWN)

    inside_logit, begins_logit = inside_and_begins(logits.tags)
    has_untyped = untyped.unsqueeze(-1) > 0
    weight = torch.where(inside == UNKNOWN, schedule.unknown_weight * ~has_untyped, 1) * words
    tags = _bce(inside_logit, inside) * weight + _bce(begins_logit, begins) * inside.clamp(min=0)
    # Untyped spans supervise the union of the categories.
    union = _bce(inside_logit.masked_fill(inside == 0, _NEVER).amax(-1), untyped)
    union = union * ((untyped > 0) & (inside != 0).any(-1))

    # Weak supervision: a positive row with no spans has some token that is evidence.
    unmarked = (labels >= POSITIVE) & (inside.amax(1) <= 0)
    best_token = softplus(-inside_logit.masked_fill(~words, _NEVER).amax(1)) * unmarked

    per_row = sentence.sum() + _SEVERITY_WEIGHT * severity.sum()
    if schedule.span_weight:
        per_row = per_row + _BEST_TOKEN_WEIGHT * best_token.sum()
    # The exits learn the last layer's answers, known or not, since it is those that they stand in for.
    for early in logits.early:
        per_row = per_row + _EXIT_WEIGHT * _exit_loss(early, logits.labels.detach().sigmoid())
    per_token = schedule.span_weight * (tags.sum() + union.sum())
    total: Tensor = (
        schedule.label_weight * per_row * _TOKENS_PER_ROW + per_token
    ) / schedule.tokens_per_batch
    return total
