"""/kernel with Redis and without: on small graphs, and on long texts that another process has seen.

    python -m benchmarks.redis_cache

Each server meets each input once, and the servers take turns.
"""

import time

import numpy as np

from benchmarks.common import met, print_header, print_row, trec
from benchmarks.hdag_sizes import texts
from benchmarks.serving import KERNEL, Connection, encoded, serving
from service.storage.cache import GATHERING_SECONDS
from tests.support.servers import RedisServer

TURNS = 10


def requests_for(inputs):
    pairs = zip(inputs[::2], inputs[1::2], strict=True)
    return [encoded("/kernel", {"a": a, "b": b, "kernel": KERNEL}) for a, b in pairs]


def measure(servers, requests):
    connections, times = [Connection(server) for server in servers], [[] for _ in servers]
    for turn in range(TURNS):
        for connection, taken in zip(connections, times, strict=True):
            taken += map(connection.timed, requests[turn::TURNS])
            time.sleep(2 * GATHERING_SECONDS)  # so that no server's writes slow the next one
    return times


def print_times(name, without, with_redis, average=np.median, most=None):
    ratio = average(with_redis) / average(without)
    target = f"at most {most}: {met(ratio <= most)}" if most else ""
    print_row(
        name, *(f"{1e3 * average(times):.2f} ms" for times in (without, with_redis)), f"{ratio:.2f}", target
    )


def main():
    graphs = [example["input"] for example in trec("train")]
    with (
        RedisServer() as redis,
        serving() as alone,
        serving(redis_url=redis.url) as first,
        serving(redis_url=redis.url) as second,
    ):
        measure([alone, first, second], requests_for(graphs[:200] + texts(400, 20)))
        print_header("Inputs", "Without Redis", "With Redis", "Ratio", "Target")
        without, with_redis = measure([alone, first], requests_for(graphs[200:5400]))
        print_times("TREC graphs, median", without, with_redis, most=1.1)
        print_times("TREC graphs, mean", without, with_redis, np.mean)
        for words in 1000, 3000:
            without, unseen, seen = measure([alone, first, second], requests_for(texts(words, 40)))
            print_times(f"Texts of {words:,} words, in the first process", without, unseen)
            print_times("The same, in a second process", without, seen)


if __name__ == "__main__":
    main()
