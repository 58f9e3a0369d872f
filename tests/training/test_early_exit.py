import numpy as np
import pytest
from msgspec.structs import replace

from showcause import Moderator
from showcause_models.bundle import Bundle
from showcause_training import early_exit
from showcause_training.data.row import Row
from showcause_training.early_exit import highest_bars, with_exit_bars
from showcause_training.predictions import predict
from tests.models.test_behaviours import CASES
from tests.training.rows import spam_rows, trained_from_a_backbone

ROWS = [Row(row["text"], {}) for row in spam_rows(1400)][1200:]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exits")
    return trained_from_a_backbone(folder, spam_rows(600), "exit_layers = [1]", "development = 0.5")


def left_early(predictions):
    return np.array([not each.outputs[0].inside.any() for each in predictions.inferred])


def test_harmless_rows_leave_early_and_the_others_get_the_full_networks_answer(bundle):
    quick, full = (predict(Bundle.load(bundle), ROWS, early_exit=choice) for choice in (True, False))
    left = left_early(quick)
    assert not left_early(full).any()
    assert left[~full.flagged[:, 0]].mean() > 0.9
    assert (quick.flagged == full.flagged).mean() >= 0.99
    assert quick.scores[~left] == pytest.approx(full.scores[~left], abs=1.5e-4)


def test_a_rare_category_that_the_exit_guesses_badly_gets_a_lower_bar():
    scores = np.repeat([[0.9, 0.0], [0.0, 0.9], [0.0, 0.0]], [1000, 50, 5000], axis=0)
    guesses = scores * [1, 0.05]
    assert highest_bars(guesses[None], scores, np.array([0.2, 0.2])) == pytest.approx(
        np.array([[0.2, 0.045]])
    )


def test_what_a_sentence_takes_from_its_context_does_not_lower_the_bars(monkeypatch):
    monkeypatch.setattr(early_exit, "_FEWEST_FLAGS", 0)
    default = Bundle.load()
    rows = [Row(". ".join(case[language] for case in CASES), {}) for language in ("en", "fr")]

    def bars(context_weight):
        bundle = Bundle(default.folder, replace(default.manifest, context_weight=context_weight))
        fitted = with_exit_bars(predict(bundle, rows, early_exit=False), 1)
        return np.array([each.exit_below for each in fitted.categories])

    assert bars(0.5) == pytest.approx(bars(0), abs=1e-4)


def test_too_few_flags_give_a_bundle_no_exit(tmp_path):
    bundle = Bundle.load(trained_from_a_backbone(tmp_path, spam_rows(100), "exit_layers = [1]"))
    assert not left_early(predict(bundle, ROWS)).any()


def test_a_policy_that_lowers_a_threshold_gets_every_layer(bundle, tmp_path):
    def scores(threshold, **options):
        policy = tmp_path / "policy.toml"
        policy.write_text(
            f"schema = 1\nname = 'p'\n[communities.kids]\nthresholds = {{ spam = {threshold} }}"
        )
        with Moderator(model=bundle, policy=policy, **options) as moderator:
            return [each.labels["spam"].score for each in moderator.check_many([row.text for row in ROWS])]

    assert scores(0.001) == scores(0.999, early_exit=False) != scores(0.999)


def test_only_rows_of_several_windows_go_through_every_layer_again(bundle, monkeypatch):
    long = Row(". ".join(row.text for row in ROWS[:20]), {})
    full = predict(Bundle.load(bundle), [*ROWS, long], early_exit=False)
    asked = []

    def noted(bundle, rows, threads):
        asked.append(rows)
        return predict(bundle, rows, threads)

    monkeypatch.setattr(early_exit, "predict", noted)
    with_exit_bars(full, 1)
    assert asked[-1] == [long]
