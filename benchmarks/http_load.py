"""What HTTP costs beside `scan`, and what overload does to the server's memory.

    python -m benchmarks.http_load COMMENTS.tsv

Each line's first column is a post. Both commands run the model on one thread, with the cache off.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import resource
import subprocess
import sys
import time
from collections import defaultdict
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import uvloop

from benchmarks.scanning import scan

SHOWCAUSE = [sys.executable, "-m", "showcause_cli"]
ENGINE = ["--threads", "1", "--cache-size", "0"]
CLIENTS = 32
OVERLOAD = 10
MOST_IN_HAND = 3000
"""A client that falls behind would otherwise open connections until it has no files left."""


@contextlib.contextmanager
def serving():
    with subprocess.Popen([*SHOWCAUSE, "serve", "--port", "0", *ENGINE], stderr=subprocess.PIPE) as server:
        try:
            yield psutil.Process(server.pid), Client(json.loads(server.stderr.readline())["url"])
        finally:
            server.terminate()


class Client:
    """Bare HTTP/1.1 on kept connections: a full client can't offer ten times the load from one core."""

    def __init__(self, url):
        self.address = urlsplit(url).hostname, urlsplit(url).port
        self.idle = []
        self.unanswered = 0
        self.seconds = defaultdict(list)

    async def post(self, body):
        started = time.perf_counter()
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection(*self.address)
        writer.write(
            b"POST /v1/decisions HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
        )
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except (ConnectionError, asyncio.IncompleteReadError):  # as past --max-connections
            writer.close()
            self.unanswered += 1
            return
        await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
        self.idle.append((reader, writer))
        self.seconds[int(head.split()[1])].append(time.perf_counter() - started)

    def mean_batch(self):
        with contextlib.closing(HTTPConnection(*self.address)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        values = dict(line.rsplit(" ", 1) for line in lines)
        return float(values["showcause_http_batch_posts_sum"]) / float(
            values["showcause_http_batch_posts_count"]
        )

    def report(self):
        for status, seconds in sorted(self.seconds.items()):
            median, p99 = np.percentile(seconds, [50, 99]) * 1e3
            print(f"  {status}: {len(seconds):,} replies, median {median:.0f} ms, p99 {p99:.0f} ms")
        print(f"  closed with no reply: {self.unanswered:,}")
        self.seconds.clear()


async def closed_loop(server, client, bodies):
    """Give posts per CPU-second of the server, and posts a second."""
    waiting = iter(bodies)

    async def one_client():
        for body in waiting:
            await client.post(body)

    cpu, started = sum(server.cpu_times()[:2]), time.perf_counter()
    await asyncio.gather(*(one_client() for _ in range(CLIENTS)))
    assert set(client.seconds) == {200}
    assert not client.unanswered
    return len(bodies) / (sum(server.cpu_times()[:2]) - cpu), len(bodies) / (time.perf_counter() - started)


async def open_loop(server, client, bodies, rate, seconds):
    """Send at `rate` while there is room. Give the rate reached, and memory at each tenth of the run."""
    posts, sent, memory, started = itertools.cycle(bodies), 0, [], time.perf_counter()
    async with asyncio.TaskGroup() as requests:
        while (elapsed := time.perf_counter() - started) < seconds:
            room = MOST_IN_HAND - len(asyncio.all_tasks())
            for _ in range(min(room, int(elapsed * rate) - sent)):
                requests.create_task(client.post(next(posts)))
                sent += 1
            if elapsed >= seconds * (len(memory) + 1) / 10:
                memory.append(server.memory_info().rss)
            await asyncio.sleep(0.005)
        memory.append(server.memory_info().rss)
    return sent / elapsed, memory


async def main(texts, seconds):
    bodies = [json.dumps({"text": text}).encode() for text in texts]
    # Starting up is taken off scan's time, as it is not in the server's.
    scanned = (len(texts) - 1) / (scan(texts).cpu_seconds - scan(texts[:1]).cpu_seconds)
    print(f"scan: {scanned:.0f} posts per CPU-second, on {len(bodies):,} posts")
    with serving() as (server, client):
        efficiency, capacity = await closed_loop(server, client, bodies)
        print(
            f"serve, {CLIENTS} clients: {efficiency:.0f} per CPU-second, {efficiency / scanned:.0%} of scan"
        )
        print(f"  {capacity:.0f} posts a second, in batches of {client.mean_batch():.1f}")
        client.report()
        offered, memory = await open_loop(server, client, bodies, OVERLOAD * capacity, seconds)
        print(f"serve, offered {offered:.0f} a second ({offered / capacity:.1f} times that) for {seconds} s")
        print("  MB at each tenth:", *(f"{size / 1e6:.0f}" for size in memory))
        client.report()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comments", type=Path)
    parser.add_argument("--posts", type=int, help="use only the first so many")
    parser.add_argument("--seconds", type=int, default=60, help="of overload")
    options = parser.parse_args()
    lines = options.comments.read_text("utf-8").splitlines()[: options.posts]
    posts = [line.split("\t")[0] for line in lines]
    # Each request in hand is an open connection, here and in the server.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    uvloop.run(main(posts, options.seconds))
