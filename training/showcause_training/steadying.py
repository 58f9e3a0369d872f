"""Steadying: a row that has been varied is held to the answer that the network first gave for it plain.

Labels alone would teach their noise again, and wear away what a bundle had from its teachers.
"""

import copy
from difflib import SequenceMatcher

import numpy as np
import torch

from showcause_training.data.examples import UNKNOWN, Example, Floats
from showcause_training.loss import answers
from showcause_training.network import Network


class Steadying:
    """Rewrites the examples of a batch that are held, from the network as it is now."""

    def __init__(self, network: Network) -> None:
        self._network = copy.deepcopy(network)

    @torch.no_grad()
    def __call__(self, batch: list[Example]) -> list[Example]:
        plain = [example.held.plain for example in batch if example.held]
        if not plain:
            return batch
        shares = (logits.sigmoid().cpu().numpy() for logits in answers(self._network, plain))
        each = zip(*shares, strict=True)
        return [_steadied(example, *next(each)) if example.held else example for example in batch]


def _steadied(example: Example, labels: Floats, inside: Floats, begins: Floats) -> Example:
    assert example.held
    plain, share = example.held

    def blend(own: Floats, answer: Floats) -> Floats:
        return np.where(own == UNKNOWN, answer, own + share * (answer - own))

    return example._replace(
        labels=blend(example.labels, labels),
        candidates=np.zeros_like(example.candidates),
        inside=blend(example.inside, _moved(inside, plain, example)),
        begins=blend(example.begins, _moved(begins, plain, example)),
        untyped=np.zeros_like(example.untyped),
    )


def _moved(shares: Floats, plain: Example, varied: Example) -> Floats:
    """Changed tokens get the most that those in their place had. Added ones and control tokens get 0."""
    before, after = plain.ids[1:-1].tolist(), varied.ids[1:-1].tolist()
    moved = np.zeros_like(varied.inside)
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        old = shares[1:][start:end]
        moved[1:][new_start:new_end] = old if change == "equal" else old.max(axis=0, initial=0)
    return moved
