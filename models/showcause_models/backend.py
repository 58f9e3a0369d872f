"""The one interface between the model and whatever runs it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

TokenIds = Sequence[int]
"""One window, with its opening and closing control tokens."""


class WindowOutput(NamedTuple):
    """What the network says of one window. The field names are the graph's output names."""

    scores: NDArray[np.float32]
    """[categories] probabilities, before calibration."""
    severities: NDArray[np.float32]
    """[categories] the expected level, 1 to 7, if the category applies."""
    inside: NDArray[np.float32]
    """[tokens, categories] the probability of a B or an I tag."""
    begins: NDArray[np.bool_]
    """[tokens, categories] whether B is likelier than I."""


class Backend(Protocol):
    """Runs a bundle's network. No method blocks the event loop."""

    has_early_exit: bool

    @property
    def precision(self) -> str:
        """The arithmetic in use, such as `int8`. It is part of the cache key, so read it after `check`."""

    async def check(self) -> None:
        """Return if the model can be run now, else raise `BackendUnavailableError`.

        Returning does not promise that the next `infer` succeeds.
        """

    async def infer(self, windows: Sequence[TokenIds], *, thorough: bool = False) -> list[WindowOutput]:
        """Give one output a window, in order, or raise `BackendUnavailableError`. Takes any number.

        `thorough` runs every layer, though the back end has an early exit.
        """

    async def close(self) -> None:
        """Release threads and connections."""


class Batch(NamedTuple):
    """Windows padded to one length."""

    rows: list[int]
    """Where each row stood in the caller's sequence."""
    inputs: dict[str, NDArray[np.int32]]
    """The graph's inputs: `ids` [rows, padded length] and `length` [rows, 1]."""

    @classmethod
    def of(cls, windows: Sequence[TokenIds], rows: list[int], width: int) -> Self:
        ids = np.zeros((len(rows), width), np.int32)
        for i, row in enumerate(rows):
            ids[i, : len(windows[row])] = windows[row]
        return cls(rows, {"ids": ids, "length": np.array([[len(windows[row])] for row in rows], np.int32)})

    def split(self, outputs: Mapping[str, NDArray[Any]]) -> Iterator[tuple[int, WindowOutput]]:
        """Pair each row's position with its share of the graph's outputs, less the padding."""
        scores, severities, inside, begins = (outputs[name] for name in WindowOutput._fields)
        lengths = self.inputs["length"][:, 0].tolist()
        for i, (row, length) in enumerate(zip(self.rows, lengths, strict=True)):
            yield row, WindowOutput(scores[i], severities[i], inside[i, :length], begins[i, :length])


def batches(
    windows: Sequence[TokenIds],
    padded_length: Callable[[int], int],
    token_budget: int,
    max_rows: int | None = None,
) -> Iterator[Batch]:
    """Group windows by padded length into batches of at most `token_budget` tokens, padding included.

    A window's padding depends on its own length alone, so its arithmetic can't depend on its batch mates.
    """
    groups: dict[int, list[int]] = {}
    for row, window in enumerate(windows):
        groups.setdefault(padded_length(len(window)), []).append(row)
    for width, group in sorted(groups.items()):
        size = max(1, min(token_budget // width, max_rows or len(group)))
        for first in range(0, len(group), size):
            yield Batch.of(windows, group[first : first + size], width)
