"""The presets on TREC's raw questions, beside TF-IDF and embeddings alone.

python -m benchmarks.trec [--plot docs/learning-curve.png]
"""

from pathlib import Path

import numpy as np

from benchmarks import texts as shared
from benchmarks.common import met, print_header, print_row, read_table
from benchmarks.texts import percent
from hdag_core.learning.evaluation import evaluate_gram

TFIDF = "TF-IDF, linear SVM"
KERNELS = {
    "Embeddings alone, RBF": {"type": "rbf", "map": "embedding"},
    "`english`": "english",
    "`english-embeddings`": "english-embeddings",
}
TARGETS = {"`english`": (0.905, 0.85), "`english-embeddings`": (0.923, 0.873)}
COLUMNS = ("label", "fine")
TOKENS = {"token_pattern": r"\w+|[^\w\s]"}  # with punctuation and single letters, which is best on the folds
SIZES = (100, 200, 500, 1000, 2000, 4000)


def learning_curve(labels, accuracy):
    """The mean over the folds, each trained on the first examples of one shuffle."""
    shuffler = np.random.default_rng(shared.SEED)
    parts = [(shuffler.permutation(used), held) for used, held in shared.folds(labels)]
    return [np.mean([accuracy(used[:size], held) for used, held in parts]) for size in SIZES]


def tfidf_results(train, test):
    strings, labels = train["text"], train["label"]
    folded, costs = zip(
        *(shared.tfidf_cross_validated(strings, train[name], **TOKENS) for name in COLUMNS), strict=True
    )
    tested = [
        shared.tfidf_accuracy(strings, train[name], test["text"], test[name], cost, **TOKENS)
        for name, cost in zip(COLUMNS, costs, strict=True)
    ]

    def accuracy(used, held):
        return shared.tfidf_accuracy(
            strings[used], labels[used], strings[held], labels[held], costs[0], **TOKENS
        )

    return folded, tested, learning_curve(labels, accuracy)


def kernel_results(gram, train, test):
    labels = train["label"]
    folded = [shared.cross_validated(gram, train[name]).metrics["accuracy"] for name in COLUMNS]
    tested = [shared.tested(gram, train[name], test[name]).metrics["accuracy"] for name in COLUMNS]

    def accuracy(used, held):
        held_out = gram[np.ix_(held, used)], labels[held]
        return evaluate_gram(gram[np.ix_(used, used)], labels[used], test=held_out, C=shared.C).metrics[
            "accuracy"
        ]

    return folded, tested, learning_curve(labels, accuracy)


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (name, curve), marker in zip(reversed(curves.items()), "os^v", strict=True):
        axes.plot(SIZES, 100 * np.array(curve), marker=marker, label=name.strip("`"))
    axes.set(xscale="log", xlabel="Training questions", ylabel="Accuracy, %", title="TREC, six classes")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = shared.argument_parser(__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw the learning curves")
    options = parser.parse_args()
    train, test = (read_table(f"trec-qc/{name}.csv") for name in ("train", "test"))
    print_header("System", "5-fold, coarse / fine", "Test, coarse / fine", "5-fold target")
    curves = {}

    def show(name, folded, tested, curve):
        verdict = ""
        if name in TARGETS:
            reached = all(np.greater_equal(folded, TARGETS[name]))
            verdict = f"{' / '.join(map(percent, TARGETS[name]))}: {met(reached)}"
        print_row(name, " / ".join(map(percent, folded)), " / ".join(map(percent, tested)), verdict)
        curves[name] = curve

    show(TFIDF, *tfidf_results(train, test))
    with shared.analysed([*train["text"], *test["text"]], options.analyses) as texts:
        for name, spec in KERNELS.items():
            show(name, *kernel_results(shared.gram(spec, texts), train, test))
    print()
    print_header("Training questions", *SIZES)
    for name, curve in curves.items():
        print_row(name, *map(percent, curve))
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
