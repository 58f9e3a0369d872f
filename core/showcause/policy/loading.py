"""A policy file, and the term files that it names, to a checked policy."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from showcause.policy.layers import Stack, default_stack
from showcause.policy.mistakes import MistakeError, PolicyError, line_of
from showcause.policy.rules import Rulebook
from showcause.policy.schema import SCHEMA, Document, Layer, checked
from showcause_models.bundle import Bundle

DEFAULT = Path(__file__).with_name("default.toml")
EXAMPLE = Path(__file__).with_name("example.toml")

Stamp = tuple[int, ...]
Stamps = dict[Path, Stamp]


def stamp(path: Path) -> Stamp:
    """Changes when the file does. It follows links, since a ConfigMap changes by swapping one."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class Policy:
    """Never changes once it is loaded."""

    label: str
    """name@digest"""
    digest: str
    """Covers what the files say, and the default rules if they are inherited. Not their comments."""
    base: Rulebook
    communities: Mapping[str, Rulebook]
    stamps: Stamps
    """Each file as it was just before it was read."""

    @classmethod
    def load(cls, path: Path | None, bundle: Bundle, stamps: Stamps | None = None) -> Self:
        """Raises `PolicyError`. Either way, `stamps` is filled with the files that were looked for."""
        files = _Files(path.parent if path else Path(), {} if stamps is None else stamps)
        toml = files.read(path) if path else f'schema = {SCHEMA}\nname = "default"'
        try:
            parsed = tomllib.loads(toml)
        except (ValueError, RecursionError) as error:
            raise PolicyError(f"{path}: not valid TOML: {error}") from None
        try:
            document = _document(parsed)
            base, communities = _rulebooks(document, bundle, files)
        except MistakeError as mistake:
            raise PolicyError(f"{path}, line {line_of(mistake, toml)}: {mistake}") from None
        said = (document, files.terms, _default() if document.inherit else None)
        digest = hashlib.sha256(msgspec.json.encode(said, order="deterministic")).hexdigest()[:16]
        return cls(f"{document.name}@{digest}", digest, base, communities, files.stamps)

    @cached_property
    def lowers_a_threshold(self) -> bool:
        """Whether any rule or community acts on a score that the bundle would not flag."""
        books = (self.base, *self.communities.values())
        return any(book.lowest[name] < bar for book in books for name, bar in book.bundle_thresholds.items())

    def rulebook(self, community: str | int | None) -> Rulebook:
        return self.base if community is None else self.communities.get(str(community), self.base)


class _Files:
    def __init__(self, folder: Path, stamps: Stamps) -> None:
        self._folder = folder
        self.stamps = stamps
        self.terms: dict[str, str] = {}

    def read(self, path: Path) -> str:
        self.stamps.setdefault(path, stamp(path))
        try:
            return path.read_text("utf-8-sig")
        except OSError as error:
            raise PolicyError(f"can't read {path}: {error.strerror}") from None
        except ValueError:
            raise PolicyError(f"can't read {path}: it must be saved as UTF-8") from None

    def read_terms(self, name: str) -> tuple[str, str]:
        path = self._folder / name
        self.terms[name] = self.read(path)
        return str(path), self.terms[name]


def _default() -> Document:
    return _document(tomllib.loads(DEFAULT.read_text("utf-8")))


def _document(parsed: dict[str, object]) -> Document:
    if "schema" not in parsed:
        raise MistakeError((), f"a policy must begin with: schema = {SCHEMA}")
    if parsed["schema"] != SCHEMA:
        raise MistakeError(("schema",), f"this release reads schema {SCHEMA}, not {parsed['schema']!r}")
    return checked(parsed, Document)


def _rulebooks(document: Document, bundle: Bundle, files: _Files) -> tuple[Rulebook, dict[str, Rulebook]]:
    layers: dict[str, Layer] = {
        name: checked(table, Layer, ("communities", name)) for name, table in document.communities.items()
    }
    listed = (table.category for layer in (document, *layers.values()) for table in layer.lists)
    own_categories = tuple(dict.fromkeys(name for name in listed if name not in bundle.thresholds))
    if document.inherit:
        stack = default_stack(_default(), bundle.thresholds, own_categories)
    else:
        stack = Stack(bundle.thresholds, own_categories, bundle.thresholds)
    base = stack.under(document, (), files.read_terms).with_floor(document.floor)
    book, communities = base.rulebook(()), {}
    for name, layer in layers.items():
        place = ("communities", name)
        communities[name] = base.under(layer, place, files.read_terms).rulebook(place, book)
    return book, communities
