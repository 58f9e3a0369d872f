"""Words, hosts and patterns in a passage. The time taken doesn't grow with the number of terms."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

import regex
from ahocorasick_rs import AhoCorasick

from showcause.markup import unescaped
from showcause.passage import Passage
from showcause.post import SURROGATE
from showcause.ranges import Range, merged, without
from showcause_models.normalise import Normalised, normalise
from showcause_models.rewrite import Rewritten

MAX_PATTERN_MATCHES = 1_000
"""One search is linear, but finding every match of some patterns is not."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = regex.compile(r"[\p{Katakana}ー]")
_LETTER = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\p{{Katakana}}ー]]", regex.V1)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_LABEL = rf"(?:{_LETTER.pattern}|{_INVISIBLE.pattern}|-)"
_DOMAIN = regex.compile(rf"(?<!{_LABEL}){_LABEL}++(?:\.{_LABEL}++)++", regex.V1)
# Browsers undo escapes in a host, but refuse one that stands for a space or a slash.
_IN_HOST = rf"(?:{_LABEL}|%(?i:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|[89a-f][0-9a-f]))"
# A subdomain may hold an underscore. After the last label, one is emphasis.
_HOST = rf"(?:(?:{_IN_HOST}|_)++[.。．](?=_*+{_IN_HOST}))*+_*+{_IN_HOST}++"
# Case is ignored only where it matters: folding the large sets would slow every start.
_LINK_HOST = regex.compile(
    rf"(?:[/／]{{2}}(?:[^\s/／?#<>\"]*@)?|\b(?=[wWｗＷ]{{3}}[.．]))({_HOST})", regex.V1
)
_IN_TERM = rf"(?:{_LABEL}|\p{{L}})"
_HOST_TERM = regex.compile(rf"(?i:https?://)?(?i:www\.)?((?:{_IN_TERM}++\.)+\p{{L}}{_IN_TERM}++)/?", regex.V1)
_PUNYCODE = regex.compile(r"(?<![^.])xn--([a-z0-9-]{1,59})(?![^.])")
_UNBROKEN = regex.compile(r"\S+")
_MOST_LABELS = 12

Locate = Callable[[int, int], list[Range]]
"""Gives where a range stands in the text as sent: one range, or several where it crosses markup."""


class Match(NamedTuple):
    """One occurrence in the text as sent."""

    term: list[Range]
    evidence: list[Range]
    """The same, except that a word in a link's host shows the whole host."""


class Terms:
    """Add terms and patterns, call `seal`, then search from any thread."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._hosts: set[str] = set()
        self._patterns: list[Any] = []
        self._automaton: AhoCorasick | None = None

    def __len__(self) -> int:
        return len(self._words) + len(self._hosts) + len(self._patterns)

    def add_term(self, term: str) -> None:
        """Raises `ValueError` if the term could never match, or would match without a part of it."""
        if "." in term and (host := _HOST_TERM.fullmatch(term.strip())):
            self._hosts.add(name := _folded(host[1]))
            # Nothing shows where a host in Han or kana begins, so it is found as such a word is.
            if not _DOMAIN.fullmatch(name) and (word := normalise(name).text):
                self._words.add(word)
            return
        normalised = normalise(term)
        word = normalised.text.replace("\n", " ")
        if not word or _drops_a_word(term, normalised):
            outcome = f"would match {word!r} alone" if word else "is empty"
            raise ValueError(
                f"the term {term!r} {outcome} once normalised; for a link give its host alone, "
                "and for a path or an @mention use a pattern"
            )
        self._words.add(word)

    def add_pattern(self, pattern: str) -> None:
        """Raises `ValueError` if RE2, whose searches take linear time, can't run the pattern."""
        import re2

        options = re2.Options()
        options.case_sensitive = False
        options.log_errors = False
        try:
            compiled = re2.compile(pattern, options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            raise ValueError(
                f"the pattern {pattern!r} is not valid RE2 (no look-around, no back-references): {cause}"
            ) from None
        # Empty matches beside words count towards MAX_PATTERN_MATCHES, and would flag any long post.
        if compiled.search("") or any(not found[0] for found in compiled.finditer("a b")):
            raise ValueError(f"the pattern {pattern!r} matches empty text, and so every post")
        self._patterns.append(compiled)

    def seal(self) -> None:
        self._automaton = AhoCorasick(list(self._words)) if self._words else None

    def find(self, passage: Passage, *, look_alikes: bool = True) -> list[Match]:
        """Without `look_alikes`, a host matches only where a browser would go to it."""
        text = passage.normalised.text
        found = [passage.from_normalised(*each) for each in self._words_in(text, passage)]
        if self._hosts and "." in text:
            for domain in _DOMAIN.finditer(text):
                # Listed hosts aren't normalised, or a look-alike would match the site that it imitates.
                start, end = passage.normalised.source_range(*domain.span())
                typed = _folded(passage.visible.text[start:end])
                if _is_under(typed, self._hosts) or (look_alikes and _is_under(domain[0], self._hosts)):
                    found.append(passage.from_visible(start, end))
        for pattern in self._patterns:
            # Normalising undoes disguises, but it also drops links and rewrites digits: try both forms.
            found += (passage.from_normalised(*each) for each in _occurrences(pattern, text))
            found += (passage.from_visible(*each) for each in _occurrences(pattern, passage.visible.text))
        matches = [Match(parts, parts) for parts in found if parts]
        for link, locate in _links(passage):
            matches += self._in_host(link, locate)
        return matches

    def _in_host(self, link: regex.Match[str], locate: Locate) -> Iterator[Match]:
        host = _folded(link[1])
        first, last = link.span(1)
        if _is_under(host, self._hosts):
            yield Match(whole := locate(first, last), whole)
        elif words := list(self._words_in(host)):
            # Folding can lengthen a host, and its words must still lie inside the link.
            ranges = ((min(first + start, last - 1), min(first + end, last)) for start, end in words)
            yield Match([part for each in ranges for part in locate(*each)], locate(first, last))

    def _words_in(self, text: str, passage: Passage | None = None) -> Iterator[Range]:
        if self._automaton is None:
            return
        for _, start, end in self._automaton.find_matches_as_indexes(text.replace("\n", " "), True):
            if _is_boundary(text, start, passage) and _is_boundary(text, end, passage):
                yield start, end


def _drops_a_word(term: str, normalised: Normalised) -> bool:
    """Normalising leaves a space where a link or a mention stood."""
    if not normalised.steps:
        return False
    kept = merged(normalised.source_range(*part.span()) for part in _UNBROKEN.finditer(normalised.text))
    return any(each.isalnum() for start, end in without(0, len(term), kept) for each in term[start:end])


@lru_cache(maxsize=16_384)
def _script(character: str) -> str:
    """Characters of one script, side by side, are inside a word. Han and hiragana give no such sign."""
    return "katakana" if _KATAKANA.match(character) else "spaced" if _LETTER.match(character) else ""


def _is_boundary(text: str, position: int, passage: Passage | None) -> bool:
    if position in (0, len(text)):
        return True
    script = _script(text[position])
    if not script or script != _script(text[position - 1]):
        return True
    if script != "katakana" or passage is None:
        return False
    # Normalising drops spaces between katakana, where the writer may have ended a word.
    start, end = passage.normalised.source_range(position - 1, position + 1)
    return any(character.isspace() for character in passage.visible.text[start:end])


def _links(passage: Passage) -> Iterator[tuple[regex.Match[str], Locate]]:
    """The links that a reader sees, then those that markup hides."""
    text = passage.visible.text
    lowered = text.lower()
    if "//" in text or "／／" in text or "www" in lowered or "ｗｗｗ" in lowered:
        for link in _LINK_HOST.finditer(text):
            yield link, passage.from_visible
    for start, end in passage.hidden:
        markup = passage.sent[start:end]
        if "//" in markup or "&" in markup or "ww." in markup.lower():
            target = unescaped(markup)
            for link in _LINK_HOST.finditer(target.text):
                yield link, partial(_in_markup, target, start)


def _in_markup(target: Rewritten, offset: int, start: int, end: int) -> list[Range]:
    start, end = target.source_range(start, end)
    return [(offset + start, offset + end)]


def _folded(host: str) -> str:
    """One form for all the spellings that lead a browser to the same site."""
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", unquote(host))[-1_000:])
    return _PUNYCODE.sub(_decoded, plain.lower().replace("。", ".").rstrip("."))


def _decoded(label: regex.Match[str]) -> str:
    with suppress(UnicodeError):
        # The codec can give surrogates, on which the search for words would raise.
        return SURROGATE.sub("\ufffd", label[1].encode().decode("punycode"))
    return label[0]


def _is_under(host: str, domains: set[str]) -> bool:
    labels = host.split(".")[-_MOST_LABELS:]
    return any(".".join(labels[first:]) in domains for first in range(len(labels)))


def _occurrences(pattern: Any, text: str) -> Iterator[Range]:
    for count, match in enumerate(pattern.finditer(text)):
        start, end = match.span()
        if count == MAX_PATTERN_MATCHES:
            # The rest is not searched, so it all counts: allowed matches must not use up the limit.
            end = len(text)
        if start < end:
            yield start, end
        if count == MAX_PATTERN_MATCHES:
            return
