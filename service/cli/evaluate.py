"""`hdag evaluate`: how well kernels learn a task."""

from collections import abc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import orjson
from typer import Argument, Option

from hdag_core.errors import InputError, located, quoted
from hdag_core.formats.tables import column_name
from hdag_core.kernels.auto import AutoKernel
from hdag_core.kernels.base import Kernel
from hdag_core.learning import evaluation
from hdag_core.learning.metrics import Evaluation
from hdag_core.learning.model import Model
from hdag_core.learning.options import EvaluationOptions
from hdag_core.learning.tasks.base import task_named
from hdag_core.mappings.spans.base import roles_read
from service.answer_tables import place_of
from service.cli import app
from service.cli.confusion import draw_confusions
from service.cli.files import Data, DataOptions, load_model, read_data
from service.cli.heat_map import check_picture
from service.cli.options import (
    parse_kernel,
    with_flags,
)
from service.cli.output import DELIMITERS, check_output, kind_of, write_json_lines, write_rows
from service.cli.terminal import note, table, working

Kernels = Annotated[
    list[str] | None,
    Option(
        "--kernel", "-k", metavar="KERNEL", help="A name, JSON or a file; repeat to compare.  [default: hdag]"
    ),
]


class WithFields(DataOptions):
    keeps_fields = True  # for an error's id


@app.command()
@with_flags
def evaluate(
    file: Annotated[Path, Argument(metavar="TRAIN", help="Labelled examples; - is standard input.")],
    options: EvaluationOptions,
    data_options: WithFields,
    test: Annotated[Path | None, Option(metavar="FILE", help="Measure on these, and not on folds.")] = None,
    kernel: Kernels = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each kernel.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the confusion matrix: .png, .svg or .pdf.")
    ] = None,
    errors: Annotated[
        Path | None,
        Option(metavar="FILE", help="List the errors, the surest first: .csv, .tsv or JSON Lines."),
    ] = None,
    model_file: Annotated[
        Path | None, Option("--model", metavar="FILE", help="Measure this model on TRAIN, and train nothing.")
    ] = None,
) -> None:
    """Measure kernels on a test file or by cross-validation."""
    if model_file and (kernel or test):
        raise InputError("a model is measured as it is, on the first file; leave out --kernel and --test")
    model = load_model(model_file, data_options.encoding) if model_file else None
    task, folds = model.task if model else options["task"], options["folds"]
    if plot:
        if not task_named(task).exclusive:
            lacks = "no one class for each input" if task_named(task).has_classes else "no classes"
            raise InputError(f"--plot draws a confusion matrix, and {task} has {lacks}; leave it out")
        check_picture(plot)
    for output in plot, errors:
        check_output(output, file, test, model_file)
    kernels = (
        {str(model_file): model.kernel}
        if model
        else {given: parse_kernel(given) for given in kernel or ["hdag"]}
    )
    with working(options["workers"], data_options.cache_folder):
        # Which spans make an example depends on the kernel. Views stay whole until each kernel's turn.
        reader = next(filter(roles_read, kernels.values()), None)
        data = read_data(file, data_options, task, reader)
        held_out = read_data(test, data_options, task, reader) if test else None
        results = _results(kernels, model, data, held_out, options)
    _note_unseen(next(iter(results.values())))
    if json:
        for given, result in results.items():
            setting = {"kernel": given, "folds": None if test or model else folds, "seed": options["seed"]}
            print(orjson.dumps(result.to_json() | setting).decode())
    else:
        where = f"{len(held_out.examples)} examples of {held_out.name}" if held_out else f"{folds} folds"
        source = f"{len(data.examples)} examples of {data.name}"
        print(f"Measured on {source}." if model else f"Trained on {source}, and measured on {where}.")
        print(*_tables(results), sep="\n")
    if plot:
        draw_confusions(results, plot)
    if errors:
        _write_errors(errors, results, held_out or data)


def _results(
    kernels: dict[str, Kernel],
    model: Model | None,
    data: Data,
    held_out: Data | None,
    options: EvaluationOptions,
) -> dict[str, Evaluation]:
    for later in list(kernels.values())[1:]:  # so that its refusal does not cost the others' results
        if not isinstance(later, AutoKernel):
            first = data.inputs_for(later)[:1]
            with data.by_line(), located("inputs"):
                later.fit(first).read(first)
    results = {}
    for given, chosen in kernels.items():
        with _by_line(data, held_out):
            results[given] = evaluation.evaluate(
                data.inputs_for(chosen),
                data.labels,
                None if model else chosen,
                test=(held_out.inputs_for(chosen), held_out.labels, held_out.groups) if held_out else None,
                groups=data.groups,
                model=model,
                **options,
            )
    return results


def _write_errors(path: Path, results: abc.Mapping[str, Evaluation], data: Data) -> None:
    rows = []
    for given, result in results.items():
        for mistake in result.errors:
            example = data.examples[mistake.index]
            ids = {name: id for name, id in (example.fields or {}).items() if column_name(name) == "id"}
            row = (
                ({"kernel": given} if len(results) > 1 else {})
                | place_of(example)
                | ids
                | example.input.text_columns()
            )
            rows.append(row | {name: value for name, value in vars(mistake).items() if name != "index"})
    if kind_of(path) in DELIMITERS:
        write_rows(path, rows, list(rows[0]) if rows else ["line", "label", "predicted", "margin"])
    else:
        write_json_lines(path, rows)
    note(f"wrote {path}: {len(rows):,} errors, the surest first, as those are the likely wrong labels")


@contextmanager
def _by_line(training: Data, test: Data | None) -> Iterator[None]:
    """Inside, an error about an example of either file names that file and the line."""
    try:
        with training.by_line():
            yield
    except InputError as error:
        if test is None or error.location[:1] != ("test",):
            raise
        error.location = error.location[1:]
        with test.by_line():
            raise


def _note_unseen(result: Evaluation) -> None:
    if unseen := list(result.classes)[result.scores.shape[1] :]:
        names = ", ".join(quoted(label, 20) for label in unseen[:8]) + (", ..." if len(unseen) > 8 else "")
        note(f"these test labels are not in the training file, and count as errors: {names}")


def _tables(results: abc.Mapping[str, Evaluation]) -> Iterator[str]:
    first = next(iter(results.values()))
    main = next(metric for metric in ("map", "accuracy", "mae", *first.samples) if metric in first.samples)
    names = {given: given if len(given) <= 30 else f"kernel {n}" for n, given in enumerate(results, 1)}
    rows = [
        [
            names[given],
            f"{r.C:g}",
            r.method,
            *_figures(r.metrics),
            "{:.4f} to {:.4f}".format(*r.interval(main)),
        ]
        for given, r in results.items()
    ]
    yield table(["kernel", "C", "method", *first.metrics, f"{main}, 95% interval"], rows)
    for given, result in results.items():
        if result.search:
            rows = [[f"{C:g}", *_figures(metrics)] for C, metrics in result.search.items()]
            yield table([f"{names[given]}: C on the folds", *result.search[result.C]], rows)
        if result.classes:
            rows = [
                [str(label), f"{of.precision:.4f}", f"{of.recall:.4f}", f"{of.f1:.4f}", str(of.examples)]
                for label, of in result.classes.items()
            ]
            yield table([f"{names[given]}: class", "precision", "recall", "f1", "examples"], rows)


def _figures(metrics: abc.Mapping[str, float]) -> list[str]:
    return [f"{value:.4f}" for value in metrics.values()]
