"""Training on 100,000 graphs against 10,000, each in a process of its own, on one thread.

The two sizes take three turns each, and the ratio is of their median times.
"""

import statistics
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits

from benchmarks.common import met, peak_bytes, processor_seconds, trec
from benchmarks.swapped_graphs import swapped
from hdag_core import HDAGKernel, train

KERNEL = HDAGKernel(max_size=2)
MOST_RATIO, MOST_GB = 15, 4
TURNS = 3


def run(count, method):
    graphs, labels = swapped(count)
    with threadpool_limits(1):
        train(graphs[:500], labels[:500], KERNEL, method="linear")  # imports and compiles
        before, start = peak_bytes() / 1e9, processor_seconds()
        model = train(graphs, labels, KERNEL, method=method, workers=1)
        seconds = processor_seconds() - start
    test = trec("test")
    predictions = model.classify([record["input"] for record in test])
    right = sum(p.label == record["label"] for p, record in zip(predictions, test, strict=True))
    return model.training["method"], seconds, before, peak_bytes() / 1e9, right / len(test)


def main():
    print("| Graphs | Method | CPU seconds | GB before training | Peak GB | Test accuracy |")
    print("|---|---|---|---|---|---|")
    results = []
    for count, method in ((10_000, "linear"), (100_000, "auto")) * TURNS:
        with ProcessPoolExecutor(1) as pool:
            results.append(pool.submit(run, count, method).result())
        print("| {:,} | {} | {:.1f} | {:.2f} | {:.2f} | {:.1%} |".format(count, *results[-1]), flush=True)
    methods, seconds, _, peaks, _ = zip(*results, strict=True)
    ratio, peak = statistics.median(seconds[1::2]) / statistics.median(seconds[::2]), max(peaks)
    print("\n| Target | Measured | Met |\n|---|---|---|")
    in_time = ratio <= MOST_RATIO and len(set(methods)) == 1
    print(f"| At most {MOST_RATIO} times the time, same method | {ratio:.1f} | {met(in_time)} |")
    print(f"| Within {MOST_GB} GB, inputs included | {peak:.2f} | {met(peak <= MOST_GB)} |")


if __name__ == "__main__":
    main()
