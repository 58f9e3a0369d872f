"""Finding the few input channels of each linear layer that would spoil its rounding to int8."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from showcause_training.activations import watch_inputs
from showcause_training.data.examples import Example
from showcause_training.network import Network

_CHANNELS = {"attention.self.query": 7, "intermediate.dense": 7, "output.dense": 15}
"""The query's input is also the key's and the value's."""


def find_outliers(network: Network, examples: Iterable[Example]) -> dict[str, list[int]]:
    sizes: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))

    def note(name: str, inputs: Tensor) -> None:
        sizes[name] = sizes[name] + inputs.abs().pow(3).sum(0)

    counts = {
        f"bert.encoder.layer.{index}.{part}": count
        for index in range(network.bert.config.num_hidden_layers)
        for part, count in _CHANNELS.items()
    }
    watch_inputs(network, counts, examples, note)
    return {name: sorted(sizes[name].topk(count).indices.tolist()) for name, count in counts.items()}
