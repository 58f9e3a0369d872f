"""Undoing look-alike letters and leetspeak. Each character stays in its place, so offsets hold."""

from string import ascii_lowercase

import regex

_LOOK_ALIKES = {
    "A": "АΑᎪꓮ", "B": "ВΒᏴꓐ", "C": "СϹᏟꓚ", "D": "Ꭰꓓ", "E": "ЕЁΕᎬꓰ", "F": "Ϝꓝ", "G": "ԌᏀꓖ",
    "H": "НҺΗᎻꓧ", "I": "ІЇӀΙƖꓲ", "J": "ЈͿᎫꓙ", "K": "КΚᏦꓗ", "L": "Ꮮꓡ", "M": "МΜᎷꓟ", "N": "Νꓠ",
    "O": "ОΟՕꓳ", "P": "РΡᏢꓑ", "Q": "Ԛ", "R": "Ꭱꓣ", "S": "ЅՏᏚꓢ", "T": "ТΤᎢꓔ", "U": "Սꓴ",
    "V": "ѴᏙꓦ", "W": "ԜᎳꓪ", "X": "ХΧꓫ", "Y": "УҮΥꓬ", "Z": "ΖᏃꓜ",
    "a": "аαάɑᴀ", "b": "вЬьβʙ", "c": "сϲςᴄ", "d": "ԁᴅ", "e": "еёєҽεέᴇ", "f": "ꜰƒ", "g": "ɡɢց",
    "h": "һнհʜ", "i": "іїιίıɩɪ", "j": "јϳᴊ", "k": "кκᴋ", "l": "ӏʟ", "m": "мᴍ", "n": "пηոɴ",
    "o": "оοόσօᴏ", "p": "рρᴘ", "q": "ԛզ", "r": "гʀ", "s": "ѕꜱ", "t": "тτᴛ", "u": "υսᴜ",
    "v": "ѵνᴠ", "w": "ԝѡωաᴡ", "x": "хχ", "y": "уүγʏ", "z": "ᴢ",
}  # fmt: skip
_TO_LATIN = {ord(twin): latin for latin, twins in _LOOK_ALIKES.items() for twin in twins}
_TWINS = "".join(_LOOK_ALIKES.values())
_TWIN = regex.compile(f"[{_TWINS}]")
_OWN_LETTER = regex.compile(rf"(?V1)[[\p{{Cyrillic}}\p{{Greek}}\p{{Armenian}}]--[{_TWINS}]]")
_WORD = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"\p{Latin}")


def _alphabets(*firsts: str) -> dict[int, str]:
    return {ord(first) + place: letter for first in firsts for place, letter in enumerate(ascii_lowercase)}


ENCLOSED = _alphabets("⒜", "🄐", "🅐", "🅰")
"""Letters in brackets, discs and tiles, which NFKC leaves in them."""
_FLAG_LETTERS = _alphabets("🇦")
_FLAGS = regex.compile(r"\p{Regional_Indicator}+")

_LEET = str.maketrans("01345679@$€", "oieasgtgase")
_LEET_HINT = regex.compile(r"[01345679@$€!]\p{Latin}|\p{Latin}[013457@$]")
# At a word's edge, these are numbers and prices.
_ONLY_INSIDE = regex.compile(r"[69€](?<=\p{Latin}[013457]?.)[69€]?(?=[013457]?\p{Latin})")
_LEET_WORD = regex.compile(r"[\p{Latin}0-9@$]+")
# Numbers, amounts with a unit ("1st", "4k", "150kg") and model names ("a55") are not disguises.
_NOT_LEET = regex.compile(
    r".*[2689].*|[\d@$]+|\$?\d+(?:[a-z]|st|nd|rd|th|[ap]m|er)|\$?\d\d+[a-z]{2,3}|[a-z]\d\d+"
)
# Only near a word's edge: between two longer words it is punctuation that lacks its space.
_BANG_FOR_I = regex.compile(r"!(?:(?<=\b[a-z]?[b-df-hj-np-tv-z]!)(?=[a-z])|(?<=[a-z]!)(?=[b-hj-z]\b))")


def undo_look_alikes(text: str) -> str:
    """Write look-alikes as Latin letters, but leave the words of real Russian or Greek text alone."""
    if not _TWIN.search(text):
        return text
    if not _OWN_LETTER.search(text):
        return text.translate(_TO_LATIN)
    return _WORD.sub(lambda word: word[0].translate(_TO_LATIN) if _LATIN.search(word[0]) else word[0], text)


def undo_flag_letters(text: str) -> str:
    """A flag is a pair of these letters, so a run that doesn't pair up is spelling something."""
    return _FLAGS.sub(lambda run: run[0].translate(_FLAG_LETTERS) if len(run[0]) % 2 else run[0], text)


def undo_leetspeak(text: str) -> str:
    """Turn "1d10t" into "idiot", in lower-case text."""
    if not _LEET_HINT.search(text):
        return text
    text = _ONLY_INSIDE.sub(lambda signs: signs[0].translate(_LEET), text)
    return _BANG_FOR_I.sub("i", _LEET_WORD.sub(_spell, text))


def _spell(match: regex.Match[str]) -> str:
    word = match[0]
    if word.isalpha() or _NOT_LEET.fullmatch(word):
        return word
    return word.replace("11", "ll").translate(_LEET)
