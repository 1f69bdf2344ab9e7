"""Japanese through GiNZA: the topic of a blog sentence in KNBC, in 5 folds that keep each article whole.

    python -m benchmarks.japanese

It needs `pip install ginza ja_ginza`.
"""

import numpy as np

from benchmarks import texts as shared
from benchmarks.common import print_header, print_row, read_table
from benchmarks.texts import percent
from hdag_core.language.analysis import analyse
from hdag_core.learning.evaluation import evaluate

PIPELINE = "ja_ginza"
LEMMAS = {"type": "tokens", "pipeline": PIPELINE, "attributes": {"lemma": 1}}
HDAG = {"type": "hdag", "pipeline": PIPELINE}
KERNELS = {
    "Bag of words": {"type": "bag", "map": LEMMAS},
    "Bag of words, `tfidf`": {"type": "bag", "map": [LEMMAS, "tfidf"]},
    "HDAG, size 1": {"type": "hdag", "max_size": 1, "map": HDAG},
    "HDAG, size 2": {"type": "hdag", "max_size": 2, "map": HDAG},
    "HDAG, size 1, `tfidf`": {"type": "hdag", "max_size": 1, "map": [HDAG, "tfidf"]},
    "HDAG, size 2, `tfidf`": {"type": "hdag", "max_size": 2, "map": [HDAG, "tfidf"]},
}


def main():
    options = shared.argument_parser(__doc__).parse_args()
    table = read_table("knbc/sentences.csv")
    labels, groups = table["label"], table["group"]
    print_header("System", "Accuracy", "Best C")
    with shared.analysed(table["text"], options.analyses) as texts:
        lemmas = np.array([" ".join(parse.lemmas) for parse in analyse(texts, PIPELINE)], object)
        accuracy, cost = shared.tfidf_cross_validated(lemmas, labels, groups, token_pattern=r"\S+")
        print_row("TF-IDF of lemmas and their pairs, linear SVM", percent(accuracy), f"{cost:g}")
        for name, spec in KERNELS.items():
            result = evaluate(
                texts, labels, spec, groups=groups, folds=shared.FOLDS, seed=shared.SEED, C=[1, 3, 10]
            )
            print_row(name, percent(result.metrics["accuracy"]), f"{result.C:g}")


if __name__ == "__main__":
    main()
