"""Reading one view of each example, which may hold a list."""

from collections.abc import Callable, Sequence

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.engine.lists import Aligned, Pooled
from hdag_core.errors import InputError, quoted
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure, convert_each
from hdag_core.structures.views import Views

Reader = Callable[[Sequence[Structure]], Batch]
POSITION_SECONDS = 5e-4  # each position of aligned lists is a batch of its own


def view_members(inputs: Sequence[Structure], view: str) -> list[tuple[Structure, ...]]:
    def members(structure: Structure) -> tuple[Structure, ...]:
        if not isinstance(structure, Views):
            raise InputError(
                f"the kernel reads the view {quoted(view)}, and this input is of the shape "
                f"{structure.shape!r}; give it as views, or leave `view` out"
            )
        return structure.members(view)

    return convert_each(members, inputs)


def read_lists(lists: Sequence[Sequence[Structure]], read: Reader, pairing: str) -> Batch:
    if pairing == "all":
        return pooled(lists, read)
    longest = max((len(members) for members in lists), default=0)
    announce("reading lists", longest * (POSITION_SECONDS + 2e-7 * len(lists)), 16.0 * longest * len(lists))
    return Aligned(
        [pooled([members[at : at + 1] for members in lists], read) for at in range(max(longest, 1))]
    )


def pooled(lists: Sequence[Sequence[Structure]], read: Reader, signs: Floats | None = None) -> Pooled:
    owners = (
        np.repeat(np.arange(len(lists)), [len(members) for members in lists]) if lists else np.zeros(0, int)
    )
    flat = [member for members in lists for member in members]
    try:
        return Pooled(lambda start, stop: read(flat[start:stop]), owners, len(lists), signs)
    except InputError as error:
        if error.location and isinstance(error.location[0], int):
            error.location = (int(owners[error.location[0]]),)
        raise
