"""How well a kernel learns a task: on a test set, or by cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError, located, quoted
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.auto.trainer import goal_for, trainer_for
from hdag_core.learning.class_notes import class_notes, list_note
from hdag_core.learning.folds import Split, splits
from hdag_core.learning.labels import group_numbers, plain, spelled_as
from hdag_core.learning.measuring import FoldScores, HeldOut, main_metric, measure, with_thresholds
from hdag_core.learning.methods.trainer import gram_fold_scores
from hdag_core.learning.metrics import ERRORS, Evaluation
from hdag_core.learning.model import Model
from hdag_core.learning.options import EvaluationOptions, MeasuringOptions
from hdag_core.learning.tasks.base import Goal, checked_cost, task_named
from hdag_core.learning.training import finished_model
from hdag_core.options import takes
from hdag_core.runtime import note, with_workers
from hdag_core.structures.inputs import InputLike, parse_inputs

Scored = tuple[Floats, str]  # decision values, and the method that gave them


@takes(EvaluationOptions)
def evaluate(
    inputs: Iterable[InputLike],
    labels: Iterable[Any],
    kernel: KernelLike = None,
    *,
    test: Sequence[Any] | None = None,
    groups: Iterable[Any] | None = None,
    model: Model | None = None,
    **options: Unpack[EvaluationOptions],
) -> Evaluation:
    """Train as `train` does, and measure on `test` or, without one, on seeded folds that keep groups whole.

    >>> texts = ["who is it", "who was she", "where is it", "where was she"]
    >>> evaluate(texts, ["who", "who", "where", "where"], test=(["who is she"], ["who"])).metrics["accuracy"]
    1.0

    `test` is (inputs, labels) or (inputs, labels, groups). Of several values of `C`, the best on the folds
    by the metric `choose_by` is taken; the test set has no say. `positive` is the class of right answers,
    and `ignore` a class that the F1 figures leave out. With a `model`, nothing is trained: that is measured.
    """
    if model is not None:
        if kernel is not None or test is not None:
            raise InputError(
                "a model is measured as it is; leave out the kernel and the test set", ("model",)
            )
        return _of_model(model, inputs, labels, groups, options)
    with located("kernel"):
        kernel = kernel_from_spec(kernel)
    with located("inputs"):
        structures = parse_inputs(inputs)
    goals = [goal_for(kernel, goal, options["epsilon"]) for goal in _for_each_cost(labels, groups, options)]
    goals[0].check_count(len(structures))
    for remark in class_notes(goals[0]):
        note(remark)
    trainer = trainer_for(kernel, structures, options, options["C"])
    tested = None
    if test is not None:
        with located("test"):
            truth = _truth(goals[0], test)
            with located("inputs"):
                test_inputs = parse_inputs(test[0])
            truth.check_count(len(test_inputs))

        def test_scores(goal: Goal) -> Scored:
            trained = finished_model(*trainer.settled(goal))
            with located("test"):
                return trained.scores(test_inputs), trained.training["method"]

        tested = truth, test_scores
    with with_workers(options["workers"]):
        result = _evaluate(goals, trainer.fold_scores, tested, options)
    return replace(result, C=trainer.cost_used(result.C))


def _of_model(
    model: Model,
    inputs: Iterable[InputLike],
    labels: Iterable[Any],
    groups: Iterable[Any] | None,
    options: MeasuringOptions,
) -> Evaluation:
    C, nothing = model.training.get("C"), np.zeros(0, np.int64)
    known = Goal(
        task_named(model.task), model.classes, nothing, nothing, C if isinstance(C, float) else 0.0, None, 0.0
    )
    with located("inputs"):
        structures = parse_inputs(inputs)
    truth = _truth(known, (structures, labels, groups))
    truth.check_count(len(structures))
    measured = partial(
        measure, truth, seed=options["seed"], positive=options["positive"], ignore=options["ignore"]
    )
    measured(np.zeros((len(truth), len(model.bias))))  # a wrong name is refused before the work
    with with_workers(options["workers"]):
        return replace(measured(model.scores(structures)), method=str(model.training.get("method", "matrix")))


@takes(MeasuringOptions)
def evaluate_gram(
    gram: Floats,
    labels: Iterable[Any],
    *,
    test: Sequence[Any] | None = None,
    groups: Iterable[Any] | None = None,
    **options: Unpack[MeasuringOptions],
) -> Evaluation:
    """As `evaluate`, on a ready Gram matrix. `test` starts with a matrix too: test rows, training columns."""
    goals = _for_each_cost(labels, groups, options)
    count = len(goals[0])
    gram = _matrix(gram, count, count)

    def fold_scores(goals: Sequence[Goal], parts: Sequence[Split]) -> Scored:
        return gram_fold_scores(gram, goals, parts), "matrix"

    def test_scores(goal: Goal) -> Scored:
        thresholds = HeldOut.of(fold_scores, goal).thresholds() if goal.task.has_thresholds else 0.0
        return goal.solve(gram).scores(cross) - thresholds, "matrix"

    tested = None
    if test is not None:
        with located("test"):
            truth = _truth(goals[0], test)
            cross = _matrix(test[0], len(truth), count)
        tested = truth, test_scores
    with with_workers(options["workers"]):
        return _evaluate(goals, fold_scores, tested, options)


def _evaluate(
    goals: list[Goal],
    fold_scores: FoldScores,
    test: tuple[Goal, Callable[[Goal], Scored]] | None,
    options: MeasuringOptions,
) -> Evaluation:
    seed = options["seed"]
    measured = partial(measure, seed=seed, positive=options["positive"], ignore=options["ignore"])
    # A dry run, so that a wrong name is refused before the work.
    known = measured(goals[0], np.zeros((len(goals[0]), goals[0].outputs))).metrics
    metric = options["choose_by"] or main_metric(known)
    if metric not in known:
        message = f"these examples have no metric {quoted(metric)}; choose from: {', '.join(known)}"
        raise InputError(message, ("choose_by",))
    best, search = 0, {}
    if test is None or len(goals) > 1:
        scores, method = fold_scores(goals, splits(goals[0], options["folds"], seed))
        results = list(map(measured, goals, map(with_thresholds, goals, scores)))
        values = [result.metrics[metric] for result in results]
        best = int(np.argmin(values) if metric in ERRORS else np.argmax(values))  # a tie: the smallest C
        search = {result.C: result.metrics for result in results} if len(results) > 1 else {}
        if test is None:
            return replace(results[best], search=search, method=method)
    truth, test_scores = test
    scores, method = test_scores(goals[best])
    with located("test"):
        return replace(measured(truth, scores), C=goals[best].C, search=search, method=method)


def _for_each_cost(
    labels: Iterable[Any], groups: Iterable[Any] | None, options: MeasuringOptions
) -> list[Goal]:
    goal = Goal.of(labels, options["task"], 1.0, options["class_weight"], groups, options["epsilon"])
    C = options["C"]
    costs = list(C) if isinstance(C, Iterable) and not isinstance(C, str) else [C]
    if not costs:
        raise InputError("no value of C was given; give one, or several to choose from", ("C",))
    return [replace(goal, C=cost) for cost in sorted(set(map(checked_cost, costs)))]


def _truth(goal: Goal, test: Sequence[Any]) -> Goal:
    """The test labels. One that training never saw is a class that is always missed."""
    if not isinstance(test, tuple | list) or len(test) not in (2, 3):
        raise InputError("expected (inputs, labels) or (inputs, labels, groups)")
    labels = plain(test[1], "labels")
    if not labels:
        raise InputError("there are no examples to test on", ("labels",))
    groups = group_numbers(test[2] if len(test) == 3 else None, len(labels), goal.task.needs_groups)
    spelled = [spelled_as(label, goal.classes) for label in labels]
    # Numbers stand for classes that are strings, and the other way round, only if some of them match.
    is_alike = goal.task.has_label_lists or any(label in goal.classes for label in spelled)
    classes, targets = goal.task.targets(spelled if is_alike else labels, goal.classes)
    truth = replace(goal, classes=classes, targets=targets, groups=groups)
    if len(classes) > len(goal.classes) and (remark := list_note(truth)):
        note(remark)
    return truth


def _matrix(values: Any, rows: int, columns: int) -> Floats:
    try:
        matrix = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError("expected a matrix of numbers", ("gram",)) from None
    if matrix.shape != (rows, columns):
        found = f"the matrix has the shape {matrix.shape}"
        raise InputError(f"{found}, and the labels call for {(rows, columns)}", ("gram",))
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        raise InputError("the matrix holds NaN or infinity; give finite values", ("gram",))
    return matrix
