"""What the commands share: their options, reading data files, and progress bars."""

import functools
import gzip
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO, cast

import orjson
from typer import Option

from hdag_core.errors import InputError, quoted
from hdag_core.files import written_atomically
from hdag_core.formats.examples import DataFileError, Example, Format, ReadOptions, described, tally
from hdag_core.formats.models import is_svmlight_model, open_model
from hdag_core.formats.reading import by_line, read_examples, suited_to, usable
from hdag_core.formats.source import decoded
from hdag_core.kernels.base import KERNELS, Kernel, kernel_from_spec, presets
from hdag_core.learning.goal import Task
from hdag_core.learning.labels import ClassWeight
from hdag_core.learning.methods.trainer import Method
from hdag_core.learning.model import Model
from hdag_core.runtime import running
from hdag_core.structures.base import Structure

DELIMITERS = {".csv": ",", ".tsv": "\t"}
WORKBOOKS = (".xlsx", ".xls", ".ods")

KernelOption = Annotated[
    str,
    Option("--kernel", "-k", metavar="KERNEL", help="A type's or a preset's name, JSON, or a file of JSON."),
]
WorkersOption = Annotated[
    int | None, Option("--workers", min=1, metavar="N", help="Threads to use.  [default: one a core]")
]
MethodOption = Annotated[Method, Option("--method", help="How to train; auto chooses by --memory.")]
MemoryOption = Annotated[
    str | None, Option("--memory", metavar="SIZE", help="The memory that training may take.  [default: 4GB]")
]
LandmarksOption = Annotated[
    int | None, Option("--landmarks", metavar="N", help="The examples that an approximation is built on.")
]
SchedulerOption = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Compute on this Dask scheduler's workers.")
]
TaskOption = Annotated[Task, Option("--task", help="What to learn.")]
ClassWeightOption = Annotated[
    str | None,
    Option(
        "--class-weight",
        metavar="WEIGHTS",
        help="Factors on C: `balanced`, LABEL=WEIGHT,LABEL=WEIGHT or a JSON object.",
    ),
]


def _column(help: str, metavar: str = "NAME") -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=help)]


_READ_OPTIONS = {
    "format": Annotated[Format | None, Option(help="The data's format.  [default: by name and content]")],
    "encoding": Annotated[str, Option(metavar="NAME", help="The data's encoding, such as cp1252.")],
    "text_column": _column("The column, JSON key or KeLP part that holds the input.  [default: text]"),
    "label_column": _column(
        "The column, JSON key or CoNLL-U comment that holds the label.  [default: label]"
    ),
    "group_column": _column("The same for the group.  [default: group]"),
    "pair_columns": _column("Two columns, read as the views question and answer.", "QUESTION,ANSWER"),
    "skip_invalid": Annotated[
        bool, Option("--skip-invalid", help="Report examples that cannot be used, and go on.")
    ],
}


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    skip_invalid: bool = False


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter `data_options: DataOptions` by the options that fill it."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in _READ_OPTIONS}
        if (pair := chosen["pair_columns"]) is not None:
            chosen["pair_columns"] = names = tuple(name.strip() for name in pair.split(","))
            if len(names) != 2 or not all(names):
                raise InputError(f"--pair-columns is {quoted(pair)}; give two names, as in question,answer")
        command(**arguments, data_options=DataOptions(**chosen))

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "data_options"] + [
        inspect.Parameter(name, keyword, default=getattr(DataOptions, name), annotation=annotation)
        for name, annotation in _READ_OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


@dataclass(frozen=True)
class Data:
    """The examples of one file."""

    name: str
    examples: list[Example]

    @property
    def inputs(self) -> list[Structure]:
        return [example.input for example in self.examples]

    @property
    def labels(self) -> list[Any]:
        return [example.label for example in self.examples]

    @property
    def groups(self) -> list[Any]:
        return [example.group for example in self.examples]

    def inputs_for(self, kernel: Kernel) -> list[Structure]:
        """The inputs as `read_data` would give them for this kernel."""
        return [example.input for example in usable(suited_to(kernel, self.examples), self.name, None)]

    def by_line(self, *lists: str) -> AbstractContextManager[None]:
        """Inside, an error about one of these examples names its file and line."""
        return by_line(self.examples, self.name, *lists)


def read_data(
    path: Path, data_options: DataOptions, task: Task | None = None, kernel: Kernel | None = None
) -> Data:
    """Read a file, or standard input for `-`. With a task, every example needs a label."""
    name, content = ("standard input", sys.stdin.buffer.read()) if str(path) == "-" else (str(path), path)
    options = asdict(data_options)
    on_invalid = report_skipped if options.pop("skip_invalid") else None
    return Data(
        name, read_examples(content, task, kernel=kernel, name=name, on_invalid=on_invalid, **options)
    )


def report_skipped(faults: list[DataFileError]) -> None:
    note(f"{faults[0].file}: left out {len(faults)} that cannot be used:\n{tally(faults)}")


def note(message: str) -> None:
    """Tell the user something, outside the command's output."""
    print(f"hdag: {message}", file=sys.stderr)


def load_model(path: Path, encoding: str = "utf-8") -> Model:
    """A model file of ours or of SVM-light-TK."""
    content = path.read_bytes()
    try:
        model = open_model(content, encoding)
    except InputError as error:
        is_text = content[:100].isascii() and b"\0" not in content[:100] and not is_svmlight_model(content)
        hint = ". If it is the data, check the order of the arguments" if content and is_text else ""
        raise InputError(f"{path}: {error}{hint}") from None
    for difference in model.training.get("notes", ()):
        note(difference)
    return model


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Find out before the work, and not after it, that the result cannot go there."""
    if output is None or (output.exists() and not output.is_file() and not output.is_dir()):
        return  # standard output, a device or a pipe
    folder = output.resolve().parent
    if output.is_dir():
        raise InputError(f"{output} is a folder; name a file to write")
    if kind_of(output) in WORKBOOKS:
        raise InputError(f"{output}: hdag writes no workbooks; for a table, name a .csv file")
    if not folder.is_dir():
        raise InputError(f"{output}: there is no folder {folder}; make it first")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{output}: its folder cannot be written to; choose another")
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is also read by this command, and would be lost; name another output")


@contextmanager
def output_file(path: Path | None) -> Iterator[BinaryIO]:
    """A file that is written whole or not at all, and gzipped if its name says so; or standard output."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.suffix.lower() == ".gz":
        with written_atomically(path) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            yield cast(BinaryIO, packed)
    else:
        with written_atomically(path) as file:
            yield file


def kind_of(path: Path | None) -> str:
    """The suffix that says what a file holds, such as .csv for Answers.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix if path else ""


def parse_kernel(given: str) -> Kernel:
    """The kernel of a --kernel option. A known name is never taken for a file."""
    kernel = _kernel(given)
    for part in kernel.walk():
        for remark in getattr(part, "notes", list)():
            note(remark)
    return kernel


def _kernel(given: str) -> Kernel:
    source, spec = "--kernel", given.strip()
    try:
        if spec.startswith(("{", '"')):
            return kernel_from_spec(orjson.loads(spec))
        if spec not in KERNELS.classes and spec not in presets() and _names_a_file(given):
            source = given
            return kernel_from_spec(orjson.loads(decoded(Path(given).read_bytes())))
        return kernel_from_spec(spec)
    except orjson.JSONDecodeError as error:
        fault = f"""not JSON ({error.msg}); a kernel looks like '{{"type": "hdag", "max_size": 2}}'"""
        raise DataFileError(fault, error.lineno, error.colno, source) from None
    except InputError as error:
        raise DataFileError(described(error), file=source) from None


def _names_a_file(given: str) -> bool:
    return "/" in given or given.endswith(".json") or Path(given[:200]).is_file()


def parse_class_weight(given: str | None) -> ClassWeight:
    if given is None or given == "balanced":
        return None if given is None else "balanced"
    try:
        if given.lstrip().startswith("{"):
            return dict(orjson.loads(given))
        pairs = (pair.rsplit("=", 1) for pair in given.split(","))
        return {label.strip(): float(weight) for label, weight in pairs}
    except ValueError:
        raise InputError(
            f"--class-weight is {quoted(given)}; give balanced, or weights as in spam=5,other=1"
        ) from None


@contextmanager
def working(workers: int | None = None) -> Iterator[None]:
    """Run on this many threads and, on a terminal, show each long step as a bar."""
    if not sys.stderr.isatty():
        with running(workers=workers):
            yield
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    bars: list[Any] = []

    def watch(step: str, done: int, total: int) -> None:
        if bars and (bars[0].desc != step or bars[0].total != total or done < bars[0].n):
            bars.pop().close()
        if not bars:
            bars.append(tqdm(desc=step, total=total, leave=False, delay=0.2, bar_format=layout))
        bars[0].update(done - bars[0].n)

    try:
        with running(workers=workers, watch=watch):
            yield
    finally:
        for bar in bars:
            bar.close()
