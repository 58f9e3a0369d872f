import json
import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from tests.http.server import KEY

BODY = b'{"text": "idiot"}'
FRAMED = {
    "length": b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY),
    "chunked": b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY),
}


def offer(connection="Upgrade, HTTP2-Settings"):
    """The headers of Java's `HttpClient`, and of `curl --http2`."""
    return (
        f"POST /v1/decisions?key={KEY} HTTP/1.1\r\nHost: x\r\nConnection: {connection}\r\n"
        "Upgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"
    ).encode()


@pytest.fixture
def connection(server):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60) as opened:
        yield opened


def ask(connection, request):
    connection.sendall(request)
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read()


@pytest.mark.parametrize("framing", FRAMED)
def test_each_request_that_offers_http2_keeps_its_body(connection, framing):
    for head in (offer(), offer(), offer("Upgrade, close")):
        status, body = ask(connection, head + FRAMED[framing])
        assert (status, json.loads(body).get("action")) == (200, "review")


def test_a_body_that_comes_after_the_offer_is_read(connection):
    connection.sendall(offer() + b"Expect: 100-continue\r\n" + FRAMED["length"].removesuffix(BODY))
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    assert ask(connection, BODY)[0] == 200


@pytest.mark.parametrize(("sent", "status"), [(b"CONNECT / HTTP/1.1\r\n\r\n", 405), (b"nonsense\r\n", 400)])
def test_connect_and_nonsense_are_refused(connection, sent, status):
    assert ask(connection, sent)[0] == status
