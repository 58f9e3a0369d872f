"""What the exported Triton model and its client must agree on."""

from collections.abc import Iterable

from showcause_models.bundle import Bundle

SHORTEST_PADDING = 16


def model_name(bundle: Bundle) -> str:
    """Named after the digest, so that a roll-out can't pair new weights with an old tokenizer."""
    return f"showcause-{bundle.digest}"


def padded_lengths(bundle: Bundle) -> tuple[int, ...]:
    """The only widths that are sent. They are few, because Triton merges only requests of equal shape."""
    window = bundle.manifest.window
    doublings = (SHORTEST_PADDING << step for step in range(window.bit_length()))
    return (*(length for length in doublings if length < window), window)


def padded_length(lengths: Iterable[int], tokens: int) -> int:
    return min(length for length in lengths if length >= tokens)


def identity(bundle: Bundle) -> dict[str, str]:
    """The `parameters` of config.pbtxt that a client compares with its own bundle."""
    return {
        "digest": bundle.digest,
        "categories": ",".join(bundle.categories),
        "padded_lengths": ",".join(map(str, padded_lengths(bundle))),
    }
