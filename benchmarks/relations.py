"""The presets for relations on SemEval-2010 Task 8, beside flat baselines, by the task's own measure.

python -m benchmarks.relations [accuracy|variants|time] [--model NAME]
"""

import argparse
import os
import re
import tempfile
from contextlib import suppress
from copy import deepcopy

import numpy as np

from benchmarks.common import met, print_header, print_row, shared_data
from benchmarks.text_training import in_new_process
from hdag_core import Text, evaluate, read_examples
from hdag_core.kernels.base import presets
from hdag_core.language.analysis import analyse
from hdag_core.language.embeddings import MINI_LM, embed_texts
from hdag_core.learning.folds import splits
from hdag_core.learning.measuring import measure
from hdag_core.learning.tasks.base import Goal

TRAIN, TEST = "semeval2010/TRAIN_FILE.TXT.gz", "semeval2010/TEST_FILE_FULL.TXT.gz"
TARGETS = {"relations": 83.5, "relations-embeddings": 85.5}


def read(path):
    examples = read_examples(shared_data(path), "classification")
    return [example.input for example in examples], [example.label for example in examples]


def score(result):
    return 100 * result.metrics["directed_f1"]


def flat_scores(train, test):
    """TF-IDF of words and pairs, with the marks as words: on the folds, and on the test file."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    goal = Goal.of(train[1] + test[1])
    texts = np.array([text.text for text in train[0] + test[0]], object)
    known, new = np.arange(len(train[1])), np.arange(len(train[1]), len(goal))

    def on(parts):
        scores = np.zeros((len(goal), goal.outputs))
        for used, held in parts:
            words = TfidfVectorizer(token_pattern=r"</?e\d>|\w+", ngram_range=(1, 2))
            model = make_pipeline(words, LinearSVC()).fit(texts[used], goal.targets[used])
            scores[held, model.predict(texts[held])] = 1
        held = np.concatenate([held for _, held in parts])
        return score(measure(goal.subset(held), scores[held]))

    return on(splits(goal.subset(known), 5, 0)), on([(known, new)])


def with_encoder(model):
    kernel = deepcopy(presets()["relations-embeddings"])
    kernel["terms"][1]["map"] = ["marks", {"type": "span-vectors", "model": model}]
    return kernel


def accuracy(model):
    train, test = read(TRAIN), read(TEST)
    print_header("System", "5 folds", "Test", "Target")
    print_row("TF-IDF, with the marks as words", *(f"{value:.1f}" for value in flat_scores(train, test)), "")
    kernels = {
        "A sentence embedding": {"type": "rbf", "map": ["marks", "embedding"]},
        "The span vectors alone": presets()["relations-embeddings"]["terms"][1],
        **{name: name for name in TARGETS},
    }
    if model != MINI_LM:
        kernels = {f"relations-embeddings with {model}": with_encoder(model)}
    for name, kernel in kernels.items():
        folded, tested = score(evaluate(*train, kernel)), score(evaluate(*train, kernel, test=test))
        target = f"{TARGETS[name]}: {met(tested >= TARGETS[name])}" if name in TARGETS else ""
        print_row(name, f"{folded:.1f}", f"{tested:.1f}", target)


def variants(_model):
    """On the folds alone."""
    plain = deepcopy(presets()["relations"])
    for term in plain["terms"]:
        del term["map"]["attributes"]
    tree = {"type": "ptk", "map": ["marks", "span-tree"]}
    kernels = {
        "relations": "relations",
        "Without WordNet": plain,
        "The span tree alone": tree,
        "With the span tree at 0.3": {"type": "sum", "terms": ["relations", tree], "weights": [1, 0.3]},
    }
    train = read(TRAIN)
    print_header("Kernel", "5 folds")
    for name, kernel in kernels.items():
        print_row(name, f"{score(evaluate(*train, kernel)):.1f}")


def analyse_alone(encode):
    texts = [re.sub(r"</?e\d>", "", text.text) for text in read(TRAIN)[0]]
    analyse([Text(text=text) for text in texts])
    if encode:
        embed_texts(texts, MINI_LM)


def train_once(kernel):
    from service.cli import main

    with tempfile.TemporaryDirectory() as folder:
        os.environ["HDAG_CACHE_DIR"] = folder
        with suppress(SystemExit):
            main(["train", str(shared_data(TRAIN)), "--kernel", kernel, "--output", f"{folder}/model.hdag"])
        os.remove(f"{folder}/model.hdag")  # noqa: PTH107 (it fails if the command did)


def times(_model):
    os.environ["HDAG_CACHE_DIR"] = ""
    print_header("Kernel", "Parsing and encoding alone", "Training, with an empty cache", "Ratio", "Target")
    for kernel in TARGETS:
        alone, _ = in_new_process(analyse_alone, "embeddings" in kernel)
        whole, _ = in_new_process(train_once, kernel)
        print_row(
            kernel,
            f"{alone:.0f} s",
            f"{whole:.0f} s",
            f"{whole / alone:.2f}",
            f"2: {met(whole <= 2 * alone)}",
        )


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "variants": variants, "time": times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="accuracy")
    parser.add_argument("--model", default=MINI_LM, help="another encoder, named in HDAG_EMBEDDINGS")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.model)
