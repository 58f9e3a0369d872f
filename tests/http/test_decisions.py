import gzip
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from showcause import Moderator
from tests.http.conftest import POLICY
from tests.http.messages import BODIES
from tests.http.server import KEY

ROUTES = list(BODIES)


def test_a_post_gets_the_decision_that_python_callers_get(server, tiny_bundle):
    over_http = server.decide({"id": 7, "text": "😀 darn idiot", "community": "kids"}).json()
    with Moderator(model=tiny_bundle, policy=POLICY) as moderator:
        direct = moderator.check("😀 darn idiot", id=7, community="kids").to_dict()
    assert over_http | {"decided_at": ""} == direct | {"decided_at": ""}
    assert over_http["action"] == "block"
    assert [span["utf16"] for span in over_http["spans"]] == [[3, 7], [8, 13]]


@pytest.mark.parametrize("texts", [[], ["idiot"], ["fine", "idiot", "", "idiot"]])
def test_a_list_gets_a_list_in_its_order(server, texts):
    decisions = server.decide([{"id": i, "text": text} for i, text in enumerate(texts)]).json()
    expected = [(i, "review" if text == "idiot" else "allow") for i, text in enumerate(texts)]
    assert [(decision["id"], decision["action"]) for decision in decisions] == expected


def test_half_an_emoji_under_any_content_type_is_moderated(server):
    body = rb'{"id": 123456789012345678901234567890, "text": "\ud83d idiot"}'
    decision = server.client.post(ROUTES[0], content=body, headers={"Content-Type": "text/plain"}).json()
    assert decision["id"] == 123456789012345678901234567890
    assert [(span["start"], span["text"]) for span in decision["spans"]] == [(2, "idiot")]


def test_a_text_too_long_to_read_whole_goes_to_review(server):
    decision = server.decide({"text": " " * 100_000 + "idiot"}).json()
    assert (decision["truncated"], decision["action"]) == (True, "review")


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b"", "not_json", "JSON"),
        (b'{"text": "\xff"}', "not_json", "UTF-8"),
        (b"[" * 100_000, "too_deep", "nested"),
        (b'"idiot"', "not_an_object", "object"),
        (b'{"body": "idiot"}', "no_text", "'text'"),
        (b'[{"text": "a"}, {"text": 1}]', "bad_text", "post 1"),
        (b"[" + b'{"text": "a"},' * 10 + b'{"text": "a"}]', "too_many_posts", "limit is 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_gets_400_and_its_cause(server, body, code, words):
    response = server.client.post(ROUTES[0], content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (400, code)
    assert words in response.json()["error"]["message"]


def test_a_body_announced_as_too_large_is_refused_before_it_is_sent(server):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), 60) as connection:
        connection.sendall(
            f"POST /v1/decisions?key={KEY} HTTP/1.1\r\nContent-Length: 1000001\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("route", ROUTES)
def test_a_chunked_body_past_the_limit_gets_413(server, route):
    response = server.client.post(route, content=iter([b" " * 500_001] * 2))
    assert response.status_code == 413
    assert "1,000,000 bytes" in response.json()["error"]["message"]


@pytest.mark.parametrize("route", ROUTES)
def test_a_compressed_body_gets_415(server, route):
    response = server.client.post(route, content=gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})
    assert response.status_code == 415
    assert "Content-Encoding" in response.json()["error"]["message"]


def test_a_charset_given_as_the_content_encoding_is_not_taken_for_compression(server):
    response = server.client.post("/v1/decisions", json={"text": ""}, headers={"Content-Encoding": "UTF-8"})
    assert response.status_code == 200


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("query", ["", "?key=", "?key=wrong", "?key=%F0%9F%98%80"])
def test_a_missing_or_wrong_key_gets_401(server, route, query):
    response = httpx.post(server.url + route + query, json={"text": "a"}, trust_env=False, timeout=60)
    assert response.status_code == 401
    assert set(response.json()) == {"error"}


def test_neither_a_key_in_the_address_nor_a_post_reaches_logs_or_metrics(server):
    before = server.metric("showcause_http_requests_total", api="decisions", status="200")
    for post, status in (({"text": "zanzibar idiot"}, 200), ({"text": ["zanzibar"]}, 400)):
        response = httpx.post(f"{server.url}/v1/decisions?key={KEY}", json=post, trust_env=False, timeout=60)
        assert response.status_code == status
    assert server.metric("showcause_http_requests_total", api="decisions", status="200") == before + 1
    seen = server.output() + server.client.get("/metrics").text
    assert KEY not in seen
    assert "zanzibar" not in seen


@pytest.mark.parametrize("route", ["/", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics"])
def test_pages_and_probes_need_no_key(server, route):
    assert httpx.get(server.url + route, trust_env=False, timeout=60).status_code == 200
