"""What training announces, beside the processor time and the memory that it then takes, with its workers'.

Each case runs in a process of its own, on the TREC graphs at max_size 2. A small run comes first, so that
imports, compiled code and idle workers are not counted.
"""

import argparse
import multiprocessing
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.common import family, met, print_header, print_row, processor_seconds, trec
from hdag_core import Graph, HDAGKernel, train
from hdag_core.runtime import MemoryTally, running

KERNEL = HDAGKernel(max_size=2)
MIXED = KERNEL + HDAGKernel(max_size=1) ** 2
TASKS = {
    "6 classes": {},
    "50 classes": {},
    "regression": {"task": "regression"},
    "ranking, groups of 50": {"task": "ranking"},
    "ranking, one group": {"task": "ranking"},
}
METHODS = {
    "matrix": {},
    "linear": {},
    "nystrom": {"landmarks": 500},
    "mixed": {"landmarks": 500},
    "screened": {"memory": 8 * 1500**2},
}
LARGEST_GROUP = 1500


def arguments(task, method, count):
    records = trec("train")[: min(count, LARGEST_GROUP) if task == "ranking, one group" else count]
    labels, groups = [record["fine" if task == "50 classes" else "label"] for record in records], None
    if task == "regression":
        labels = [len(record["input"]["nodes"]) / 10 for record in records]
    elif task.startswith("ranking"):
        labels = [{"HUM": 2, "LOC": 1, "NUM": 1}.get(label, 0) for label in labels]
        groups = [index // 50 if "50" in task else 0 for index in range(len(labels))]
    inputs = [Graph.model_validate(record["input"]) for record in records]
    options = {"method": method, "groups": groups, **TASKS[task], **METHODS[method]}
    return (inputs, labels, MIXED if method == "mixed" else KERNEL), options


def memory(processes):
    """A page that two processes share counts once."""
    with suppress(psutil.NoSuchProcess):
        return sum(process.memory_full_info().pss for process in processes)
    return 0


def measure(task, method, count):
    small, options = arguments(task, method, 200)
    train(*small, **options)
    given, options = arguments(task, method, count)
    seconds, tally, ended = Counter(), MemoryTally(), threading.Event()
    used, watching = [memory(family())], []

    def admit(cost):
        seconds[cost.step] += cost.seconds
        tally.add(cost)

    def watch_memory():
        while not ended.wait(0.05):
            used.append(memory(family()))
        watching.append(time.thread_time())

    (watcher := threading.Thread(target=watch_memory)).start()
    start = processor_seconds()
    with running(admit=admit, workers=1):
        train(*given, **options)
    ended.set()
    watcher.join()
    return seconds, processor_seconds() - start - watching[0], tally, max(used) - used[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=4000)
    parser.add_argument("--only", default="", help="the cases whose task or method has this in its name")
    parser.add_argument("--steps", action="store_true", help="also print each step's estimate")
    chosen = parser.parse_args()
    print_header(
        "Task", "Method", "Seconds", "Over the estimate", "MB", "Over the estimate", "Within 2 times"
    )
    for method in METHODS:
        for task in TASKS:
            if chosen.only not in f"{task} {method}" or (method == "screened" and TASKS[task]):
                continue
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                steps, seconds, tally, peak = pool.submit(measure, task, method, chosen.examples).result()
            ratios = seconds / steps.total(), peak / tally.total
            figures = f"{seconds:.1f}", f"{ratios[0]:.2f}", f"{peak / 1e6:.0f}", f"{ratios[1]:.2f}"
            print_row(task, method, *figures, met(all(0.5 <= ratio <= 2 for ratio in ratios)))
            if chosen.steps:
                print({step: (round(steps[step], 1), round(tally.steps[step] / 1e6)) for step in steps})


if __name__ == "__main__":
    main()
