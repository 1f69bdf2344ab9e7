"""TrecQA's questions and candidate answers, from tables of `qtext,label,atext`."""

import csv
from io import StringIO
from random import Random

from benchmarks.data.writing import table


def pairs(part: str, source: bytes) -> bytes:
    rows = list(csv.DictReader(StringIO(source.decode(), newline="")))
    numbers = {text: number for number, text in enumerate(dict.fromkeys(row["qtext"] for row in rows))}
    # The source lists right answers first, which would reward a system that gives all the same score.
    Random(0).shuffle(rows)
    rows.sort(key=lambda row: numbers[row["qtext"]])
    return table(
        ("group", "question", "answer", "label"),
        ((f"{part}-{numbers[row['qtext']]}", row["qtext"], row["atext"], row["label"]) for row in rows),
    )
