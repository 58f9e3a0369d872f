"""Google's own client, with only its address and key changed."""

import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from showcause_cli.http.perspective import summary_score
from tests.http.messages import decision_with
from tests.http.server import KEY

CATEGORIES = {
    "IDENTITY_ATTACK": "hate",
    "INSULT": "insult",
    "PROFANITY": "profanity",
    "THREAT": "violence",
    "SEXUALLY_EXPLICIT": "sexual",
}


def client_of(server, key):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )


@pytest.fixture
def analyze(server):
    with client_of(server, KEY) as client:
        yield (
            lambda text, attributes, **more: (
                client.comments()
                .analyze(body={"comment": {"text": text}, "requestedAttributes": attributes, **more})
                .execute()
            )
        )


def ranges(response, attribute):
    return [(span["begin"], span["end"]) for span in response["attributeScores"][attribute]["spanScores"]]


def test_all_seven_attributes_are_scored_and_the_token_comes_back(server, analyze):
    wanted = {name: {} for name in (*CATEGORIES, "TOXICITY", "SEVERE_TOXICITY")}
    response = analyze("hello 😀", wanted, clientToken="t-1", languages=["en"], doNotStore=True)
    labels = server.decide({"text": "hello 😀"}).json()["labels"]
    assert set(response["attributeScores"]) == set(wanted)
    for attribute, category in CATEGORIES.items():
        summary = response["attributeScores"][attribute]["summaryScore"]
        assert summary == {"value": labels[category]["score"], "type": "PROBABILITY"}
    assert ranges(response, "TOXICITY") == [(0, 8)]
    assert (response["clientToken"], response["languages"]) == ("t-1", ["en"])


def test_spans_count_utf16_units_and_merge_where_categories_overlap(analyze):
    response = analyze(
        "😀😀 kill that idiot", {"INSULT": {}, "TOXICITY": {}, "PROFANITY": {}}, spanAnnotations=True
    )
    assert ranges(response, "INSULT") == [(15, 20)]
    assert ranges(response, "TOXICITY") == [(5, 20)]
    assert ranges(response, "PROFANITY") == [(0, 20)]


def test_a_score_below_its_threshold_is_left_out(analyze):
    score = analyze("hello", {"INSULT": {}})["attributeScores"]["INSULT"]["summaryScore"]["value"]
    assert "INSULT" in analyze("hello", {"INSULT": {"scoreThreshold": score}})["attributeScores"]
    response = analyze("hello", {"INSULT": {"scoreThreshold": score + 0.001}, "THREAT": {}})
    assert list(response["attributeScores"]) == ["THREAT"]


def test_snake_case_nulls_and_quoted_booleans_are_read_as_google_reads_them(server):
    body = {
        "comment": {"text": "oh darn", "type": None},
        "requested_attributes": {"PROFANITY": {"score_threshold": None}},
        "span_annotations": "true",
        "community_id": "kids",
        "languages": None,
    }
    response = server.client.post("/v1alpha1/comments:analyze", json=body).json()
    assert ranges(response, "PROFANITY") == [(3, 7)]
    assert response["languages"] == ["und"]
    assert "clientToken" not in response


@pytest.mark.parametrize(
    ("text", "attributes", "error_type"),
    [
        ("", {"TOXICITY": {}}, "COMMENT_EMPTY"),
        (" " * 100_001, {"TOXICITY": {}}, "COMMENT_TOO_LONG"),
        ("hello", {}, "NO_REQUESTED_ATTRIBUTES"),
        ("hello", {"FLIRTATION": {}}, "INVALID_REQUEST"),
        ("hello", {"TOXICITY": {"scoreType": "PERCENTILE"}}, "INVALID_REQUEST"),
    ],
    ids=["empty", "long", "no attribute", "unknown attribute", "score type"],
)
def test_a_bad_request_has_perspectives_error_type(analyze, text, attributes, error_type):
    with pytest.raises(HttpError) as refused:
        analyze(text, attributes)
    assert (refused.value.status_code, refused.value.error_details[0]["errorType"]) == (400, error_type)


def test_too_many_attributes_are_refused_for_their_number(analyze):
    with pytest.raises(HttpError) as refused:
        analyze("hello", {str(number): {} for number in range(65)})
    assert refused.value.error_details[0]["errorType"] == "INVALID_REQUEST"
    assert "at most 64 items" in refused.value.reason


def test_a_wrong_key_raises_the_clients_own_error(server):
    with client_of(server, "wrong") as client, pytest.raises(HttpError) as refused:
        client.comments().analyze(body={"comment": {"text": "a"}}).execute()
    assert refused.value.status_code == 401


def test_a_cry_for_help_is_not_toxic_though_abuse_is():
    assert summary_score(decision_with(0.98, self_harm=(0.97, 6), insult=(0.02, 0)), "TOXICITY") == 0.02
    assert summary_score(decision_with(0.98, self_harm=(0.01, 0), insult=(0.9, 2)), "TOXICITY") == 0.98


@pytest.mark.parametrize(("severity", "expected"), [(0, 0), (3, 0), (4, 0.3), (6, 0.9), (7, 0.9)])
def test_severe_toxicity_follows_severity(severity, expected):
    decision = decision_with(violence=(0.9, severity), insult=(0.99, 2))
    assert summary_score(decision, "SEVERE_TOXICITY") == pytest.approx(expected)
