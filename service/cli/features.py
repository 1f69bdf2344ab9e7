"""`hdag features`: a kernel's features as a sparse matrix, for other tools."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hdag_core import Example
from hdag_core.errors import InputError, located
from hdag_core.explaining.columns import MOST_COLUMNS, Columns
from service.cli import app
from service.cli.files import ItemDataOptions, read_item_data
from service.cli.options import KernelOption, WorkersOption, parse_kernel, with_flags
from service.cli.output import check_output, kind_of, output_file, write_json_lines
from service.cli.terminal import note, working


@app.command()
@with_flags
def features(
    file: Annotated[Path, Argument(metavar="FILE", help="The rows; - is standard input.")],
    data_options: ItemDataOptions,
    output: Annotated[
        Path, Option("--output", "-o", help="SciPy's .npz, or .jsonl with each row's indices and values.")
    ],
    kernel: KernelOption = "hdag",
    names: Annotated[Path | None, Option(metavar="FILE", help="Write each column's name on a line.")] = None,
    fit: Annotated[
        Path | None, Option(metavar="FILE", help="Take the columns from these inputs.  [default: the rows]")
    ] = None,
    n_features: Annotated[
        int | None, Option(min=1, max=MOST_COLUMNS, metavar="N", help="Hash the features into N columns.")
    ] = None,
    workers: WorkersOption = None,
) -> None:
    """Write the matrix X of a kernel's features. X times its transpose is the Gram matrix."""
    from scipy.sparse import save_npz

    if kind_of(output) not in (".npz", ".jsonl"):
        raise InputError(f"{output}: the output's name ends in .npz or .jsonl")
    if names and n_features:
        raise InputError("hashed columns have no names; give either --names or --n-features")
    check_output(output, file, fit)
    check_output(names, file, fit, output)
    with working(workers, data_options.cache_folder):
        chosen = parse_kernel(kernel)
        rows = read_item_data(file, data_options, chosen)
        known = read_item_data(fit, data_options, chosen) if fit else rows
        with known.by_line(), located("inputs"):
            columns = Columns.of(chosen, known.inputs, n_features)
        with rows.by_line(), located("inputs"):
            matrix = columns.matrix(rows.inputs)
        if names:
            with output_file(names) as stream:
                stream.writelines(f"{name}\n".encode() for name in columns.names())
    if kind_of(output) == ".npz":
        with output_file(output) as stream:
            save_npz(stream, matrix)
    else:
        parts = zip(rows.examples, (slice(*ends) for ends in pairwise(matrix.indptr)), strict=True)
        write_json_lines(
            output,
            (
                {**_place(e), "indices": matrix.indices[at].tolist(), "values": matrix.data[at].tolist()}
                for e, at in parts
            ),
        )
    note(f"wrote {output}: {matrix.shape[0]:,} rows, {matrix.shape[1]:,} columns, {matrix.nnz:,} values")


def _place(example: Example) -> dict[str, Any]:
    id = (example.fields or {})["id"]
    return {"line": example.line} if id is None else {"line": example.line, "id": id}
