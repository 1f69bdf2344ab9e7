"""`hdag classify`: a model's answers for the inputs in a file."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Option

from hdag_core.errors import InputError
from hdag_core.formats.tables import table_bytes
from hdag_core.learning.model import Model
from hdag_core.learning.tasks.base import Answer, Task, task_named
from hdag_core.structures.base import nfc
from service.cli import app
from service.cli.files import Data, DataOptions, load_model, place_of, read_data
from service.cli.options import MinSizeOption, WorkersOption, with_flags
from service.cli.output import DELIMITERS, check_output, kind_of, output_file
from service.cli.terminal import note, working
from service.explanations import evidence_json

FEATURES_A_CELL = 5


@app.command()
@with_flags
def classify(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file, ours or SVM-light-TK's.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The inputs; - is standard input.")],
    data_options: DataOptions,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .csv or .tsv table, or else JSON Lines.  [default: standard output]"
        ),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the evidence for and against each answer.")
    ] = False,
    min_size: MinSizeOption = 1,
    workers: WorkersOption = None,
) -> None:
    """Give each input its label, its value or its rank."""
    check_output(output, model_file, file)
    with working(workers, data_options.cache_folder):
        model = load_model(model_file, data_options.encoding)
        data = read_data(file, data_options, kernel=model.kernel)
        if data_options.format is None:
            _refuse_labels_in_text(model, data)
        with data.by_line():
            answers = model.answers(data.inputs, data.groups)
            if explain:
                explanations = evidence_json(model, data.inputs, min_size=min_size)
                for answer, explanation in zip(answers, explanations, strict=True):
                    answer["explanation"] = explanation
    with output_file(output) as stream:
        if delimiter := DELIMITERS.get(kind_of(output)):
            stream.write(codecs.BOM_UTF8)  # without it, Excel garbles whatever is not ASCII
            stream.write(table_bytes(_table(task_named(model.task), data, answers), delimiter))
        else:
            for example, answer in zip(data.examples, answers, strict=True):
                stream.write(orjson.dumps(answer | place_of(example), option=orjson.OPT_NON_STR_KEYS) + b"\n")
    if model.classes and None not in data.labels:
        right = sum(
            nfc(str(a["label"])) == nfc(str(label)) for a, label in zip(answers, data.labels, strict=True)
        )
        note(f"{right} of {len(answers)} agree with the file's labels ({right / len(answers):.1%})")


def _refuse_labels_in_text(model: Model, data: Data) -> None:
    """A `LABEL text` file that was taken for plain text would give the model its own answers as words."""
    classes = set(map(str, model.classes))
    firsts = [
        e.input.text_columns().get("text", "").split()[:1] if e.label is None else [] for e in data.examples
    ]
    if kind_of(Path(data.name)) in (*DELIMITERS, ".json", ".jsonl"):
        return
    if len(firsts) > 1 and sum(not classes.isdisjoint(first) for first in firsts) > 0.9 * len(firsts):
        raise InputError(
            f"{data.name}: its lines start with the model's labels; give --format labelled, or --format text "
            "if those words are part of the text"
        )


def _table(task: Task, data: Data, answers: list[Answer]) -> Iterator[list[Any]]:
    texts = [structure.text_columns() for structure in data.inputs]
    text_columns = dict.fromkeys((name for found in texts for name in found), "")
    for index, (example, answer) in enumerate(zip(data.examples, answers, strict=True)):
        cells: Answer = {**place_of(example), **text_columns, **texts[index]}
        explanation = answer.pop("explanation", None)
        cells |= task.columns(answer)
        for side in ("for", "against") if explanation else ():
            # Several terms of a sum may hold the same feature.
            names = list(dict.fromkeys(item["feature"] for item in explanation[side]))
            cells[side] = "; ".join(names[:FEATURES_A_CELL])
        if index == 0:
            yield list(cells)
        yield list(cells.values())
