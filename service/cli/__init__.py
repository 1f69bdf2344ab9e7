"""The `hdag` command. Each module here adds its own subcommands to `app`."""

import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module, metadata
from typing import Annotated

import typer

from hdag_core import HDAGError, InputError
from hdag_core.formats.examples import ReadOptions, described
from hdag_core.learning.options import EvaluationOptions, TrainingOptions
from hdag_core.options import declared

_OPTIONS = {
    "kernel",
    "min_value",
    "where",
    *declared(TrainingOptions),
    *declared(EvaluationOptions),
    *declared(ReadOptions),
}

app = typer.Typer(
    help="Exact kernels and SVMs for hierarchical graphs, trees and sentences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        try:
            print("hdag", metadata.version("hdag"))
        except metadata.PackageNotFoundError:
            print("hdag (a checkout that is not installed)")
        raise typer.Exit


@app.callback()
def _common(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def _in_terms_of_options(error: HDAGError) -> str:
    """The library places a fault at its argument, such as /class_weight; the user typed --class-weight."""
    if isinstance(error, InputError) and error.location and error.location[0] in _OPTIONS:
        return f"--{str(error.location[0]).replace('_', '-')}: {described(error, 1)}"
    return str(error)


def main(arguments: Sequence[str] | None = None) -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    try:
        app(arguments, prog_name="hdag")
    except HDAGError as error:
        sys.exit(f"hdag: {_in_terms_of_options(error)}")
    except OSError as error:
        sys.exit(f"hdag: {error.filename}: {error.strerror}" if error.filename else f"hdag: {error}")
    except MemoryError as error:
        sys.exit(f"hdag: out of memory; use fewer examples or a smaller kernel. {error}".rstrip())
