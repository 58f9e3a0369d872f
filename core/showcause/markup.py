"""HTML and Markdown as the text that a reader sees, with a map back to the source.

Parsers of both languages discard offsets, and take quadratic time on hostile input. These patterns take
linear time, and they err on one side only: what isn't plainly markup stays text, and is read.
"""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from showcause.post import Markup
from showcause.ranges import Range
from showcause_models.rewrite import Edit, Rewritten

_BLOCKS = frozenset(
    "address article aside blockquote br caption center dd details dialog div dl dt fieldset figcaption "  # noqa: SIM905
    "figure footer h1 h2 h3 h4 h5 h6 header hgroup hr img legend li main menu nav ol option p pre section "
    "summary table tbody td tfoot th thead title tr ul".split()
)
_INLINES = frozenset(
    "a abbr b bdi bdo big cite code del dfn em font i ins kbd mark q s samp small span strike strong sub "  # noqa: SIM905
    "sup time tt u var wbr".split()
)

# No pattern scans past the next opening of its own kind, which is what keeps the whole scan linear.
_ATTRIBUTE = r"""[\t\n\f\r /]*+[^\s<>"'=/]++(?:[ \t\n\r]*+=[ \t\n\r]*+(?:"[^"]*+"|'[^']*+'|[^\s<>"']++))?+"""
_TAG = rf"(?P<tag></?(?P<name>[a-z][a-z0-9:-]*+)(?=[\t\n\f\r />])(?:{_ATTRIBUTE})*+[\t\n\f\r /]*+>)"
_COMMENT = r"(?P<unseen><!--(?:-?>|(?:(?!<!--).)*?--!?>)|<!doctype[^<>]*+>)"
_SCRIPT = r"(?P<script><(?P<raw>script|style)(?=[ >])(?:(?!</?(?P=raw)).)*+</(?P=raw) *+>)"
_ENTITY = r"(?P<entity>&(?:\#[0-9]{1,32};?|\#x[0-9a-f]{1,32};?|[a-z][a-z0-9]{1,31};))"
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII | re.MULTILINE

_HTML = re.compile("|".join((_COMMENT, _SCRIPT, _TAG, _ENTITY)), _FLAGS)
_ENTITIES = re.compile(_ENTITY, _FLAGS)
_MARKDOWN = re.compile(
    "|".join(
        (
            r"(?P<escape>\\[!-/:-@\[-`{-~])",
            r"(?P<code>(?<!`)(?P<ticks>`++)[^`]++(?P=ticks)(?!`))",
            r"(?P<marker>^[ ]{0,3}(?:>[ ]?|[-+*][ ]|\#{1,6}[ ])++)",
            r"(?P<emphasis>\*++|_++|~~|\|\|)",
            r"(?P<opening>!?\[)",
            r"""(?P<target>\]\([^\s()]*+(?:\([^\s()]*+\))?(?:[ ]"[^"\n]*+")?\))""",
            r"(?P<autolink><https?://[^\s<>]++>)",
            r"(?P<paragraph>\n[ \t\r]*+(?=\n))",
            _COMMENT,
            _TAG,
            _ENTITY,
        )
    ),
    _FLAGS,
)


class Visible(NamedTuple):
    rewritten: Rewritten
    hidden: list[Range]
    """The source's markup, in order."""


class _Change(NamedTuple):
    start: int
    end: int
    shown: str = ""
    is_markup: bool = True


def visible(source: str, markup: Markup) -> Visible:
    return _changed(source, _markdown(source) if markup == "markdown" else _html(source))


def unescaped(source: str) -> Rewritten:
    """With only its entities read, as a browser reads the target of a link."""
    return _changed(source, map(_html_change, _ENTITIES.finditer(source))).rewritten


def _changed(source: str, changes: Iterable[_Change]) -> Visible:
    parts: list[str] = []
    edits: list[Edit] = []
    hidden: list[Range] = []
    position = length = 0
    for start, end, shown, is_markup in sorted(changes):
        parts += source[position:start], shown
        length += start - position
        edits.append((length, length + len(shown), start, end))
        length += len(shown)
        position = end
        if is_markup:
            hidden.append((start, end))
    return Visible(Rewritten("".join(parts) + source[position:], edits), hidden)


def _html(source: str) -> Iterable[_Change]:
    return map(_html_change, _HTML.finditer(source))


def _html_change(token: re.Match[str]) -> _Change:
    if token.lastgroup == "entity":
        return _Change(*token.span(), html.unescape(token[0]), is_markup=False)
    breaks_the_line = token.lastgroup == "tag" and token["name"].lower() in _BLOCKS
    return _Change(*token.span(), "\n" if breaks_the_line else "")


def _markdown(source: str) -> Iterator[_Change]:
    waiting: dict[str, Range] = {}  # The last unpaired opening of each kind in this paragraph.
    for token in _MARKDOWN.finditer(source):
        start, end = token.span()
        match token.lastgroup:
            case "escape":
                yield _Change(start, end, token[0][1], is_markup=False)
            case "code" | "autolink":
                width = len(token["ticks"] or "<")
                yield from (_Change(start, start + width), _Change(end - width, end))
            case "emphasis":
                yield from _emphasis(token, waiting)
            case "opening":
                waiting["["] = start, end
            case "target":
                if "[" in waiting:
                    yield from (_Change(*waiting.pop("[")), _Change(start, end))
            case "paragraph":
                waiting.clear()
            case "tag" if token["name"].lower() not in _BLOCKS and token["name"].lower() not in _INLINES:
                pass  # Many renderers show "<you idiot>" as it stands.
            case _:
                yield _html_change(token)


def _emphasis(token: re.Match[str], waiting: dict[str, Range]) -> Iterator[_Change]:
    """Only a pair is markup, so `f**k` keeps its stars, and `snake_case_name` its underscores."""
    start, end = token.span()
    before, after = token.string[start - 1 : start], token.string[end : end + 1]
    inside_words = not token[0].startswith("_")
    if token[0] in waiting and before.strip() and (inside_words or not after.isalnum()):
        yield from (_Change(*waiting.pop(token[0])), _Change(start, end))
    elif after.strip() and (inside_words or not before.isalnum()):
        waiting[token[0]] = start, end
