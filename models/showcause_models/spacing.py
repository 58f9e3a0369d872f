"""Joining the letters of a word that is typed l i k e t h i s, in lower-case text."""

import regex

from showcause_models.rewrite import Rewriting


def _run(unit: str, gap: str, fewest: int) -> regex.Pattern[str]:
    return regex.compile(rf"(?<![\w']){unit}({gap}){unit}(?:\1{unit}){{{fewest - 2},}}(?![\w'])")


_ANY_GAP = r"[^\p{L}\p{N}'@$]{1,3}"
_SIGNS = "01345679@$"
_ANY_RUN = _run(rf"[\p{{Latin}}{_SIGNS}]", _ANY_GAP, 3)
# It takes no letter from a word that is spelled with another sign, as in "a/r/e a p/i/g".
_PLAIN_RUN = _run(r"\p{Latin}(?<!\m\p{Latin}[^\w\s.\-*].)(?![^\w\s.\-*]\p{Latin}\M)", r"[ .\-_*]", 3)
# Three letters between commas or slashes are more often a list, such as the chords "f, a, g".
_ODD_RUN = _run(r"\p{Latin}", _ANY_GAP, 4)

_SIGN_FOR_A_LETTER = regex.compile(rf"\p{{Latin}}[{_SIGNS}]{{1,3}}\p{{Latin}}")
_NUMBERS = regex.compile(r"\d[aàeoxy]\d")
"""Scores, ranges and sizes, such as "1 a 0 e 2" and "3 x 4 x 5"."""


def undo_spacing(text: Rewriting) -> None:
    """Plain gaps go before odd ones, or the wider gaps of "u  r  a  f o o l" would take the "f"."""
    if _ANY_RUN.search(text.text):
        text.sub(_ANY_RUN, _joined_if_leetspeak)
        text.sub(_PLAIN_RUN, _joined)
        if odd := _ODD_RUN.search(text.text):
            text.sub(_ODD_RUN, _joined)
            # This gap has shown itself to be a disguise, so short words with it are joined too.
            text.sub(_run(r"\p{Latin}", regex.escape(odd[1]), 2), _joined)


def _joined(run: regex.Match[str]) -> str:
    return run[0][:: 1 + len(run[1])]


def _joined_if_leetspeak(run: regex.Match[str]) -> str:
    word = _joined(run)
    return word if len(word) > 3 and _SIGN_FOR_A_LETTER.search(word) and not _NUMBERS.search(word) else run[0]
