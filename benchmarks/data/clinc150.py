"""CLINC150's queries, from one JSON object with a list of [text, intent] for each part."""

from collections import Counter
from random import Random

import orjson

from benchmarks.data.writing import table

EXAMPLES_AN_INTENT = 20


def queries(part: str, source: bytes) -> bytes:
    return table(("text", "label"), orjson.loads(source)[part], line_end="\n")


def training_sample(source: bytes) -> bytes:
    rows = orjson.loads(source)["train"]
    Random(0).shuffle(rows)
    seen: Counter[str] = Counter()
    sample = []
    for text, intent in rows:
        seen[intent] += 1
        if seen[intent] <= EXAMPLES_AN_INTENT:
            sample.append((text, intent))
    return table(("text", "label"), sample, line_end="\n")
