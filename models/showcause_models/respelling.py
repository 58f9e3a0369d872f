"""Tokenising, after mending the spellings that would reach the network as meaningless pieces.

These are guesses, made for the network alone: the cache key and a policy's terms never see them. Each is
narrow, since splitting long words or dropping accents wherever the vocabulary likes it spoils ordinary text.
"""

import math
import unicodedata
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

import regex
from tokenizers import Tokenizer

from showcause_models.rewrite import Rewriting

_EMPHASIS = regex.compile(r"([*_~|](?<![\w*~|].)[*_~|]{0,2}+)(\p{Latin}[^*_~|\n]{0,200}+)(?<=\S)\1(?![\w*])")
_EMOJI = r"\p{So}\p{Emoji_Modifier}?"
# One sign between three words or more. A star stands for a letter, as does the underscore of "b_tch".
_FOR_SPACES = regex.compile(
    rf"([^\s\w'*]\p{{Emoji_Modifier}}?|_| {_EMOJI} )(?<=\p{{Latin}}\1)\p{{Latin}}++(?:\1\p{{Latin}}++)+"
    r"|(_)(?<=\p{Latin}{3}_)(?=\p{Latin}{2})"
)
_BEFORE_A_WORD = regex.compile(
    rf"""(?:#|{_EMOJI}|[.,:;/?!)](?<=\p{{Latin}}{{2}}.)|["„«(\[{{<¿¡](?<!\S.))(?=\p{{Latin}}{{3}})"""
)
_DOUBLED = regex.compile(r"\m(?:(\p{Latin})\1){3,40}\M")
# Shorter runs are too often real words, above all in German.
_RUN_TOGETHER = regex.compile(r"\m(?:(?<=#)\p{Latin}{11,80}+|\p{Latin}{32,80}+)")
_WORD = regex.compile(r"\p{Latin}{3,40}")

_ACCENTED_WORD = regex.compile(r"\m[a-z]*+\p{Latin}++")
_ACCENTS = "äöüßé", "áéíóúüñ", "àâçéèêëîïôùûœ", "àáèéìíòóùú", "áàâãçéêíóôõúü"
_ALPHABETS = [set(ascii_lowercase + each) for each in _ACCENTS]
_MARK = regex.compile(r"\p{M}")
_STROKED = str.maketrans("ⱥƀȼđðɇǥħɨłøŧʉɏƶ", "abcddeghilotuyz")
_PLAINER_BY = 6.0
_WORD_START, _LONGEST_PIECE = "▁", 16


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    """Into the text that was given, whatever was respelled."""


def tokenise(tokenizer: Tokenizer, normalised: str) -> Tokens:
    spelled = respell(tokenizer, normalised)
    encoding = tokenizer.encode(spelled.text)
    offsets = encoding.offsets
    return Tokens(
        encoding.ids, [spelled.source_range(*each) for each in offsets] if spelled.steps else offsets
    )


def respell(tokenizer: Tokenizer, normalised: str) -> Rewriting:
    """A word has its own pieces only after a space: "you_idiot" would be read as "you", "_", "idio", "t"."""
    spelled = Rewriting(_FOR_SPACES.sub(_spaced, _EMPHASIS.sub(_unemphasised, normalised)))
    spelled.sub(_DOUBLED, lambda match: match[0][::2])
    if not normalised.isascii() and any(map(_fits_no_language, _ACCENTED_WORD.findall(normalised))):
        spelled.sub(_WORD, lambda match: _without_accents(tokenizer, match[0]))
    spelled.sub(_RUN_TOGETHER, lambda match: _split(tokenizer, match[0]))
    spelled.sub(_BEFORE_A_WORD, lambda match: match[0] + " ")
    return spelled


def _unemphasised(match: regex.Match[str]) -> str:
    """Like `_spaced`, it leaves each letter in its place, so that evidence stays exact to the word."""
    return match[2].center(len(match[0]))


def _spaced(match: regex.Match[str]) -> str:
    sign = match[1] or match[2]
    if match[1] and max(map(len, match[0].split(sign))) < 4:
        return match[0]  # The syllables of one word, as in "id.i.ot".
    return match[0].replace(sign, " " * len(sign))


def _fits_no_language(word: str) -> bool:
    return not any(alphabet.issuperset(word) for alphabet in _ALPHABETS)


def _without_accents(tokenizer: Tokenizer, word: str) -> str:
    """Only if the vocabulary knows the plain word far better, since a bundle may read other languages."""
    plain = _MARK.sub("", unicodedata.normalize("NFD", word)).translate(_STROKED)
    if plain == word:
        return word
    as_typed, as_plain = (sum(map(_rarity, tokenizer.encode(each).ids)) for each in (word, plain))
    return plain if as_plain + _PLAINER_BY < as_typed else word


def _split(tokenizer: Tokenizer, run: str) -> str:
    """The words whose pieces are commonest. Only a SentencePiece vocabulary can split a run."""
    best = {0: (0.0, "")}

    def endings(end: int) -> Iterator[tuple[float, str]]:
        for start in best.keys() & range(end - _LONGEST_PIECE, end):
            rarity, words = best[start]
            letters = run[start:end]
            if (piece := tokenizer.token_to_id(_WORD_START + letters)) is not None:
                # Short endings are common, and would otherwise swallow whole words.
                yield rarity + _rarity(piece) - 1, f"{words} {letters}"
            if start and (piece := tokenizer.token_to_id(letters)) is not None:
                yield rarity + _rarity(piece), words + letters

    for end in range(1, len(run) + 1):
        if found := min(endings(end), default=None):
            best[end] = found
    words = best[len(run)][1].split() if len(run) in best else []
    # Two parts, or a stray letter, are as often one rare word: "pea cock", "w ich ser".
    return " ".join(words) if len(words) > 2 and all(len(each) > 1 or each in "ai" for each in words) else run


def _rarity(piece: int) -> float:
    """About minus the log of its probability, by Zipf's law: vocabularies list the common pieces first."""
    return math.log(piece + 100) + 2.5
