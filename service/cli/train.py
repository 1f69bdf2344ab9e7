"""`hdag train`: from a file of labelled examples to a model file."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hdag_core.errors import quoted
from hdag_core.learning import training
from hdag_core.learning.model import Model
from hdag_core.learning.options import TrainingOptions
from service.cli import app
from service.cli.files import DataOptions, read_data, stem_of
from service.cli.options import (
    KernelOption,
    parse_kernel,
    with_flags,
)
from service.cli.output import check_output
from service.cli.reports import training_report
from service.cli.terminal import note, working


@app.command()
@with_flags
def train(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Labelled examples or a collection; - is standard input.")
    ],
    options: TrainingOptions,
    data_options: DataOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The model file.  [default: FILE's name with .hdag, here]")
    ] = None,
    kernel: KernelOption = "hdag",
) -> None:
    """Train a model to classify, to predict a number or to rank."""
    output = output or Path(f"{stem_of(file, 'model')}.hdag")
    check_output(output, file)
    with working(options["workers"], data_options.cache_folder):
        chosen = parse_kernel(kernel)
        data = read_data(file, data_options, options["task"], chosen)
        with data.by_line():
            model = training.train(data.inputs, data.labels, chosen, groups=data.groups, **options)
        model.save(output)
    note(f"wrote {output}: {_summary(model, len(data.examples))}")
    if report := training_report(model.training):
        print(report, file=sys.stderr)


def _summary(model: Model, examples: int) -> str:
    learned: str = model.task
    if model.classes:
        names = ", ".join(quoted(label, 20) for label in model.classes[:8])
        learned = f"{len(model.classes)} classes ({names}{', ...' if len(model.classes) > 8 else ''})"
    return f"{learned} from {examples} examples, by the method {model.training['method']}"
