"""The `hdag` command. Each module here adds its own subcommands to `app`.

The library takes most of a second to import, so only the module of the command that is run is imported.
"""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

YOUNG_OBJECTS = 50_000  # between collections; Python's 700 would walk a data set's nodes again and again

# Each command's module, and the first line of its help.
COMMANDS = {
    "train": ("train", "Train a model to classify, to predict a number or to rank."),
    "classify": ("classify", "Give each input its label, its value or its rank."),
    "evaluate": ("evaluate", "Measure kernels on a test file or by cross-validation."),
    "inspect": ("inspect", "Show a model's kernel, and each class's strongest features."),
    "index": ("index", "Store a file's inputs for searching."),
    "search": ("search", "Find the stored items that are most like each query."),
    "duplicates": ("search", "List the pairs of items that are nearly the same."),
    "gram": ("gram", "Compute a kernel matrix."),
    "features": ("features", "Write the matrix X of a kernel's features."),
    "serve": ("serve", "Serve kernels and models over HTTP."),
    "svm-learn": ("svmlight", "Train with SVM-light-TK's flags and files."),
    "svm-classify": ("svmlight", "Write SVM-light-TK's predictions, from its model or ours."),
    "roles": ("roles", "Find a predicate's arguments and their roles."),
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        try:
            print("hdag", metadata.version("hdag"))
        except metadata.PackageNotFoundError:
            print("hdag (a checkout that is not installed)")
        raise typer.Exit


def _common(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def _new_app() -> typer.Typer:
    return typer.Typer(
        callback=_common,
        help="Exact kernels and SVMs for hierarchical graphs, trees and sentences.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


app = _new_app()


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    name = next((word for word in words if word != "--"), "")
    if name not in COMMANDS:  # the help, the version or a mistake, for which the commands' names suffice
        outline = _new_app()
        for command, (_, summary) in COMMANDS.items():
            outline.command(command, help=summary)(lambda: None)
        outline(words, prog_name="hdag")
    if arguments is None:  # the process is ours
        gc.disable()  # imports make many objects and no garbage
    import_module(f"{__name__}.{COMMANDS[name][0]}")
    if arguments is None:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
    from service.cli.faults import told_plainly

    with told_plainly():
        app(arguments, prog_name="hdag")
