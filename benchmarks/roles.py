"""Semantic roles on the PropBank annotation of the English Web Treebank.

    python -m benchmarks.roles kernels      # flat features, trees, sums and products on 20,000 arguments
    python -m benchmarks.roles all          # the preset on all arguments, beside a linear SVM
    python -m benchmarks.roles curves       # ST, SST and PTK over growing training sizes, as a plot
    python -m benchmarks.roles boundaries   # boundary detection, and re-ranking whole propositions

The kernels' settings were chosen on the dev split, with smaller samples. An argument that is no constituent
is left out of training, and counts as an error in every figure.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, combinations, takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

from benchmarks.common import met, peak_bytes, print_header, print_row, processor_seconds, shared_data
from hdag_core import kernel_from_spec, train
from hdag_core.engine.batch import each_tile
from hdag_core.formats.propbank import Annotation
from hdag_core.learning.tasks.base import Goal
from hdag_core.mappings.roles.features import RoleFeatures
from hdag_core.roles.annotations import read_annotations
from hdag_core.roles.candidates import ARGUMENT, boundary_examples, candidate_spans
from hdag_core.roles.labeller import RoleLabeller
from hdag_core.roles.scoring import argument_scores
from hdag_core.runtime import spans
from hdag_core.structures.proposition import Argument

app = typer.Typer(add_completion=False, help=__doc__, rich_markup_mode=None, pretty_exceptions_enable=False)
On = Annotated[Literal["dev", "test"], typer.Option(help="The split to score.")]

COST = 3.0  # for a kernel whose self-kernel is 1
MPAF = {"type": "paf", "mark": "node"}
TREES = {
    "PAF": {"type": "sst", "map": "paf", "decay": 0.15},
    "SCF": {"type": "sst", "map": "scf"},
    "MMST": {"type": "sst", "map": {"type": "mst", "mark": "node"}},
    "CMST": {"type": "sst", "map": {"type": "mst", "mark": "subtree"}},
    "marked SCF, by PTK": {"type": "ptk", "decay": 1.0, "map": {"type": "scf", "mark": "node"}},
}


def read(split: str) -> list[Annotation]:
    return read_annotations(shared_data(f"propbank-ewt/{split}.jsonl.gz"), on_invalid=lambda faults: None)


def sample(size: int, weight: Callable[[Annotation], int]) -> list[Annotation]:
    """Training predicates in a seeded random order, as many as weigh up to `size`."""
    known = read("train")
    random.Random(0).shuffle(known)
    return known[: len(list(takewhile(lambda total: total <= size, accumulate(map(weight, known)))))]


class Arguments:
    def __init__(self, annotations: Sequence[Annotation]) -> None:
        examples = [example for annotation in annotations for example in annotation.examples()]
        self.inputs = [example.input for example in examples]
        self.labels = np.array([example.label for example in examples])
        self.total = len(examples) + sum(len(annotation.unusable) for annotation in annotations)

    @classmethod
    def sampled(cls, size: int) -> "Arguments":
        return cls(sample(size, lambda annotation: len(annotation.proposition.proposition.arguments)))

    def accuracy(self, predicted: Sequence[Any]) -> float:
        return 100 * np.count_nonzero(self.labels == np.array(predicted)) / self.total


def stacked(spec: Any, training: Arguments, scored: Arguments, dtype: type = np.float32) -> np.ndarray:
    """The training and scored rows against the training columns, in a type small enough to keep several."""
    kernel, count = kernel_from_spec(spec), len(training.inputs)
    values = np.empty((count + len(scored.inputs), count), dtype)

    def mirrored(start: int, stop: int, tile: np.ndarray) -> None:
        values[start:stop, :stop], values[:start, start:stop] = tile, tile[:, :start].T

    def below(start: int, stop: int, tile: np.ndarray) -> None:
        values[count + start : count + stop] = tile

    columns = kernel.read(training.inputs)
    each_tile(columns, columns, mirrored, triangle=True)
    each_tile(kernel.read(scored.inputs), columns, below)
    return values


class Solver:
    """Trains on a function of stacked matrices. One Gram matrix is allocated, and filled again each time."""

    def __init__(self, training: Arguments, scored: Arguments) -> None:
        self.labels, self.scored = training.labels, scored
        self.gram = np.empty((len(self.labels),) * 2)

    def accuracy(self, combine: Callable[..., np.ndarray], *matrices: np.ndarray) -> float:
        def rows(start: int, stop: int) -> np.ndarray:
            return combine(*(matrix[start:stop] for matrix in matrices))

        count = len(self.labels)
        for start, stop in spans(count, 16):
            self.gram[start:stop] = rows(start, stop)
        goal = Goal.of(self.labels, C=COST / self.gram.diagonal().mean())
        solution = goal.solve(self.gram)
        bands = spans(len(self.scored.labels), 256)
        scores = np.vstack([solution.scores(rows(count + start, count + stop)) for start, stop in bands])
        return self.scored.accuracy(np.array(goal.classes)[scores.argmax(axis=1)])


def polynomial(features: int, degree: int) -> Callable[[np.ndarray], np.ndarray]:
    """The normalised (shared + 1) ** degree, from the number of shared features."""
    return (((np.arange(features + 1) + 1) / (features + 1)) ** degree).take


def show(*cells: object) -> None:
    print_row(*(f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells))


def costs() -> None:
    print(f"\n{processor_seconds():.0f} s of CPU, {peak_bytes() / 1e9:.1f} GB at the peak")


@app.command()
def kernels(size: int = 20_000, on: On = "test") -> None:
    training, scored = Arguments.sampled(size), Arguments(read(on))
    print(f"Accuracy on {scored.total} {on} arguments, trained on {len(training.inputs)}\n")
    solver, flat = Solver(training, scored), {}
    print_header("Flat features", *(f"Degree {degree}" for degree in range(1, 5)))
    for name, extended, features in (("extended", True, 15), ("standard", False, 6)):
        spec = {"type": "linear", "normalize": False, "map": RoleFeatures(extended=extended)}
        shared = stacked(spec, training, scored, np.uint8)
        flat[name] = [solver.accuracy(polynomial(features, degree), shared) for degree in range(1, 5)]
        show(name, *flat[name])
    print()
    print_header("Tree kernel K", "K", "flat² + K / 2", "flat × (flat + K)")
    linear, square = polynomial(6, 1), polynomial(6, 2)
    for name, spec in TREES.items():
        tree = stacked(spec, training, scored)
        show(
            name,
            solver.accuracy(lambda k: k, tree),
            solver.accuracy(lambda f, k: square(f) + k / 2, shared, tree),
            solver.accuracy(lambda f, k: linear(f) * (linear(f) + k), shared, tree),
        )
        del tree
    del shared
    preset = kernel_from_spec("roles")
    del solver
    results = {}
    for name, kernel, C in (
        ("`roles` without its tree", sum(preset.terms[:2]), COST / 2),
        ("`roles`", preset, 10),
    ):
        model = train(training.inputs, training.labels, kernel, C=C, method="matrix")
        results[name] = scored.accuracy([prediction.label for prediction in model.classify(scored.inputs)])
        print(f"\n{name}: {results[name]:.1f}")
    for name, accuracies in flat.items():
        lead = results["`roles`"] - max(accuracies)
        print(f"`roles` over the best {name} flat kernel: {lead:+.2f}, {met(lead >= 1)}")
    costs()


def with_pairs(inputs: Sequence[Any]) -> list[dict[str, float]]:
    vectors = (vector.vector for vector in RoleFeatures(extended=True).apply(inputs))
    return [dict.fromkeys([*names, *map(" & ".join, combinations(names, 2))], 1.0) for names in vectors]


@app.command("all")
def all_arguments(size: int = 100_000, on: On = "test") -> None:
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.svm import LinearSVC

    training, scored = Arguments.sampled(size), Arguments(read(on))
    print(f"Accuracy on {scored.total} {on} arguments, trained on {len(training.inputs)}\n")
    print_header("System", "Accuracy", "CPU seconds to train")
    started, hashed = processor_seconds(), FeatureHasher(2**22).transform
    linear = LinearSVC(C=0.02, random_state=0).fit(hashed(with_pairs(training.inputs)), training.labels)
    seconds = processor_seconds() - started
    accuracy = scored.accuracy(linear.predict(hashed(with_pairs(scored.inputs))))
    show("extended flat features and their pairs, linear SVM", accuracy, round(seconds))
    del linear
    started = processor_seconds()
    model = train(training.inputs, training.labels, "roles", method="screened", memory="5GB")
    seconds = processor_seconds() - started
    accuracy = scored.accuracy([prediction.label for prediction in model.classify(scored.inputs)])
    show("`roles`, screened", accuracy, round(seconds))
    costs()


@app.command()
def curves(size: int = 8_000, on: On = "test", plot: Path = Path("docs/roles-curves.svg")) -> None:
    from matplotlib.figure import Figure

    training, scored = Arguments.sampled(size), Arguments(read(on))
    count = len(training.inputs)
    sizes = [count // share for share in (16, 8, 4, 2, 1)]
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    print_header("Kernel on PAF", *map(str, sizes))
    for kind, marker in zip(("st", "sst", "ptk"), "^so", strict=True):
        matrix = stacked(TREES["PAF"] if kind == "sst" else {"type": kind, "map": "paf"}, training, scored)
        accuracies = []
        for part in sizes:
            goal = Goal.of(training.labels[:part], C=COST)
            scores = goal.solve(matrix[:part, :part].astype(np.float64)).scores(matrix[count:, :part])
            accuracies.append(scored.accuracy(np.array(goal.classes)[scores.argmax(axis=1)]))
        show(kind.upper(), *accuracies)
        axes.plot(sizes, accuracies, marker=marker, label=kind.upper())
        del matrix
    axes.set(xscale="log", xlabel="training arguments", ylabel=f"{on} accuracy (%)")
    axes.set_xticks(sizes, [f"{part:,}" for part in sizes])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(title="kernel on PAF")
    figure.savefig(plot, metadata={"Date": None, "Creator": None})
    costs()


@app.command()
def boundaries(size: int = 20_000, on: On = "test") -> None:
    chosen = sample(size, lambda annotation: len(candidate_spans(annotation.proposition.proposition)))
    truth = read(on)
    known, asked = ([annotation.proposition for annotation in part] for part in (chosen, truth))
    inputs, labels = boundary_examples([proposition.proposition for proposition in known])
    candidates, right = boundary_examples([proposition.proposition for proposition in asked])
    print(f"{len(inputs)} candidates of {len(known)} predicates; scored on {len(asked)} {on} predicates\n")

    def show_scores(name: str, found: Sequence[Sequence[Argument]], labelled: bool) -> None:
        show(name, *(100 * value for value in argument_scores(truth, found, labelled).values()))

    def show_boundaries(name: str, decisions: Sequence[Any]) -> None:
        waiting = iter(decisions)
        own = (candidate_spans(proposition.proposition) for proposition in asked)
        show_scores(name, [[Argument(*s) for s in each if next(waiting) == ARGUMENT] for each in own], False)

    labeller = RoleLabeller.train(known)
    print_header("Boundaries", "Precision", "Recall", "F1")
    for name, mapping in (("PAF", "paf"), ("MPAF", MPAF)):
        model = train(inputs, labels, TREES["PAF"] | {"map": mapping}, C=COST)
        show_boundaries(name, [prediction.label for prediction in model.classify(candidates)])
    show_boundaries("`role-boundaries`", [p.label for p in labeller.boundaries.classify(candidates)])
    show_boundaries("the most that the candidates allow", right)
    print()
    print_header("Boundaries and roles", "Precision", "Recall", "F1")
    for name, system in (
        ("each argument on its own", replace(labeller, reranker=None)),
        ("re-ranked", labeller),
    ):
        show_scores(name, [found.proposition.arguments for found in system.label(asked)], True)
    costs()


if __name__ == "__main__":
    app()
