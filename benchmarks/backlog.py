"""A worker's memory while it works off a backlog, on Apache Kafka and Redis.

    python -m benchmarks.backlog DATA [--posts 1000000] [--model DIR]

The backlog repeats the comments of DATA/test/goemotions/dev.tsv. The model runs inside the worker.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.end_to_end import records
from benchmarks.held_out import comments
from tests.support.kafka import Kafka
from tests.support.redis import RedisServer
from tests.support.worker import Site


def peaks_by_tenth(worker, total):
    """The most resident memory seen in each tenth of the backlog, in MB."""
    process = psutil.Process(worker.child.pid)
    peaks = [0.0] * 10
    while (done := worker.metric("showcause_records_total")) < total:
        tenth = int(10 * done / total)
        peaks[tenth] = max(peaks[tenth], process.memory_info().rss / 1e6)
        time.sleep(0.5)
    return peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--model", type=Path, help="a bundle other than the default")
    arguments = parser.parse_args()
    backlog = itertools.islice(itertools.cycle(records("comment", comments(arguments.data))), arguments.posts)

    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(Path(folder)) as kafka,
        RedisServer(Path(folder)) as redis,
        Site(kafka, Path(folder), arguments.model, partitions=6) as site,
    ):
        while part := list(itertools.islice(backlog, 50_000)):
            site.publish(part)
        worker = site.start(redis_url=redis.url)
        peaks = peaks_by_tenth(worker, arguments.posts)
        worker.wait_for(lambda: site.lag() == 0, "the lag is 0")
        print(f"{worker.metric('showcause_decisions_total'):,.0f} decisions, lag {site.lag()}")
    print("peak MB in each tenth of the backlog:", *(f"{peak:.0f}" for peak in peaks))


if __name__ == "__main__":
    main()
