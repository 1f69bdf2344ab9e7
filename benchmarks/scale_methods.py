"""Each training method on the TREC graphs, against the whole matrix."""

import time

from threadpoolctl import threadpool_limits

from benchmarks.common import met, trec
from hdag_core import Graph, HDAGKernel, train

KERNEL = HDAGKernel(max_size=2)
RUNS = {
    "matrix": {"method": "matrix"},
    "linear": {"method": "linear"},
    "screened, matrices of at most 3,000": {"method": "screened", "memory": 8 * 3000**2},
    "nystrom, 4,096 landmarks (the default)": {"method": "nystrom"},
    "nystrom, 1,000 landmarks (no target)": {"method": "nystrom", "landmarks": 1000},
}


def main():
    training, test = trec("train"), trec("test")
    graphs, test_graphs = ([Graph.model_validate(r["input"]) for r in part] for part in (training, test))
    labels, whole = [record["label"] for record in training], None
    train(graphs[:500], labels[:500], KERNEL)  # imports and compiles
    print("| Method | CPU seconds | Test accuracy | Within 1 point of the matrix |\n|---|---|---|---|")
    for name, options in RUNS.items():
        start = time.process_time()
        model = train(graphs, labels, KERNEL, workers=1, **options)
        seconds = time.process_time() - start
        right = sum(p.label == r["label"] for p, r in zip(model.classify(test_graphs), test, strict=True))
        whole = whole or right
        verdict = "" if "landmarks" in options else met(100 * abs(right - whole) <= len(test))
        print(f"| {name} | {seconds:.1f} | {right / len(test):.1%} | {verdict} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
