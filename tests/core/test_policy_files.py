import asyncio
import itertools
import re

import pytest

from showcause.policy import Policy, PolicyError, PolicyWatcher
from showcause.policy.schema import Document, ListTable, RuleTable
from tests.core.scripted import BUNDLE, decide, engine_for

RULE = '[[rules]]\nid = "a"\naction = "block"\n'
LIST = '[[lists]]\nid = "l"\ncategory = "own"\n'


@pytest.mark.parametrize(
    ("toml", "line", "mistake"),
    [
        ("name = oops", 2, "not valid TOML"),
        ('name = "a b"', 2, "ASCII letters"),
        ("[threshold]\ninsult = 0.5", 2, "did you mean 'thresholds'"),
        ("[thresholds]\nhate = 0.5\n# note\ninsults = 0.5", 5, "did you mean 'insult'"),
        ("[thresholds]\r\nhate = 0.5\r\ninsult = 80\r\n", 4, "insult: expected float <= 1"),
        ("thresholds.hate = nan", 2, "hate: expected float"),
        (RULE + '[[rules]]\nid = "b"\naction = "ban"', 7, "choose from: allow, review, block"),
        (RULE + '\n[[rules]]\nid = "b"', 6, "'action' is missing"),
        (RULE + RULE, 6, "'a' is already in use"),
        (RULE + "min_scor = 0.5", 5, "did you mean 'min_score'"),
        (RULE + 'reason = """\nx = 1\n[y]\n"""\nmin_severity = 9', 9, "min_severity: expected int <= 7"),
        (RULE + 'categories = [\n"hate",\n"spam",\n]', 7, "unknown category 'spam'"),
        (RULE + 'categories = "hate"', 5, "categories: expected array, got str"),
        (RULE + 'floor = ["a"]', 5, "above the first"),
        (RULE + "meta.age = {bellow = 7}", 5, "did you mean 'below'"),
        (RULE + "meta.age = {}", 5, "is empty"),
        (RULE + "every_post = true\nmin_score = 0.5", 5, "can't go with"),
        (LIST, 2, "needs terms"),
        (LIST + 'terms = [\n"fine",\n"@name",\n]', 7, "empty once normalised"),
        (LIST + 'terms = ["follow @spammer"]', 5, "would match 'follow' alone"),
        ('allow = ["see https://a.example/x!"]', 2, "would match 'see' alone"),
        (LIST + "patterns = ['(a)\\1']", 5, "not valid RE2"),
        (LIST + "patterns = ['a*']", 5, "matches empty text"),
        (LIST + r"patterns = ['\b(zork|)\b']", 5, "matches empty text"),
        (LIST + 'file = "gone.txt"', 5, "gone.txt: No such file"),
        ('floor = ["hate-blok"]', 2, "did you mean 'hate-block'"),
        ('disable = ["nothing"]', 2, "unknown rule 'nothing'"),
        ('floor = ["hate-block"]\n[communities.a]\n[communities.b]\ndisable = ["hate-block"]', 5, "floor"),
        ('floor = ["a"]\n' + RULE + RULE.replace("rules", "communities.x.rules"), 7, "floor"),
        ('[communities."a.b"]\nallow = [1]', 3, "allow: expected str, got int"),
        ("[communities.a]\nfloor = []", 3, "unknown key 'floor'"),
    ],
)
def test_a_mistake_is_named_with_its_line(policy_file, toml, line, mistake):
    with pytest.raises(PolicyError, match=rf"policy\.toml.*line {line}\b") as caught:
        Policy.load(policy_file(toml), BUNDLE)
    assert mistake in str(caught.value)


@pytest.mark.parametrize(
    ("content", "mistake"), [(b"", "schema = 1"), (b"schema = 2", "not 2"), (b"# \xe9", "UTF-8")]
)
def test_a_file_of_another_kind_is_refused(tmp_path, content, mistake):
    (tmp_path / "p.toml").write_bytes(content)
    with pytest.raises(PolicyError, match=mistake):
        Policy.load(tmp_path / "p.toml", BUNDLE)


VALUES = [
    "1",
    "-1.5",
    "inf",
    "true",
    '""',
    '"hate"',
    '"\\u0000"',
    "2026-01-31",
    "[]",
    "[[1]]",
    '["a"]',
    "[{}]",
]
VALUES += ["{}", "{a = {}}", "{a = [1.5]}", "{hate = []}", "{a = {rules = 1}}", "9" * 5_000]


@pytest.mark.parametrize("table", [Document, RuleTable, ListTable])
def test_no_value_of_any_key_gives_a_traceback_that_would_end_a_worker(policy_file, table):
    opening = {Document: "", RuleTable: RULE, ListTable: LIST + 'terms = ["a"]\n'}[table]
    refused = 0
    for key, value in itertools.product(table.__struct_fields__, VALUES):
        others = re.sub(rf"(?m)^{key} = .*\n", "", opening)
        try:
            decide(engine_for(policy_file(f"{others}{key} = {value}")), "a idiot", meta={"a": 1})
        except PolicyError:
            refused += 1
    assert 0 < refused < len(VALUES) * len(table.__struct_fields__)


def test_the_digest_follows_rules_and_term_files_but_not_comments(policy_file, tmp_path):
    def digest(toml, terms):
        (tmp_path / "t.txt").write_text(terms)
        return Policy.load(policy_file(LIST + 'file = "t.txt"\n' + toml), BUNDLE).digest

    assert digest("", "a") == digest("# a comment", "a")
    assert len({digest("", "a"), digest("", "b"), digest("severity = 1", "a")}) == 3


class Watched:
    def __init__(self, path):
        self.engine, self.reloads = engine_for(path), []
        self.watcher = PolicyWatcher(path, self.engine, self.reloads.append)

    def action(self, text, polls=3):
        for _ in range(polls):
            asyncio.run(self.watcher.poll())
        return decide(self.engine, text).action


def test_a_wrong_change_keeps_the_old_policy_until_it_is_mended(policy_file, tmp_path, caplog):
    watched = Watched(policy_file(RULE))
    assert (watched.action("idiot"), watched.reloads) == ("block", [])
    policy_file(LIST + 'file = "late.txt"')
    assert (watched.action("idiot"), watched.reloads) == ("block", [False])
    assert "line 5" in caplog.text
    (tmp_path / "late.txt").write_text("zork")
    assert (watched.action("idiot"), watched.reloads) == ("review", [False, True])
    assert watched.engine.scorer.texts == ["idiot"]


def test_a_file_that_is_still_being_written_is_not_loaded(policy_file):
    watched = Watched(policy_file(RULE))
    policy_file("inherit = false")
    assert watched.action("idiot", polls=1) == "block"
    policy_file("inherit = false\n" + RULE)
    assert (watched.action("idiot"), watched.reloads) == ("block", [True])


def test_a_config_maps_swapped_link_is_noticed(policy_file, tmp_path):
    for version, toml in (("v1", ""), ("v2", RULE)):
        (tmp_path / version).mkdir()
        policy_file(toml, f"{version}/policy.toml")
        (tmp_path / f"..{version}").symlink_to(version)
    (tmp_path / "..v1").rename(tmp_path / "..data")
    (tmp_path / "policy.toml").symlink_to("..data/policy.toml")
    watched = Watched(tmp_path / "policy.toml")
    assert watched.action("idiot") == "review"
    (tmp_path / "..v2").replace(tmp_path / "..data")
    assert watched.action("idiot") == "block"
