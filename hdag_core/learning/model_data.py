"""What a model is made of, which is what its file holds."""

from collections import abc
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hdag_core.engine.arrays import Floats
from hdag_core.engine.features.vectors import Features
from hdag_core.kernels.base import Kernel
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.labels import Label
from hdag_core.structures.base import Structure

FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelData:
    kernel: Kernel
    task: str
    classes: tuple[Label, ...]
    bias: Floats
    support: tuple[Structure, ...] = ()
    coefficients: Floats  # a row for each support input, a column for each output
    weights: Features | None = None  # a row for each output
    listed_terms: tuple[int, ...] = ()  # if the weights stand for only some terms of a sum
    calibration: Calibration | None = None
    support_labels: tuple[Label | float, ...] = ()
    # How it was made: method, C, examples, and the versions of the language resources. Plain JSON data.
    training: abc.Mapping[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def as_read(self, inputs: Sequence[Structure]) -> Sequence[Structure]:
        """A model keeps the reading of text that it was trained with."""
        return [structure.as_in_format_1() for structure in inputs] if self.format_version == 1 else inputs
