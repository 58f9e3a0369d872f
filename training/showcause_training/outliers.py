"""Finding the few input channels of each linear layer that would spoil its rounding to int8."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn

from showcause_training.data.examples import Example
from showcause_training.network import Network

_CHANNELS = {"attention.self.query": 7, "intermediate.dense": 7, "output.dense": 15}
"""The query's input is also the key's and the value's."""


@torch.no_grad()
def find_outliers(network: Network, examples: Iterable[Example]) -> dict[str, list[int]]:
    sizes: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes[name] = sizes[name] + inputs[0].abs().pow(3).sum((0, 1))

    counts = {
        f"bert.encoder.layer.{index}.{part}": count
        for index in range(network.bert.config.num_hidden_layers)
        for part, count in _CHANNELS.items()
    }
    hooks = [network.get_submodule(name).register_forward_pre_hook(partial(note, name)) for name in counts]
    for example in examples:
        network.bert(torch.from_numpy(example.ids)[None])
    for hook in hooks:
        hook.remove()
    return {name: sorted(sizes[name].topk(count).indices.tolist()) for name, count in counts.items()}
