"""The text that the model reads and the cache hashes, with an exact map back to the text as sent."""

import unicodedata
from functools import lru_cache

import regex

from showcause_models.disguises import ENCLOSED, undo_flag_letters, undo_leetspeak, undo_look_alikes
from showcause_models.rewrite import Rewriting
from showcause_models.spacing import undo_spacing

VERSION = 4
"""Part of the cache key. Raise it when any step but the network gives a text another reading."""

CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
"""Scripts that put no space between words, as the inside of a character class."""

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"
# NFKC must see a character together with whatever can combine with it. Its sorting of marks is
# quadratic, hence the bound. Common Han and kana never change alone, so they are passed over.
_SEQUENCE = regex.compile(
    rf"(?s).[\p{{M}}\uff9e\uff9f\u1160-\u11ff{_INVISIBLE}]{{1,30}}"
    r"|[^\t-\r -~\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff]"
)
_HIDDEN = regex.compile(f"[{_INVISIBLE}]")
_DECORATION = regex.compile(r"[\u0300-\u036f\u0488\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]")
# İ is the one letter whose lower case is longer, and ▁ is the tokenizer's own sign for a space.
_PLAIN = str.maketrans("‘’“”İ▁\u2800", "''\"\"I  ") | dict.fromkeys(range(0xD800, 0xE000), "\ufffd")
_MOST_GROWTH = 4

# ASCII only, so that Chinese or Japanese text that follows without a space is still read.
# "@ss" starts a disguised word far more often than a name.
_LINK_OR_MENTION = regex.compile(r"(?:https?://|\bwww\.)[!#-;=?-~]+|@(?<![a-z0-9@$*#]@)(?!ss)[a-z0-9_]{2,30}")
# Single characters only: between longer words, the same signs divide a name or a list.
_CJK_APART = regex.compile(
    rf"(?<![{CJK}])[{CJK}]([^\p{{L}}\p{{N}}\s,、。!?\"'])[{CJK}](?:\1[{CJK}])+(?![{CJK}])"
)
_STRETCHED = regex.compile(r"([^\s\d])\1\1+")
_LETTER = regex.compile(r"\p{Latin}")
_OFTEN_DOUBLED = "gls"
_SPACE = regex.compile(rf"^\s+|\s{{2,}}|\s\Z|[^\S \n]| (?<=[{CJK}] )(?=[{CJK}])")
_BETWEEN_CJK = regex.compile(rf"(?<=[{CJK}])[^\S\n]+(?=[{CJK}])")


class Normalised(Rewriting):
    """Its `source_range` covers a word as it was typed, disguises included."""

    __slots__ = ()


def normalise(text: str) -> Normalised:
    """Fold Unicode forms and case, drop what is invisible, links and mentions, and undo disguises."""
    plain = Normalised(text)
    if not (text.isascii() and text.isprintable()):
        plain.text = undo_flag_letters(text)
        plain.sub(_SEQUENCE, lambda match: _fold(match[0]))
        plain.text = undo_look_alikes(plain.text)
        plain.sub(_CJK_APART, lambda match: match[0][::2])
    plain.text = plain.text.lower()
    plain.sub(_LINK_OR_MENTION, lambda _: " ")
    undo_spacing(plain)
    plain.text = undo_leetspeak(plain.text)
    plain.sub(_STRETCHED, _unstretch)
    plain.sub(_SPACE, _collapse)
    return plain


@lru_cache(maxsize=8192)
def _fold(sequence: str) -> str:
    folded = unicodedata.normalize("NFKC", _HIDDEN.sub("", sequence).translate(ENCLOSED))
    if _DECORATION.search(folded):
        # Marks that compose into no letter are strike-through or "Zalgo" noise.
        folded = unicodedata.normalize("NFC", _DECORATION.sub("", unicodedata.normalize("NFD", folded)))
    # U+FDFA alone would grow 18 times.
    return folded.translate(_PLAIN) if len(folded) <= _MOST_GROWTH * len(sequence) else "\ufffd"


def _unstretch(match: regex.Match[str]) -> str:
    text, character = match.string, match[1]
    start, end = match.span()
    in_a_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
    if in_a_word and _LETTER.match(character):
        return character * 2 if character in _OFTEN_DOUBLED else character
    return character * 3


def _collapse(match: regex.Match[str]) -> str:
    """Line breaks are kept, since they end sentences."""
    start, end = match.span()
    if start == 0 or end == len(match.string) or _BETWEEN_CJK.match(match.string, start):
        return ""
    return "\n" if "\n" in match[0] else " "
