import json

import pytest
import torch

from showcause import Moderator
from showcause_models.bundle import Bundle
from showcause_training.data.examples import RowEncoder
from showcause_training.data.row import Row
from showcause_training.draft import from_bundle
from showcause_training.pruning import fewer_inputs, narrowed
from tests.training.rows import QUICK, run, spam_rows, write_rows


@pytest.mark.parametrize("seed", range(5))
def test_inputs_that_others_can_stand_in_for_are_dropped_at_little_cost(seed):
    torch.manual_seed(seed)
    independent = torch.randn(500, 8)
    inputs = torch.column_stack([independent, 2 * independent[:, :4] + 1, torch.ones(500)])
    matrix = torch.randn(16, 13)
    kept, smaller = fewer_inputs(matrix, inputs.T @ inputs, 8)
    assert (kept[:4] != kept[8:]).all()
    before, after = (
        inputs @ matrix.T,
        torch.column_stack([inputs[:, :-1][:, kept], inputs[:, -1]]) @ smaller.T,
    )
    assert (after - before).norm() < 0.05 * before.norm()


def test_a_narrowed_network_stays_closer_than_one_whose_units_are_just_cut(tiny_bundle):
    bundle = Bundle.load(tiny_bundle)
    draft, units = from_bundle(bundle, "draft", ()), bundle.manifest.encoder.feed_forward // 2
    encoder = RowEncoder(draft.tokenizer, bundle.manifest.control_tokens, bundle.categories)
    unseen, *examples = (encoder.encode(Row(row["text"], {}), 20, crop=False) for row in spam_rows(100))

    def states(network):
        return network.bert(torch.from_numpy(unseen.ids)[None]).last_hidden_state

    whole, narrow = states(draft.network), states(narrowed(draft, units, examples).network)
    for layer in draft.network.bert.encoder.layer:
        layer.output.dense.weight.data[:, units:] = 0
    assert (narrow - whole).norm() < (states(draft.network) - whole).norm() / 2


def narrow(parent, folder, units):
    (folder / "recipe.toml").write_text(f"feed_forward = {units}\n{QUICK.replace('25', '2')}")
    arguments = ["--data", write_rows(folder / "rows.jsonl", spam_rows(400)), "--model", parent]
    return run("train", *arguments, "--recipe", folder / "recipe.toml", "--out", folder / "out")


def test_a_recipe_narrows_its_parent(trained, tmp_path):
    result = narrow(trained, tmp_path, 24)
    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "out/manifest.json").read_text())["encoder"]["feed_forward"] == 24
    with Moderator(model=tmp_path / "out") as moderator:
        spam, plain = moderator.check_many(["hello you number the world", "hello you the world"])
    assert (spam.action, plain.action) == ("review", "allow")


def test_a_recipe_cannot_widen_its_parent(trained, tmp_path):
    result = narrow(trained, tmp_path, 65)
    assert (result.exit_code, list(tmp_path.glob("out*"))) == (2, [])
    assert "feed_forward is 65, but the encoder has only 64 units" in result.stderr
