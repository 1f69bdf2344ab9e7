"""How a command ends when something is wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hdag_core import HDAGError, InputError
from hdag_core.formats.examples import ReadOptions, described
from hdag_core.learning.options import EvaluationOptions, TrainingOptions
from hdag_core.options import declared

_OPTIONS = {
    "kernel",
    "min_value",
    "where",
    "all_pairs",
    "min_score",
    "top_k",
    *declared(TrainingOptions),
    *declared(EvaluationOptions),
    *declared(ReadOptions),
}


@contextmanager
def told_plainly() -> Iterator[None]:
    """A fault that the user can mend ends the command with one message, and no traceback."""
    try:
        yield
    except HDAGError as error:
        sys.exit(f"hdag: {_in_terms_of_options(error)}")
    except OSError as error:
        sys.exit(f"hdag: {error.filename}: {error.strerror}" if error.filename else f"hdag: {error}")
    except MemoryError as error:
        sys.exit(f"hdag: out of memory; use fewer examples or a smaller kernel. {error}".rstrip())


def _in_terms_of_options(error: HDAGError) -> str:
    """The library places a fault at its argument, such as /class_weight; the user typed --class-weight."""
    if isinstance(error, InputError) and error.location and error.location[0] in _OPTIONS:
        return f"--{str(error.location[0]).replace('_', '-')}: {described(error, 1)}"
    return str(error)
