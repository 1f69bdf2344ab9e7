"""Each training method on the TREC graphs, against the whole matrix: on the test set, and in folds."""

import time

import numpy as np
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.common import met, print_header, print_row, trec
from hdag_core import Graph, HDAGKernel, train

KERNEL = HDAGKernel(max_size=2)
FOLDS = 5


def runs(share):
    """Sizes shrink with the training set, or a fold's landmarks would be nearly all of it."""
    hard, default, few = (round(share * size) for size in (3000, 4096, 1000))
    return {
        "matrix": {"method": "matrix"},
        "linear": {"method": "linear"},
        "screened, matrices of at most 3,000": {"method": "screened", "memory": 8 * hard**2},
        "nystrom, 4,096 landmarks (the default)": {"method": "nystrom", "landmarks": default},
        "nystrom, 1,000 landmarks": {"method": "nystrom", "landmarks": few},
    }


def examples(part):
    return [(Graph.model_validate(record["input"]), record["label"]) for record in trec(part)]


def fit(training, options):
    return train(
        [graph for graph, _ in training], [label for _, label in training], KERNEL, workers=1, **options
    )


def right_answers(model, held):
    predictions = model.classify([graph for graph, _ in held])
    return sum(p.label == label for p, (_, label) in zip(predictions, held, strict=True))


def fold_accuracy(training, options):
    labels, right = [label for _, label in training], 0
    for kept, held in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels):
        right += right_answers(fit([training[i] for i in kept], options), [training[i] for i in held])
    return right / len(training)


def main():
    training, test, found = examples("train"), examples("test"), {}
    fit(training[:500], {})  # imports and compiles
    print_header("Method", "CPU seconds", "Test accuracy", "In folds", "Both within 1 point of the matrix")
    for name, options in runs(1).items():
        start = time.process_time()
        model = fit(training, options)
        seconds = time.process_time() - start
        in_folds = fold_accuracy(training, runs(1 - 1 / FOLDS)[name])
        found[name] = np.array([right_answers(model, test) / len(test), in_folds])
        close = np.allclose(found[name], found["matrix"], rtol=0, atol=0.01 + 1e-12)
        print_row(name, f"{seconds:.1f}", *(f"{accuracy:.1%}" for accuracy in found[name]), met(close))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
