"""Li and Roth's questions, from lines such as `NUM:date When was it ?`."""

import re
from collections import defaultdict

from benchmarks.data.trec_graphs import question_graphs
from benchmarks.data.writing import json_lines, table


def questions(labelled: bytes) -> bytes:
    return table(("text", "label", "fine"), _rows(labelled))


def graphs(labelled: bytes) -> bytes:
    rows = _rows(labelled)
    built = question_graphs([text for text, _, _ in rows])
    return json_lines(
        {"input": graph, "label": label, "fine": fine, "question": text}
        for graph, (text, label, fine) in zip(built, rows, strict=True)
    )


def trees(labelled: bytes, parses: bytes) -> bytes:
    """The parses say only NUM or not, so each takes the class of the question with the same letters.

    One is left out if there is no such question, as where the parser split it, or if it has two classes.
    """
    classes = defaultdict(set)
    for text, label, _ in _rows(labelled):
        classes[_letters(text)].add(label)
    records = []
    for tree in re.findall(r"\|BT\| (.*) \|ET\|", parses.decode("latin-1")):
        words = re.sub(r"-[LR].B-", "", "".join(re.findall(r" ([^ ()]+)\)", tree)))
        if len(found := classes[_letters(words)]) == 1:
            records.append({"input": {"tree": tree}, "label": next(iter(found))})
    return json_lines(records)


def _rows(labelled: bytes) -> list[tuple[str, str, str]]:
    lines = (line.decode("latin-1").split(" ", 1) for line in labelled.splitlines())
    return [(text, fine.partition(":")[0], fine) for fine, text in lines]


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
