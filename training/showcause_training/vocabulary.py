"""A backbone's tokenizer, made fit for a bundle."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import regex
from tokenizers import Tokenizer

from showcause_models.errors import SettingError
from showcause_models.normalise import normalise

_EMOJI = regex.compile(r"\p{Emoji}")
_ONLY_EMOJI = regex.compile(r"▁?[^\P{Emoji}\p{ASCII}]+")


class Vocabulary(NamedTuple):
    tokenizer: Tokenizer
    control_tokens: tuple[int, int]
    kept: list[int]
    """For each piece, its id in the backbone."""


def adapt(original: Tokenizer, size: int | None, texts: Iterable[str]) -> Vocabulary:
    """No padding, no truncation, no text that spells a control token, and at most `size` pieces."""
    original.no_padding()
    original.no_truncation()
    opening, closing = original.encode("").ids
    spec = json.loads(original.to_str())
    special = {token["id"] for token in spec["added_tokens"]}
    spec |= {"added_tokens": [], "post_processor": None, "decoder": None}
    model = spec["model"]
    if model["type"] != "Unigram":
        # WordPiece and byte-level BPE cut at punctuation, so no text spells their control tokens.
        tokenizer = Tokenizer.from_str(json.dumps(spec))
        return Vocabulary(tokenizer, (opening, closing), list(range(original.get_vocab_size())))

    # Texts arrive normalised. Cutting at white space also puts a piece with a space in it out of reach.
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    spec["normalizer"] = None
    spec["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace]}
    for index in special:
        model["vocab"][index][0] = " " + model["vocab"][index][0]
    kept = list(range(len(model["vocab"])))
    if size:
        uses = _count_uses(Tokenizer.from_str(json.dumps(spec)), texts)
        kept = sorted(
            sorted(kept, key=lambda i: (i not in special, -_worth(model["vocab"][i], uses[i])))[:size]
        )
    model |= {"vocab": [model["vocab"][index] for index in kept], "unk_id": kept.index(model["unk_id"])}
    return Vocabulary(Tokenizer.from_str(json.dumps(spec)), (kept.index(opening), kept.index(closing)), kept)


def pieces_of(tokenizer: Tokenizer) -> list[str]:
    """In the order of their ids."""
    ids = tokenizer.get_vocab()
    return sorted(ids, key=ids.__getitem__)


def same_pieces(adapted: Tokenizer, other: Tokenizer) -> list[list[int]] | None:
    """Each piece's ids in another backbone's tokenizer, or None if that lacks any that is no emoji."""
    other.no_padding()
    theirs = other.get_vocab()
    pieces = [piece.removeprefix(" ") for piece in pieces_of(adapted)]
    if set(pieces).difference(theirs, all_emoji()):
        return None
    return [[theirs[piece]] if piece in theirs else _named(other, piece) for piece in pieces]


@cache
def all_emoji() -> str:
    """The characters that emoji are made of, and that normalising leaves as they are."""
    signs = _EMOJI.findall("".join(map(chr, range(0x80, 0x20000))))
    return "".join(sign for sign in signs if normalise(sign).text == sign)


def with_all_emoji(tokenizer: Tokenizer) -> tuple[Tokenizer, list[list[int]]]:
    """A tokenizer with new pieces at its end, and for each of those the old ids of its name.

    Emoji that share the unknown piece can't be told apart, so a knife in some rows makes a threat of a hug.
    """
    spec = json.loads(tokenizer.to_str())
    if spec["model"]["type"] != "Unigram":
        raise SettingError("the recipe's `emoji` needs a SentencePiece vocabulary, such as XLM-R's")
    added = [sign for sign in all_emoji() if tokenizer.token_to_id(sign) is None]
    rarest = min(log_probability for _, log_probability in spec["model"]["vocab"])
    spec["model"]["vocab"] += [(sign, rarest) for sign in added]
    return Tokenizer.from_str(json.dumps(spec)), [_named(tokenizer, sign) for sign in added]


def emoji_and_unknown(tokenizer: Tokenizer) -> list[int]:
    ids = [index for index, piece in enumerate(pieces_of(tokenizer)) if _ONLY_EMOJI.fullmatch(piece)]
    return [*ids, json.loads(tokenizer.to_str())["model"]["unk_id"]]


def _named(tokenizer: Tokenizer, sign: str) -> list[int]:
    """The newest emoji have no name in an older Python."""
    name = unicodedata.name(sign, "symbol").lower()
    ids: list[int] = tokenizer.encode(name, add_special_tokens=False).ids
    return ids


def _count_uses(tokenizer: Tokenizer, texts: Iterable[str]) -> Counter[int]:
    uses: Counter[int] = Counter()
    for text in texts:
        uses.update(tokenizer.encode(normalise(text).text).ids)
    return uses


def _worth(entry: tuple[str, float], uses: int) -> float:
    """A dropped word is spelled from smaller pieces, but a dropped character becomes unknown."""
    piece, log_probability = entry
    is_character = len(piece) == 1 and piece == piece.lower() and not "\uac00" <= piece <= "\ud7a3"
    return uses + (2.5 if is_character else 0) + log_probability / 100
