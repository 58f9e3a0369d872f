"""One labelled text, whatever file it came from."""

from msgspec import Struct

LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "ja", "zh")
CATEGORIES = ("hate", "sexual", "violence", "self_harm", "insult", "profanity")
"""Those of the default bundle, and of the rows in this package."""
POSITIVE = 0.5
"""Labels and spans are shares of agreement; from this share on they count as true."""


class Span(Struct, frozen=True, gc=False):
    category: str | None
    """None where the source says only that these words are harmful."""
    start: int
    end: int
    agreement: float = 1.0
    from_lexicon: bool = False
    weak: bool = False
    """Guessed from the row's label, with the guess's score as its agreement."""


class Row(Struct, gc=False):
    text: str
    labels: dict[str, float]
    """A category that is left out is unknown, not negative."""
    harmful: bool = False
    """Some category applies, though the source may not say which."""
    spans: tuple[Span, ...] = ()
    severity: dict[str, int] = {}
    language: str = ""
    source: str = ""
    group: str = ""
    """Rows of one group, such as translations, stay on one side of the development split."""

    @property
    def positive(self) -> bool:
        return self.harmful or any(label >= POSITIVE for label in self.labels.values())

    @property
    def has_given_spans(self) -> bool:
        return any(not (span.from_lexicon or span.weak) for span in self.spans)

    def marked_characters(self) -> set[int]:
        """The characters that the source's labellers agreed on."""
        agreed = (span for span in self.spans if span.agreement > POSITIVE and not span.from_lexicon)
        return {index for span in agreed for index in range(span.start, span.end)}
