"""How unlikely a spelling is, as about minus the log of its probability, going by the vocabulary alone."""

import math

from tokenizers import Tokenizer


def piece_rarity(piece: int) -> float:
    """By Zipf's law: vocabularies list the common pieces first."""
    return math.log(piece + 5) + 2.5


def rarity(tokenizer: Tokenizer, text: str) -> float:
    return sum(map(piece_rarity, tokenizer.encode(text).ids))
