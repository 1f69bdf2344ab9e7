"""The public data, and the tables that the benchmarks print."""

import csv
import gzip
import os
import sys
from pathlib import Path

import numpy as np
import orjson


def shared_data(path):
    if "HDAG_SHARED_DIR" not in os.environ:
        sys.exit(f"set HDAG_SHARED_DIR to the folder that holds data/{path}")
    return Path(os.environ["HDAG_SHARED_DIR"], "data", path)


def read_table(path):
    """Each column as an array."""
    with shared_data(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([row[name] for row in rows], object) for name in rows[0]}


def trec(part):
    """The question graphs and their labels, of the part `train` or `test`."""
    with gzip.open(shared_data(f"trec-qc/{part}.graphs.jsonl.gz")) as file:
        return [orjson.loads(line) for line in file]


def peak_bytes():
    with Path("/proc/self/status").open() as status:  # ru_maxrss would count the parent's memory too
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def met(condition):
    return "met" if condition else "MISSED"


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
