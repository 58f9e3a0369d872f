"""Putting spaces back where words are run together, and taking them out of a word that is cut in two.

Only a SentencePiece vocabulary says which pieces start a word. With any other, nothing changes.
"""

from collections.abc import Iterator
from itertools import pairwise
from string import punctuation

import regex
from tokenizers import Tokenizer

from showcause_models.normalise import CJK
from showcause_models.rarity import piece_rarity, rarity
from showcause_models.rewrite import Rewriting

_WORD_START, _LONGEST_PIECE = "▁", 16
_JOINED_BY = 8.0
"""With less, ordinary pairs such as "put in" and "much as" are joined."""
_SPLIT_BY = 0.2
"""For each letter. With less, compounds are split: "staat sex a mens vor bereitungs kurs"."""

_GAP = regex.compile(r"(?<![\w'*])(\p{Latin}++)\K (?=(\p{Latin}++)(?![\w'*]))")
_HASHTAG = regex.compile(r"(?<=#)\p{Latin}{11,80}+")
_WHOLE_POST = regex.compile(r"\A\p{Latin}{11,23}+(?=\P{L}*+\Z)")
_UNSPACED_POST = regex.compile(rf"(?=[^ #{CJK}]++\Z)(?:\P{{Latin}}*+\p{{Latin}}){{24}}")
_ANY_RUN = regex.compile(r"\p{Latin}{4,200}+")
# Among spaced words, shorter runs are too often real ones, above all in German.
_LONG_RUN = regex.compile(r"\p{Latin}{32,200}+")


def join_cut_words(tokenizer: Tokenizer, text: Rewriting) -> None:
    words = [word.strip(punctuation) for word in text.text.split()]
    # Nearly always this finds nothing, and it costs less than the pattern.
    if any(_is_cut(tokenizer, *pair) for pair in pairwise(words)):
        text.sub(_GAP, lambda gap: "" if _is_cut(tokenizer, gap[1], gap[2]) else " ")


def split_runs(tokenizer: Tokenizer, text: Rewriting) -> None:
    runs = _ANY_RUN if _UNSPACED_POST.match(text.text) else _LONG_RUN
    text.sub(_HASHTAG, lambda run: _if_a_phrase(run[0], _split(tokenizer, run[0])))
    text.sub(_WHOLE_POST, lambda run: _if_a_phrase(run[0], _split_if_likelier(tokenizer, run[0])))
    text.sub(runs, lambda run: _split_if_likelier(tokenizer, run[0]))


def _is_cut(tokenizer: Tokenizer, first: str, second: str) -> bool:
    whole = tokenizer.token_to_id(_WORD_START + first + second)
    if whole is None or len(first + second) < 4:
        return False
    return piece_rarity(whole) + _JOINED_BY < rarity(tokenizer, f"{first} {second}")


def _if_a_phrase(run: str, split: str) -> str:
    """Two parts, or a stray letter, are as often one rare word: "pea cock", "w ich ser"."""
    words = split.split()
    return split if len(words) > 2 and all(len(each) > 1 or each in "ai" for each in words) else run


def _split_if_likelier(tokenizer: Tokenizer, run: str) -> str:
    split = _split(tokenizer, run)
    return split if rarity(tokenizer, split) + _SPLIT_BY * len(run) < rarity(tokenizer, run) else run


def _split(tokenizer: Tokenizer, run: str) -> str:
    """Into the words whose pieces are commonest."""
    best = {0: (0.0, "")}

    def endings(end: int) -> Iterator[tuple[float, str]]:
        for start in best.keys() & range(end - _LONGEST_PIECE, end):
            so_far, words = best[start]
            letters = run[start:end]
            if (piece := tokenizer.token_to_id(_WORD_START + letters)) is not None:
                # Short endings are common, and would otherwise swallow whole words.
                yield so_far + piece_rarity(piece) - 1, f"{words} {letters}"
            if start and (piece := tokenizer.token_to_id(letters)) is not None:
                yield so_far + piece_rarity(piece), words + letters

    for end in range(1, len(run) + 1):
        if found := min(endings(end), default=None):
            best[end] = found
    return best[len(run)][1].lstrip() if len(run) in best else run
