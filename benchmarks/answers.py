"""Answer ranking on TrecQA: each kernel beside BM25 and the embeddings' cosine.

    python -m benchmarks.answers

Every setting is chosen on the dev questions, and then the test questions are scored.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.common import met, shared_data
from hdag_core import Text, Views, kernel_from_spec
from hdag_core.engine.arrays import Floats
from hdag_core.formats.reading import read_examples
from hdag_core.language.embeddings import MINI_LM, embed
from hdag_core.learning.measuring import measure
from hdag_core.learning.metrics import Evaluation
from hdag_core.learning.tasks.base import Goal

# As multiples of 1 / the mean self-kernel, so that one list suits every kernel.
RANKING_COSTS = (0.004, 0.012, 0.04, 0.12, 0.4)
CLASSIFIER_COSTS = (0.1, 1.0, 10.0)
POSITIVES_COSTS = (1, 2, 4, 8, 16)
PRESET_COST = 10.0


def on_both_sides(kernel: dict[str, Any], each: Any) -> dict[str, Any]:
    terms = [kernel | {"view": side} for side in ("question", "answer")]
    return {"type": "sum", "map": {"type": "shared", "each": each, "focus": True}, "terms": terms}


LEMMAS, TAGS = ({"type": "tokens", "attributes": {kind: 1.0}} for kind in ("lemma", "tag"))
KERNELS = {
    "bag of words, unmarked": {
        "type": "sum",
        "terms": [{"type": "bag", "map": LEMMAS, "view": side} for side in ("question", "answer")],
    },
    "bag of words": on_both_sides({"type": "bag"}, LEMMAS),
    "word sequences": on_both_sides({"type": "sequence", "max_size": 2}, LEMMAS),
    "tag sequences": on_both_sides({"type": "sequence"}, TAGS),
    "chunk trees": on_both_sides({"type": "ptk"}, "chunks"),
    "dependency trees": on_both_sides({"type": "ptk"}, "grct"),
    "predicate-argument trees": on_both_sides({"type": "ptk"}, "dependency-pas"),
    "HDAG": on_both_sides({"type": "hdag", "max_size": 2}, "hdag"),
}
SUMS = [
    ("bag of words", "dependency trees"),
    ("tag sequences", "chunk trees", "predicate-argument trees"),
    ("bag of words", "tag sequences", "dependency trees", "HDAG"),
]
PRESETS = ("answers", "answers-embeddings")


class Split:
    def __init__(self, name: str, texts: dict[str, Text]) -> None:
        """`texts` keeps one object for each text, so that it is analysed once."""
        examples = read_examples(shared_data(f"trecqa/{name}.csv"), "ranking")
        self.questions, self.answers = (
            [texts.setdefault(e.input.views[side].text, e.input.views[side]) for e in examples]
            for side in ("question", "answer")
        )
        pairs = zip(self.questions, self.answers, strict=True)
        self.pairs = [Views(views={"question": question, "answer": answer}) for question, answer in pairs]
        self.labels = [int(example.label) for example in examples]
        self.groups = [example.group for example in examples]

    def goal(self, task: str, C: float = 1.0, positives: float | None = None) -> Goal:
        return Goal.of(self.labels, task, C, positives and {1: positives}, self.groups)

    def measure(self, scores: Floats) -> Evaluation:
        """A ranker gives one column, and a classifier two."""
        return measure(self.goal("ranking" if scores.shape[1] == 1 else "classification"), scores)


def bm25(split: Split, saturation: float = 1.5, length_share: float = 0.75) -> Floats:
    """The split's own answers are the collection."""
    documents = [Counter(re.findall(r"\w+", answer.text.lower())) for answer in split.answers]
    holders = Counter(word for document in documents for word in document)
    mean_length = np.mean([document.total() for document in documents])
    scores = np.zeros((len(documents), 1))
    for index, (question, document) in enumerate(zip(split.questions, documents, strict=True)):
        damping = saturation * (1 - length_share + length_share * document.total() / mean_length)
        for word in re.findall(r"\w+", question.text.lower()):
            rarity = math.log(1 + (len(documents) - holders[word] + 0.5) / (holders[word] + 0.5))
            scores[index] += rarity * document[word] * (saturation + 1) / (document[word] + damping)
    return scores


def cosines(split: Split) -> Floats:
    questions, answers = (np.array(embed(side, MINI_LM)) for side in (split.questions, split.answers))
    return (questions * answers).sum(axis=1, keepdims=True, dtype=np.float64)


def matrices(train: Split, dev: Split, test: Split) -> Iterator[tuple[str, Floats]]:
    """The rows are train, dev and test; the columns are train."""

    def matrix(spec: Any) -> Floats:
        return kernel_from_spec(spec).gram(train.pairs + dev.pairs + test.pairs)[:, : len(train.pairs)].copy()

    bases = {}
    for name, spec in KERNELS.items():
        bases[name] = matrix(spec)
        yield name, bases[name]
    for names in SUMS:
        yield " + ".join(names), sum(bases[name] for name in names)
    for name in PRESETS:
        yield f"`{name}`", matrix(name)


def best(runs: list[list[Evaluation]], metric: str) -> list[Evaluation]:
    """Each run has its dev and its test result. Only the first has a say."""
    return max(runs, key=lambda results: results[0].metrics[metric])


def row(*cells: object) -> str:
    return "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"


def interval(result: Evaluation, against: Evaluation | None = None) -> str:
    low, high = result.interval("map", against)
    if against is None:
        return f"{result.metrics['map']:.3f} ({low:.3f} to {high:.3f})"
    return f"{result.metrics['map'] - against.metrics['map']:+.3f} ({low:+.3f} to {high:+.3f})"


def main(texts: dict[str, Text]) -> None:
    train, dev, test = (Split(name, texts) for name in ("train", "dev", "test"))
    results = {"BM25": test.measure(bm25(test)), "embedding cosine": test.measure(cosines(test))}
    dev_maps = {"BM25": dev.measure(bm25(dev)), "embedding cosine": dev.measure(cosines(dev))}
    classifiers = []
    for name, matrix in matrices(train, dev, test):
        gram, dev_rows, test_rows = np.split(matrix, np.cumsum([len(train.pairs), len(dev.pairs)]))
        unit = 1 / gram.diagonal().mean()

        def run(goal: Goal, gram=gram, dev_rows=dev_rows, test_rows=test_rows) -> list[Evaluation]:
            solution = goal.solve(gram)
            return [dev.measure(solution.scores(dev_rows)), test.measure(solution.scores(test_rows))]

        costs = [PRESET_COST] if name.strip("`") in PRESETS else [unit * cost for cost in RANKING_COSTS]
        dev_maps[name], results[name] = best([run(train.goal("ranking", C)) for C in costs], "map")
        sweep = [
            [run(train.goal("classification", unit * cost, positives)) for cost in CLASSIFIER_COSTS]
            for positives in POSITIVES_COSTS
        ]
        chosen = best([both for runs in sweep for both in runs], "map")[1].metrics
        f1s = (best(runs, "f1")[1].metrics["f1"] for runs in sweep)
        classifiers.append(row(name, chosen["map"], chosen["mrr"], *f1s))

    print(f"On preferences; {len(results['BM25'].samples['map'])} test questions; 95% bootstrap intervals\n")
    print("| System | Dev MAP | MAP | MRR | MAP over BM25 |\n|---|---|---|---|---|")
    for name, result in results.items():
        lead = "" if name == "BM25" else interval(result, results["BM25"])
        print(row(name, dev_maps[name].metrics["map"], interval(result), result.metrics["mrr"], lead))
    print("\nAs a classifier of pairs; j is the positives' cost\n")
    print(row("Kernel", "MAP", "MRR", *(f"F1, j = {j}" for j in POSITIVES_COSTS)))
    print("|---" * (3 + len(POSITIVES_COSTS)) + "|", *classifiers, "", sep="\n")
    for name, baseline in zip(PRESETS, ("BM25", "embedding cosine"), strict=True):
        ours, theirs = results[f"`{name}`"], results[baseline]
        verdict = met(ours.metrics["map"] > theirs.metrics["map"])
        print(f"`{name}` above {baseline}: {interval(ours, theirs)}, {verdict}")
    print("MAP of .78:", met(results["`answers-embeddings`"].metrics["map"] >= 0.78))


if __name__ == "__main__":
    main({})
