import pytest

from showcause.markup import visible
from tests.core.scripted import decide, engine_for, quotes


@pytest.mark.parametrize(
    ("markup", "source", "seen"),
    [
        ("html", "a<p class=x>b</P>c<br/>d", "a\nb\nc\nd"),
        ("html", "a<center>b</center>c<fieldset><legend>d</legend>e", "a\nb\nc\n\nd\ne"),
        ("html", """<a title="1 > 0" href='<x>' hidden>b</a>""", "b"),
        ("html", "&lt;b&gt; &amp;amp; &#105;&#x69; &nosuch; R&D", "<b> &amp; ii &nosuch; R&D"),
        ("html", "a<!-- x -->b<!-->c<!-- y --!>d<script>if (1<2) e()</script><style>p{}</STYLE>", "abcd"),
        ("html", "1 < 2 > 0 <3 <b never closed", "1 < 2 > 0 <3 <b never closed"),
        ("html", "<!-- never closed <script>either", "<!-- never closed either"),
        ("html", "<a title=it's>seen<b x='>", "<a title=it's>seen<b x='>"),
        ("markdown", "**a** _b_ ~~c~~ ||d|| ***e*** **f *g* h**", "a b c d e f g h"),
        ("markdown", "f**k snake_case_name 2 * 3 * 4", "f**k snake_case_name 2 * 3 * 4"),
        ("markdown", "*a\n\nb*", "*a\n\nb*"),
        ("markdown", "# a\n> > b\n- c", "a\nb\nc"),
        ("markdown", '[a](https://x.example/(1) "t") ![b](c.png) [d](not a link)', "a b [d](not a link)"),
        ("markdown", r"`*a* <b>` \*b\* <you fool> <b>c</b>", "*a* <b> *b* <you fool> c"),
    ],
)
def test_markup_is_read_as_what_a_reader_sees(markup, source, seen):
    assert visible(source, markup).rewritten.text == seen


@pytest.mark.parametrize(
    ("markup", "text", "evidence", "redacted"),
    [
        ("html", "id<b>io</b>t", ["id", "io", "t"], "##<b>##</b>#"),
        ("html", "<i>&#105;diot</i>", ["&#105;diot"], "<i>##########</i>"),
        ("html", "you <b> fool</b>", ["you", "fool"], "### <b> ####</b>"),
        ("html", '<p class="idiot">hello</p>', [], '<p class="idiot">hello</p>'),
        ("html", "<td>id</td><td>iot</td>", [], "<td>id</td><td>iot</td>"),
        ("markdown", "id**io**t", ["id", "io", "t"], "##**##**#"),
        ("markdown", "[idiot](/idiot)", ["idiot"], "[#####](/idiot)"),
        ("plain", "@idiot https://a.example/idiot", [], "@idiot https://a.example/idiot"),
        ("plain", "<p idiot>", ["idiot"], "<p #####>"),
    ],
)
def test_a_word_is_found_across_markup_and_markup_is_never_evidence(markup, text, evidence, redacted):
    decision = decide(engine_for(), text, markup=markup)
    assert (quotes(decision), decision.redact(text, mask="#")) == (evidence, redacted)


@pytest.mark.parametrize(
    ("markup", "text"),
    [("html", '<a href="//bad.example/x">a</a>'), ("markdown", "[a](https://bad.example)")],
)
def test_a_list_sees_the_host_behind_a_link(under, markup, text):
    check = under('lists = [{id = "l", category = "own", terms = ["bad.example"]}]')
    assert quotes(check(text, markup=markup)) == ["bad.example"]


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("https:&#x2F;&#x2F;bad.example&#x2F;x", "bad.example"),
        ("//bad&#46;example?a&amp;b", "bad&#46;example"),
    ],
)
def test_a_list_sees_the_host_behind_a_link_that_is_written_with_entities(under, target, host):
    check = under('lists = [{id = "l", category = "own", terms = ["bad.example"]}]')
    assert quotes(check(f'&amp; <a href="{target}">a</a>', markup="html")) == [host]
