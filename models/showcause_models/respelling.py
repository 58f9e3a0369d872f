"""Tokenising, after mending the spellings that would reach the network as meaningless pieces.

These are guesses, made for the network alone: the cache key and a policy's terms never see them. Each is
narrow, since splitting long words or dropping accents wherever the vocabulary likes it spoils ordinary text.
"""

import unicodedata
from string import ascii_lowercase
from typing import NamedTuple

import regex
from tokenizers import Tokenizer

from showcause_models.rarity import rarity
from showcause_models.rewrite import Rewriting
from showcause_models.word_gaps import join_cut_words, split_runs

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
_WORD = regex.compile(r"\p{Latin}{3,40}")

_ACCENTED_WORD = regex.compile(r"\m[a-z]*+\p{Latin}++")
_ACCENTS = "äöüßé", "áéíóúüñ", "àâçéèêëîïôùûœ", "àáèéìíòóùú", "áàâãçéêíóôõúü"
_ALPHABETS = [set(ascii_lowercase + each) for each in _ACCENTS]
_MARK = regex.compile(r"\p{M}")
_STROKED = str.maketrans("ⱥƀȼđðɇǥħɨłøŧʉɏƶ", "abcddeghilotuyz")
_PLAINER_BY = 6.0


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
    join_cut_words(tokenizer, spelled)
    split_runs(tokenizer, spelled)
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
    return plain if rarity(tokenizer, plain) + _PLAINER_BY < rarity(tokenizer, word) else word
