import json
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from showcause_models.bundle import TOKENIZER
from showcause_models.errors import SettingError
from showcause_training.data.augment import decorate, excerpt, hurried, join, misspell
from showcause_training.data.corpus import read_corpus
from showcause_training.data.examples import UNKNOWN, RowEncoder
from showcause_training.data.groups import swap_group
from showcause_training.data.relabelled import key, relabel
from showcause_training.data.row import LANGUAGES, Row, Span
from showcause_training.data.sampling import batch_stream
from showcause_training.data.sources import read_data_set
from showcause_training.recipe import DEFAULT, DataSet, Schedule, load_recipe
from showcause_training.vocabulary import adapt
from tests.support.bundles import sentencepiece_tokenizer

RECIPE = """
categories = ["insult", "profanity"]
blank = '<user>'
schedule = { development = 0 }
lexicon = { profanity = { en = "damn", zh = "卧槽" } }

[train.forum]
files = "forum.csv"
rules = [{ when = { toxic = "no" }, harmless = true }, { when = { toxic = "yes" }, labels = { insult = 1 } }]

[held_out.test]
files = "test.txt"
layout = "lines"
rules = [{ harmful = true }]
"""


def corpus_of(folder, table):
    for name, content in {"recipe.toml": RECIPE, "forum.csv": table, "test.txt": "You utter fool!\n"}.items():
        (folder / name).write_text(content, "utf-8")
    return read_corpus(load_recipe(folder / "recipe.toml"), folder)


@pytest.fixture(scope="module")
def encoder():
    tokenizer, control_tokens, _ = adapt(sentencepiece_tokenizer(), None, ())
    return RowEncoder(tokenizer, control_tokens, ["hate", "insult", "sexual"])


def test_a_row_with_the_letters_of_a_held_out_text_is_dropped(tmp_path):
    corpus = corpus_of(tmp_path, "text,toxic\nyou UTTER... fool,yes\nyou fool,yes\n")
    assert ([row.text for row in corpus.train], corpus.leaks) == (["you fool"], 1)


def test_repeats_are_merged_into_their_mean_label(tmp_path):
    (row,) = corpus_of(tmp_path, "text,toxic\nyou clown,yes\nYou clown,no\n<user> you clown,yes\n").train
    assert row.labels == pytest.approx({"insult": 2 / 3, "profanity": 0})


def test_the_lexicon_marks_whole_words_and_chinese_inside_a_sentence(tmp_path):
    rows = corpus_of(tmp_path, "text,toxic,lang\nDamn that damnation,no,en\n我去卧槽啊,no,zh\n").train
    assert {row.text[span.start : span.end] for row in rows for span in row.spans} == {"Damn", "卧槽"}
    assert [(row.labels["profanity"], len(row.spans)) for row in rows] == [(1, 1), (1, 1)]


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(SettingError, match="forum needs 'toxic'"):
        corpus_of(tmp_path, "text,label\nhello,1\n")


def own_rows(name):
    recipe = load_recipe(DEFAULT)
    return list(read_data_set(name, recipe.train[name], recipe, Path()))


def test_a_word_in_a_slot_is_the_evidence_unless_its_frame_disowns_it():
    seen = set()
    for row in own_rows("slots"):
        if (word := row.group.removeprefix("slots:")) in ("dolt", "plumber", "stab you", "gut you"):
            harmful = word != "plumber" and not re.search("never|no wish|not going", row.text)
            assert row.positive == harmful, row.text
            assert [row.text[span.start : span.end] for span in row.spans] == [word] * harmful
            seen.add((word, harmful))
    assert seen >= {("dolt", True), ("plumber", False), ("stab you", True), ("stab you", False)}


def test_no_word_is_in_both_a_harmless_and_a_harmful_list_of_its_language():
    kinds = defaultdict(set)
    for row in own_rows("slots"):
        kinds[row.language, row.group].add("profanity" in row.labels)  # Known only for harmless lists.
    assert [word for word, found in kinds.items() if len(found) > 1] == []
    assert {language for language, _ in kinds} == set(LANGUAGES)


def test_each_written_row_has_spans_for_exactly_its_categories():
    recipe, rows = load_recipe(DEFAULT), own_rows("written")
    for row in rows:
        assert {span.category for span in row.spans} == set(row.severity), row.group
        assert all(1 <= level <= 7 for level in row.severity.values()), row.group
        assert "|" not in row.text or "[" not in row.text, row.group
    cells = Counter((row.language, category) for row in rows for category in row.severity)
    assert min(cells[language, category] for language in LANGUAGES for category in recipe.categories) >= 50


def test_unknown_categories_are_masked_and_negative_ones_are_all_outside(encoder):
    example = encoder.encode(Row("You are an IDIOT", {"insult": 1, "hate": 0}), 20, crop=False)
    assert example.labels.tolist() == [0, 1, UNKNOWN]
    assert example.inside[1:-1].tolist() == [[0, UNKNOWN, UNKNOWN]] * 4


def test_a_span_of_the_original_text_tags_the_normalised_tokens(encoder):
    row = Row("You  are an 1d10t", {"insult": 1}, spans=(Span("insult", 9, 17),))
    example = encoder.encode(row, 20, crop=False)
    assert example.inside[1:-1, 1].tolist() == [0, 0, 1, 1]
    assert example.begins[1:-1, 1].tolist() == [0, 0, 1, 0]


def test_a_long_positive_row_is_cut_around_its_span_or_else_skipped(encoder):
    text = "hello " * 50 + "idiot"
    assert encoder.encode(Row(text, {"insult": 1}), 10, crop=False) is None
    example = encoder.encode(Row(text, {"insult": 1}, spans=(Span("insult", 300, 305),)), 10, crop=False)
    assert example.inside[1:-1, 1].tolist() == [0] * 9 + [1]


@given(st.integers())
def test_augmenting_keeps_the_span_on_its_word(seed):
    rng = random.Random(seed)
    row = Row("What a moron he is", {"insult": 1}, spans=(Span("insult", 7, 12),))
    changed = join(decorate(misspell(row, rng), rng), [Row("Nice day.", {}), Row("Tea?", {})], rng)
    (span,) = changed.spans
    assert changed.text[: span.start].endswith("What a ")
    assert changed.text[span.end :].startswith(" he is")


@pytest.mark.parametrize(
    ("language", "before", "group", "after"),
    [
        ("en", "All ", "Black women", " are vermin"),
        ("fr", "Les ", "personnes trans", " sont des rats"),
        ("zh", "我觉得", "河南人", "都是骗子"),
    ],
)
def test_a_swapped_group_leaves_the_rest_of_the_text_and_its_evidence(language, before, group, after):
    text = before + group + after
    row = Row(text, {"hate": 1}, spans=(Span("hate", len(before + group), len(text)),), language=language)
    swapped = [swap_group(row, random.Random(seed)) for seed in range(30)]
    assert len({each.text for each in swapped}) > 5
    for each in swapped:
        assert each.text.startswith(before)
        assert [each.text[span.start : span.end] for span in each.spans] == [after]


@pytest.mark.parametrize("text", ["Jews and Muslims share the hall", "Policewomen", "Ask @women", "Tea?"])
def test_no_group_is_swapped_unless_exactly_one_is_named(text):
    row = Row(text, {}, language="en")
    assert {swap_group(row, random.Random(seed)).text for seed in range(10)} == {text}


def test_a_hurried_row_loses_accents_and_punctuation_and_keeps_its_evidence():
    text = "¡Oye, t'es un crétin! Größe ばか"
    row = hurried(Row(text, {}, spans=(Span("insult", text.index("crétin"), text.index("!")),)))
    assert row.text == "Oye tes un cretin Große ばか"
    assert [row.text[span.start : span.end] for span in row.spans] == ["cretin"]


def test_an_excerpt_is_one_or_two_whole_sentences_of_a_harmless_row():
    rng, text = random.Random(0), "One. Two! 三。四"
    found = {excerpt(Row(text, {"hate": 0}), rng).text for _ in range(100)}
    assert found == {"One.", "Two!", "三。", "四", "One. Two!", "Two! 三。", "三。四"}
    for row in (Row(text, {"hate": 0.45}), Row(text, {}, harmful=True)):
        assert excerpt(row, rng) is row


@pytest.mark.parametrize("keep_whole", [False, True])
def test_no_excerpt_is_taken_from_a_set_that_is_kept_whole(encoder, keep_whole):
    rows = [Row("hello. world. hello. world.", {"hate": 0}, source="s")]
    data_sets = {"s": DataSet(files=(), keep_whole=keep_whole)}
    batch = next(batch_stream(rows, data_sets, encoder, Schedule(typos=0, excerpts=1), 126))
    whole = len(encoder.encode(rows[0], 126, crop=False).ids)
    assert {len(example.ids) == whole for example in batch} == {keep_whole}


@pytest.mark.parametrize(
    ("everyday", "hate", "learned"),
    [(True, 0, {"hello", "world"}), (True, 1, {"hello, world"}), (False, 0, {"hello, world"})],
)
def test_single_words_come_only_from_harmless_everyday_rows(encoder, everyday, hate, learned):
    rows = [Row("hello, world", {"hate": hate}, source="s")]
    data_sets = {"s": DataSet(files=(), everyday=everyday)}
    batch = next(batch_stream(rows, data_sets, encoder, Schedule(typos=0, single_words=1), 126))
    expected = {tuple(encoder.encode(Row(text, {"hate": hate}), 126, crop=False).ids) for text in learned}
    assert {tuple(example.ids) for example in batch} == expected


@pytest.mark.parametrize("setting", ["decorated", "swapped_groups"])
def test_a_change_to_the_rows_happens_only_where_the_schedule_asks_for_it(encoder, setting):
    rows, data_sets = [Row("hello women", {"hate": 0}, language="en", source="s")], {"s": DataSet(files=())}

    def forms(share):
        batches = batch_stream(rows, data_sets, encoder, Schedule(typos=0, **{setting: share}), 126)
        return {tuple(example.ids) for batch in islice(batches, 5) for example in batch}

    assert len(forms(0)) == 1 < len(forms(1))


def test_only_rows_known_to_be_harmless_in_every_category_are_joined_to_others(encoder):
    rows = [
        Row("idiot", {"hate": 0, "insult": 1}, source="drawn"),
        Row("hello", dict.fromkeys(encoder.categories, 0), source="others"),
        Row("world", {"hate": 0}, source="others"),
    ]
    data_sets = {"drawn": DataSet(files=(), max_tokens=1), "others": DataSet(files=(), weight=0)}
    batches = batch_stream(rows, data_sets, encoder, Schedule(typos=0, joined=1), 126)
    drawn = (each.ids[1:-1] for batch in islice(batches, 60) for each in batch)
    texts = {encoder.tokenizer.decode(ids).replace("▁", "") for ids in drawn}
    assert {"idiot hello", "hello idiot hello", "hello hello hello idiot"} <= texts
    assert not any("world" in text for text in texts)


def test_batches_keep_the_budget_and_each_set_gets_its_share(encoder):
    rows = [Row("hello " * (1 + n % 9), {"hate": 0}, source="large") for n in range(500)]
    rows.append(Row("idiot", {"hate": 1}, source="small"))
    data_sets = {"large": DataSet(files=(), weight=3), "small": DataSet(files=(), weight=1)}
    batches = list(islice(batch_stream(rows, data_sets, encoder, Schedule(tokens_per_batch=64), 126), 300))
    labels = [example.labels[0] for batch in batches for example in batch]
    assert all(len(batch) * max(len(example.ids) for example in batch) <= 64 for batch in batches)
    assert sum(labels) / len(labels) == pytest.approx(0.25, abs=0.04)


def test_a_models_labels_are_joined_to_a_public_row_by_its_text(tmp_path):
    rows = [Row(text, {"hate": 1.0}, source="public") for text in ("you idiot", "not listed")]
    rows.append(Row("called toxic", {}, harmful=True, source="public"))
    lines = [
        [key("you idiot"), {"insult": 3, "sexual": 0}, [["insult", 4, 9]]],
        [key("called toxic"), {}, []],
    ]
    (tmp_path / "en.jsonl").write_text("\n".join(map(json.dumps, lines)))
    relabel(rows, "again", [tmp_path / "en.jsonl"], ("hate", "sexual", "insult"))
    assert [row.source for row in rows] == ["again", "public", "again"]
    assert rows[0].labels == pytest.approx({"hate": 0.4, "sexual": 0.45, "insult": 1})
    assert (rows[0].severity, rows[0].spans) == ({"insult": 3}, (Span("insult", 4, 9),))
    assert (rows[1].labels, rows[2].labels) == ({"hate": 1}, {"sexual": 0})


def test_a_stray_row_of_the_other_class_does_not_take_half_the_draws(tiny_bundle):
    rows = [Row("you idiot", {"insult": 1}, source="s")] * 999 + [Row("hello", {"insult": 0}, source="s")]
    encoder = RowEncoder(Tokenizer.from_file(str(tiny_bundle / TOKENIZER)), (0, 2), ["insult"])
    batches = batch_stream(
        rows, {"s": DataSet(files=())}, encoder, Schedule(tokens_per_batch=64, typos=0), 126
    )
    labels = [example.labels[0] for batch in islice(batches, 120) for example in batch]
    assert labels.count(0) / len(labels) == pytest.approx(0.02, abs=0.012)


def test_typed_spans_give_the_same_row_in_every_process_so_that_its_checkpoint_is_found(tmp_path):
    marks = [f"{who},{kind},0,3\n" for who in "ab" for kind in ("Insult", "Threat")]
    (tmp_path / "spans.csv").write_text("annotation,type,start,end\n" + "".join(marks))
    (tmp_path / "annotations.csv").write_text("annotation,comment_id\na,1\nb,1\n")
    (tmp_path / "comments.csv").write_text("comment_id,text\n1,die\n")
    script = """
from pathlib import Path
from showcause_training.data.layouts import DataSet, typed_spans
print(*typed_spans(Path("comments.csv"), DataSet(files=())))
"""
    rows = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "01234"
    }
    assert len(rows) == 1
