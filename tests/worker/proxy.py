"""A network between workers and Apache Kafka with faults that a single broker can't be made to show."""

import collections
import contextlib
import socket
import socketserver
import threading

from tests.support.processes import wait_until

PRODUCE, OFFSET_FETCH = 0, 9
UNKNOWN_SERVER_ERROR = (-1).to_bytes(2, signed=True)
STILL_LOADING = bytes(8) + (14).to_bytes(2)
"""OffsetFetch's reply, version 3: no throttling, no topics, and COORDINATOR_LOAD_IN_PROGRESS."""


class Proxy(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, kafka):
        super().__init__(("127.0.0.1", kafka.proxy_port), Relay)
        self.address = f"127.0.0.1:{kafka.proxy_port}"
        self.upstream = ("127.0.0.1", kafka.ports["proxied"])
        self.losing_writes = False
        """Whether messages vanish, while commits still get through."""
        self.lost_writes = 0
        self.failing_writes = False
        """Whether writes, of one partition each, are answered with UNKNOWN_SERVER_ERROR."""
        self.loading = 0
        """How many of the coming requests for a group's offsets are told that they are still being loaded."""
        self.requests = collections.Counter()

    def wait_for_a_chance_to_commit(self, workers=1):
        """Return once a write has been lost and a commit timer has fired since.

        A worker asks for its lag half as often as it commits, so those requests serve as its clock.
        """
        wait_until(lambda: self.lost_writes, "a write to lose")
        enough = self.requests[OFFSET_FETCH] + 2 * workers
        wait_until(lambda: self.requests[OFFSET_FETCH] >= enough, "the workers to look at their lag")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.refused, self.failed = set(), set()
        with contextlib.suppress(OSError), socket.create_connection(self.server.upstream) as broker:
            threading.Thread(target=self.relay_replies, args=[broker], daemon=True).start()
            try:
                self.relay_requests(broker)
            finally:
                broker.shutdown(socket.SHUT_RDWR)

    def relay_requests(self, broker):
        cut = False
        while size := self.rfile.read(4):
            request = self.rfile.read(int.from_bytes(size))
            kind = int.from_bytes(request[:2])
            self.server.requests[kind] += 1
            if kind == PRODUCE and self.server.losing_writes:
                self.server.lost_writes += 1
                cut = True  # TCP never delivers what follows a hole.
            if kind == PRODUCE and self.server.failing_writes:
                self.failed.add(request[4:8])
            if kind == OFFSET_FETCH and self.server.loading:
                self.server.loading -= 1
                self.refused.add(request[4:8])
            if not cut:
                broker.sendall(size + request)

    def relay_replies(self, broker):
        with contextlib.suppress(OSError), broker.makefile("rb") as replies:
            while size := replies.read(4):
                reply = replies.read(int.from_bytes(size))
                if (correlation := reply[:4]) in self.refused:
                    reply = correlation + STILL_LOADING
                    size = len(reply).to_bytes(4)
                elif correlation in self.failed:
                    # After the count of topics, a name, the count of partitions, and a number.
                    code = 10 + int.from_bytes(reply[8:10]) + 8
                    reply = reply[:code] + UNKNOWN_SERVER_ERROR + reply[code + 2 :]
                self.request.sendall(size + reply)
        with contextlib.suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)
