"""`hdag gram`: the kernel's value for every pair of inputs."""

from pathlib import Path
from typing import Annotated, BinaryIO

import numpy as np
import orjson
from typer import Argument, Option

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError, located
from hdag_core.formats.tables import table_bytes
from hdag_core.learning.options import ClusterOptions
from hdag_core.matrices import in_memory
from hdag_core.matrices.on_disk import write_gram
from service.cli import app
from service.cli.files import DataOptions, read_data
from service.cli.heat_map import check_picture, draw_heat_map
from service.cli.options import KernelOption, parse_kernel, with_flags
from service.cli.output import DELIMITERS, check_output, kind_of, output_file
from service.cli.terminal import note, working


@app.command()
@with_flags
def gram(
    file: Annotated[Path, Argument(metavar="FILE", help="The rows; - is standard input.")],
    options: ClusterOptions,
    data_options: DataOptions,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .npy, .csv, .tsv or .json file.  [default: CSV on standard output]"),
    ] = None,
    kernel: KernelOption = "hdag",
    columns: Annotated[Path | None, Option(metavar="FILE", help="The columns.  [default: the rows]")] = None,
    top_k: Annotated[
        int | None, Option(min=1, metavar="K", help="Keep only each row's K largest values.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a heat map: .png, .svg or .pdf.")] = None,
    restart: Annotated[
        bool, Option("--restart", help="Discard an interrupted .npy, which is otherwise resumed.")
    ] = False,
) -> None:
    """Compute a kernel matrix."""
    suffix = kind_of(output) or ".csv"
    if suffix not in (".npy", ".json", *DELIMITERS):
        raise InputError(f"{output}: the output's name ends in .npy, .csv, .tsv or .json")
    if plot and top_k:
        raise InputError("--plot draws the whole matrix, and --top-k never holds it; give one of them")
    if plot:
        check_picture(plot)
    check_output(output, file, columns)
    check_output(plot, file, columns)
    scheduler = options["scheduler"]
    with working(options["workers"], data_options.cache_folder):
        chosen = parse_kernel(kernel)
        rows = read_data(file, data_options, kernel=chosen)
        others = read_data(columns, data_options, kernel=chosen) if columns else rows
        with rows.by_line("rows"), others.by_line("columns"):
            with located("rows"):
                chosen = chosen.fit(rows.inputs)
            sides = chosen, rows.inputs, others.inputs if columns else None
            if top_k:
                indexes, values = in_memory.neighbors(*sides, top_k=top_k, scheduler=scheduler)
                with output_file(output) as stream:
                    _write_neighbors(indexes, values, suffix, stream)
            elif output and output.suffix.lower() == ".npy":
                if resumed := write_gram(output, *sides, restart=restart, scheduler=scheduler):
                    note(f"took up an interrupted run after row {resumed}")
                if plot:
                    values = np.load(output, mmap_mode="r")
            else:
                values = in_memory.gram(*sides, scheduler=scheduler)
                if output or not plot:
                    with output_file(output) as stream:
                        _write_matrix(values, suffix, stream)
    if plot:
        draw_heat_map(values, rows.examples, others.examples, plot)


def _write_matrix(values: Floats, suffix: str, stream: BinaryIO) -> None:
    if suffix == ".npy":
        np.save(stream, values)
        return
    rows = (orjson.dumps(np.asarray(row), option=orjson.OPT_SERIALIZE_NUMPY) for row in values)
    if suffix == ".json":
        stream.writelines((b",\n" if index else b'{"matrix": [\n') + row for index, row in enumerate(rows))
        stream.write(b"\n]}\n")
    else:
        stream.writelines(row[1:-1].replace(b",", DELIMITERS[suffix].encode()) + b"\n" for row in rows)


def _write_neighbors(indexes: np.ndarray, values: Floats, suffix: str, stream: BinaryIO) -> None:
    if suffix == ".npy":
        np.save(stream, np.rec.fromarrays([indexes, values], dtype=[("index", "i8"), ("value", "f8")]))
        return
    rows = [list(zip(*row, strict=True)) for row in zip(indexes.tolist(), values.tolist(), strict=True)]
    if suffix == ".json":
        neighbors = [[{"index": index, "value": value} for index, value in row] for row in rows]
        stream.write(orjson.dumps({"neighbors": neighbors}, option=orjson.OPT_APPEND_NEWLINE))
    else:
        cells = [(number, *neighbor) for number, row in enumerate(rows) for neighbor in row]
        stream.write(table_bytes([("row", "index", "value"), *cells], DELIMITERS[suffix]))
