"""Narrowing the feed-forward layers, which hold two thirds of the encoder's arithmetic."""

from collections.abc import Iterable

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from showcause_models.errors import SettingError
from showcause_training.activations import watch_inputs
from showcause_training.data.examples import Example
from showcause_training.draft import Draft
from showcause_training.network import Network

_DAMPING = 0.01
"""As a share of a unit's mean square. It keeps the fit from leaning on units that seldom fire."""


def narrowed(draft: Draft, units: int, examples: Iterable[Example]) -> Draft:
    """The same network with `units` in each feed-forward layer, as close to it on `examples` as may be."""
    shape = draft.manifest.encoder
    if units > shape.feed_forward:
        raise SettingError(f"feed_forward is {units}, but the encoder has only {shape.feed_forward} units")
    state = draft.network.state_dict()
    for index, gram in enumerate(_grams(draft.network, examples)):
        into, out = (f"bert.encoder.layer.{index}.{part}.dense." for part in ("intermediate", "output"))
        with_bias = torch.column_stack([state[out + "weight"], state[out + "bias"]])
        kept, matrix = fewer_inputs(with_bias, gram, units)
        state[out + "weight"], state[out + "bias"] = matrix[:, :-1], matrix[:, -1]
        state |= {name: state[name][kept] for name in (into + "weight", into + "bias")}
    manifest = replace(draft.manifest, encoder=replace(shape, feed_forward=units))
    network = Network(manifest)
    network.load_state_dict(state)
    return Draft(manifest, draft.tokenizer, network)


def fewer_inputs(matrix: Tensor, gram: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Which inputs of a linear layer to keep, and its new matrix. The last input is the bias's, and stays.

    This is Optimal Brain Surgeon on whole columns: drop the input that the others can best stand in for,
    and move its weights onto them by least squares. `gram` sums the inputs' outer products.
    """
    matrix, gram = matrix.double().clone(), gram.double()
    inverse = torch.linalg.inv(gram + _DAMPING * gram.diag()[:-1].mean() * torch.eye(len(gram)))
    kept = torch.ones(len(gram), dtype=torch.bool)
    for _ in range(len(gram) - 1 - count):
        dropped = (matrix.square().sum(0) / inverse.diag()).where(kept, torch.inf)[:-1].argmin()
        stand_ins = inverse[dropped] / inverse[dropped, dropped]
        matrix.addr_(matrix[:, dropped].clone(), stand_ins, alpha=-1)
        inverse.addr_(inverse[:, dropped].clone(), stand_ins, alpha=-1)
        kept[dropped] = False
    return kept[:-1], matrix[:, kept].float()


def _grams(network: Network, examples: Iterable[Example]) -> Tensor:
    """[layers, units + 1, units + 1]"""
    config = network.bert.config
    layers = [f"bert.encoder.layer.{index}.output.dense" for index in range(config.num_hidden_layers)]
    size = config.intermediate_size + 1
    grams = torch.zeros(len(layers), size, size)

    def note(name: str, inputs: Tensor) -> None:
        units = nn.functional.pad(inputs, (0, 1), value=1)
        grams[layers.index(name)].addmm_(units.T, units)

    watch_inputs(network, layers, examples, note)
    return grams
