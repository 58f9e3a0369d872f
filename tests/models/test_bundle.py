import json
import shutil

import pytest
from msgspec.structs import replace

from showcause_models.bundle import DEFAULT, GRAPH, MANIFEST, TOKENIZER, WEIGHTS, Bundle, seal
from showcause_models.errors import BundleError
from showcause_models.manifest import Category


@pytest.fixture
def folder(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "copy")


def edit_manifest(folder, **changes):
    path = folder / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", [GRAPH, TOKENIZER, WEIGHTS, MANIFEST])
def test_a_truncated_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-5])
    with pytest.raises(BundleError, match="damaged"):
        Bundle.load(folder)


def test_a_missing_file_is_named(folder):
    (folder / WEIGHTS).unlink()
    with pytest.raises(BundleError, match=WEIGHTS):
        Bundle.load(folder)


def test_an_edited_manifest_is_refused_but_a_reformatted_one_is_not(folder, tiny_bundle):
    edit_manifest(folder)
    assert Bundle.load(folder).digest == Bundle.load(tiny_bundle).digest
    edit_manifest(folder, overlap=8)
    with pytest.raises(BundleError, match="digest"):
        Bundle.load(folder)


def test_a_later_format_is_refused_by_its_number(folder):
    edit_manifest(folder, format=2)
    with pytest.raises(BundleError, match="has format 2"):
        Bundle.load(folder)


@pytest.mark.parametrize(
    "manifest", ['{"a":' + "[" * 100_000, r'{"format": "\u001b[2J\n"}'], ids=["deep", "escapes"]
)
def test_a_strange_manifest_is_refused_in_one_printable_line(folder, manifest):
    (folder / MANIFEST).write_text(manifest)
    with pytest.raises(BundleError) as raised:
        Bundle.load(folder)
    assert str(raised.value).isprintable()


@pytest.mark.parametrize("change", [{"name": "mine\n"}, {"categories": (Category("spam\n"),)}])
def test_a_name_that_ends_in_a_line_break_is_refused(folder, change):
    with pytest.raises(BundleError, match="matching regex"):
        seal(folder, replace(Bundle.load(folder).manifest, **change))


def test_the_default_bundle_has_the_six_categories_in_under_45_megabytes():
    assert Bundle.load().categories == ("hate", "sexual", "violence", "self_harm", "insult", "profanity")
    assert sum(path.stat().st_size for path in DEFAULT.iterdir()) < 45_000_000
