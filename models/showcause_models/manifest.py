"""`manifest.json`: everything about a bundle but its weights, graph and vocabulary."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from showcause_models.reading import Probability

FORMAT = 1
MAX_CATEGORIES = 100

CategoryName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
BundleName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]{1,64}\Z")]


class Calibration(Struct, frozen=True):
    """`slope * logit + bias - length_penalty * ln(windows)`, from the best window's logit."""

    slope: float = 1.0
    bias: float = 0.0
    length_penalty: float = 0.0


class Category(Struct, frozen=True):
    name: CategoryName
    threshold: Probability = 0.5
    span_threshold: Probability = 0.5
    calibration: Calibration = Calibration()
    exit_below: tuple[float, ...] = ()
    """A bar for each exit layer, or none. A window leaves once it is below the bar of every category."""


class Heads(Struct, frozen=True):
    """What sits on the encoder. docs/methods.md says which method gives which."""

    pooling: Literal["mean-max", "first"] = "mean-max"
    chunks: Literal["none", "fixed", "adaptive"] = "none"
    """How the states of tagged tokens are added to the pooled one, as in CAL-advanced."""
    token_only: bool = False
    """The token head has a hidden layer, and a window's score is that of its likeliest token."""
    exit_layers: tuple[int, ...] = ()
    """After each of these numbers of layers, a small head guesses the scores."""


class Encoder(Struct, frozen=True):
    """The shape of a BERT-style encoder."""

    vocabulary: int
    layers: int
    width: int
    heads: int
    feed_forward: int
    norm_epsilon: float


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: BundleName
    digest: str = ""
    categories: Annotated[tuple[Category, ...], Meta(min_length=1, max_length=MAX_CATEGORIES)]
    any_calibration: Calibration = Calibration()
    encoder: Encoder
    heads: Heads = Heads()
    control_tokens: tuple[int, int]
    """The ids that open and close a window."""
    window: int = 128
    """The most tokens in a window, control tokens included."""
    overlap: int = 32
    """Tokens shared by the windows of a sentence that is too long for one."""
    whole_text: int = 48
    """A text of up to this many tokens is one window; a longer one is read by sentence."""
    context_weight: Probability = 0.0
    """How much a doubtful sentence's second reading, in context, counts beside its first."""
    provenance: dict[str, Any] = {}
    """How the bundle was made. For people; nothing reads it."""
