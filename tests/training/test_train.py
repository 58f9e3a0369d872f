import random
import re
from dataclasses import replace

import pytest
import torch

from showcause import Moderator
from showcause_models.bundle import WEIGHTS, Bundle
from showcause_models.errors import ShowcauseError
from showcause_training.data.examples import RowEncoder
from showcause_training.data.labelled import SOURCE
from showcause_training.data.row import Row, Span
from showcause_training.data.sampling import batch_stream
from showcause_training.draft import from_bundle
from showcause_training.gate import refuse_if_worse
from showcause_training.loop import Trainer, best_accelerator
from showcause_training.loss import batch_loss
from showcause_training.predictions import predict
from showcause_training.recipe import DataSet, Schedule, load_recipe
from showcause_training.weights import load_weights
from tests.training.rows import FILLER, QUICK, UNTIMED, arguments_from_a_backbone, run, spam_rows, write_rows


def test_a_bundle_trained_from_a_backbone_flags_new_text_with_its_evidence(trained):
    with Moderator(model=trained) as moderator:
        spam, plain = moderator.check_many(["hello you NUMBER the world", "hello you the world"])
    assert [(span.category, span.text, span.origin) for span in spam.spans] == [("spam", "NUMBER", "model")]
    assert (spam.action, plain.action) == ("review", "allow")
    assert sorted(path.name for path in trained.parent.glob("out*")) == ["out"]


def test_fine_tuning_adds_a_category_after_those_of_the_parent(trained, tmp_path):
    rng = random.Random(1)
    texts = [" ".join(rng.choices([*FILLER, "number", "idiot", "idiot"], k=5)) for _ in range(300)]
    (tmp_path / "rows.csv").write_text("Text;Rude\n" + "".join(f"{t};{'idiot' in t}\n" for t in texts))
    (tmp_path / "recipe.toml").write_text(QUICK)
    arguments = ["--data", tmp_path / "rows.csv", "--recipe", tmp_path / "recipe.toml", "--threads", 1]
    result = run("train", *arguments, "--model", trained, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    rows = [
        Row(text, {}) for text in ("you are the idiot text", "you are number the text", "you are the text")
    ]
    predictions = predict(Bundle.load(tmp_path / "out"), rows)
    assert predictions.bundle.categories == ("spam", "rude")
    assert predictions.flagged.tolist() == [[False, True], [True, False], [False, False]]


def test_pulling_back_moves_the_encoder_towards_its_start_and_leaves_the_heads(trained, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", spam_rows(200))

    def change(share):
        recipe, out = tmp_path / "recipe.toml", tmp_path / str(share)
        recipe.write_text(f"{UNTIMED}epochs = 1\npull_back = {share}")
        result = run(
            "train", "--data", data, "--model", trained, "--recipe", recipe, "--out", out, "--threads", 1
        )
        assert result.exit_code == 0, result.output
        before, after = load_weights(trained / WEIGHTS), load_weights(out / WEIGHTS)
        return [after[name] - before[name] for name in ("bert.embeddings.LayerNorm.bias", "labels.bias")]

    (encoder, head), (pulled_encoder, pulled_head) = change(0), change(0.25)
    assert abs(encoder).max() > 1e-5
    assert pulled_encoder == pytest.approx(0.75 * encoder, abs=1e-7)
    assert pulled_head == pytest.approx(head)


def test_the_gate_refuses_a_worse_bundle_and_passes_a_better_one(tiny_bundle):
    texts = [
        "You are an idiot",
        "What a stupid moron",
        "Have a nice day",
        "Thanks for the help",
        "See you soon",
    ]
    rows = [Row(text, {"insult": float(index < 2)}) for index, text in enumerate(texts)]
    good, untrained = predict(Bundle.load(), rows), predict(Bundle.load(tiny_bundle), rows)
    refuse_if_worse(good, untrained)
    with pytest.raises(ShowcauseError, match=r"worse than its parent.*insult 1\.00 to"):
        refuse_if_worse(untrained, good)


def test_the_gate_is_not_blinded_to_a_platforms_own_rows_by_the_many_others():
    own = [Row(f"You are an idiot, {n}", {"insult": 1.0}, source=SOURCE) for n in range(12)]
    others = [Row(f"What a stupid moron, {n}", {"insult": 1.0}, source="written") for n in range(300)]
    parent = predict(Bundle.load(), [*own, *others])

    def missing(count):
        return replace(parent, inferred=[None] * count + parent.inferred[count:])

    refuse_if_worse(missing(1), parent)
    with pytest.raises(ShowcauseError, match=r"F1 on your own rows: insult 1\.00 to 0\.29"):
        refuse_if_worse(missing(10), parent)


def test_fine_tuning_shows_what_the_platforms_own_rows_gained(trained, tmp_path):
    (tmp_path / "recipe.toml").write_text(f"{UNTIMED}epochs = 1")
    data = write_rows(tmp_path / "rows.jsonl", spam_rows(200))
    arguments = ["--data", data, "--recipe", tmp_path / "recipe.toml", "--model", trained]
    result = run("train", *arguments, "--out", tmp_path / "out", "--threads", 1)
    assert re.search(r"(?s)Your own \d\d rows.*against .*spam +1\.000 +\+0\.000", result.stdout)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            {"text": "a", "labels": {"spam": 1}, "spans": [{"category": "spam", "start": 0, "end": 9}]},
            "line 41: the span 0-9",
        ),
        ({"text": "a", "labels": {"spam": "maybe"}}, "line 41: 'spam' is read as a category"),
        ({"text": "a", "labels": {"spam": 1}, "spnas": []}, "line 41: Object contains unknown field `spnas`"),
        ({"text": " ", "labels": {"spam": 1}}, "line 41: the text is empty"),
        ({"text": "a", "labels": {"Self-Harm": 1}}, "'Self-Harm' would be a new category beside 'self_harm'"),
        ({"text": "a", "labels": {"scam": 1}}, "'scam' has 1 rows labelled 1 and 0 labelled 0"),
    ],
)
def test_bad_rows_are_reported_before_training(tiny_bundle, tmp_path, row, message):
    data = write_rows(tmp_path / "rows.jsonl", [*spam_rows(40), row])
    result = run("train", "--data", data, "--model", tiny_bundle, "--out", tmp_path / "out")
    assert (result.exit_code, list(tmp_path.glob("out*"))) == (1, [])
    assert message in result.stderr


def test_an_existing_bundle_is_never_overwritten(tiny_bundle, tmp_path):
    result = run("train", "--data", write_rows(tmp_path / "rows.jsonl", spam_rows(40)), "--out", tiny_bundle)
    assert (result.exit_code, "already exists" in result.stderr) == (2, True)


def tiny_draft(tiny_bundle):
    bundle = Bundle.load(tiny_bundle)
    _, tokenizer, network = from_bundle(bundle, "draft", ())
    return network, RowEncoder(tokenizer, bundle.manifest.control_tokens, bundle.categories)


def test_an_unknown_label_teaches_its_heads_nothing(tiny_bundle):
    network, encoder = tiny_draft(tiny_bundle)
    example = encoder.encode(Row("you are an idiot", {"insult": 1, "hate": 0}), 20, crop=False)
    batch_loss(network, [example], Schedule()).backward()
    taught = [True, False, False, False, True, False]
    assert network.labels.weight.grad.any(dim=1).tolist() == taught
    assert network.tags.weight.grad.reshape(6, -1).any(dim=1).tolist() == taught


def test_a_run_that_is_killed_resumes_to_the_same_weights(tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("showcause_training.loop._CHECKPOINT_SECONDS", 0)
    rows = [Row(f"{word} idiot", {"insult": 1}, spans=(Span(None, 0, 2),), source="s") for word in FILLER]
    schedule = Schedule(minutes=1000, tokens_per_batch=16, embedding_learning_rate=1e-3)

    def fit(checkpoint, batches_before_kill=None):
        network, encoder = tiny_draft(tiny_bundle)

        def stream():
            for count, batch in enumerate(
                batch_stream(rows, {"s": DataSet(files=())}, encoder, schedule, 126)
            ):
                if count == batches_before_kill:
                    raise InterruptedError
                yield batch

        Trainer(network, schedule, len(rows), tmp_path / checkpoint, best_accelerator()).fit(
            stream(), threads=1
        )
        return network.state_dict()

    with pytest.raises(InterruptedError):
        fit("killed", batches_before_kill=8)
    assert torch.load(tmp_path / "killed")["done"]["batches"] == 8
    torch.testing.assert_close(fit("killed"), fit("whole"))


@pytest.mark.parametrize(("share", "side"), [(0, "the development split"), (1, "training")])
def test_an_empty_side_of_the_split_is_reported_before_training(tmp_path, share, side):
    result = run(*arguments_from_a_backbone(tmp_path, spam_rows(40), schedule=f"development = {share}"))
    assert (result.exit_code, list(tmp_path.glob("out*"))) == (1, [])
    assert f"no row is left for {side}" in result.stderr


def test_a_run_that_diverges_says_so_and_writes_no_bundle(tmp_path):
    result = run(
        *arguments_from_a_backbone(tmp_path, spam_rows(200), schedule="embedding_learning_rate = 1e30")
    )
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert "lower the learning rates" in result.stderr


@pytest.mark.parametrize(
    ("out", "message"),
    [(".", "folder inside it"), ("../link", "folder inside it"), ("../rows.jsonl/out", "can't write beside")],
)
def test_a_destination_that_cannot_take_the_bundle_is_refused_before_training(
    tmp_path, monkeypatch, out, message
):
    arguments = arguments_from_a_backbone(tmp_path, spam_rows(40))
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to("empty")
    monkeypatch.chdir(tmp_path / "empty")
    result = run(*arguments, "--out", out)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("labels", ["rules = [{ labels.Spam = 1 }]", "scores.spma = 'kind'"])
def test_a_misspelt_category_in_a_recipe_is_named(tmp_path, labels):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f"categories = ['spam']\n[train.a]\nfiles = '*.csv'\n{labels}")
    with pytest.raises(ShowcauseError, match=r"the data set a labels '\w+': did you mean 'spam'"):
        load_recipe(recipe)


def test_a_recipes_data_set_may_label_categories_that_it_leaves_out(tmp_path):
    recipe = tmp_path / "recipe.toml"
    rules = "rules = [{ labels = { spam = 1, scam = 1, hate = 0 } }]"
    recipe.write_text(f"categories = ['spam']\n[train.a]\nfiles = '*.csv'\n{rules}")
    assert load_recipe(recipe).categories == ("spam",)


def test_a_recipes_broken_pattern_is_named(tiny_bundle, tmp_path):
    (tmp_path / "rows.csv").write_text("text,kind\nhello,ad\n")
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("categories = ['spam']\n[train.a]\nfiles = '*.csv'\nrules = [{ when.kind = '(ad' }]")
    result = run(
        "train", "--data", tmp_path, "--recipe", recipe, "--model", tiny_bundle, "--out", tmp_path / "out"
    )
    assert (result.exit_code, "'(ad'" in result.stderr) == (2, True)
