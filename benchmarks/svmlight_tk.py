"""The tree kernels beside SVM-light-TK 1.5, on the TREC constituency trees, on one thread.

python -m benchmarks.svmlight_tk FOLDER_WITH_SVM_LEARN DATA_FOLDER/trec-qc [--rates-only]
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import met, processor_seconds
from hdag_core import kernel_from_spec

RATE_CLASS = "HUM"  # its model gives the support vectors
KERNELS = {  # the tool's -F, the same kernel here, and the target
    "sst": (1, {"type": "sst"}, 70),
    "ptk": (3, {"type": "ptk", "max_children": 5}, 100),
}
TRAINING_TARGET = 40
TURNS = 5  # of ours, whose median counts; the tool runs for long enough to average itself
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
OUR_RUN = """
import gzip, json, sys
from hdag_core import train

training, test = ([json.loads(line) for line in gzip.open(path)] for path in sys.argv[1:])
model = train([e["input"] for e in training], [e["label"] for e in training], "sst", C=10, workers=1)
answers = model.classify([e["input"] for e in test])
print(sum(answer.label == e["label"] for answer, e in zip(answers, test)) / len(test))
"""


def run(*command: object) -> tuple[float, float, str]:
    """A process's CPU seconds, peak bytes and output."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed:\n{output[-1000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024.0, output


def write_class(examples: list[dict], label: str, path: Path) -> Path:
    lines = (
        f"{1 if example['label'] == label else -1} |BT| {example['input']['tree']} |ET|\n"
        for example in examples
    )
    path.write_text("".join(lines))
    return path


def read_trees(path: Path) -> tuple[list[float], list[dict]]:
    """The number and the tree on each line of a data or model file."""
    lines = re.findall(r"^(\S+)\s+\|BT\|(.*)\|ET\|", path.read_text(), re.MULTILINE)
    return [float(number) for number, _ in lines], [{"tree": tree} for _, tree in lines]


def compare_rates(tool: Path, data: Path, model: Path) -> None:
    print("| Kernel | Matrix | SVM-light-TK, ns a value | hdag | Ratio | Target | Met |")
    print("|---|---|---|---|---|---|---|")
    for name, (flag, spec, target) in KERNELS.items():
        # The same support vectors under each kernel, which spares the tool a second training.
        header = re.sub(r"^\d+(?= # kernel parameter -F)", str(flag), model.read_text(), flags=re.MULTILINE)
        changed, predictions = model.with_suffix(".changed"), model.with_suffix(".scores")
        changed.write_text(header)
        theirs, _, _ = run(tool / "svm_classify", data, changed, predictions)

        kernel, (_, rows), (coefficients, support) = kernel_from_spec(spec), *map(read_trees, (data, changed))
        values = kernel.gram(rows, support)
        bias = float(re.search(r"^(\S+) # threshold b", header, re.MULTILINE)[1])
        np.testing.assert_allclose(values @ coefficients - bias, np.loadtxt(predictions), atol=1e-3)

        times = []
        for _ in range(TURNS):
            start = processor_seconds()
            kernel.gram(read_trees(data)[1], read_trees(data)[1], workers=1)  # two lists: no use of symmetry
            times.append(processor_seconds() - start)
        ours = np.median(times) / len(rows) ** 2
        ratio = theirs / values.size / ours
        print(
            f"| `{name}` | {len(rows):,} x {len(rows):,} | {theirs / values.size * 1e9:,.0f} "
            f"| {ours * 1e9:.1f} | {ratio:.0f} | {target} | {met(ratio >= target)} |",
            flush=True,
        )


def compare_training(paths: list[Path], count: int, their_seconds: float, their_accuracy: float) -> None:
    seconds, peak, accuracy = sorted(run(sys.executable, "-c", OUR_RUN, *paths) for _ in range(TURNS))[
        TURNS // 2
    ]
    ratio, allowed = their_seconds / seconds, 8 * count**2 + 1e9
    print("\n| Six classes, trained and tested | SVM-light-TK | hdag | Ratio | Target | Met |")
    print("|---|---|---|---|---|---|")
    target = f"{TRAINING_TARGET} | {met(ratio >= TRAINING_TARGET)}"
    print(f"| CPU seconds | {their_seconds:.1f} | {seconds:.2f} | {ratio:.0f} | {target} |")
    print(f"| Accuracy | {their_accuracy:.1%} | {float(accuracy):.1%} | | | |")
    print(f"| Peak MB | | {peak / 1e6:.0f} | | under {allowed / 1e6:.0f} | {met(peak < allowed)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the folder with svm_learn and svm_classify")
    parser.add_argument("data", type=Path, help="the folder with {train,test}.constituency.jsonl.gz")
    parser.add_argument("--rates-only", action="store_true", help="train one class, not six")
    options = parser.parse_args()
    tool = options.tool.resolve()
    paths = [options.data / f"{part}.constituency.jsonl.gz" for part in ("train", "test")]
    training, test = ([*map(json.loads, gzip.decompress(path.read_bytes()).splitlines())] for path in paths)
    classes = [RATE_CLASS] if options.rates_only else sorted({example["label"] for example in training})

    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder, seconds, scores = Path(name), 0.0, []
        for label in classes:
            data, model = write_class(training, label, folder / f"{label}.dat"), folder / f"{label}.model"
            seconds += run(tool / "svm_learn", "-t", 5, "-F", 1, "-c", 10, data, model)[0]
            data = write_class(test, label, folder / "test.dat")
            seconds += run(tool / "svm_classify", data, model, folder / "scores")[0]
            scores.append(np.loadtxt(folder / "scores"))
        compare_rates(tool, folder / f"{RATE_CLASS}.dat", folder / f"{RATE_CLASS}.model")
    if not options.rates_only:
        answers = np.array(classes)[np.argmax(scores, axis=0)]
        accuracy = np.mean(answers == [example["label"] for example in test])
        compare_training(paths, len(training), seconds, accuracy)


if __name__ == "__main__":
    main()
