"""`hdag svm-learn` and `hdag svm-classify`, which stand in for the two programs of SVM-light-TK."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from hdag_core import Kernel
from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import tried
from hdag_core.formats.reading import usable
from hdag_core.formats.svmlight.data import BLANK, as_the_tool_reads, trees_of
from hdag_core.formats.svmlight.flags import Flags, described_flags, differences, parse_arguments, reads_trees
from hdag_core.formats.svmlight.learning import learn
from service.cli import app
from service.cli.files import Data, DataOptions, load_model, read_data
from service.cli.options import WorkersOption
from service.cli.output import check_output, output_file
from service.cli.terminal import note, working

# The tool's flags reach us as arguments, so that one table checks them here and in model files.
_FLAGS_AS_ARGUMENTS: dict[str, Any] = {"ignore_unknown_options": True, "help_option_names": ["--help", "-?"]}
EncodingOption = Annotated[str, Option(metavar="NAME", help="The encoding of the data and the model.")]


@app.command(
    "svm-learn",
    context_settings=_FLAGS_AS_ARGUMENTS,
    epilog="\b\nFlags, with their defaults:\n" + "\n".join(described_flags()),
)
def svm_learn(
    arguments: Annotated[
        list[str], Argument(metavar="[FLAGS] TRAIN [MODEL]", help="MODEL is svm_model by default.")
    ],
    encoding: EncodingOption = "utf-8",
    workers: WorkersOption = None,
) -> None:
    """Train with SVM-light-TK's flags and files."""
    flags, names = parse_arguments(arguments)
    source, output = _paths(names, "TRAIN [MODEL]", 1, "svm_model")
    check_output(output, source)
    with working(workers):
        data = _read(source, encoding)
        with data.by_line():
            model = learn(data.inputs, data.labels, flags)
    with output_file(output) as file:
        file.write(model.to_text().encode(encoding))
    for difference in [*differences(flags), *_surprises(data, flags)]:
        note(difference)
    if flags["v"]:
        if not flags["c"]:
            print(f"Setting default regularization parameter C={model.flags['c']:.4f}")
        print(f"Number of SV: {len(model.support)} of {model.examples} examples")


@app.command("svm-classify", context_settings=_FLAGS_AS_ARGUMENTS)
def svm_classify(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="[-v N] TEST MODEL [PREDICTIONS]", help="PREDICTIONS is svm_predictions by default."
        ),
    ],
    encoding: EncodingOption = "utf-8",
    workers: WorkersOption = None,
) -> None:
    """Write SVM-light-TK's predictions, from its model or ours."""
    flags, names = parse_arguments(arguments, known=["v"])
    source, model_path, output = _paths(names, "TEST MODEL [PREDICTIONS]", 2, "svm_predictions")
    check_output(output, source, model_path)
    with working(workers):
        model = load_model(model_path, encoding)
        if model.classes not in ((), (-1, 1)):
            raise InputError(f"{model_path}: its classes are not -1 and 1; use hdag classify")
        data = _read(source, encoding, model.kernel)
        with data.by_line():
            values = model.scores(data.inputs)[:, -1]
    with output_file(output) as file:
        file.write("".join(f"{value:.8g}\n" for value in values.tolist()).encode())
    targets = np.array(data.labels, np.float64)
    if flags["v"] and targets.all():  # a target of 0 says that the class is not known
        print(_measures(targets > 0, values > 0))


def _paths(names: list[str], usage: str, required: int, default: str) -> list[Path]:
    if len(names) not in (required, required + 1):
        found = " ".join(quoted(name, 30) for name in names[:6]) or "none"
        remedy = "; write -C '*' with its quotes" if len(names) > required else ""
        raise InputError(f"expected the files {usage}, and found: {found}{remedy}")
    return [Path(name) for name in [*names, default][: required + 1]]


def _surprises(data: Data, flags: Flags) -> list[str]:
    trees = [(example.line, tree) for example in data.examples for tree in trees_of(example.input)]
    if not reads_trees(flags):
        return (
            [f"-t {flags['t']} ignores the trees; give -t 5 to use them"] if trees and flags["t"] != 5 else []
        )
    for line, tree in trees:
        if BLANK in tree.tree and any(BLANK in label[1:] for label in tree.labels):
            return [
                f"{data.name}, line {line} has a leaf of several words; SVM-light-TK splits such leaves "
                "when it writes a model, and they stay whole here"
            ]
    return []


def _measures(truth: np.ndarray, answers: np.ndarray) -> str:
    """In the tool's words, which scripts search for."""
    right, total, hits = int((truth == answers).sum()), len(truth), int((truth & answers).sum())
    precision, recall = hits / max(answers.sum(), 1), hits / max(truth.sum(), 1)
    return (
        f"Accuracy on test set: {right / total:.2%} ({right} correct, {total - right} incorrect, "
        f"{total} total)\n"
        f"Precision/recall on test set: {precision:.2%}/{recall:.2%}\n"
        f"F1-measure on test set: {2 * hits / max(answers.sum() + truth.sum(), 1):.2%}"
    )


def _read(source: Path, encoding: str, kernel: Kernel | None = None) -> Data:
    data = read_data(source, DataOptions(format="svmlight", encoding=encoding), kernel=kernel)
    return Data(
        data.name, usable([tried(as_the_tool_reads, example) for example in data.examples], data.name, None)
    )
