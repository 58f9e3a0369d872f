"""One group's name in place of another's, so that the answer rests on what is said of it."""

import random
import tomllib
from functools import cache
from pathlib import Path

import regex

from showcause_training.data.augment import splice
from showcause_training.data.row import Row


def swap_group(row: Row, rng: random.Random) -> Row:
    """Only where one group is named: with two, the sense often lies in which is which."""
    if row.language not in _names():
        return row
    pattern, alternatives = _names()[row.language]
    mentions = list(pattern.finditer(row.text))
    named = {mention[0].casefold() for mention in mentions}
    if len(named) != 1:
        return row
    other = rng.choice(alternatives[named.pop()])
    for mention in reversed(mentions):
        row = splice(row, *mention.span(), other)
    return row


@cache
def _names() -> dict[str, tuple[regex.Pattern[str], dict[str, list[str]]]]:
    found = {}
    for language, lists in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        kinds = [each.split(", ") for each in lists]
        alternatives = {name.casefold(): kind for kind in kinds for name in kind}
        # Other scripts have no spaces, so any letter of theirs may adjoin a name.
        pattern = r"(?fi)(?<![\p{Latin}@#/-])\L<names>(?![\p{Latin}-])"
        found[language] = regex.compile(pattern, names=alternatives), alternatives
    return found
