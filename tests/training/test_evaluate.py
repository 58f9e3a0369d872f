import json
import shutil
import tomllib

import pytest
from msgspec.structs import replace

from showcause import Moderator
from showcause_models.bundle import Bundle, seal
from showcause_models.reading import Evidence, Finding, Reading
from showcause_training.data.row import Row, Span
from showcause_training.evaluation import evaluate
from showcause_training.predictions import predict
from tests.models.test_behaviours import CASES
from tests.training.rows import run, spam_rows, write_rows


def test_evaluate_reports_what_the_bundle_gets_right_and_wrong(trained, tmp_path):
    found = {"text": "hello you number the world", "spans": [{"category": "spam", "start": 10, "end": 16}]}
    rows = [found | {"labels": {"spam": 1}, "language": "en"}]
    rows += [{"text": "hello you the world", "labels": {"spam": label}} for label in (0, 1)]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    figures = json.loads(run("evaluate", "--data", data, "--model", trained, "--json").stdout)
    assert [figures["categories"]["spam"][key] for key in ("rows", "precision", "recall")] == [3, 1, 0.5]
    assert figures["languages"]["en"]["spam"]["f1"] == figures["spans"]["semeval_f1"] == 1
    assert "0.667" in run("evaluate", "--data", data, "--model", trained).stdout


def test_a_column_names_a_category_that_has_capitals(trained, tmp_path):
    manifest, folder = Bundle.load(trained).manifest, shutil.copytree(trained, tmp_path / "bundle")
    seal(folder, replace(manifest, categories=(replace(manifest.categories[0], name="PII"),)))
    data = tmp_path / "rows.csv"
    data.write_text("text,PII\nhello you number the world,1\nhello you the world,0\n")
    result = run("evaluate", "--data", data, "--model", folder, "--json")
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["categories"]["PII"]["rows"] == 2


def test_auprc_severity_and_false_spans_on_given_scores(trained):
    # label, its severity; then the score and severity given. The threshold lies between 0.001 and 0.997.
    cases = [(1, 5, 0.999, 5), (0, 0, 0.998, 1), (1, 3, 0.997, 6), (1, 6, 0.001, 6), (0, 0, 0.0, 1)]
    rows = [Row("text", {"spam": label}, severity={"spam": level}) for label, level, *_ in cases]
    predictions = predict(Bundle.load(trained), rows)
    findings = (Finding(score, level, (Evidence(0, 4, 1),), False) for *_, score, level in cases)
    vars(predictions)["readings"] = [Reading(each.score, (each,)) for each in findings]
    figures = evaluate(predictions)
    # The positives rank first, third and fourth.
    assert figures["categories"]["spam"]["auprc"] == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    # Given 5, 6 and 0 (not flagged) for 5, 3 and 6.
    assert figures["severity"] == pytest.approx({"f1_above_2": 4 / 5, "f1_above_4": 1 / 2})
    assert figures["spans"] == {"harmless_with_a_span": 1 / 2}


def test_the_default_bundle_beats_an_untrained_one_in_a_comparison(tiny_bundle, tmp_path):
    texts = {"You are an idiot": 1, "What a stupid moron": 1, "Have a nice day": 0, "See you soon": 0}
    rows = [{"text": text, "labels": {"insult": label}} for text, label in texts.items()] * 20
    arguments = [
        "--data",
        write_rows(tmp_path / "rows.jsonl", rows),
        "--model",
        tiny_bundle,
        "--against",
        "default",
    ]
    insult = json.loads(run("evaluate", *arguments, "--json").stdout)["against"]["categories"]["insult"]
    assert (insult["f1_before"], insult["mended"]) == (1, 0)
    assert insult["interval"][0] <= insult["f1_change"] <= insult["interval"][1] < 0
    assert "95% interval" in run("evaluate", *arguments).stdout


def test_a_comparison_with_no_category_in_common_says_so(trained, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", spam_rows(20))
    result = run("evaluate", "--data", data, "--model", trained, "--against", "default")
    assert (result.exit_code, "Not compared with showcause-base" in result.stdout) == (0, True)


def test_a_report_in_a_missing_folder_is_refused_before_any_row_is_measured(trained, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", spam_rows(20))
    result = run("evaluate", "--data", data, "--model", trained, "--report", tmp_path / "none" / "page.html")
    assert (result.exit_code, result.stdout, "there is no folder" in result.stderr) == (2, "", True)


@pytest.mark.parametrize(("wanted", "most"), [(["--review-rate", 0.2], 20), (["--precision", 1], 50)])
def test_proposed_thresholds_do_in_a_policy_what_was_asked(trained, tmp_path, wanted, most):
    rows = list(spam_rows(100))
    output = run(
        "evaluate", "--data", write_rows(tmp_path / "rows.jsonl", rows), "--model", trained, *wanted
    ).stdout
    policy = tmp_path / "policy.toml"
    policy.write_text("schema = 1\nname = 'p'\n" + output[output.index("[thresholds]") :])
    assert list(tomllib.loads(policy.read_text())["thresholds"]) == ["spam"]
    with Moderator(model=trained, policy=policy) as moderator:
        decisions = moderator.check_many([row["text"] for row in rows])
    flagged = [row for row, decision in zip(rows, decisions, strict=True) if decision.action == "review"]
    assert 0 < len(flagged) <= most
    assert all(row["labels"]["spam"] for row in flagged)


def test_the_report_highlights_the_worst_errors_and_keeps_posts_as_text(trained, tmp_path):
    wrong = {"text": "hello you number the world <b>\ud83d", "labels": {"spam": 0}, "language": "<script>"}
    data = write_rows(tmp_path / "rows.jsonl", [*spam_rows(30), wrong])
    options = ["--against", trained, "--precision", 0.9, "--report", tmp_path / "report.html"]
    assert run("evaluate", "--data", data, "--model", trained, *options).exit_code == 0
    page = (tmp_path / "report.html").read_text()
    assert '<span class="predicted ">number</span>' in page
    assert "&lt;b&gt;" in page
    assert page.count("<svg") == 2
    assert not any(part in page for part in ("<b>", "<script", "http:", "https:"))


def test_span_measures_leave_out_categories_that_the_row_or_the_bundle_does_not_know(tiny_bundle):
    def f1(labels, *spans, harmful=False):
        """The model marks 0-4 as hate and 5-9 as sexual."""
        predictions = predict(Bundle.load(tiny_bundle), [Row("this post text", labels, harmful, spans)])
        findings = [Finding(1.0, 3, (Evidence(at, at + 4, 1),), False) for at in (0, 5)]
        vars(predictions)["readings"] = [Reading(1.0, (*findings, *[Finding(0.0, 0, (), False)] * 4))]
        return evaluate(predictions)["spans"].get("semeval_f1")

    hate, spam = Span("hate", 0, 4), Span("spam", 10, 14)
    assert f1({"hate": 1}, hate) == f1({"hate": 1, "spam": 1}, hate, spam) == 1
    assert f1({"spam": 1}, spam) is None
    assert f1({"hate": 1, "sexual": 0}, hate) == pytest.approx(2 / 3)
    assert f1({"hate": 1}, hate, harmful=True) == f1({}, Span(None, 0, 4)) == pytest.approx(2 / 3)


def test_a_bundle_does_not_differ_from_itself_when_thresholds_are_proposed(tmp_path):
    default = Bundle.load()
    # Every window leaves at the first exit, so the exit changes many flags.
    hasty = tuple(replace(each, exit_below=(2.0,) * 3) for each in default.manifest.categories)
    folder = shutil.copytree(default.folder, tmp_path / "hasty")
    seal(folder, replace(default.manifest, categories=hasty))
    rows = [{"text": case["en"], "labels": dict.fromkeys(default.categories, 1)} for case in CASES]
    options = ["--model", folder, "--against", folder, "--precision", 0.9, "--json"]
    figures = json.loads(
        run("evaluate", "--data", write_rows(tmp_path / "rows.jsonl", rows), *options).stdout
    )
    assert {each["mended"] + each["broken"] for each in figures["against"]["categories"].values()} == {0}
