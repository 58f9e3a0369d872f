"""Changes to a row that keep its labels true."""

import random
import unicodedata
from collections.abc import Sequence

import regex
from msgspec.structs import replace

from showcause_models.windows import SENTENCE_END
from showcause_training.data.row import Row

_WORD = regex.compile(r"\p{Latin}{4,}")
_LEFT_OUT = regex.compile(r"(?=\p{Latin})\P{ASCII}|[.,!¡¿'’]")
_ACCENTED = dict(zip("aeiou", ("àáâä", "èéêë", "ìíîï", "òóôö", "ùúûü"), strict=True))
_EMOJI = "❤️ 💕 🥰 😍 😘 😊 🙂 🙏 🌹 🌸 ✨ 👍 👏 😂 🤣 😅 😭 🤔 🤷 🙄 😡 🔥 🇧🇷 🇮🇹 🇫🇷 🇪🇸 🇺🇸"
_ASIDES = (
    "love peace happiness friends thanks amor paz amour merci amore grazie Liebe danke "
    "#news #love #travel #2024 #tbt #futebol #noticias #politique #buongiorno #Montag "
    "lol haha kkkk jajaja mdr ahahah xD :) ;) <3 !!! ..."
)
_HEADS = ("RT @name: ", "RT ", "@name: ", "> ", "- ", "1. ", "Re: ", "PS: ", "Edit: ")
_AT_THE_END = 0.7


def splice(row: Row, start: int, end: int, new: str) -> Row:
    """Replace part of the text, and move the spans with it."""

    def moved(position: int) -> int:
        return position if position <= start else max(position, end) + len(new) - (end - start)

    spans = (replace(span, start=moved(span.start), end=moved(span.end)) for span in row.spans)
    text = row.text[:start] + new + row.text[end:]
    return replace(row, text=text, spans=tuple(span for span in spans if span.start < span.end))


def misspell(row: Row, rng: random.Random) -> Row:
    """Disguise one word in a way that normalising can't undo, a word of the evidence if there is one."""
    words = list(_WORD.finditer(row.text))
    marked = [word for word in words if any(span.start <= word.start() < span.end for span in row.spans)]
    if not words:
        return row
    word = rng.choice(marked or words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    letter, following = row.text[at], row.text[at + 1]
    accented = rng.choice(_ACCENTED.get(letter, letter))
    new = rng.choice(["", "*", letter * 2, letter + " ", letter + ".", accented])
    return splice(row, at, at + 2, rng.choice([new + following] * 5 + [following + letter]))


def hurried(row: Row) -> Row:
    """As typed in a hurry, with no accents and little punctuation."""
    for found in reversed(list(_LEFT_OUT.finditer(row.text))):
        bare = unicodedata.normalize("NFD", found[0])[0] if found[0].isalpha() else ""
        row = splice(row, *found.span(), bare)
    return row


def decorate(row: Row, rng: random.Random) -> Row:
    """With the trimmings of a social network. Untaught, a network lets a heart outweigh an insult."""
    extras = " ".join(rng.choices(rng.choice((_EMOJI, _ASIDES)).split(), k=rng.randint(1, 3)))
    if rng.random() < _AT_THE_END:
        return _within(row, "", " " + extras)
    return _within(row, rng.choice([rng.choice(_HEADS), extras + " "]), "")


def join(row: Row, harmless: Sequence[Row], rng: random.Random) -> Row:
    """Put this text somewhere among harmless ones."""
    texts = [each.text for each in harmless]
    at = rng.randint(0, len(texts))
    return _within(row, " ".join([*texts[:at], ""]), " ".join(["", *texts[at:]]))


def excerpt(row: Row, rng: random.Random) -> Row:
    """One or two sentences of a harmless row. Any other stays whole, since its reason could be cut off."""
    if not _harmless(row):
        return row
    cuts = sorted({0, *(end.end() for end in SENTENCE_END.finditer(row.text)), len(row.text)})
    first = rng.randrange(len(cuts) - 1)
    text = row.text[cuts[first] : cuts[min(first + rng.randint(1, 2), len(cuts) - 1)]].strip()
    return replace(row, text=text or row.text)


def single_word(row: Row, rng: random.Random) -> Row:
    """One word of a harmless row. Most rows that short are abuse, so a name alone would look like abuse."""
    words = _WORD.findall(row.text)
    return replace(row, text=rng.choice(words)) if words and _harmless(row) else row


def _within(row: Row, before: str, after: str) -> Row:
    spans = (replace(span, start=span.start + len(before), end=span.end + len(before)) for span in row.spans)
    return replace(row, text=before + row.text + after, spans=tuple(spans))


def _harmless(row: Row) -> bool:
    return not (row.harmful or row.spans or any(row.labels.values()))
