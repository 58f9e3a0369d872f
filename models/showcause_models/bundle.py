"""A model on disk: a folder whose files are all checked against one digest."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from showcause_models.errors import BundleError
from showcause_models.manifest import FORMAT, Manifest

DEFAULT = Path(__file__).with_name("default")
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """Open and verify a bundle, the default one if no folder is given."""
        folder = folder or DEFAULT
        try:
            fields = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict)
            if fields.get("format") != FORMAT:
                raise BundleError(
                    f"the bundle in {folder} has format {fields.get('format')!r}; this release reads {FORMAT}"
                )
            manifest = msgspec.convert(fields, Manifest)
            intact = digest(folder, fields) == manifest.digest
        except OSError as error:
            raise BundleError(f"no usable bundle in {folder}: {error.strerror}: {error.filename}") from None
        except (msgspec.MsgspecError, RecursionError) as error:
            raise BundleError(f"the bundle in {folder} has a damaged {MANIFEST}: {error}") from None
        if not intact:
            raise BundleError(f"the bundle in {folder} is damaged or was edited: it doesn't match its digest")
        return cls(folder, manifest)

    @property
    def digest(self) -> str:
        return self.manifest.digest

    @cached_property
    def label(self) -> str:
        return f"{self.manifest.name}@{self.digest}"

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(category.name for category in self.manifest.categories)

    @cached_property
    def thresholds(self) -> dict[str, float]:
        return {category.name: category.threshold for category in self.manifest.categories}


def digest(folder: Path, manifest_fields: dict[str, object]) -> str:
    """Covers the fields as they are stored, so that a field added in a later release changes no digest."""
    total = hashlib.sha256(msgspec.json.encode(manifest_fields | {"digest": ""}, order="sorted"))
    for name in (GRAPH, TOKENIZER, WEIGHTS):
        with (folder / name).open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:16]


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write the manifest, with the digest of the files that are in the folder now."""
    fields = msgspec.to_builtins(manifest)
    fields["digest"] = digest(folder, fields)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")
    return Bundle.load(folder)
