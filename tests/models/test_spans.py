import regex

from showcause_models.reading import MAX_EVIDENCE
from showcause_models.spans import best_passage, marked_spans


def pieces(spelled):
    """'idi|ot' is two tokens."""
    offsets, position = [], 0
    for piece in regex.findall(r"[^| ]+| ", spelled):
        if piece != " ":
            offsets.append((position, position + len(piece)))
        position += len(piece)
    return spelled.replace("|", ""), offsets


def marked(spelled, tags):
    text, offsets = pieces(spelled)
    tokens = [index for index, tag in enumerate(tags) if tag in "BI"]
    inside = [{"O": 0.01, "?": 0.25}.get(tag, 0.9) for tag in tags]
    spans = marked_spans(text, offsets, tokens, inside, [tag == "B" for tag in tags])
    return [text[span.start : span.end] for span in spans]


def test_one_marked_piece_marks_its_whole_word():
    assert marked("you i|di|ot now", "OOBOO") == ["idiot"]
    assert marked("oh f|*|ck|ing no", "OOOBOO") == ["f*cking"]
    assert marked("you id|##|t now", "OBOOO") == ["id##t"]


def test_i_continues_a_span_and_b_starts_another():
    assert marked("stupid fool moron", "BIB") == ["stupid fool", "moron"]


def test_one_doubtful_token_joins_a_phrase_but_a_clear_one_or_a_longer_gap_does_not():
    assert marked("i am going to hurt you", "B?BIII") == ["i am going to hurt you"]
    assert marked("idiot and moron", "BOB") == ["idiot", "moron"]
    assert marked("idiot and a moron", "B??B") == ["idiot", "moron"]
    assert marked("such a fool", "??B") == ["fool"]


def test_punctuation_at_the_edges_is_not_evidence():
    assert marked('a "|fool|"|! ?', "OBIIIB") == ["fool"]


def test_chinese_tokens_are_not_widened():
    assert marked("你|是|白痴|啊", "OOBO") == ["白痴"]


def test_only_the_likeliest_spans_are_kept_and_in_order():
    text, offsets = pieces(" ".join(["fool"] * 80))
    spans = marked_spans(text, offsets, range(80), [index / 100 for index in range(80)], [True] * 80)
    assert [span.start for span in spans] == [start for start, _ in offsets[-MAX_EVIDENCE:]]


def test_the_fallback_is_the_peak_with_its_likely_neighbours():
    text, offsets = pieces("we will find you soon")
    passage = best_passage(text, offsets, [0.01, 0.05, 0.3, 0.2, 0.1])
    assert (text[passage.start : passage.end], passage.score) == ("find you", 0.3)
