import pytest

from showcause_training.data.labelled import parse_row

ROW = {"text": "an idiot", "labels": {"insult": 1}}


@pytest.mark.parametrize("field", ["spans", "severity", "language", "id", "decision_id"])
def test_an_optional_field_that_is_null_is_absent(field):
    assert parse_row(ROW | {field: None}) == parse_row(ROW)


def test_numbers_are_read_as_a_data_frame_with_gaps_writes_them():
    row = parse_row(ROW | {"id": 7.0, "severity": {"insult": 3.0, "hate": None}})
    assert row.severity == {"insult": 3}
    with pytest.raises(ValueError, match="severity"):
        parse_row(ROW | {"severity": {"insult": 3.5}})


def test_a_column_that_can_name_no_category_is_named():
    with pytest.raises(ValueError, match="'self harm' is read as a category, so its name"):
        parse_row({"text": "hello", "self harm": "0"})


def test_an_unknown_fields_name_cannot_drive_the_terminal():
    with pytest.raises(ValueError, match="unknown field") as caught:
        parse_row(ROW | {"\x1b]0;title\x07": 1})
    assert str(caught.value).isprintable()


def test_a_bare_severity_is_refused_with_the_form_to_use():
    with pytest.raises(ValueError, match="for each category"):
        parse_row({"text": "you idiot", "insult": "1", "severity": "3"})
