"""The options of training and evaluation."""

from collections.abc import Iterable
from typing import Annotated, Literal, TypedDict

from pydantic import Field, SkipValidation, StrictBool, WithJsonSchema

from hdag_core.learning.labels import ClassWeight, Label
from hdag_core.learning.tasks.base import TASKS
from hdag_core.options import Option
from hdag_core.structures.base import Count, Number

Method = Literal["auto", "matrix", "linear", "mixed", "nystrom", "screened"]
Costs = float | Iterable[float]


class Default(float):
    """A value that nobody asked for, which the kernel `auto` may replace."""


COST = Default(10)
COST_FLAGS = ("-C", "--C")
_WEIGHTS = [{"enum": ["balanced", None]}, {"type": "object", "additionalProperties": {"type": "number"}}]


class WorkerOptions(TypedDict, total=False):
    workers: Annotated[
        int | None, Option("Threads to use; by default, one a core.", metavar="N", least=1, served=False)
    ]


class ClusterOptions(WorkerOptions, total=False):
    scheduler: Annotated[
        str | None, Option("Compute on this Dask scheduler's workers.", metavar="ADDRESS", served=False)
    ]


class MethodOptions(ClusterOptions, total=False):
    method: Annotated[
        Method, Option("How to train; the method auto takes the best that fits the memory.", "auto")
    ]
    memory: Annotated[
        float | str | None,
        Option("The memory that training may take; by default, 4GB.", metavar="SIZE", served=False),
    ]
    landmarks: Annotated[Count | None, Option("The examples that an approximation is built on.", metavar="N")]


class GoalOptions(TypedDict, total=False):
    task: Annotated[str, Option("What to learn.", "classification", choices=TASKS.keys)]
    class_weight: Annotated[
        ClassWeight,
        SkipValidation,  # training checks it, with messages that know the classes
        WithJsonSchema({"anyOf": _WEIGHTS}),
        Option("Factors on C: `balanced`, or a weight for each label.", metavar="LABEL=WEIGHT,..."),
    ]
    epsilon: Annotated[Number, Option("Regression ignores errors up to this.", Default(0.1))]


class TrainingOptions(GoalOptions, MethodOptions, total=False):
    C: Annotated[Number, Option("The cost of a training error; lower is smoother.", COST, flags=COST_FLAGS)]
    probabilities: Annotated[StrictBool, Option("Learn calibrated probabilities too.", False)]
    folds: Annotated[
        Annotated[int, Field(strict=True, ge=2)] | None,
        Option(
            "Measure the model's quality on this many folds, and store that with it.", metavar="N", least=2
        ),
    ]


class MeasuringOptions(GoalOptions, WorkerOptions, total=False):
    C: Annotated[
        Costs,
        Option("The cost of an error; of several, as in 1,10,100, the folds choose.", COST, "C", COST_FLAGS),
    ]
    folds: Annotated[int, Option("Folds of the training examples. A group stays in one.", 5, "N", least=2)]
    seed: Annotated[int, Option("Decides the folds, and ties in a ranking.", 0, "N", least=0)]
    choose_by: Annotated[
        str | None,
        Option("The metric that C is chosen by; by default, rmse, map or accuracy.", metavar="METRIC"),
    ]
    positive: Annotated[
        Label | None, Option("The class of right answers, for F1, MAP and MRR.", metavar="LABEL")
    ]
    ignore: Annotated[
        Label | None, Option("A class, such as Other, that the F1 figures leave out.", metavar="LABEL")
    ]


class EvaluationOptions(MeasuringOptions, MethodOptions, total=False):
    pass
