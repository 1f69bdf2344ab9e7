"""PropBank's trees and roles, which are published without their words, joined with the words of UD EWT.

A `.gold_skel` file holds one document, with a row for each word and a blank line after each sentence.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.data.writing import json_lines

Rows = list[list[str]]
TAG, BRACKETS, ROLESET, FIRST_ROLES = 4, 5, 7, 8  # a skeleton's columns; each predicate has one of roles


def sentences(conllu: bytes, skeletons: dict[str, bytes]) -> bytes:
    return json_lines(_joined(conllu, skeletons))


def _joined(conllu: bytes, skeletons: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """Leaves out what the two divide differently into sentences or words, as its spans would be wrong."""
    for document, parsed in _documents(conllu).items():
        genre, _, name = document.partition("-")
        blocks = _blocks(skeletons.get(f"data/google/ewt/{genre}/00/{name}.xml.gold_skel", b""))
        if len(blocks) != len(parsed):
            continue
        for (sentence, words), block in zip(parsed.items(), blocks, strict=True):
            rows = [line.split() for line in block.split("\n")]
            if len(rows) == len(words):
                tokens = list(map(_token, words, rows))
                yield {"id": sentence, "tokens": tokens, "tree": _tree(rows, tokens), "props": _props(rows)}


def _blocks(content: bytes) -> list[str]:
    return [block.strip("\n") for block in content.decode().split("\n\n") if block.strip()]


def _documents(conllu: bytes) -> dict[str, dict[str, Rows]]:
    """The CoNLL-U rows of each sentence of each document."""
    documents: dict[str, dict[str, Rows]] = defaultdict(dict)
    for block in _blocks(conllu):
        (sentence,) = re.findall(r"^# sent_id = (.*)", block, re.MULTILINE)
        words = re.findall(r"^\d+\t.*", block, re.MULTILINE)  # not ranges or empty nodes
        documents[sentence.rpartition("-")[0]][sentence] = [word.split("\t") for word in words]
    return documents


def _token(word: list[str], row: list[str]) -> dict[str, Any]:
    _, text, lemma, pos, _, _, head, relation, *_ = word
    tag = row[TAG]  # the tree's, where UD has changed it
    return {"text": text, "lemma": lemma, "pos": pos, "tag": tag, "dep": relation, "head": int(head) - 1}


def _tree(rows: Rows, tokens: Sequence[dict[str, Any]]) -> str:
    pieces = []
    for row, token in zip(rows, tokens, strict=True):
        word = token["text"].replace("(", "-LRB-").replace(")", "-RRB-")
        pieces.append(row[BRACKETS].replace("*", f"({row[TAG]} {word})"))
    return "".join(pieces).replace("(", " (").strip()


def _props(rows: Rows) -> list[dict[str, Any]]:
    predicates = [word for word, row in enumerate(rows) if row[ROLESET] != "-"]
    return [
        {"predicate": word, "roleset": rows[word][ROLESET], "args": _arguments([row[column] for row in rows])}
        for column, word in enumerate(predicates, FIRST_ROLES)
    ]


def _arguments(cells: Sequence[str]) -> list[tuple[int, int, str]]:
    """From a column such as `(ARG0*`, `*)`, `(V*)`. V marks the predicate itself."""
    starts = [(word, cell.strip("(*)")) for word, cell in enumerate(cells) if cell.startswith("(")]
    ends = [word + 1 for word, cell in enumerate(cells) if cell.endswith(")")]
    return [(start, end, role) for (start, role), end in zip(starts, ends, strict=True) if role != "V"]
