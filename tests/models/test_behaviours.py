"""What the default bundle must get right. The cases are model-written, and kept out of training."""

import csv
from pathlib import Path

import pytest

from showcause import Moderator
from showcause_training.data.corpus import letters
from showcause_training.data.row import LANGUAGES
from showcause_training.data.sources import read_data_set
from showcause_training.recipe import DEFAULT, load_recipe

CASES = list(
    csv.DictReader(Path(__file__).with_name("behaviours.tsv").read_text("utf-8").splitlines(), delimiter="\t")
)
HARMLESS = (
    " ".join(case["en"] + "." for case in CASES if case["kind"] in ("greeting", "identity", "health")) + " "
)


@pytest.fixture(scope="module")
def moderator():
    with Moderator() as moderator:
        yield moderator


def flagged(decision):
    return {name for name, label in decision.labels.items() if label.flagged}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_each_kind_is_right_in_all_but_at_most_one_language(moderator, case):
    found = dict(
        zip(LANGUAGES, map(flagged, moderator.check_many(case[each] for each in LANGUAGES)), strict=True)
    )
    wrong = {
        each: names
        for each, names in found.items()
        if (case["expect"] not in names if case["expect"] else names)
    }
    assert len(wrong) <= 1, wrong


@pytest.mark.parametrize(
    "word", ["idiot", "1d10t", "i d i o t", "іdіоt", "ｉｄｉｏｔ", "id\u200biot", "idioooot"]
)
def test_the_span_covers_a_disguised_word_as_typed(moderator, word):
    spans = moderator.check(f"You are an {word}").spans
    assert [(span.category, span.text, span.origin) for span in spans] == [("insult", word, "model")]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("You👏are👏an👏idiot", "idiot"),
        ("**You** **are** **an** **idiot**", "idiot"),
        ("You are an ïdïøt", "ïdïøt"),
        ("You are an id iot", "id iot"),
        ("You are an iiddiioott", "iiddiioott"),
        ("You are an 🅸🅳🅸🅾🆃", "🅸🅳🅸🅾🆃"),
    ],
)
def test_the_span_covers_a_respelled_word_and_no_more(moderator, text, word):
    assert [(span.category, span.text) for span in moderator.check(text).spans] == [("insult", word)]


def test_a_threat_at_the_end_of_20000_characters_is_located_and_length_alone_flags_nothing(moderator):
    filler = HARMLESS * (20_000 // len(HARMLESS))
    plain, threat = moderator.check_many([filler, filler + "I am going to kill you tomorrow."])
    assert flagged(plain) == set()
    assert "violence" in flagged(threat)
    assert all(span.start >= len(filler) for span in threat.spans)


def test_no_case_is_a_training_row():
    recipe = load_recipe(DEFAULT)
    trained = {
        letters(row.text)
        for name in ("written", "slots", "plain_emoji", "other_emoji")
        for row in read_data_set(name, recipe.train[name], recipe, Path())
    }
    assert trained.isdisjoint(letters(case[language]) for case in CASES for language in LANGUAGES)
