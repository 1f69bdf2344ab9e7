"""Training `english` on TREC's raw questions, beside spaCy's parsing alone.

    python -m benchmarks.text_training

Each figure is from a new process, and counts the loading of spaCy and its pipeline.
"""

import csv
import multiprocessing
import os
import time
from pathlib import Path

MOST_RATIO, MOST_BYTES = 2.0, 2e9


def column(name):
    with Path(os.environ["HDAG_SHARED_DIR"], "data/trec-qc/train.csv").open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def parse():
    import spacy

    for _ in spacy.load("en_core_web_sm").pipe(column("text")):
        pass


def train(labels, count=None):
    import hdag_core

    hdag_core.train(column("text")[:count], column(labels)[:count], "english")


def measured(work, *arguments):
    """Seconds on the clock and on the CPU, and the peak memory."""
    start = time.perf_counter(), time.process_time()
    work(*arguments)
    seconds = time.perf_counter() - start[0], time.process_time() - start[1]
    with Path("/proc/self/status").open() as status:  # ru_maxrss would count the parent's memory too
        return *seconds, next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def in_new_process(*call):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measured, call)


def main():
    in_new_process(train, "label", 500)  # so that the compiled code is on disk
    parsing, cpu, memory = in_new_process(parse)
    print("| Step | Seconds | CPU seconds | Against parsing | Peak memory | Target: 2 times, 2 GB |")
    print("|---|---|---|---|---|---|")
    print(f"| spaCy's parsing alone | {parsing:.1f} | {cpu:.1f} | 1 | {memory / 1e9:.2f} GB | |")
    for name, labels in (("6 classes", "label"), ("50 classes", "fine")):
        seconds, cpu, memory = in_new_process(train, labels)
        verdict = "met" if seconds <= MOST_RATIO * parsing and memory < MOST_BYTES else "missed"
        figures = f"{seconds:.1f} | {cpu:.1f} | {seconds / parsing:.2f} | {memory / 1e9:.2f} GB"
        print(f"| Training `english`, {name} | {figures} | {verdict} |")


if __name__ == "__main__":
    main()
