"""Round trips of one request at a time on loopback, each with TREC graphs that the server has not seen.

    python -m benchmarks.latency [--redis]

The routes take turns, so that a slow moment of the machine meets them all.
"""

import argparse
import threading

import numpy as np

from benchmarks.common import met, trec
from benchmarks.serving import KERNEL, Connection, encoded, serving, train_trec

TARGETS = {"/classify": ("/livez", 2), "/explain": ("/kernel", 5)}


def requests_for(graphs):
    pairs = [{"a": a, "b": b, "kernel": KERNEL} for a, b in zip(graphs[::2], graphs[1::2], strict=True)]
    return {
        "/livez": [encoded("/livez")] * len(graphs),
        "/classify": [encoded("/classify", {"model": "trec", "inputs": [graph]}) for graph in graphs],
        "/kernel": [encoded("/kernel", pair) for pair in pairs],
        "/explain": [encoded("/explain", pair) for pair in pairs],
    }


def measure(connection, requests, turns=10):
    times = {route: [] for route in requests}
    for turn in range(turns):
        for route, waiting in requests.items():
            times[route] += map(connection.timed, waiting[turn::turns])
    return times


def probes_during_training(server, connection):
    training = threading.Thread(target=train_trec, args=(server,))
    training.start()
    times = []
    while training.is_alive():
        times.append(connection.timed(encoded("/livez")))
        training.join(0.01)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redis", action="store_true", help="with a Redis server as the cache")
    with serving(parser.parse_args().redis) as server:
        connection = Connection(server)
        probes = probes_during_training(server, connection)
        measure(connection, requests_for([example["input"] for example in trec("train")[:300]]))
        times = measure(connection, requests_for([example["input"] for example in trec("test")]))
    print("| Route | Median, µs | p99, µs | Ratio | Target |\n|---|---|---|---|---|")
    for route, seconds in {**times, "/livez while TREC is trained": probes}.items():
        base, most = TARGETS.get(route, ("/livez", None))
        ratio = np.median(seconds) / np.median(times[base])
        target = f"at most {most}: {met(ratio <= most)}" if most else ""
        median, p99 = 1e6 * np.percentile(seconds, [50, 99])
        print(f"| {route} | {median:,.0f} | {p99:,.0f} | {ratio:.2f} × {base} | {target} |")


if __name__ == "__main__":
    main()
