"""What every reader of data files gives."""

from dataclasses import dataclass

from hdag_core.structures.base import Structure


@dataclass(frozen=True)
class Example:
    input: Structure
    label: str | int | float | None = None
    group: str | int | None = None
    line: int = 0  # where it starts in its file, from 1
