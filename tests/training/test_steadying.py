import random
from itertools import chain, islice

import numpy as np
import pytest
import torch

from showcause import Moderator
from showcause_models.bundle import Bundle
from showcause_models.errors import SettingError
from showcause_training.data.examples import Held, RowEncoder
from showcause_training.data.row import Row
from showcause_training.data.sampling import batch_stream
from showcause_training.draft import from_bundle
from showcause_training.loss import answers
from showcause_training.recipe import DEFAULT, DataSet, Schedule, load_recipe
from showcause_training.steadying import Steadying
from tests.training.rows import QUICK, arguments_from_a_backbone, run, spam_rows, write_rows


@pytest.fixture(scope="module")
def parent(trained):
    return from_bundle(Bundle.load(trained), "parent", ())


@pytest.fixture(scope="module")
def encoder(parent):
    return RowEncoder(parent.tokenizer, parent.manifest.control_tokens, ["spam"])


def held(encoder, plain, varied, labels, share):
    plain, varied = (encoder.encode(Row(text, labels), 60, crop=False) for text in (plain, varied))
    return varied._replace(held=Held(plain, share))


@torch.no_grad()
def score_of(parent, example):
    return answers(parent.network, [example])[0].sigmoid().item()


@pytest.mark.parametrize("seed", range(5))
def test_a_disguised_word_among_added_ones_keeps_its_score_and_its_evidence(parent, encoder, seed):
    rng = random.Random(seed)
    before, after = ([rng.choice(["post", "text", "this"])] * rng.randint(0, 4) for _ in range(2))
    varied = " ".join([*before, "hello you are the world", *after])
    example = held(encoder, "hello you number the world", varied, {}, 1)
    [steadied] = Steadying(parent.network)([example])
    assert steadied.ids is example.ids
    assert steadied.labels.item() == pytest.approx(score_of(parent, example.held.plain))
    assert steadied.labels.item() > 0.5
    assert np.flatnonzero(steadied.inside > 0.5).tolist() == [len(before) + 3]


def test_known_labels_are_blended_and_rows_that_are_not_held_stay(parent, encoder):
    text = "hello you number the world"
    wrong, unknown = (held(encoder, text, text, labels, 0.75) for labels in ({"spam": 0}, {}))
    free = wrong._replace(held=None)
    batch = Steadying(parent.network)([free, wrong, unknown])
    score = score_of(parent, free)
    assert [example.labels.item() for example in batch] == pytest.approx([0, 0.75 * score, score])
    assert batch[1].inside == pytest.approx(0.75 * batch[2].inside)


def test_a_data_sets_hold_replaces_the_schedules_and_holds_the_row_as_it_was(encoder):
    texts = {"a": "hello world", "b": "the post", "c": "this text"}
    rows = [Row(text, {"spam": 0}, source=name) for name, text in texts.items()]
    data_sets = {"a": DataSet(files=()), "b": DataSet(files=(), hold=0.2), "c": DataSet(files=(), hold=0)}
    batches = batch_stream(rows, data_sets, encoder, Schedule(hold=0.9, joined=1), 60)
    examples = list(islice(chain.from_iterable(batches), 200))
    plain = {tuple(encoder.encode(row, 60, crop=False).ids): row.source for row in rows}
    found = {each.held and (plain[tuple(each.held.plain.ids)], each.held.share) for each in examples}
    assert found == {("a", 0.9), ("b", 0.2), None}
    assert not any(tuple(example.ids) in plain for example in examples)


@pytest.mark.parametrize(("hold", "action"), [(1, "review"), (0, "allow")])
def test_holding_keeps_the_parents_answer_where_the_labels_contradict_it(trained, tmp_path, hold, action):
    rows = (row | {"labels": {"spam": 0}} for row in spam_rows(600, spans=False))
    data = write_rows(tmp_path / "rows.jsonl", rows)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f"{QUICK}hold = {hold}".replace("epochs = 25", "epochs = 6"))
    result = run("train", "--data", data, "--model", trained, "--recipe", recipe, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    with Moderator(model=tmp_path / "out") as moderator:
        assert moderator.check("hello you number the world").action == action


def test_holding_is_refused_with_no_parent_to_hold_to(tmp_path):
    result = run(*arguments_from_a_backbone(tmp_path, spam_rows(100), schedule="hold = 0.5"))
    assert (result.exit_code, list(tmp_path.glob("out*"))) == (2, [])
    assert "needs a parent bundle that knows every category" in result.stderr


def test_a_recipe_takes_anothers_data_but_not_its_schedule_or_backbone(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text(f"data_from = '{DEFAULT}'\n[train.own]\nfiles = 'a'\n[train.cad]\nfiles = 'b'")
    recipe, default = load_recipe(path), load_recipe(DEFAULT)
    assert (recipe.backbone, recipe.teacher, recipe.schedule) == (None, None, Schedule())
    for field in ("categories", "blank", "lexicon", "held_out"):
        assert getattr(recipe, field) == getattr(default, field)
    assert recipe.train == default.train | {"own": DataSet(files="a"), "cad": DataSet(files="b")}
    assert list(recipe.train)[:2] == ["own", "cad"]


@pytest.mark.parametrize(("other", "cause"), [("recipe.toml", "of its own"), ("no.toml", "no.toml")])
def test_data_from_a_circle_or_a_missing_recipe_is_refused(tmp_path, other, cause):
    (tmp_path / "recipe.toml").write_text(f"data_from = '{other}'")
    with pytest.raises(SettingError, match=cause):
        load_recipe(tmp_path / "recipe.toml")


def test_the_steadying_recipe_keeps_the_default_models_development_split():
    steady, default = load_recipe(DEFAULT.with_name("steady.toml")), load_recipe(DEFAULT)
    assert steady.held_out == default.held_out
    for field in ("development", "development_rows"):
        assert getattr(steady.schedule, field) == getattr(default.schedule, field)
