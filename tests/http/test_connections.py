import contextlib
import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from tests.http.server import Server

BODY = b'{"text": "hello"}'
HEAD = b"POST /v1/decisions HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n" % len(BODY)


class Client:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)

    def begin(self):
        """Returns once the server has the request in hand, and waits for its body."""
        self.socket.sendall(HEAD + b"expect: 100-continue\r\n\r\n")
        assert self.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        return self

    def finish(self):
        self.socket.sendall(BODY)
        with HTTPResponse(self.socket) as reply:
            reply.begin()
            reply.read()
            return reply.status

    def was_closed(self):
        with contextlib.suppress(ConnectionResetError):
            return self.socket.recv(1) == b""
        return True


@pytest.fixture
def small(tmp_path, tiny_bundle):
    with Server(tmp_path, "--model", tiny_bundle, "--max-connections", "3") as server:
        yield server


@pytest.fixture
def connect(small):
    with contextlib.ExitStack() as sockets:

        def one():
            client = Client(small)
            sockets.enter_context(client.socket)
            return client

        yield one


def test_the_longest_idle_connection_makes_room_and_a_request_in_hand_is_kept(small, connect):
    busy, reused, silent = connect().begin(), connect(), connect()
    assert silent.begin().finish() == reused.begin().finish() == 200
    assert small.metric("showcause_http_dropped_connections_total") == 1
    assert silent.was_closed()
    assert busy.finish() == reused.begin().finish() == 200


def test_clients_that_vanish_before_their_request_is_whole_shut_nobody_out(small, connect):
    vanished = [connect() for _ in range(3)]
    vanished[1].socket.sendall(HEAD)
    assert [client.finish() for client in [connect().begin() for _ in vanished]] == [200] * 3
    assert all(client.was_closed() for client in vanished)


def test_a_new_connection_is_closed_when_all_the_others_have_a_request_in_hand(connect):
    busy = [connect().begin() for _ in range(3)]
    assert connect().was_closed()
    assert [client.finish() for client in busy] == [200] * 3
    assert connect().begin().finish() == 200
