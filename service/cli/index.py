"""`hdag index`: from a data file to a collection."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hdag_core import Collection, InputError
from hdag_core.formats.items import item_columns
from hdag_core.search.copies import drafted
from service.cli import app
from service.cli.files import ItemDataOptions, open_collection, read_item_data, stem_of
from service.cli.options import WorkersOption, parse_kernel, with_flags
from service.cli.output import check_output
from service.cli.terminal import note, working

NewKernelOption = Annotated[
    str | None,
    Option(
        "--kernel",
        "-k",
        metavar="KERNEL",
        help="A name, JSON or a file; a collection keeps its own.  [default: hdag]",
    ),
]


@app.command()
@with_flags
def index(
    file: Annotated[Path, Argument(metavar="FILE", help="The items; - is standard input.")],
    data_options: ItemDataOptions,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The collection.  [default: FILE's name with .collection, here]"),
    ] = None,
    kernel: NewKernelOption = None,
    append: Annotated[
        bool, Option("--append", help="Add to the collection. A known id is replaced.")
    ] = False,
    workers: WorkersOption = None,
) -> None:
    """Store a file's inputs for searching. Its other columns become their data."""
    output = output or Path(f"{stem_of(file, 'items')}.collection")
    check_output(output, file)
    if output.exists() and not append:
        raise InputError(f"{output} is there already; give --append to add to it, or remove it to start anew")
    with working(workers, data_options.cache_folder):
        if output.exists():
            with open_collection(output) as collection:
                check_same_kernel(kernel, collection)
                told = _add(collection, file, data_options)
        else:
            with (
                drafted(output) as draft,
                Collection.create(draft, parse_kernel(kernel or "hdag")) as collection,
            ):
                told = _add(collection, file, data_options)
                collection.settle()
    note(f"wrote {output}: {told}")


def check_same_kernel(given: str | None, collection: Collection) -> None:
    if given is not None and parse_kernel(given).brief_json() != collection.kernel.brief_json():
        raise InputError(f"--kernel: the collection keeps the kernel {collection.kernel}; leave it out")


def _add(collection: Collection, file: Path, options: ItemDataOptions) -> str:
    data, before = read_item_data(file, options, collection.kernel), len(collection)
    with data.by_line():
        given = len(collection.add(*item_columns(data.examples)))
    new = len(collection) - before
    return f"{before + new:,} items" + (
        f", of which {new:,} are new and {given - new:,} replaced" if before else ""
    )
