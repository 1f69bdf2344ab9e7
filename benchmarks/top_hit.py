"""How often a collection's top hit has the query's class, beside BM25 and MiniLM's cosine."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import print_header, print_row, read_table
from hdag_core import Collection, Text

KERNELS = {
    "`hdag`, the default": "hdag",
    "`hdag` of size 2 with `tfidf`": {"type": "hdag", "max_size": 2, "map": "tfidf"},
    "`keywords`": "keywords",
    "`english`": "english",
    "`english-embeddings`": "english-embeddings",
    "MiniLM's cosine: `linear` with `embedding`": {"type": "linear", "map": "embedding"},
}
K1, B = 1.2, 0.75  # BM25's usual settings


def by_bm25(stored, queries):
    words = CountVectorizer(token_pattern=r"\w+")
    counts = words.fit_transform(stored).tocoo()
    holders, lengths = np.bincount(counts.col), np.bincount(counts.row, counts.data)
    idf = np.log(1 + (len(stored) - holders + 0.5) / (holders + 0.5))
    damping = K1 * (1 - B + B * lengths[counts.row] / lengths.mean())
    counts.data = idf[counts.col] * counts.data * (K1 + 1) / (counts.data + damping)
    return (words.transform(queries) @ counts.T).toarray().argmax(axis=1)


def by_collection(kernel, stored, queries):
    with tempfile.TemporaryDirectory() as folder, Collection.create(Path(folder, "c"), kernel) as collection:
        collection.add(stored, range(len(stored)))
        return np.array([hits[0].id if hits else -1 for hits in collection.search(queries, top_k=1)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dev", action="store_true", help="for choosing: CLINC150's dev set, and no test set"
    )
    sets = [("CLINC150", "clinc150/train-20.csv.gz", "clinc150/dev.csv.gz", ["label"])]
    if not parser.parse_args().dev:
        sets = [
            ("TREC", "trec-qc/train.csv", "trec-qc/test.csv", ["label", "fine"]),
            ("CLINC150", "clinc150/train-20.csv.gz", "clinc150/test.csv.gz", ["label"]),
        ]
    columns = {}
    for name, *files, labels in sets:
        stored, queries = map(read_table, files)
        sides = [[Text(text=text) for text in side["text"]] for side in (stored, queries)]  # analysed once
        tops = [by_collection(kernel, *sides) for kernel in KERNELS.values()]
        tops.append(by_bm25(stored["text"], queries["text"]))
        for label in labels:
            heading = f"{name}, {len(set(stored[label]))} classes"
            columns[heading] = [np.mean((stored[label][top] == queries[label]) & (top >= 0)) for top in tops]
    print_header("Kernel", *columns)
    for name, *shares in zip([*KERNELS, "BM25"], *columns.values(), strict=True):
        print_row(name, *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    main()
