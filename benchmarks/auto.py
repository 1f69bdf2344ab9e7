"""The kernel `auto` beside flat baselines and single kernels: its accuracy, its time and its own figures.

python -m benchmarks.auto PART ... [--dev]

With HDAG_CACHE_DIR set, texts are parsed and embedded once for all parts.
"""

import argparse
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.common import met, peak_bytes, print_header, print_row, shared_data
from hdag_core import HDAGWarning, evaluate, read_examples, train
from hdag_core.language.embeddings import MINI_LM, embed
from hdag_core.learning.auto.candidates import candidates
from hdag_core.runtime import running

SETS = {
    "CLINC150, 20 a class": ("clinc150/train-20.csv.gz", "clinc150/test.csv.gz"),
    "BBC": ("bbc/train.csv.gz", "bbc/test.csv.gz"),
    "xSID German": ("xsid/de-train.csv", "xsid/de-test.csv"),
    "xSID Japanese": ("xsid/ja-train.csv", "xsid/ja-test.csv"),
}
TREC = "trec-qc/train.csv"


def read(path, task="classification", **options):
    examples = read_examples(shared_data(path), task, **options)
    return [example.input for example in examples], [example.label for example in examples]


def percent(share):
    return f"{100 * share:.1f}"


def tfidf_svm(inputs, labels, **options):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True, **options), LinearSVC())
    return pipeline.fit([text.text for text in inputs], labels)


def flat_accuracies(known, new):
    from sklearn.linear_model import LogisticRegression

    models = tfidf_svm(*known, ngram_range=(1, 2)), tfidf_svm(*known, analyzer="char", ngram_range=(1, 5))
    embedded = LogisticRegression(C=30, max_iter=1000).fit(embed(known[0], MINI_LM), known[1])
    texts = [text.text for text in new[0]]
    return [*(model.score(texts, new[1]) for model in models), embedded.score(embed(new[0], MINI_LM), new[1])]


def texts(_dev):
    print_header("Data", "Words", "Characters", "MiniLM", "`auto`", "Within 1 point of the best")
    leads = []
    for name, paths in SETS.items():
        known, new = map(read, paths)
        flat, own = flat_accuracies(known, new), evaluate(*known, "auto", test=new).metrics["accuracy"]
        leads.append(own - max(flat))
        print_row(name, *map(percent, [*flat, own]), met(leads[-1] >= -0.01))
    print(f"\nMean lead over the best baseline: {100 * np.mean(leads):.2f} points; {met(np.mean(leads) > 0)}")


def trec(_dev):
    print_header("Classes", "`auto`, 5 folds", "Target")
    inputs = read(TREC)[0]
    for column, target in ("label", 0.938), ("fine", 0.888):
        found = evaluate(inputs, read(TREC, label_column=column)[1], "auto").metrics["accuracy"]
        print_row(column, percent(found), f"{percent(target)}: {met(found >= target)}")


def molecules(_dev):
    inputs, labels = read("molecules/NCI1.zip", format="tu")
    print_header("Kernel", "NCI1, 10 folds")
    for name, kernel in [*candidates(inputs, True), ("`auto`", "auto")]:
        print_row(name, percent(evaluate(inputs, labels, kernel, folds=10).metrics["accuracy"]))


def trained(path, how, cached):
    """The seconds of one training. With `cached`, an earlier one has analysed the texts."""
    warnings.simplefilter("ignore", HDAGWarning)
    inputs, labels = read(path)
    with running(cache_folder=""):
        tried = train(inputs[:60], ["a", "b"] * 30, "auto").training["auto"][
            "tried"
        ]  # loads all that is needed
        names = {term["name"] for term in tried}
        whole = {
            "type": "sum",
            "terms": [k for name, k in candidates(inputs, True) if name in names and isinstance(k, dict)],
        }
        if cached:
            train(inputs, labels, whole)
        start = time.perf_counter()
        tfidf_svm(inputs, labels, ngram_range=(1, 2)) if how == "tfidf" else train(
            inputs, labels, whole if how == "sum" else how
        )
    return time.perf_counter() - start


def times(_dev):
    print_header("Data", "Texts", "`auto`", "Once on the sum of its candidates", "Ratio", "At most 3")
    paths = {"TREC": TREC, **{name: paths[0] for name, paths in SETS.items()}}
    for name, path in paths.items():
        for cached in (False, True) if name in ("TREC", "CLINC150, 20 a class") else (False,):
            own, once = (in_process(trained, path, how, cached) for how in ("auto", "sum"))
            state = "analysed before" if cached else "new"
            print_row(name, state, f"{own:.1f} s", f"{once:.1f} s", f"{own / once:.1f}", met(own <= 3 * once))
    own, flat = (in_process(trained, paths["BBC"], how, False) for how in ("auto", "tfidf"))
    print(
        f"\nOn BBC, {own / flat:.1f} times TF-IDF with a linear SVM ({flat:.1f} s); {met(own <= 10 * flat)}"
    )


def in_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def emotions(dev):
    layout = {"text_column": "1", "label_column": "2", "label_separator": ","}
    known, new = (
        read(f"goemotions/{part}.tsv.gz", "multilabel", **layout)
        for part in ("train", "dev" if dev else "test")
    )
    start = time.perf_counter()
    model = train(*known, "auto", task="multilabel")
    seconds, peak = time.perf_counter() - start, peak_bytes()
    metrics = evaluate(*new, model=model).metrics
    print(model.training["auto"], model.training["C"], model.training["quality"]["macro_f1"], sep="\n")
    print_header("Examples", "Method", "Time", "Peak memory", "Micro F1", "Macro F1", "At least 49")
    figures = percent(metrics["micro_f1"]), percent(metrics["macro_f1"]), met(metrics["macro_f1"] >= 0.49)
    print_row(len(known[0]), model.training["method"], f"{seconds:.0f} s", f"{peak / 1e9:.1f} GB", *figures)


def refusals(dev):
    part = "dev" if dev else "test"
    model = train(*read("clinc150/train-20.csv.gz"), "auto")
    result = evaluate(*read(f"clinc150/{part}.csv.gz"), model=model)
    outside = model.scores(read(f"clinc150/{part}-out-of-scope.csv.gz")[0]).max(axis=1)
    print_header(
        "At least", "`min_score`", "Held-out accuracy", "Answered", "Accuracy", "Out of scope, rejected"
    )
    for row in model.training["quality"]["min_scores"]:
        answered = result.scores.max(axis=1) >= row["min_score"]
        shares = (
            row["accuracy"],
            answered.mean(),
            result.samples["accuracy"][answered].mean(),
            (outside < row["min_score"]).mean(),
        )
        print_row(percent(row["at_least"]), row["min_score"], *map(percent, shares))


def wrong_labels(_dev):
    inputs, labels = read(TREC)
    shuffler, classes = np.random.default_rng(0), sorted(set(labels))
    changed = shuffler.choice(len(labels), round(0.03 * len(labels)), replace=False).tolist()
    for index in changed:
        labels[index] = str(shuffler.choice([other for other in classes if other != labels[index]]))
    print_header("Kernel", f"Of {len(changed)} changed labels, among as many first errors", "Two thirds")
    for kernel in "hdag", "english", "auto":
        first = {mistake.index for mistake in evaluate(inputs, labels, kernel).errors[: len(changed)]}
        found = len(first & set(changed))
        print_row(kernel, found, met(3 * found >= 2 * len(changed)))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (texts, trec, molecules, times, emotions, refusals, wrong_labels)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    parser.add_argument("--dev", action="store_true", help="measure on the dev files, where there are any")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", HDAGWarning)
    for name in arguments.parts:
        parts[name](arguments.dev)
