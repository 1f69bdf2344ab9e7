"""Each training method on the TREC graphs, against the whole matrix, in folds of the training set."""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import met, print_header, print_row, processor_seconds, trec
from hdag_core import Graph, HDAGKernel, evaluate, train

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
    records = trec(part)
    return [Graph.model_validate(r["input"]) for r in records], [r["label"] for r in records]


def main():
    (graphs, labels), test, found = examples("train"), examples("test"), {}
    train(graphs[:500], labels[:500], KERNEL)  # imports and compiles
    print_header("Method", "CPU seconds to train and test", "Folds", "Within 1 point of the matrix")
    for name, options in runs(1).items():
        start = processor_seconds()
        evaluate(graphs, labels, KERNEL, test=test, workers=1, **options)
        seconds = processor_seconds() - start
        in_folds = evaluate(graphs, labels, KERNEL, folds=FOLDS, **runs(1 - 1 / FOLDS)[name])
        found[name] = in_folds.metrics["accuracy"]
        close = np.allclose(found[name], found["matrix"], rtol=0, atol=0.01 + 1e-12)
        print_row(name, f"{seconds:.1f}", f"{found[name]:.1%}", met(close))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
