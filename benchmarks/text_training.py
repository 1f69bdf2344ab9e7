"""Training `english` on TREC's raw questions, beside spaCy's parsing alone.

    python -m benchmarks.text_training

Each figure is from a new process, and counts the loading of spaCy and its pipeline.
"""

import multiprocessing
import time

from benchmarks.common import met, peak_bytes, processor_seconds, read_table

MOST_RATIO, MOST_BYTES = 2.0, 2e9


def column(name):
    return read_table("trec-qc/train.csv")[name].tolist()


def parse():
    import spacy

    for _ in spacy.load("en_core_web_sm").pipe(column("text")):
        pass


def train(labels, count=None):
    import hdag_core

    hdag_core.train(column("text")[:count], column(labels)[:count], "english")


def measured(work, *arguments):
    """Seconds on the clock and on the CPU, and the peak memory."""
    start = time.perf_counter(), processor_seconds()
    work(*arguments)
    return time.perf_counter() - start[0], processor_seconds() - start[1], peak_bytes()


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
        verdict = met(seconds <= MOST_RATIO * parsing and memory < MOST_BYTES)
        figures = f"{seconds:.1f} | {cpu:.1f} | {seconds / parsing:.2f} | {memory / 1e9:.2f} GB"
        print(f"| Training `english`, {name} | {figures} | {verdict} |")


if __name__ == "__main__":
    main()
