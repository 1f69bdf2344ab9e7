"""The `hdag` command. Each module here adds its own subcommands to `app`."""

import pkgutil
import sys
from importlib import import_module

import typer

from hdag_core import HDAGError

app = typer.Typer(
    help="Exact kernels and SVMs for hierarchical graphs, trees and sentences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    try:
        app(prog_name="hdag")
    except HDAGError as error:
        sys.exit(f"hdag: {error}")
    except OSError as error:
        sys.exit(f"hdag: {error.filename}: {error.strerror}" if error.filename else f"hdag: {error}")
