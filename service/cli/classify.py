"""`hdag classify`: a model's answers for the inputs in a file."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Option

from hdag_core.errors import InputError
from hdag_core.formats.annotations import Part
from hdag_core.formats.examples import Example
from hdag_core.formats.tables import table_bytes
from hdag_core.learning.model import Model
from hdag_core.learning.tasks.base import Answer, Task, task_named
from hdag_core.structures.base import nfc
from hdag_core.structures.spans import PAIR
from service.answers import AnswerOptions, answers_json
from service.cli import app
from service.cli.files import Data, DataOptions, load_model, place_of, read_data
from service.cli.options import WorkersOption, with_flags
from service.cli.output import DELIMITERS, check_output, kind_of, output_file
from service.cli.terminal import note, working

FEATURES_A_CELL = 5


@app.command()
@with_flags
def classify(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file, ours or SVM-light-TK's.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The inputs; - is standard input.")],
    options: AnswerOptions,
    data_options: DataOptions,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .csv or .tsv table, or else JSON Lines.  [default: standard output]"
        ),
    ] = None,
    workers: WorkersOption = None,
) -> None:
    """Give each input its label, its value or its rank."""
    check_output(output, model_file, file)
    with working(workers, data_options.cache_folder):
        model = load_model(model_file, data_options.encoding)
        data = read_data(file, data_options, kernel=None if options.all_pairs else model.kernel)
        if data_options.format is None:
            _refuse_labels_in_text(model, data)
        with data.by_line():
            answers = answers_json(model, data.inputs, options, data.groups)
    with output_file(output) as stream:
        if delimiter := DELIMITERS.get(kind_of(output)):
            stream.write(codecs.BOM_UTF8)  # without it, Excel garbles whatever is not ASCII
            stream.write(table_bytes(_table(task_named(model.task), data, answers), delimiter))
        else:
            for example, answer in zip(data.examples, answers, strict=True):
                stream.write(orjson.dumps(answer | _place(example), option=orjson.OPT_NON_STR_KEYS) + b"\n")
    if model.classes and not options.all_pairs and None not in data.labels:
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


def _place(example: Example) -> Answer:
    """A document gives several examples, which their spans tell apart."""
    spans = zip(example.input.given_spans(), example.input.span_words(), strict=True)
    return place_of(example) | {
        f"{span.role}_text": words for span, words in spans if isinstance(example, Part)
    }


def _table(task: Task, data: Data, answers: list[Answer]) -> list[list[Any]]:
    texts = [structure.text_columns() for structure in data.inputs]
    text_columns = dict.fromkeys((name for found in texts for name in found), "")
    rows = [
        {**_place(example), **text_columns, **own, **cells}
        for example, own, answer in zip(data.examples, texts, answers, strict=True)
        for cells in _rows(task, example, answer)
    ]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([row.get(name, "") for name in names] for row in rows)]


def _rows(task: Task, example: Example, answer: Answer) -> Iterator[Answer]:
    if "pairs" not in answer:
        yield _cells(task, answer)
        return
    words = example.input.without_marks().span_words()
    for pair in answer["pairs"]:
        ends = {role: pair[role] for role in PAIR} | {f"{role}_text": words[pair[role]] for role in PAIR}
        yield ends | _cells(task, pair)


def _cells(task: Task, answer: Answer) -> Answer:
    explanation = answer.pop("explanation", None)
    cells = task.columns(answer)
    for side in ("for", "against") if explanation else ():
        # Several terms of a sum may hold the same feature.
        names = list(dict.fromkeys(item["feature"] for item in explanation[side]))
        cells[side] = "; ".join(names[:FEATURES_A_CELL])
    return cells
