"""The two sides of a pair, such as a question and its answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hdag_core.errors import InputError, quoted
from hdag_core.structures.base import Structure, convert_each
from hdag_core.structures.views import Views


def as_pairs(inputs: Sequence[Structure], sides: tuple[str, str], reader: str) -> list[Views]:
    """The inputs, each known to have both views."""

    def checked(structure: Structure) -> Views:
        if not isinstance(structure, Views):
            raise InputError(
                f"{reader} reads the views {quoted(sides[0])} and {quoted(sides[1])}, and this input is of "
                f'the shape {structure.shape!r}; give it as {{"views": {{...}}}} or, to rank, give a `query`'
            )
        for side in sides:
            structure.members(side)
        return structure

    return convert_each(checked, inputs)


@contextmanager
def owned_by(owners: Sequence[int]) -> Iterator[None]:
    """Turn an InputError about a member into one about the example that holds it."""
    try:
        yield
    except InputError as error:
        if error.location and isinstance(error.location[0], int):
            error.location = (owners[error.location[0]],)
        raise
