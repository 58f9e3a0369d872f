"""A recipe: the data sets, the network and the schedule of one training run, as TOML."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from showcause_models.errors import SettingError
from showcause_models.manifest import BundleName, CategoryName

DEFAULT = Path(__file__).with_name("recipes") / "default.toml"

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(gt=0)]
Weight = Annotated[float, Meta(ge=0)]
OwnLayout = Literal["written", "slots", "emoji", "relabelled"]
"""Those of the rows in this package."""
Method = Literal[
    "cal-standard",
    "single-task",
    "cal-advanced",
    "cal-advanced-predicted",
    "cal-advanced-adaptive",
    "token",
    "sequential",
]


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """Labels for the records whose columns match these regular expressions. Later rules win."""

    when: dict[str, str] = {}
    harmless: bool = False
    """Every category is 0, but those in `labels` and `unknown`."""
    harmful: bool = False
    labels: dict[str, Share] = {}
    unknown: tuple[str, ...] = ()
    severity: dict[str, int] = {}
    skip: bool = False


class DataSet(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    files: str | tuple[str, ...]
    """Patterns under the data folder; for an `OwnLayout`, under this package."""
    layout: Literal["table", "lines", "jsonl", "typed-spans", "hatexplain", "convabuse", OwnLayout] = "table"
    member: str = ""
    """The file to read, where `files` is a zip archive."""
    password: str = ""
    delimiter: str = ","
    quoted: bool = True
    header: tuple[str, ...] = ()
    """Column names, for a table that has none."""
    text: str | dict[str, str] = "text"
    """The text's column, or a column for each language."""
    language: str = "en"
    """For records with no column named `lang`."""
    group: str = ""
    rules: tuple[Rule, ...] = ()
    scores: dict[str, str] = {}
    """A numeric column for each category. `scale` gives the values that stand for 0 and 1."""
    scale: tuple[float, float] = (0, 1)
    span_offsets: str = ""
    """A column that lists marked characters, or ranges of them."""
    span_words: str = ""
    """A column of comma-separated words that are marked wherever they occur."""
    weight: Weight = 1
    """Its share of the rows drawn, relative to the other sets."""
    positive_share: Share = 0.5
    max_tokens: Count = 64
    crop: bool = False
    """Cut longer positive rows that have no spans, at the risk of cutting off the reason; else skip them."""
    keep_whole: bool = False
    """Its harmless rows often quote or deny abuse, so no excerpt is taken from them."""
    exact_spans: bool = False
    """Its spans are complete and no wider than need be, so span thresholds are fitted to them."""
    everyday: bool = False
    """Ordinary talk, on which `Schedule.false_flags` is held."""
    hold: Share | None = None
    """In place of `Schedule.hold`. Give a low one to the rows that are to correct the parent."""


class Backbone(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    layers: Count | None = None
    vocabulary: Count | None = None
    """Keep this many pieces of a SentencePiece vocabulary: those that the data uses most."""
    pooling: Literal["mean-max", "first"] = "mean-max"
    """What the sentence head reads. The CAL paper's is `first`, the opening token's state."""
    exit_layers: tuple[Count, ...] = ()
    """Where clearly harmless text may leave the embedded back end early."""
    whole_text: Annotated[int, Meta(gt=0, le=126)] = 48
    """A text of up to this many tokens is read at once, and a longer one by sentence."""
    context_weight: Share = 0
    """How much a doubtful sentence's second reading, in context, counts beside its first."""


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    method: Method | None = None
    """See docs/methods.md. Unset: the parent bundle's heads, or CAL-standard."""
    weak_spans: bool = False
    """First give spans to the rows that have only labels, with a small BiGRU."""
    minutes: Positive = 4
    epochs: Positive | None = 8
    """Training ends with the minutes or the epochs, whichever run out first."""
    seed: int = 0
    learning_rate: Positive = 5e-5
    head_learning_rate: Positive = 3e-3
    embedding_learning_rate: Weight = 0
    warm_up: Share = 0.06
    tokens_per_batch: Count = 256
    batches_per_step: Count = 2
    only_emoji: bool = False
    """Only the embeddings of emoji and of the unknown piece learn, and rows with neither are passed over."""
    label_weight: Weight = 1
    span_weight: Weight = 4
    """The CAL paper's lambda, for a row of 32 tokens."""
    unknown_weight: Share = 0
    """A weak pull towards 0 for unknown labels. Without it, a rare category learns to fire on any abuse
    in languages where only harmless rows speak of it."""
    pull_back: Share = 0
    """After training, the encoder's weights move this share of the way back to where they started."""
    hold: Share = 0
    """The share of each target that is the parent's answer for the row before it was varied."""
    typos: Share = 0.05
    hurried: Share = 0
    """The share of rows that lose their accents and most punctuation."""
    decorated: Share = 0
    """The share of rows that get emoji, hashtags, kind words or a retweet's prefix."""
    added_emoji: Share = 0
    """The share of rows that get emoji drawn from all that there are, or signs that the vocabulary lacks."""
    swapped_groups: Share = 0
    """Of the rows that name one group of people, the share that name another instead."""
    joined: Share = 0
    """The share of rows that are put among one to three harmless texts."""
    excerpts: Share = 0
    """The share of harmless rows that are cut to a sentence or two, as a long text is when it is served."""
    single_words: Share = 0
    """The share of the `everyday` sets' harmless rows that are cut to one word, as a reply in a chat is."""
    development: Share = 0.2
    development_rows: Count = 2000
    """The most development rows taken from one language of one data set."""
    false_flags: Share = 1
    """The most of the `everyday` sets' harmless rows that one category may flag."""
    length_penalty: Weight = 0.3
    """Logits taken off a long text's score for each e-fold of its windows."""


class Teacher(Struct, frozen=True, forbid_unknown_fields=True):
    """A larger encoder that learns the same rows, and then teaches the bundle's. No bundle holds it."""

    name: str
    """As for a backbone. It must have every piece of the bundle's vocabulary, but for emoji."""
    learning_rate: Positive = 3e-5
    trust: Share = 0.7
    """Its share of the logits that are taught. The rest is what the student said before."""
    swaps: Share = 0.15
    """The share of words that are swapped for a neighbour in the embeddings before it reads a text."""
    keep: Share = 0.5
    """The distilled weights' share in an average with those from before."""


class Recipe(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    name: BundleName = "custom"
    categories: tuple[CategoryName, ...] = ()
    backbone: Backbone | None = None
    teacher: Teacher | None = None
    feed_forward: Count | None = None
    """Before training, narrow each feed-forward layer of the backbone or the parent to this many units."""
    emoji: bool = False
    """Before training, give a piece to each emoji that the SentencePiece vocabulary lacks."""
    schedule: Schedule = Schedule()
    data_from: str = ""
    """Another recipe, by its path from this one. It gives the categories and the four fields below."""
    blank: str = ""
    """Matches the placeholders that data sets leave in texts, which would give the source away."""
    lexicon: dict[str, dict[str, str]] = {}
    """Category, then language, then a pattern. Labels training rows only: no bundle holds it."""
    train: dict[str, DataSet] = {}
    held_out: dict[str, DataSet] = {}
    """Never learned from: a training row with the same letters as one of these is dropped."""

    @property
    def holds(self) -> bool:
        return bool(self.schedule.hold or any(each.hold for each in self.train.values()))

    def __post_init__(self) -> None:
        schedule = self.schedule
        needed = self.emoji, schedule.embedding_learning_rate, schedule.added_emoji
        if schedule.only_emoji and not all(needed):
            raise ValueError("only_emoji needs `emoji = true`, embedding_learning_rate and added_emoji")
        # A set may label categories that the recipe leaves out, but a near miss would lose its labels.
        spellings = {category.lower(): category for category in self.categories}
        for name, data_set in self.train.items():
            by_rules = ((*rule.labels, *rule.unknown, *rule.severity) for rule in data_set.rules)
            named = set(data_set.scores).union(*by_rules)
            for stray in sorted(named - set(self.categories)):
                alike = get_close_matches(stray.lower(), spellings, cutoff=0.75)
                if meant := [spellings[each] for each in alike if spellings[each] not in named]:
                    raise ValueError(f"the data set {name} labels {stray!r}: did you mean {meant[0]!r}?")


def load_recipe(path: Path) -> Recipe:
    recipe = _read(path)
    if not recipe.data_from:
        return recipe
    other = _read(path.parent / recipe.data_from)
    if other.data_from:
        raise SettingError(f"the recipe {path} takes its data from one that has a data_from of its own")
    return replace(
        recipe,
        categories=recipe.categories or other.categories,
        blank=recipe.blank or other.blank,
        lexicon=other.lexicon | recipe.lexicon,
        # Its own sets win and come first, since a row that two sets have stays with the first.
        train=recipe.train | other.train | recipe.train,
        held_out=other.held_out | recipe.held_out,
    )


def _read(path: Path) -> Recipe:
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Recipe)
    except (OSError, UnicodeDecodeError, msgspec.MsgspecError) as error:
        raise SettingError(f"the recipe {path} can't be used: {error}") from None
