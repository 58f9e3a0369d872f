from types import SimpleNamespace

import pytest

from showcause.policy.loading import EXAMPLE
from showcause_models.reading import MAX_EVIDENCE
from tests.core.scripted import BUNDLE, ScriptedScorer, decide, engine_for, flagged, quotes


@pytest.mark.parametrize(
    ("text", "action", "categories"),
    [
        ("", "allow", set()),
        ("a silly day", "allow", set()),
        ("damn", "allow", {"profanity"}),
        ("fuck", "review", {"profanity"}),
        ("idiot", "review", {"insult"}),
        ("those people", "review", {"hate"}),
        ("typical", "review", {"hate"}),
        ("vermin", "block", {"hate"}),
        ("explicit", "block", {"sexual"}),
        ("kill you", "block", {"violence"}),
        ("hurt myself", "review", {"self_harm"}),
        ("kill myself", "review", {"self_harm", "violence"}),
    ],
)
def test_the_default_policy_blocks_only_what_is_certain_and_severe(text, action, categories):
    decision = decide(engine_for(), text)
    assert (decision.action, flagged(decision)) == (action, categories)
    assert {span.category for span in decision.spans} == categories
    assert decision.tags == (["offer-support"] if "self_harm" in categories else [])


def test_a_bundles_new_category_is_reviewed_and_its_missing_ones_do_no_harm():
    thresholds = {"spam": 0.5, "violence": 0.5}
    bundle = SimpleNamespace(**vars(BUNDLE) | {"categories": tuple(thresholds), "thresholds": thresholds})
    decision = decide(engine_for(scorer=ScriptedScorer({"spam": [("pills", 0.9, 1)]}, bundle)), "buy pills")
    assert (decision.action, decision.rules) == ("review", ["spam-review"])


def test_severity_shows_only_when_flagged_or_over_the_bundles_threshold(under):
    assert under()("silly").labels["insult"].severity == 0
    assert under("thresholds.insult = 0.2")("silly").labels["insult"].severity == 1
    label = under("thresholds.insult = 0.9")("idiot").labels["insult"]
    assert (label.flagged, label.severity) == (False, 3)


def test_a_raised_threshold_also_holds_back_inherited_rules_with_a_min_score(under):
    assert under("thresholds.hate = 1")("vermin").action == "allow"


def test_a_rule_below_the_threshold_flags_its_category_so_that_it_has_evidence(under):
    check = under('rules = [{id = "wary", min_score = 0.25, communities = ["kids", 7], action = "review"}]')
    decision = check("silly", community="7")
    assert (decision.rules, flagged(decision), quotes(decision)) == (["wary"], {"insult"}, ["silly"])
    assert flagged(check("silly", community="news")) == flagged(check("silly")) == set()


def test_only_the_rules_that_decided_give_their_reasons():
    decision = decide(engine_for(), "vermin idiot")
    assert decision.rules == ["hate-block", "hate-review", "insult-review"]
    assert decision.reasons == ["This post attacks people for who they are."]


def test_default_rules_can_be_replaced_disabled_or_left_out(under):
    replaced = 'rules = [{id = "insult-review", categories = ["insult"], action = "block"}]'
    assert under(replaced)("idiot").action == "block"
    assert under('disable = ["hate-block"]')("vermin").action == "review"
    assert under("inherit = false")("vermin").action == "allow"


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        ('a = "x"', [{"a": "x"}, {"a": ["y", "x"]}], [{"a": "y"}, {}, None, "x", {"a": {"x": 1}}]),
        ("a = [1, 2]", [{"a": 2}, {"a": "1"}], [{"a": True}, {"a": 3}]),
        ("a = false", [{"a": False}], [{"a": 0}, {}]),
        (
            '"a.b" = {at_least = 1, below = 7}',
            [{"a": {"b": 1}}, {"a": {"b": 6.5}}],
            [{"a": {"b": 7}}, {"a": 3}],
        ),
        ("a = {below = 7}", [{"a": 0}], [{"a": True}, {"a": "x"}, {}]),
        ('a = {none_of = ["x"]}', [{"a": "y"}, None], [{"a": "x"}, {"a": ["x", "y"]}]),
    ],
)
def test_a_rule_on_meta_fires_only_when_its_test_holds(under, test, passing, failing):
    check = under(f'rules = [{{id = "r", every_post = true, action = "block", meta = {{{test}}}}}]')
    assert {check("hello", meta=meta).action for meta in passing} == {"block"}
    assert {check("hello", meta=meta).action for meta in failing} == {"allow"}


def test_the_example_policy_does_what_its_comments_say():
    def action(text, **details):
        return decide(engine_for(EXAMPLE), text, **details).action

    assert [action("idiot"), action("idiot", meta={"account_age_days": 2})] == ["review", "block"]
    assert [action(text, meta={"role": "admin"}) for text in ("idiot", "vermin")] == ["allow", "block"]
    assert [action("noob"), action("noob", community="gaming")] == ["review", "allow"]
    assert [action("damn"), action("damn", community="kids")] == ["allow", "block"]
    assert {
        action(text) for text in ("FREE crypto", "https://a.scam.example/x", "WhatsApp +4915112345678")
    } == {"block"}


@pytest.mark.parametrize(
    "weakening",
    [
        "thresholds.hate = 1",
        'allow = ["those people", "zork"]',
        'rules = [{id = "free", every_post = true, action = "allow", priority = 99}]',
    ],
)
def test_a_community_cant_go_below_the_floor(under, weakening):
    lists = 'lists = [{id = "words", category = "hate", terms = ["zork"]}]'
    community = f"{lists}\n[communities.wild]\n{weakening}"
    assert under(community)("those people", community="wild").action == "allow"
    guarded = under(f'floor = ["hate-review", "words"]\n{community}')
    for text in ("those people", "zork"):
        decision = guarded(text, community="wild")
        assert (decision.action, quotes(decision)) == ("review", [text])


@pytest.mark.parametrize(
    ("change", "text", "action"),
    [
        ("thresholds.self_harm = 0.01", "kill you", "block"),
        ('lists = [{id = "l", category = "self_harm", terms = ["you"]}]', "kill you", "block"),
        ("", "kill zork", "review"),
        ("thresholds.self_harm = 1", "kill myself", "review"),
        ('allow = ["myself"]', "kill myself", "review"),
    ],
)
def test_only_the_bases_flags_hold_back_a_rule_of_the_floor(under, change, text, action):
    lists = 'lists = [{id = "base", category = "self_harm", terms = ["zork"]}]'
    check = under(f'floor = ["violence-block", "self_harm-review"]\n{lists}\n[communities.wild]\n{change}')
    assert check(text).action == check(text, community="wild").action == action


def test_a_community_can_be_stricter_than_the_floor(under):
    check = under('floor = ["insult-review"]\n[communities.7]\nthresholds.insult = 0.2')
    assert [check("silly").action, check("silly", community=7).action] == ["allow", "review"]


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("zork", "A ZORK!", ["ZORK"]),
        ("zork", "zorks azork zork9 zorké", []),
        (
            "zork",
            "ｚｏｒｋ z\u200bork z o r k zoooork z0rk",
            ["ｚｏｒｋ", "z\u200bork", "z o r k", "zoooork", "z0rk"],
        ),
        ("big zork", "big \n zork", ["big \n zork"]),
        ("ZÖRK", "zo\u0308rk", ["zo\u0308rk"]),
        ("zork", "你是zork吗", ["zork"]),
        ("傻瓜", "你这个傻瓜啊，傻 瓜", ["傻瓜", "傻 瓜"]),
        ("バカ", "お前はバカだ、ﾊﾞｶ", ["バカ", "ﾊﾞｶ"]),
        ("バカ", "バカンスに行く", []),
        ("バカ", "バカ ゲーム", ["バカ"]),
        ("@ss  f*@king z o r k\u200b", "@ss f*@king zork", ["@ss f*@king zork"]),
        ("🖕", "a🖕b", ["🖕"]),
        ("zork", "@zork https://a.example/zork", []),
        ("zork", "https://best-zork.example/a", ["best-zork.example"]),
        (
            "bad.example",
            "https://u:p@A.Bad.example:8/x www.bad.example",
            ["A.Bad.example", "www.bad.example"],
        ),
        ("https://bad.example/", "看bad.example吧 ｂａｄ.example.", ["bad.example", "ｂａｄ.example"]),
        ("HTTPS://WWW.Bad.example", "see bad.example", ["bad.example"]),
        ("bad.example", "https://b\u200bad.example", ["b\u200bad.example"]),
        (
            "bad.example",
            "https://b%61d%2Eexample/a http://bad.example%20",
            ["b%61d%2Eexample", "bad.example"],
        ),
        ("bad.example", "https://not%2dbad.example https://bad.example%2eorg", []),
        ("bücher.example", "https://XN--bcher-kva.example", ["XN--bcher-kva.example"]),
        ("bücher.example", "see xn--bcher-kva.example", ["xn--bcher-kva.example"]),
        ("xn--bcher-kva.example", "http://b%C3%BCcher.example", ["b%C3%BCcher.example"]),
        ("xn--bcher-kva.example", "see bücher.example, not bucher.example", ["bücher.example"]),
        ("bad.example", "https://xn--99999999999.bad.example", ["xn--99999999999.bad.example"]),
        ("xn--9kr716k.example", "去https://www.赌博.example看看", ["赌博.example"]),
        (
            "https://赌博.example/",
            "赌博.example xn--9kr716k.example",
            ["赌博.example", "xn--9kr716k.example"],
        ),
        ("zork", "https://xn--ib9b.zork.example", ["xn--ib9b.zork.example"]),
        ("g00gle.example", "google.example a.G00gle.example", ["a.G00gle.example"]),
        ("xn--pypal-4ve.example", "paypal.example p\u0430ypal.example", ["p\u0430ypal.example"]),
        ("bad.example", "b4d.example b a d.example", ["b4d.example", "b a d.example"]),
        ("bad.example", "look...www.bad.example -www.bad.example", ["www.bad.example"] * 2),
        ("bad.example", "ｈｔｔｐ：／／ｂａｄ．example", ["ｂａｄ．example"]),
        ("bad.example", "ＷＷＷ．bad.example", ["ＷＷＷ．bad.example"]),
        ("bad.example", "ＷＷＷ.bad.example", ["ＷＷＷ.bad.example"]),
        ("bad.example", "https://my_blog.bad.example/a", ["my_blog.bad.example"]),
        ("bad.example", "_https://bad.example_ _https://bad.example._", ["bad.example", "bad.example"]),
        ("bad.example", "not-bad.example https://bad.example.org https://bad.example@ok.example", []),
    ],
)
def test_a_list_matches_whole_words_and_hosts_as_they_were_typed(under, term, text, found):
    decision = under(f'lists = [{{id = "l", category = "own", terms = ["{term}"], severity = 2}}]')(text)
    assert quotes(decision) == found
    assert all(span.origin == "list" for span in decision.spans)
    label = decision.labels["own"]
    assert (decision.action, label.score, label.severity) == (("review", 1, 2) if found else ("allow", 0, 0))


def test_a_term_file_may_have_a_byte_order_mark_comments_and_hashtags(under, tmp_path):
    (tmp_path / "terms.txt").write_bytes("\ufeffzork\r\n\r\n# a comment\r\n#tag\r\n".encode())
    check = under('lists = [{id = "l", category = "own", file = "terms.txt"}]')
    assert quotes(check("zork # a comment #tag")) == ["zork", "#tag"]


def test_a_list_keeps_the_models_score_and_does_not_count_as_certainty(under):
    decision = under('lists = [{id = "l", category = "hate", terms = ["zork"], severity = 7}]')("zork")
    assert (decision.rules, decision.labels["hate"].score) == (["l", "hate-review"], 0.01)


def test_a_lists_span_and_the_models_do_not_overlap(under):
    decision = under('lists = [{id = "l", category = "insult", terms = ["fool"]}]')("you fool")
    assert [(span.text, span.origin) for span in decision.spans] == [("you", "model"), ("fool", "list")]


def test_patterns_see_both_the_text_as_typed_and_as_normalised(under):
    check = under(r"""lists = [{id = "l", category = "own", patterns = ['chat\.example/\w+', 'zork+y']}]""")
    assert quotes(check("😀 https://Chat.example/a1b2 z0rky")) == ["Chat.example/a1b2", "z0rky"]


def test_a_pattern_that_would_backtrack_for_ever_ends(under):
    check = under("""lists = [{id = "l", category = "own", patterns = ['(\\w+\\s?)+!']}]""")
    assert check("ab" * 40_000).action == "allow"


@pytest.mark.parametrize(
    ("allowed", "text", "left"),
    [
        ("noob", "what a NOOB", []),
        ("noob", "noob idiot", ["idiot"]),
        ("noob", "noob, damn", ["damn"]),
        ("fool", "you fool", ["you"]),
        ("idiot proof", "idiot proof, you idiot", ["idiot"]),
        ("the zork game", "the zork game", []),
        ("the zork game", "the zork game, zork", ["zork"]),
        ("big", "big deal", ["big deal"]),
        ("ok.bad.example", "https://ok.bad.example https://bad.example", ["bad.example"]),
        ("noob", "https://noob.bad.example", ["noob.bad.example"]),
        ("noob", "https://noob-zork.example", ["noob-zork.example"]),
        ("zork", "https://best-zork.example https://ﬁ-zork.example", []),
        ("zork", "https://ﬁ-zork.bad.example", ["ﬁ-zork.bad.example"]),
        ("ok.example", "https://zork.ok.example", []),
        ("google.example", "google.example or g00gle.example", ["g00gle.example"]),
    ],
)
def test_an_allowed_term_cancels_its_own_evidence_and_no_other(under, allowed, text, left):
    terms = ["zork", "big deal", "bad.example", "g00gle.example"]
    lists = f'lists = [{{id = "l", category = "own", terms = {terms}}}]'
    decision = under(f'allow = ["{allowed}"]\n{lists}')(text)
    assert quotes(decision) == left
    assert flagged(decision) == {span.category for span in decision.spans}


def test_repeating_an_allowed_term_does_not_crowd_out_the_real_evidence(under):
    decision = under('allow = ["noob"]')("noob " * MAX_EVIDENCE + "idiot")
    assert (decision.action, quotes(decision)) == ("review", ["idiot"])


def test_repeating_an_allowed_term_does_not_use_up_a_patterns_matches(under):
    check = under("""allow = ["zorky"]\nlists = [{id = "l", category = "own", patterns = ['zork']}]""")
    assert check("zorky zorky").action == "allow"
    assert check("zorky " * 2_000 + "zork").action == "review"


def test_an_allowed_term_inside_a_fallback_passage_clears_nothing(under):
    decision = under('allow = ["noob"]\nthresholds.hate = 0.01')("noob, and worse")
    assert [(span.text, span.origin) for span in decision.spans] == [(", and worse", "fallback")]
