"""What the benchmarks on raw text share."""

import argparse
from contextlib import contextmanager
from pathlib import Path

import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hdag_core import Text, kernel_from_spec
from hdag_core.learning.evaluation import evaluate_gram
from hdag_core.learning.folds import splits
from hdag_core.learning.tasks.base import Goal

FOLDS, SEED, C = 5, 0, 10.0


def argument_parser(doc):
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--analyses", type=Path, help="a file that keeps parses and embeddings between runs")
    return parser


@contextmanager
def analysed(strings, path):
    """The strings as texts, with the analyses that an earlier run left in `path`."""
    kept = orjson.loads(path.read_bytes()) if path and path.exists() else {}
    texts = [Text(text=string) for string in strings]
    for text in texts:
        text.analyses.update(kept.get(text.text, {}))
    try:
        yield texts
    finally:
        if path:
            path.write_bytes(orjson.dumps(kept | {text.text: text.analyses for text in texts}))


def gram(spec, texts):
    return kernel_from_spec(spec).gram(texts)


def folds(labels, groups=None):
    return splits(Goal.of(labels, groups=groups), FOLDS, SEED)


def cross_validated(matrix, labels, groups=None):
    """On the matrix's first examples, as many as there are labels."""
    count = len(labels)
    return evaluate_gram(matrix[:count, :count], labels, folds=FOLDS, seed=SEED, C=C, groups=groups)


def tested(matrix, labels, test_labels):
    """The matrix is of the training examples followed by the test examples."""
    count = len(labels)
    return evaluate_gram(matrix[:count, :count], labels, test=(matrix[count:, :count], test_labels), C=C)


def tfidf_accuracy(strings, labels, test_strings, test_labels, cost, **options):
    """Of the usual baseline: tf-idf of words and word pairs, and a linear SVM."""
    vectorizer = TfidfVectorizer(**{"ngram_range": (1, 2), "sublinear_tf": True, **options})
    classifier = make_pipeline(vectorizer, LinearSVC(C=cost, random_state=SEED, max_iter=10_000))
    return classifier.fit(strings, labels).score(test_strings, test_labels)


def tfidf_cross_validated(strings, labels, groups=None, **options):
    """The baseline's accuracy at its best C, and that C."""
    parts = folds(labels, groups)

    def accuracy(cost):
        return sum(
            len(held)
            * tfidf_accuracy(strings[used], labels[used], strings[held], labels[held], cost, **options)
            for used, held in parts
        ) / len(labels)

    return max((accuracy(cost), cost) for cost in (0.3, 1.0, 3.0, 10.0))


def percent(fraction):
    return f"{100 * fraction:.1f}"
