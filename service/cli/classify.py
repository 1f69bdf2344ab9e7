"""`hdag classify`: a model's answers for the inputs in a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hdag_core import options
from hdag_core.errors import InputError, quoted
from hdag_core.formats.tables import column_name
from hdag_core.learning.model import Model
from hdag_core.learning.tasks.base import Answer, task_named
from hdag_core.structures.base import nfc
from service.answer_tables import answer_table, place_of_answer, renamed_fields
from service.answers import AnswerOptions, answers_json
from service.cli import app
from service.cli.files import Data, DataOptions, load_model, read_data
from service.cli.options import WorkersOption, with_flags
from service.cli.output import DELIMITERS, check_output, kind_of, output_file, write_json_lines
from service.cli.terminal import note, working


@dataclass(frozen=True, kw_only=True)
class KeepOptions(DataOptions):
    keep: Annotated[
        tuple[str, ...] | None, options.Option("Copy these columns or keys into the output.", metavar="A,B")
    ] = None
    keep_all: Annotated[bool, options.Option("Copy all other columns or keys into the output.")] = False

    keeps_fields = True


@app.command()
@with_flags
def classify(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file, ours or SVM-light-TK's.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The inputs; - is standard input.")],
    asked: AnswerOptions,
    data_options: KeepOptions,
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
        data = read_data(file, data_options, kernel=None if asked.all_pairs else model.kernel)
        kept = _kept(data, data_options)
        if data_options.format is None:
            _refuse_labels_in_text(model, data)
        with data.by_line():
            answers = answers_json(model, data.inputs, asked, data.groups)
    if delimiter := DELIMITERS.get(kind_of(output)):
        with output_file(output) as stream:
            stream.write(answer_table(task_named(model.task), data.examples, answers, kept, delimiter))
    else:
        records = (
            answer | place_of_answer(example) for example, answer in zip(data.examples, answers, strict=True)
        )
        write_json_lines(
            output, (own | renamed_fields(more, own) for own, more in zip(records, kept, strict=True))
        )
    if task_named(model.task).exclusive and not asked.all_pairs and None not in data.labels:
        _note_agreement(answers, data)


def _note_agreement(answers: list[Answer], data: Data) -> None:
    given = [(answer["label"], label) for answer, label in zip(answers, data.labels, strict=True)]
    agreeing = [nfc(str(found)) == nfc(str(label)) for found, label in given if found is not None]
    rest = f"; {len(given) - len(agreeing)} more are below --min-score" if len(agreeing) < len(given) else ""
    share = sum(agreeing) / max(len(agreeing), 1)
    note(f"{sum(agreeing)} of {len(agreeing)} agree with the file's labels ({share:.1%}){rest}")


def _kept(data: Data, wanted: KeepOptions) -> list[Answer]:
    """For each example, the fields to copy."""
    fields = [example.fields or {} for example in data.examples]
    known = list(dict.fromkeys(name for own in fields for name in own))
    names = known if wanted.keep_all else []
    for given in wanted.keep or ():
        if not (found := [name for name in known if column_name(name) == column_name(given)]):
            others = ", ".join(quoted(name, 30) for name in known[:20]) or "none"
            raise InputError(f"--keep names {quoted(given)}, and beside the input {data.name} has: {others}")
        names = [*names, *found]
    return [{name: own[name] for name in names if name in own} for own in fields]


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
