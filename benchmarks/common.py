"""The public data, and the tables that the benchmarks print."""

import csv
import gzip
import os
import sys
from pathlib import Path

import numpy as np
import orjson
import psutil

DOWNLOADS = Path(__file__).resolve().parents[1] / "benchmark-data"


def supplied_folder() -> Path | None:
    """The data under HDAG_SHARED_DIR, which takes the place of the downloads if it is set."""
    shared = os.environ.get("HDAG_SHARED_DIR")
    return Path(shared, "data") if shared else None


def data_folder() -> Path:
    return supplied_folder() or DOWNLOADS


def shared_data(path: str) -> Path:
    file = data_folder() / path
    if not file.is_file():
        advice = "put it there, or unset HDAG_SHARED_DIR and run" if supplied_folder() else "run"
        sys.exit(f"{file} is missing; {advice}: python -m benchmarks.data {Path(path).parts[0]}")
    return file


def read_table(path):
    """Each column as an array."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(shared_data(path), "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([row[name] for row in rows], object) for name in rows[0]}


def trec(part):
    """The question graphs and their labels, of the part `train` or `test`."""
    with gzip.open(shared_data(f"trec-qc/{part}.graphs.jsonl.gz")) as file:
        return [orjson.loads(line) for line in file]


def family():
    """This process and its workers."""
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def processor_seconds():
    return sum(sum(process.cpu_times()[:4]) for process in family())


def peak_bytes():
    """The sum of the family's peaks, in which memory that two of them share counts twice."""
    # ru_maxrss would count the parent's memory too.
    lines = [line for one in family() for line in Path(f"/proc/{one.pid}/status").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024


def met(condition):
    return "met" if condition else "MISSED"


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
