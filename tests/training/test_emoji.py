import random
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, models

from showcause import Moderator
from showcause_models.bundle import TOKENIZER, WEIGHTS, Bundle
from showcause_models.errors import SettingError
from showcause_training.data.emoji import add_emoji
from showcause_training.data.examples import RowEncoder
from showcause_training.data.row import LANGUAGES, Row, Span
from showcause_training.data.sampling import batch_stream
from showcause_training.data.sources import read_data_set
from showcause_training.draft import beside, from_bundle, with_emoji
from showcause_training.recipe import DEFAULT, DataSet, Schedule, load_recipe
from showcause_training.vocabulary import all_emoji, emoji_and_unknown, with_all_emoji
from showcause_training.weights import WORDS, load_weights
from tests.support.bundles import save_backbone
from tests.training.rows import QUICK, arguments_from_a_backbone, run, spam_rows, write_rows

ONLY_EMOJI = f"emoji = true\n{QUICK}only_emoji = true\nembedding_learning_rate = 3e-2\nadded_emoji = 0.01\n"


@pytest.fixture(scope="module")
def parent(trained):
    return from_bundle(Bundle.load(trained), "parent", ())


@pytest.fixture(scope="module")
def frames():
    recipe = load_recipe(DEFAULT.with_name("emoji.toml"))
    names = ("plain_emoji", "other_emoji")
    return [row for name in names for row in read_data_set(name, recipe.train[name], recipe, Path())]


def test_each_emoji_gets_its_own_piece_and_other_text_keeps_its_pieces(parent):
    old, new = parent.tokenizer, with_emoji(parent).tokenizer
    assert old.encode("🔪").ids == old.encode("🫶").ids
    assert len({new.encode(sign).ids[-1] for sign in all_emoji()}) == len(all_emoji())
    assert new.encode("hello 😀 ᚠ wörld").ids == old.encode("hello 😀 ᚠ wörld").ids
    assert with_emoji(with_emoji(parent)).manifest.encoder.vocabulary == new.get_vocab_size()


def test_a_new_emoji_starts_from_its_name_in_the_student_and_in_a_teacher_that_lacks_it(parent, tmp_path):
    student = with_emoji(parent)
    save_backbone(tmp_path, "xlm-roberta")
    rat, name = student.tokenizer.token_to_id("🐀"), student.tokenizer.encode("rat").ids
    for draft in (student, beside(student, str(tmp_path))):
        words = draft.network.weights()[WORDS]
        assert words[rat] == pytest.approx(words[name].mean(axis=0))


def test_a_vocabulary_of_another_kind_is_refused():
    with pytest.raises(SettingError, match="SentencePiece"):
        with_all_emoji(Tokenizer(models.WordPiece({"[UNK]": 0})))


def test_only_emoji_teaches_them_apart_and_moves_no_other_weight(trained, tmp_path):
    rows = [
        {"text": row["text"].replace("number", "🔪") + " 🫶" * (index % 3), "labels": row["labels"]}
        for index, row in enumerate(spam_rows(600))
    ]
    data, recipe, out = write_rows(tmp_path / "rows.jsonl", rows), tmp_path / "recipe.toml", tmp_path / "out"
    recipe.write_text(ONLY_EMOJI.replace("epochs = 25", "epochs = 6"))
    result = run("train", "--data", data, "--model", trained, "--recipe", recipe, "--out", out)
    assert result.exit_code == 0, result.output
    with Moderator(model=out) as moderator:
        decisions = moderator.check_many(f"hello you {sign} the world" for sign in "🔪🫶")
    assert [each.action for each in decisions] == ["review", "allow"]

    before, after = (load_weights(folder / WEIGHTS) for folder in (trained, out))
    learned = emoji_and_unknown(Tokenizer.from_file(str(out / TOKENIZER)))
    others = np.setdiff1d(range(len(before[WORDS])), learned)
    assert len(others) == len(before[WORDS]) - 2  # The tiny vocabulary has one emoji.
    before[WORDS], after[WORDS] = before[WORDS][others], after[WORDS][others]
    for name, values in before.items():
        np.testing.assert_allclose(after[name], values, rtol=1e-5, err_msg=name)


def test_only_emoji_draws_no_row_that_it_could_not_learn_from(parent):
    tokenizer = with_emoji(parent).tokenizer
    encoder = RowEncoder(tokenizer, parent.manifest.control_tokens, ["spam"])
    rows = [Row(text, {"spam": 0}) for text in ("hello world", "the 🔪")]
    schedule = Schedule(only_emoji=True, added_emoji=0.1)
    batches = batch_stream(rows, {"": DataSet(files=())}, encoder, schedule, 60)
    drawn = [set(example.ids) for example in islice(chain.from_iterable(batches), 200)]
    assert not any(ids.isdisjoint(emoji_and_unknown(tokenizer)) for ids in drawn)
    assert any(tokenizer.token_to_id("▁hello") in ids for ids in drawn)


def test_only_emoji_is_refused_where_nothing_could_be_learned(tmp_path):
    schedule = "only_emoji = true\nembedding_learning_rate = 0.01\nadded_emoji = 0.1"
    arguments = arguments_from_a_backbone(tmp_path, spam_rows(100), schedule=schedule)
    assert "needs `emoji = true`" in run(*arguments).stderr
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("emoji = true\n" + recipe.read_text())
    assert "`only_emoji` needs a parent" in run(*arguments).stderr


@pytest.mark.parametrize("seed", range(20))
def test_added_emoji_leave_the_words_and_the_evidence(seed):
    row = Row("what an idiot you are", {"insult": 1}, spans=(Span("insult", 8, 13),))
    varied = add_emoji(row, random.Random(seed))
    assert not varied.text.isascii()
    assert varied.text.encode("ascii", "ignore").decode().split() == row.text.split()
    assert [varied.text[span.start : span.end] for span in varied.spans] == ["idiot"]


def test_every_emoji_but_one_is_harmless_somewhere_and_every_frame_is_filled(frames):
    harmless = set().union(*(row.text for row in frames if not row.positive))
    assert set(all_emoji()) - harmless == {"🖕"}
    assert {row.language for row in frames} == set(LANGUAGES)
    assert not any(set("_[]|") & set(row.text) for row in frames)


def test_a_harmful_frames_evidence_holds_its_emoji(frames):
    evidence = [row.text[span.start : span.end] for row in frames if row.positive for span in row.spans]
    assert len(evidence) > 1000
    assert not any(set(all_emoji()).isdisjoint(each) for each in evidence)
