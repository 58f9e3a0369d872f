"""Watching what a network's layers are given."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn

from showcause_training.data.examples import Example
from showcause_training.network import Network


@torch.no_grad()
def watch_inputs(
    network: Network, layers: Iterable[str], examples: Iterable[Example], note: Callable[[str, Tensor], None]
) -> None:
    """Run each example through the encoder. `note` gets a layer's name and its [tokens, channels] input."""

    def hook(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        note(name, inputs[0][0])

    hooks = [network.get_submodule(name).register_forward_pre_hook(partial(hook, name)) for name in layers]
    for example in examples:
        network.bert(torch.from_numpy(example.ids)[None])
    for each in hooks:
        each.remove()
