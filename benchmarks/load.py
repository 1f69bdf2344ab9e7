"""Many clients at once on loopback, with Redis. Every answer is checked against the library's.

    python -m benchmarks.load [--clients 64] [--seconds 300] [--workers 1]

Of 20 requests, 16 classify one TREC graph, 3 compare two, and 1 asks for a matrix of 20.
"""

import argparse
import asyncio
import random
import time
from collections import Counter

import numpy as np
import orjson
import psutil

from benchmarks.common import met, trec
from benchmarks.serving import KERNEL, encoded, serving, status_and_length, train_trec
from hdag_core import kernel_from_spec
from hdag_core.formats.models import open_model

MIX = {"/classify": 16, "/kernel": 3, "/gram": 1}
VALUES_OF = {
    "/classify": lambda reply: list(reply["predictions"][0]["scores"].values()),
    "/kernel": lambda reply: reply["value"],
    "/gram": lambda reply: reply["matrix"],
}
FLAT = 1.05  # of the memory after the first fifth of the run


def cases_for(server):
    """For each route, requests and their right values."""
    graphs = [example["input"] for example in trec("test")]
    scores = open_model(server.client.get("/models/trec/file").content).scores(graphs)
    gram = kernel_from_spec(KERNEL).gram(graphs)
    cases = {route: [] for route in MIX}
    for i, graph in enumerate(graphs):
        some = slice(i, i + 20)
        for route, body, values in [
            ("/classify", {"model": "trec", "inputs": [graph]}, scores[i]),
            ("/kernel", {"a": graph, "b": graphs[i - 1], "kernel": KERNEL}, gram[i, i - 1]),
            ("/gram", {"rows": graphs[some], "kernel": KERNEL}, gram[some, some]),
        ]:
            cases[route].append((encoded(route, body), values))
    return cases


async def client(port, cases, end, chance, times, outcomes):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while time.monotonic() < end:
        [route] = chance.choices(list(MIX), MIX.values())
        request, values = chance.choice(cases[route])
        started = time.perf_counter()
        writer.write(request)
        status, length = status_and_length(await reader.readuntil(b"\r\n\r\n"))
        body = await reader.readexactly(length)
        times[route].append(time.perf_counter() - started)
        if status == 200:
            error = np.abs(VALUES_OF[route](orjson.loads(body)) - values).max()
            status = "right" if error < 1e-9 else "wrong"
        outcomes[status] += 1
    writer.close()


async def run(server, cases, clients, seconds):
    times, outcomes, memory = {route: [] for route in MIX}, Counter(), []
    end = time.monotonic() + seconds
    running = asyncio.gather(
        *(client(server.port, cases, end, random.Random(i), times, outcomes) for i in range(clients))
    )
    main_process = psutil.Process(server.process.pid)
    for _ in range(5):
        await asyncio.sleep(seconds / 5)
        memory.append(sum(process.memory_info().rss for process in [main_process, *main_process.children()]))
    await running
    return times, outcomes, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    with serving(redis=True, workers=options.workers) as server:
        train_trec(server)
        times, outcomes, memory = asyncio.run(
            run(server, cases_for(server), options.clients, options.seconds)
        )
    print("| Route | Requests a second | p50, ms | p99, ms |\n|---|---|---|---|")
    for route, seconds in {**times, "all": np.concatenate(list(times.values()))}.items():
        p50, p99 = 1e3 * np.percentile(seconds, [50, 99])
        print(f"| {route} | {len(seconds) / options.seconds:,.0f} | {p50:.1f} | {p99:.1f} |")
    print(f"\nAnswers: {dict(outcomes)}; all right: {met(set(outcomes) == {'right'})}")
    megabytes = ", ".join(f"{used / 1e6:,.0f}" for used in memory)
    print(f"Memory after each fifth, MB: {megabytes}; flat: {met(max(memory) <= FLAT * memory[0])}")


if __name__ == "__main__":
    main()
