"""`hdag train` with `english` on TREC's raw questions, beside one process of spaCy that only parses them.

    python -m benchmarks.text_training [--turns 3]

Each figure is from a new process, and counts its imports and the loading of spaCy's pipeline.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import numpy as np

from benchmarks.common import met, peak_bytes, print_header, print_row, read_table, shared_data

TRAIN = "trec-qc/train.csv"


def parse():
    import spacy

    for _ in spacy.load("en_core_web_sm").pipe(read_table(TRAIN)["text"]):
        pass


def train(label, folder):
    from service.cli import main

    os.environ["HDAG_CACHE_DIR"] = folder
    arguments = ["--kernel", "english", "--label-column", label, "--output", f"{folder}/model.hdag"]
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()), suppress(SystemExit):
        main(["train", str(shared_data(TRAIN)), *arguments])
    Path(folder, "model.hdag").unlink()  # which fails if the command did


def measured(work, *arguments):
    """The seconds, and the peak memory of the process with its workers."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start, peak_bytes()


def in_new_process(*call):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, *call).result()


def one_turn():
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        return {
            ("spaCy's parsing alone", None): in_new_process(parse),
            ("Training 6 classes, with an empty cache", 1.0): in_new_process(train, "label", folder),
            ("The same again", 0.4): in_new_process(train, "label", folder),
            ("Training 50 classes, with an empty cache", None): in_new_process(train, "fine", other),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = [one_turn() for _ in range(parser.parse_args().turns)]
    medians = np.median([list(turn.values()) for turn in turns], axis=0)
    print_header("Step", "Seconds", "Ratio to parsing alone", "Peak memory", "Target")
    for (name, most), (seconds, memory) in zip(turns[0], medians, strict=True):
        ratio = seconds / medians[0, 0]
        target = f"at most {most}: {met(ratio <= most)}" if most else ""
        print_row(name, f"{seconds:.1f}", f"{ratio:.2f}", f"{memory / 1e9:.2f} GB", target)


if __name__ == "__main__":
    main()
